//! The `mcp-sdk` command. The Node and Python packages each call [`main`] from a short script.

#![forbid(unsafe_code)]

mod arguments;
mod doctor;
mod install;
mod layout;
mod manage;
mod studio;
mod talk;
mod target;
mod terminal;

use arguments::{Arguments, Command};
use chainlesschain_mcp_catalog::{Error, ErrorKind, Registry, Result};
use clap::Parser;
use serde_json::json;
pub use studio::serve_studio;
use terminal::Terminal;

const SUCCESS: i32 = 0;
const FAILURE: i32 = 1;
const BAD_USAGE: i32 = 2;
const REFUSED: i32 = 3;

struct App {
    registry: Registry,
    terminal: Terminal,
    launcher: Vec<String>,
}

/// Runs the command and gives its exit code; the process must then exit. `launcher` is how to run
/// this command again, by absolute paths, and `arguments` is what followed it.
pub fn main(launcher: Vec<String>, arguments: Vec<String>) -> i32 {
    let words = ["mcp-sdk".into()].into_iter().chain(arguments);
    let Arguments { command, home, json, yes } = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(error) => {
            terminal::write(error.use_stderr(), error.to_string().trim_end());
            return error.exit_code();
        }
    };
    let terminal = Terminal { json, yes };
    let app = Registry::open(home).map(|registry| App { registry, terminal, launcher });
    app.and_then(|app| app.run(command)).unwrap_or_else(|error| {
        terminal.error(&error);
        exit_code(error.kind)
    })
}

/// The arguments as JSON, if they name a command that the npm package carries out in JavaScript.
pub fn node_command(arguments: &[String]) -> Option<String> {
    let words = ["mcp-sdk"].into_iter().chain(arguments.iter().map(String::as_str));
    let Arguments { command, home, .. } = Arguments::try_parse_from(words).ok()?;
    let command = match command {
        Command::Serve { file } => json!({ "serve": file }),
        Command::Studio { port, no_open } => {
            json!({ "studio": { "home": home, "port": port, "open": !no_open } })
        }
        _ => return None,
    };
    Some(command.to_string())
}

fn exit_code(kind: ErrorKind) -> i32 {
    match kind {
        ErrorKind::Invalid | ErrorKind::NotFound => BAD_USAGE,
        ErrorKind::Refused => REFUSED,
        _ => FAILURE,
    }
}

impl App {
    fn run(&self, command: Command) -> Result<i32> {
        match command {
            Command::Search { words } => self.search(&words.join(" ")),
            Command::Info { id } => self.info(&id),
            Command::Install(install) => self.install(install),
            Command::Uninstall { id, purge } => self.uninstall(&id, purge),
            Command::List => self.list(),
            Command::Outdated => self.outdated(),
            Command::Update { ids, latest } => self.update(ids, latest),
            Command::Refresh { url } => self.refresh(url.as_deref()),
            Command::Approve { id } => self.approve(&id),
            Command::Audit { id } => self.audit(id.as_deref()),
            Command::Run { id } => self.registry.run(&id),
            Command::Inspect { server, via } => self.inspect(&self.target(server, via)?),
            Command::Call { mut words, args, via } => {
                let server = via.command.is_empty().then(|| words.remove(0));
                self.call(&self.target(server, via)?, &words, args.as_deref())
            }
            Command::Doctor { server, via } => self.doctor(&self.target(server, via)?),
            Command::Serve { .. } | Command::Studio { .. } => Err(Error::unsupported(
                "This command is in the npm package @chainlesschain/mcp-sdk",
            )),
        }
    }
}
