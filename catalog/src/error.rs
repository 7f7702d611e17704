use std::fmt::{self, Display};
use std::path::Path;

use serde::Serialize;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    /// No such server, in the catalog or among those installed.
    NotFound,
    /// A bad setting, option or file.
    Invalid,
    /// It needs a consent that was not given.
    Refused,
    /// Another process is changing the same server.
    Busy,
    /// This machine or this release cannot do it.
    Unsupported,
    /// A program, the network or the disk failed.
    Failed,
}

/// The message may quote a server: pass it through [`text`](crate::text) before a terminal.
#[derive(Debug, Serialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn unsupported(message: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub fn failed(message: impl Display) -> Self {
        Self::new(ErrorKind::Failed, message)
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

pub(crate) trait Context<T> {
    /// Says what was being done to which file: "Cannot read /a/b: …".
    fn cannot(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn cannot(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::failed(format!("Cannot {verb} {}: {cause}", path.display())))
    }
}
