//! The engine's events, flattened for C.

use chainlesschain_mcp::{Call, CallId, Event, RpcError};

use crate::text::ccmcp_str;
use crate::values::{ccmcp_call, describe_head};
use ccmcp_event_type::*;

/// A byte stream, or one HTTP request with its response. Never reused.
pub type ccmcp_io = u64;

/// One field of an HTTP head.
#[repr(C)]
pub struct ccmcp_header {
    pub name: ccmcp_str,
    pub value: ccmcp_str,
}

/// What to do about an event, and which of its members are set. Ignore a type that you do not know.
#[repr(C)]
pub enum ccmcp_event_type {
    /// Nothing is left to do. Tick again by `deadline`, unless that is UINT64_MAX.
    CCMCP_EVENT_NONE = 0,
    /// Start the HTTP response of `io` with `status` and `headers`. Those have a `content-length`
    /// unless it streams.
    CCMCP_EVENT_HEAD = 1,
    /// Send `data` to `io`.
    CCMCP_EVENT_WRITE = 2,
    /// Nothing more will be written to `io`: finish the response, or close the stream.
    CCMCP_EVENT_END = 3,
    /// Drop the connection of `io`, and whatever it has not sent.
    CCMCP_EVENT_ABORT = 4,
    /// Judge `io` from `data`, which is `{"method", "url", "headers"}`, and call
    /// ccmcp_engine_authenticated.
    CCMCP_EVENT_AUTHENTICATE = 5,
    /// Run `handler` on the arguments in `data`, and complete `call`. `inputs` and `is_completion`
    /// are as in ccmcp_request.
    CCMCP_EVENT_CALL = 6,
    /// `data` is the checked answer to `question` of `call` or, with `is_error`, a JSON-RPC error.
    CCMCP_EVENT_ANSWER = 7,
    /// Stop working on `call`, for the reason in `data`.
    CCMCP_EVENT_CANCEL = 8,
    /// A stream, session or `subscriptions/listen` began. `data` is `{"id", "kind", "principal"}`.
    CCMCP_EVENT_CONNECTED = 9,
    /// It ended. `data` is the same.
    CCMCP_EVENT_DISCONNECTED = 10,
    /// `data` is text for your log. If it is about a CCMCP_EXCEPTION, `call` is set.
    CCMCP_EVENT_DIAGNOSTIC = 11,
    /// ccmcp_engine_shutdown has finished.
    CCMCP_EVENT_DRAINED = 12,
    /// GET the URL in `data`, following no redirect, and call ccmcp_engine_keys_fetched.
    CCMCP_EVENT_FETCH_KEYS = 13,
    /// `data` is a record for your log: one line of JSON.
    CCMCP_EVENT_LOG = 14,
    /// Run your middleware on `call`, whose params are in `data`. It may call ccmcp_engine_proceed,
    /// and must call ccmcp_engine_conclude.
    CCMCP_EVENT_INTERCEPT = 15,
    /// `data` is the result that `call` proceeded to or, with `is_error`, a JSON-RPC error.
    CCMCP_EVENT_PROCEEDED = 16,
}

/// Work for you. Members that its type does not use are zero or empty. What it points to is the
/// engine's, and stays valid until the next ccmcp_engine_poll or ccmcp_engine_free.
#[repr(C)]
pub struct ccmcp_event {
    r#type: ccmcp_event_type,
    io: ccmcp_io,
    call: ccmcp_call,
    data: ccmcp_str,
    inputs: ccmcp_str,
    headers: *const ccmcp_header,
    header_count: usize,
    deadline: u64,
    handler: u32,
    question: u32,
    status: u16,
    is_completion: bool,
    is_error: bool,
}

/// What the last event points into.
#[derive(Default)]
pub struct Lent {
    bytes: Vec<u8>,
    call: Option<Call>,
    head: http::Response<()>,
    headers: Vec<ccmcp_header>,
}

impl ccmcp_event {
    pub fn none(deadline: Option<u64>) -> Self {
        Self { deadline: deadline.unwrap_or(u64::MAX), ..Self::of(CCMCP_EVENT_NONE, "") }
    }

    fn of(r#type: ccmcp_event_type, data: &(impl AsRef<[u8]> + ?Sized)) -> Self {
        Self {
            r#type,
            io: 0,
            call: 0,
            data: ccmcp_str::new(data),
            inputs: ccmcp_str::new(""),
            headers: std::ptr::null(),
            header_count: 0,
            deadline: 0,
            handler: 0,
            question: 0,
            status: 0,
            is_completion: false,
            is_error: false,
        }
    }
}

impl Lent {
    pub fn lend(&mut self, event: Event) -> ccmcp_event {
        match event {
            Event::Head { io, head } => {
                self.head = head;
                let field = |(name, value)| ccmcp_header {
                    name: ccmcp_str::new(name),
                    value: ccmcp_str::new(value),
                };
                self.headers = self.head.headers().iter().map(field).collect();
                ccmcp_event {
                    io: io.0,
                    status: self.head.status().as_u16(),
                    headers: self.headers.as_ptr(),
                    header_count: self.headers.len(),
                    ..ccmcp_event::of(CCMCP_EVENT_HEAD, "")
                }
            }
            Event::Write { io, bytes } => {
                ccmcp_event { io: io.0, ..self.with(CCMCP_EVENT_WRITE, bytes) }
            }
            Event::End { io } => ccmcp_event { io: io.0, ..self.with(CCMCP_EVENT_END, "") },
            Event::Abort { io } => ccmcp_event { io: io.0, ..self.with(CCMCP_EVENT_ABORT, "") },
            Event::Authenticate { io, head } => ccmcp_event {
                io: io.0,
                ..self.with(CCMCP_EVENT_AUTHENTICATE, describe_head(&head))
            },
            Event::Call(call) => {
                let call = self.call.insert(call);
                ccmcp_event {
                    call: call.id.0,
                    handler: call.handler.0,
                    inputs: ccmcp_str::new(call.inputs.as_deref().unwrap_or("")),
                    is_completion: call.is_completion,
                    ..ccmcp_event::of(CCMCP_EVENT_CALL, call.arguments())
                }
            }
            Event::Answer { call, question, result } => ccmcp_event {
                question: question.0,
                ..self.settle(CCMCP_EVENT_ANSWER, call, result)
            },
            Event::Intercept { call, request } => {
                ccmcp_event { call: call.0, ..self.with(CCMCP_EVENT_INTERCEPT, request.params()) }
            }
            Event::Proceeded { call, result } => self.settle(CCMCP_EVENT_PROCEEDED, call, result),
            Event::Cancel { call, reason } => {
                ccmcp_event { call: call.0, ..self.with(CCMCP_EVENT_CANCEL, reason) }
            }
            Event::Connected(it) => self.with(CCMCP_EVENT_CONNECTED, it.to_json()),
            Event::Disconnected(it) => self.with(CCMCP_EVENT_DISCONNECTED, it.to_json()),
            Event::Diagnostic { message, thrown_by } => ccmcp_event {
                call: thrown_by.map_or(0, |(call, _)| call.0),
                ..self.with(CCMCP_EVENT_DIAGNOSTIC, message)
            },
            Event::FetchKeys { url } => self.with(CCMCP_EVENT_FETCH_KEYS, url),
            Event::Log(line) => self.with(CCMCP_EVENT_LOG, line),
            Event::Cluster(_) => unreachable!("ccmcp_engine_new refuses the option"),
            Event::Drained => self.with(CCMCP_EVENT_DRAINED, ""),
        }
    }

    fn settle(
        &mut self,
        r#type: ccmcp_event_type,
        call: CallId,
        result: Result<String, RpcError>,
    ) -> ccmcp_event {
        let (is_error, data) = (result.is_err(), result.unwrap_or_else(|error| error.to_json()));
        ccmcp_event { call: call.0, is_error, ..self.with(r#type, data) }
    }

    fn with(&mut self, r#type: ccmcp_event_type, data: impl Into<Vec<u8>>) -> ccmcp_event {
        self.bytes = data.into();
        ccmcp_event::of(r#type, &self.bytes)
    }
}
