//! The server that `inspect`, `call` and `doctor` talk to: an installed id, a URL or a command.

use chainlesschain_mcp_catalog::connection::{self, Connection, Spawn};
use chainlesschain_mcp_catalog::text::one_line;
use chainlesschain_mcp_catalog::{Error, Result};
use chainlesschain_mcp_core::client::Server;
use serde_json::{Value, json};

use crate::App;
use crate::arguments::Via;
use crate::terminal::note;

#[derive(Clone)]
pub struct Target {
    /// The client engine's options.
    pub options: Value,
    /// Empty for a URL.
    command: Vec<String>,
}

impl Target {
    /// Connects, runs `work` and disconnects. Gives the connection's diagnostics too.
    pub fn session<T>(
        &self,
        work: impl FnOnce(&mut Connection, Server) -> Result<T>,
    ) -> Result<(Result<T>, Vec<String>)> {
        let spawn = || connection::spawn(&self.command);
        let spawn = (!self.command.is_empty()).then_some(&spawn as Spawn);
        let mut connection = Connection::new(self.options.clone(), spawn)?;
        let result = connection.connect().and_then(|server| work(&mut connection, server));
        Ok((result, std::mem::take(&mut connection.diagnostics)))
    }

    /// As [`session`](Self::session), and prints the diagnostics.
    pub fn talk<T>(&self, work: impl FnOnce(&mut Connection, Server) -> Result<T>) -> Result<T> {
        let (result, diagnostics) = self.session(work)?;
        diagnostics.iter().for_each(|text| note(&format!("mcp-sdk: {}", one_line(text))));
        result
    }
}

impl App {
    pub fn target(&self, server: Option<String>, via: Via) -> Result<Target> {
        let mut options = json!({ "timeoutMs": u64::from(via.timeout) * 1000 });
        if let Some(revision) = via.protocol_version {
            options["protocolVersion"] = revision.into();
        }
        for header in &via.header {
            let pair = header.split_once(':');
            let (name, value) =
                pair.ok_or_else(|| Error::invalid("--header takes 'NAME: VALUE'"))?;
            options["headers"][name.trim()] = value.trim().into();
        }
        let command = match (server, via.command.is_empty()) {
            (None, false) => via.command,
            (Some(url), true) if url.contains("://") => {
                options["url"] = url.into();
                Vec::new()
            }
            // Through `run`, to meet the server as a client does: confined and watched.
            (Some(id), true) => {
                self.registry.status(&id)?;
                let home = self.registry.home().display().to_string();
                [self.launcher.clone(), vec!["--home".into(), home, "run".into(), id]].concat()
            }
            _ => {
                return Err(Error::invalid(
                    "Name one server: an installed id, a URL, or -- COMMAND",
                ));
            }
        };
        Ok(Target { options, command })
    }
}
