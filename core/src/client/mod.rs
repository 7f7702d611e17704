//! A sans-IO client for every revision and transport.
//!
//! The [`Engine`] finds out what the server speaks and hides the difference. Its host moves bytes,
//! keeps the clock and answers questions:
//!
//! ```
//! use chainlesschain_mcp_core::client::{Engine, Event, Options, RequestOptions};
//! use chainlesschain_mcp_core::{self as mcp, HandlerId, Kind, Outcome};
//!
//! let mut server = mcp::Builder::new(mcp::Options::parse("{}")?)
//!     .register(Kind::Tool, r#"{ "name": "greet" }"#, HandlerId(0))
//!     .build([7; 32], 0)?;
//! let stream = server.open_stream();
//!
//! // With no `url` among its options, the client speaks in lines, as on stdio.
//! let mut client = Engine::new(Options::parse("{}")?, 0);
//! client.request("tools/call", r#"{ "name": "greet" }"#, RequestOptions::default())?;
//!
//! let result = loop {
//!     match client.poll() {
//!         Some(Event::Write(bytes)) => server.receive(stream, &bytes),
//!         Some(Event::Finished { result, .. }) => break result?,
//!         _ => {}
//!     }
//!     match server.poll() {
//!         Some(mcp::Event::Call(call)) => server.complete(call.id, Outcome::Text("Hello")),
//!         Some(mcp::Event::Write { bytes, .. }) => client.receive(&bytes),
//!         _ => {}
//!     }
//! };
//! assert!(result.contains(r#""text":"Hello""#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | The host | Calls |
//! |---|---|
//! | Acts for its user | [`request`](Engine::request), [`cancel`](Engine::cancel), [`notify`](Engine::notify), [`answer`](Engine::answer), [`close`](Engine::close) |
//! | Reads a line stream | [`receive`](Engine::receive), [`receive_end`](Engine::receive_end) |
//! | Reads HTTP responses | [`http_head`](Engine::http_head), [`http_body`](Engine::http_body), [`http_end`](Engine::http_end) |
//! | Keeps time | [`tick`](Engine::tick), [`next_deadline`](Engine::next_deadline) |
//!
//! Inputs are legal in any order. One that names something that has ended is ignored, and a
//! request that is made before [`Event::Connected`] waits for it.

mod callbacks;
mod calls;
mod event;
mod failure;
mod handshake;
mod http;
mod inbound;
mod options;
mod outputs;
mod paging;
mod questions;
mod stream;
mod subscriptions;
mod tasks;
mod timers;

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashMap;

use crate::lines::Lines;
use crate::{Millis, Revision};
pub use callbacks::Callback;
pub use event::{Event, ExchangeId, QuestionId, RequestId, Server};
pub use failure::{Failure, FailureKind};
pub use options::{Options, RequestOptions};
use timers::{Timer, Timers};

/// One connection to an MCP server, as a state machine. See the [module](self) for its loop.
pub struct Engine {
    options: Options,
    phase: Phase,
    /// The revision in use; until the server has answered, the one being tried.
    revision: Revision,
    server: Option<Server>,
    has_connected: bool,
    detection: handshake::Detection,

    now: Millis,
    timers: Timers,
    events: VecDeque<Event>,
    last_id: u64,

    lines: Lines,
    /// Unreadable messages since the last good one.
    bad_messages: u32,
    http: http::State,

    calls: BTreeMap<RequestId, calls::Call>,
    /// The call behind each JSON-RPC id that awaits its response.
    attempts: FxHashMap<u64, RequestId>,
    /// Calls that wait for the handshake.
    held: Vec<RequestId>,
    held_notifications: Vec<String>,
    questions: questions::State,
    subscriptions: subscriptions::State,
    output_schemas: outputs::OutputSchemas,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Handshake,
    /// The server is known; the streams that carry its notifications are opening.
    Settling,
    Ready,
    /// The session's DELETE, or the cancellation of a task, is under way.
    Closing,
    Closed,
}

impl Engine {
    /// Starts to connect: the first [`poll`](Self::poll) has something to send.
    pub fn new(options: Options, now: Millis) -> Self {
        let mut engine = Self {
            phase: Phase::Handshake,
            revision: options.revision.unwrap_or(Revision::LATEST),
            server: None,
            has_connected: false,
            detection: Default::default(),
            now,
            timers: Default::default(),
            events: Default::default(),
            last_id: 0,
            lines: Default::default(),
            bad_messages: 0,
            http: Default::default(),
            calls: Default::default(),
            attempts: Default::default(),
            held: Vec::new(),
            held_notifications: Vec::new(),
            questions: Default::default(),
            subscriptions: Default::default(),
            output_schemas: Default::default(),
            options,
        };
        engine.connect();
        engine
    }

    /// The next thing for the host to do. Call it until it gives `None` after any input.
    pub fn poll(&mut self) -> Option<Event> {
        if self.events.is_empty() {
            self.renew_listener();
            self.become_ready_if_settled();
        }
        self.events.pop_front()
    }

    /// Moves the clock. Other inputs take the time of the last tick, so tick before them.
    pub fn tick(&mut self, now: Millis) {
        self.now = self.now.max(now);
        while let Some(timer) = self.timers.pop_due(self.now) {
            match timer {
                Timer::Call(call) => self.check_timeout(call),
                Timer::Poll(call) => self.attempt(call),
                Timer::Exchange(exchange) => self.exchange_is_due(exchange),
                Timer::Settle => self.become_ready(),
                Timer::Listen => self.subscriptions.is_stale = true,
            }
        }
    }

    /// When [`tick`](Self::tick) next has work to do.
    pub fn next_deadline(&self) -> Option<Millis> {
        self.timers.next()
    }

    /// Fails every open request and ends the session. [`Event::Closed`] follows.
    pub fn close(&mut self) {
        self.shut_down(None);
    }

    fn shut_down(&mut self, cause: Option<Failure>) {
        if self.phase >= Phase::Closing {
            return;
        }
        self.phase = Phase::Closing;
        let failure = cause.clone().unwrap_or_else(Failure::closed);
        while let Some((&call, open)) = self.calls.first_key_value() {
            // A server finishes a task, or a call on a stream, unless it is cancelled.
            if cause.is_none() && (!self.is_http() || open.task.is_some()) {
                self.recall(call, failure.error.message());
            }
            self.finish(call, Err(failure.clone()));
        }
        self.withdraw_questions(|_| true);
        self.timers.clear(Timer::Settle);
        self.timers.clear(Timer::Listen);
        if !self.take_leave(cause.is_none()) {
            self.become_closed(cause);
        }
    }

    fn become_closed(&mut self, cause: Option<Failure>) {
        self.phase = Phase::Closed;
        let unfinished = || Failure::connection("The client was closed while it connected");
        self.emit(Event::Closed(cause.or((!self.has_connected).then(unfinished))));
    }

    fn is_http(&self) -> bool {
        self.options.url.is_some()
    }

    /// Sends a message that has no response.
    fn send(&mut self, message: String) {
        if self.is_http() { self.post(message) } else { self.write_line(message) }
    }

    fn emit(&mut self, event: Event) {
        self.events.push_back(event);
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn set_timer(&mut self, timer: Timer, span: Millis) {
        self.timers.set(timer, self.now.saturating_add(span));
    }
}
