//! What passes between the engine and its host.

use std::sync::Arc;

use super::{ClusterOrder, Principal, Request};
use crate::RpcError;
use crate::json::{self, Object};

/// A byte stream, or one HTTP request with its response. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct IoId(pub u64);

/// One request being served. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId(pub u64);

/// The host's own number for a handler.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HandlerId(pub u32);

/// The host's own number for a question, unique within its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct QuestionId(pub u32);

/// Work for the host, from [`Engine::poll`](super::Engine::poll).
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Event {
    /// Start an HTTP response. It has a `content-length` unless it streams.
    Head { io: IoId, head: http::Response<()> },
    /// Send these bytes.
    Write { io: IoId, bytes: Vec<u8> },
    /// Nothing more will be written: finish the response, or close the stream.
    End { io: IoId },
    /// Drop the connection and whatever it has not sent.
    Abort { io: IoId },
    /// Run custom auth, then call [`authenticated`](super::Engine::authenticated).
    Authenticate { io: IoId, head: Box<http::Request<()>> },
    /// GET this URL, following no redirect, then call [`keys_fetched`](super::Engine::keys_fetched).
    FetchKeys { url: String },
    /// Run a handler, then call [`complete`](super::Engine::complete).
    Call(Call),
    /// Run middleware, which may [`proceed`](super::Engine::proceed) and must
    /// [`conclude`](super::Engine::conclude).
    Intercept { call: CallId, request: Arc<Request> },
    /// What `proceed` led to: a result as JSON text, or an error.
    Proceeded { call: CallId, result: Result<String, RpcError> },
    /// The client's checked answer to [`ask`](super::Engine::ask), as JSON text.
    Answer { call: CallId, question: QuestionId, result: Result<String, RpcError> },
    /// Stop the call's handler and middleware. Whatever they still send is dropped.
    Cancel { call: CallId, reason: &'static str },
    /// A stream, a legacy session or a `subscriptions/listen` request began.
    Connected(Connection),
    /// What `Connected` announced has ended.
    Disconnected(Connection),
    /// A fault for an error hook, or else for [`fault_record`](super::fault_record). For an
    /// exception, `thrown_by` has its call and the reference that the client was given.
    Diagnostic { message: String, thrown_by: Option<(CallId, String)> },
    /// Write this line to standard error.
    Log(String),
    /// Work for the link to the other replicas. Only with the `cluster` option.
    Cluster(ClusterOrder),
    /// [`shutdown`](super::Engine::shutdown) has finished.
    Drained,
}

impl Event {
    /// The connection that it is output for, if it is output.
    #[inline]
    pub fn output_for(&self) -> Option<IoId> {
        match *self {
            Self::Head { io, .. }
            | Self::Write { io, .. }
            | Self::End { io }
            | Self::Abort { io } => Some(io),
            _ => None,
        }
    }
}

/// One run of a handler.
#[derive(Debug)]
pub struct Call {
    /// Comes again, after its completion, when [`Outcome::InputRequired`] has been answered.
    pub id: CallId,
    /// As given to [`register`](super::Engine::register).
    pub handler: HandlerId,
    /// Whether to run the definition's completer instead. Its arguments are then
    /// `{ name, value, arguments }`.
    pub is_completion: bool,
    /// The request that it serves.
    pub request: Arc<Request>,
    /// After [`Outcome::InputRequired`]: `{ inputResponses, state }`, as JSON text.
    pub inputs: Option<String>,
    /// Set when they are not the request's own.
    pub(super) arguments: Option<String>,
}

impl Call {
    /// A JSON object: a tool's or prompt's checked arguments, a template's variables, or a custom
    /// method's params.
    pub fn arguments(&self) -> &str {
        self.arguments.as_deref().unwrap_or_else(|| self.request.arguments())
    }

    /// As [`Request::write_context`], without a second copy of [`arguments`](Self::arguments):
    /// where the message has those, it has `null` instead, and `omitsArguments` is set.
    pub fn write_context(&self, out: &mut String) {
        self.request.write_context_but(self.arguments.is_none(), out);
    }
}

/// How a handler or middleware ended.
#[derive(Clone, Debug)]
pub enum Outcome<'a> {
    /// It returned nothing.
    Empty,
    /// It returned a string.
    Text(&'a str),
    /// It returned bytes.
    Bytes(&'a [u8]),
    /// It returned a full result or any other value, here as JSON text.
    Json(&'a str),
    /// It needs answers, and will run again with them: `{ requests, state }` as JSON text.
    InputRequired(&'a str),
    /// It failed with a message that is meant for the model.
    ToolError(&'a str),
    /// The host's own validator refused the arguments: `[{ path, message }]` as JSON text.
    InvalidArguments(&'a str),
    /// It returned something that JSON cannot hold, for this reason.
    Unserializable(&'a str),
    /// It failed with this protocol error.
    Error(RpcError),
    /// It threw. The message stays private unless `exposeErrors` is set.
    Exception(&'a str),
}

/// A client that stays connected.
#[derive(Clone, Debug)]
pub struct Connection {
    /// The session's id, or a name for a stream that has none.
    pub id: Arc<str>,
    /// `stream`, `sse`, `session` or `listen`.
    pub kind: &'static str,
    /// Who authenticated, if anyone.
    pub principal: Option<Principal>,
}

impl Connection {
    /// `{ id, kind, principal }`.
    pub fn to_json(&self) -> String {
        Object::default()
            .with("id", json::quote(&self.id))
            .with("kind", json::quote(self.kind))
            .with_some("principal", self.principal.as_ref().map(Principal::as_json))
            .to_json()
    }
}
