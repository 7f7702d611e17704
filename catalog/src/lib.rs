//! Finds, installs, confines and watches MCP servers. Nothing here needs a terminal.
//!
//! An install has three steps, and the caller may stop after either of the first two:
//!
//! 1. [`Registry::plan`] changes nothing, and says what the server could touch.
//! 2. [`Registry::stage`] downloads it, starts it in its sandbox and reviews its tools.
//! 3. [`Staged::commit`] makes it the installed version, with one rename.
//!
//! Updates and changes of settings take the same steps. Every call blocks.

#![forbid(unsafe_code)]

mod clients;
pub mod connection;
mod entry;
mod error;
mod index;
mod install;
mod json_api;
mod launch;
mod packages;
mod permissions;
mod process;
mod record;
mod relay;
mod sandbox;
mod settings;
mod store;
pub mod text;
mod watch;

use std::path::{Path, PathBuf};

pub use clients::Client;
pub use entry::{Listing, Package, Setting};
pub use error::{Error, ErrorKind, Result};
pub use index::Refreshed;
pub use install::{Plan, Request, Staged, Update};
pub use json_api::call_json;
pub use packages::Manager;
pub use permissions::{Access, Allow, Grant, Permissions};
pub use record::Installed;
pub use sandbox::Enforcement;
pub use watch::{AuditEntry, Change, Finding, Review, scan};

/// The catalog, and the servers that are installed under one folder.
#[derive(Clone, Debug)]
pub struct Registry {
    home: PathBuf,
}

impl Registry {
    /// Without a `home`, uses `MCP_SDK_HOME`, else the platform's data folder. Creates nothing.
    pub fn open(home: Option<PathBuf>) -> Result<Self> {
        let home = home
            .or_else(|| variable("MCP_SDK_HOME").map(PathBuf::from))
            .or_else(|| Some(dirs::data_local_dir()?.join("mcp-sdk")))
            .ok_or_else(|| Error::invalid("This user has no data folder: set MCP_SDK_HOME"))?;
        Ok(Self { home: store::real_path(&home)? })
    }

    pub fn home(&self) -> &Path {
        &self.home
    }
}

/// An environment variable that is set and not empty.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}
