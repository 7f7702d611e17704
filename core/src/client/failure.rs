//! Why a request or a connection failed.

use std::fmt;

use http::StatusCode;

use crate::RpcError;
use crate::json::{self, Object};

/// Where a [`Failure`] came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The server answered with a JSON-RPC error.
    Remote,
    /// The server answered with an HTTP error and no JSON-RPC one.
    Http,
    /// The server broke the protocol or passed a limit, or shares no revision with the client.
    Protocol,
    /// The server could not be reached, or the connection has ended.
    Connection,
    /// The server was silent for too long.
    Timeout,
    /// The host cancelled the request or failed to answer its question, or its task was cancelled.
    Cancelled,
}

/// Why a request or a connection failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    /// Where it came from.
    pub kind: FailureKind,
    /// The server's own error for [`FailureKind::Remote`]. Otherwise the code is -32001 for a
    /// timeout and -32000 for the rest.
    pub error: RpcError,
    /// The status of the HTTP response that carried it, unless that was a success.
    pub status: Option<StatusCode>,
}

impl Failure {
    pub(super) fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        let code = if kind == FailureKind::Timeout { -32001 } else { -32000 };
        Self { kind, error: RpcError::new(code, message), status: None }
    }

    pub(super) fn remote(error: RpcError) -> Self {
        Self { kind: FailureKind::Remote, error, status: None }
    }

    pub(super) fn protocol(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Protocol, message)
    }

    pub(super) fn connection(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Connection, message)
    }

    pub(super) fn closed() -> Self {
        Self::connection("The client is closed")
    }

    pub(super) fn too_large(limit: usize) -> Self {
        Self::protocol(format!("The server sent more than maxMessageSize ({limit} bytes)"))
    }

    pub(super) fn has_status(&self, statuses: &[u16]) -> bool {
        self.status.is_some_and(|status| statuses.contains(&status.as_u16()))
    }

    /// Whether the same request might succeed later.
    pub(super) fn is_transient(&self) -> bool {
        matches!(self.kind, FailureKind::Connection | FailureKind::Timeout)
            || self.has_status(&[408, 409, 429, 500, 502, 503, 504])
    }

    /// `{ kind, code, message, data?, status? }`, with the kind in lower case.
    pub fn to_json(&self) -> String {
        Object::default()
            .with("kind", json::quote(&format!("{:?}", self.kind).to_lowercase()))
            .with("code", self.error.code().to_string())
            .with("message", json::quote(self.error.message()))
            .with_some("data", self.error.data())
            .with_some("status", self.status.as_ref().map(StatusCode::as_str))
            .to_json()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.kind {
            FailureKind::Remote => self.error.fmt(formatter),
            _ => formatter.write_str(self.error.message()),
        }
    }
}

impl std::error::Error for Failure {}
