//! The two kinds of error: the host's own mistakes, and what travels on the wire.

use std::fmt;

use http::StatusCode;

use crate::json::{self, Object};

/// The host misused the API: a bad option, definition or argument. A peer's fault is never one of
/// these; it becomes output for that peer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// A JSON-RPC error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RpcError {
    code: i64,
    message: String,
    data: Option<String>,
    /// The status of an HTTP response that holds only this error.
    pub(crate) status: StatusCode,
}

impl RpcError {
    /// The message is not JSON.
    pub const PARSE_ERROR: i64 = -32700;
    /// The message is not a request that can be served.
    pub const INVALID_REQUEST: i64 = -32600;
    /// The method does not exist in the request's revision.
    pub const METHOD_NOT_FOUND: i64 = -32601;
    /// The parameters are wrong, or name something that does not exist.
    pub const INVALID_PARAMS: i64 = -32602;
    /// The server failed.
    pub const INTERNAL_ERROR: i64 = -32603;
    /// No such resource, before 2026-07-28.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    /// The HTTP headers disagree with the body.
    pub const HEADER_MISMATCH: i64 = -32020;
    /// The client did not declare a capability that the request needs.
    pub const MISSING_CAPABILITY: i64 = -32021;
    /// The request names a revision that the server does not speak.
    pub const UNSUPPORTED_REVISION: i64 = -32022;

    /// An error with no `data`.
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None, status: StatusCode::OK }
    }

    /// Reads a JSON-RPC error object, making do with whatever members it has.
    pub fn from_json(error: &str) -> Self {
        let error = json::replace_lone_surrogates(error);
        let [code, message, data] = json::pick(&error, ["code", "message", "data"]);
        let code = code.and_then(|code| code.parse().ok()).unwrap_or(Self::INTERNAL_ERROR);
        let message = message.and_then(json::as_str).unwrap_or("Unknown error".into());
        Self { data: data.map(str::to_owned), ..Self::new(code, message) }
    }

    /// The JSON-RPC error object.
    pub fn to_json(&self) -> String {
        Object::default()
            .with("code", self.code.to_string())
            .with("message", json::quote(&self.message))
            .with_some("data", self.data())
            .to_json()
    }

    /// The error's number.
    pub fn code(&self) -> i64 {
        self.code
    }

    /// What went wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The `data` member, as JSON text.
    pub fn data(&self) -> Option<&str> {
        self.data.as_deref()
    }

    pub(crate) fn with_data(self, data: String) -> Self {
        Self { data: Some(data), ..self }
    }

    pub(crate) fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// A request that is turned away before it is served.
    pub(crate) fn refusal(status: StatusCode, message: impl Into<String>) -> Self {
        let code =
            if status.is_server_error() { Self::INTERNAL_ERROR } else { Self::INVALID_REQUEST };
        Self::new(code, message).with_status(status)
    }

    pub(crate) fn invalid_request(message: impl Into<String>) -> Self {
        Self::refusal(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::refusal(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    pub(crate) fn too_large(limit: usize) -> Self {
        let message = format!("The message is larger than maxMessageSize ({limit} bytes)");
        Self::refusal(StatusCode::PAYLOAD_TOO_LARGE, message)
    }

    pub(crate) fn invalid_params(message: impl Into<String>) -> Self {
        Self::new(Self::INVALID_PARAMS, message)
    }

    pub(crate) fn internal(message: impl Into<String>) -> Self {
        Self::new(Self::INTERNAL_ERROR, message)
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} ({})", self.message, self.code)
    }
}

impl std::error::Error for RpcError {}

/// A peer's text, cut short and quoted for an error message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(200) {
        Some((end, _)) => json::quote(&format!("{}…", &text[..end])),
        None => json::quote(text),
    }
}
