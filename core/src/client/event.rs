//! What passes between the client engine and its host.

use super::{Callback, Failure};
use crate::Revision;
use crate::json::{self, Object};

/// One [`request`](super::Engine::request), with all its retries and pages. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub u64);

/// One HTTP request with its response. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExchangeId(pub u64);

/// One question from the server. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct QuestionId(pub u64);

/// Work for the host, from [`Engine::poll`](super::Engine::poll). Params and results are JSON text.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Event {
    /// Write this to the line stream: whole messages, each with its newline.
    Write(Vec<u8>),
    /// Start the server's process again, and read and write that one. Only with `restartable`.
    Restart,
    /// Make this request, to its absolute URI, without following redirects. Report the response
    /// with [`http_head`](super::Engine::http_head), [`http_body`](super::Engine::http_body) and
    /// [`http_end`](super::Engine::http_end).
    Http { exchange: ExchangeId, request: Box<http::Request<Vec<u8>>> },
    /// Drop this exchange's connection.
    Abort { exchange: ExchangeId },
    /// The handshake is over. Comes again when an expired session has been replaced.
    Connected(Server),
    /// A request has ended. Each one ends exactly once.
    Finished { request: RequestId, result: Result<String, Failure> },
    /// `{ progress, total?, message? }`, for a request that asked for it.
    Progress { request: RequestId, params: String },
    /// `{ taskId, status, statusMessage? }`, when a request becomes a task and when that changes.
    Task { request: RequestId, task: String },
    /// Call one of the host's callbacks with these arguments, a JSON array.
    Tell { callback: Callback, arguments: String },
    /// Call one of them with the params, and give its value to [`answer`](super::Engine::answer).
    Question { question: QuestionId, callback: Callback, params: String },
    /// The question needs no answer any more: stop its handler.
    Withdrawn { question: QuestionId },
    /// A fault of the server's that ended no request, for a log.
    Diagnostic(String),
    /// The last event: close the line stream, if there is one. Before `Connected`, it says why
    /// connecting failed. After, it has a cause unless the host called [`close`](super::Engine::close).
    Closed(Option<Failure>),
}

/// What the server said of itself.
#[derive(Clone, Debug)]
pub struct Server {
    /// The revision that both sides now speak.
    pub revision: Revision,
    /// `stream`, `http` or `sse`.
    pub transport: &'static str,
    /// `{ name, version, … }`, as JSON text.
    pub info: Option<String>,
    /// A JSON object.
    pub capabilities: String,
    /// Its advice to the model.
    pub instructions: Option<String>,
}

impl Server {
    /// `{ protocolVersion, transport, serverInfo?, capabilities, instructions? }`.
    pub fn to_json(&self) -> String {
        Object::default()
            .with("protocolVersion", json::quote(self.revision.as_str()))
            .with("transport", json::quote(self.transport))
            .with_some("serverInfo", self.info.as_deref())
            .with("capabilities", self.capabilities.as_str())
            .with_some("instructions", self.instructions.as_deref().map(json::quote))
            .to_json()
    }

    pub(super) fn capability(&self, name: &str) -> Option<&str> {
        json::pick(&self.capabilities, [name])[0]
    }
}
