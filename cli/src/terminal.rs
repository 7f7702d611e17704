//! All output and every question. Results go to standard output and the rest to standard error,
//! and everything passes through [`write`], where nothing that acts on a terminal survives.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use chainlesschain_mcp_catalog::text::{one_line, printable};
use chainlesschain_mcp_catalog::{Error, ErrorKind, Result, Setting};
use console::Term;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::json;

#[derive(Clone, Copy)]
pub struct Terminal {
    pub json: bool,
    pub yes: bool,
}

pub fn write(to_stderr: bool, text: &str) {
    let text = printable(text) + "\n";
    // A reader that has left, as `head` does, is no failure.
    let _ = match to_stderr {
        true => io::stderr().write_all(text.as_bytes()),
        false => io::stdout().write_all(text.as_bytes()),
    };
}

pub fn note(text: &str) {
    write(true, text);
}

impl Terminal {
    /// Prints a command's result, for a script or for a person.
    pub fn show(self, result: &impl Serialize, for_people: impl FnOnce() -> String) {
        write(false, &if self.json { format!("{:#}", json!(result)) } else { for_people() });
    }

    pub fn error(self, error: &Error) {
        note(&format!("mcp-sdk: {error}"));
        if self.json {
            write(false, &json!({ "error": error }).to_string());
        }
    }

    pub fn can_ask(self) -> bool {
        !self.yes && io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    pub fn confirm(self, question: &str) -> Result<()> {
        let refused = |message| Err(Error::new(ErrorKind::Refused, message));
        match (self.yes, self.can_ask()) {
            (true, _) => Ok(()),
            (_, false) => refused("There is no terminal to ask at. Pass --yes to approve"),
            _ => match ask(&format!("{question} [y/N]"), false)?.to_lowercase().as_str() {
                "y" | "yes" => Ok(()),
                _ => refused("Not approved. Nothing was changed"),
            },
        }
    }

    pub fn ask_for(self, setting: &Setting) -> Result<String> {
        ask(&format!("{} ({}):", setting.name, setting.description), setting.secret)
    }

    /// Shows the steps that `work` reports: beside a spinner, or as the lines of a log.
    pub fn with_progress<T>(self, work: impl FnOnce(&dyn Fn(&str)) -> T) -> T {
        let spinner = ProgressBar::new_spinner();
        if spinner.is_hidden() {
            return work(&|step| note(&one_line(step)));
        }
        let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})");
        spinner.set_style(style.expect("the template is a literal"));
        spinner.enable_steady_tick(Duration::from_millis(100));
        let result = work(&|step| spinner.set_message(one_line(step)));
        spinner.finish_and_clear();
        result
    }
}

fn ask(question: &str, is_secret: bool) -> Result<String> {
    let _ = write!(io::stderr(), "{} ", one_line(question));
    let answer = match is_secret {
        true => Term::stderr().read_secure_line(),
        false => io::stdin().lines().next().unwrap_or(Ok(String::new())),
    };
    Ok(answer.map_err(Error::failed)?.trim().into())
}
