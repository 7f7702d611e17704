//! HTTP semantics, above the framing that a driver or a web framework provides.
//!
//! `guard` judges a request from its head, `routes` serves it, and `response` writes what comes
//! back, as JSON or as events.

mod auth;
mod cors;
mod guard;
mod mirror;
mod rate;
mod response;
mod resume;
mod routes;

use std::net::IpAddr;

use http::{HeaderName, HeaderValue, StatusCode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::link::{Link, LinkKind};
use super::{CallId, Engine, IoId};
use crate::RpcError;
pub(super) use auth::Auth;
pub use auth::Principal;
pub(super) use cors::Cors;
pub(super) use mirror::header_mismatch;
pub(super) use rate::RateLimit;
use routes::Endpoint;

/// The start of an HTTP request.
#[derive(Debug)]
pub struct HttpRequest {
    /// Its method, target and headers.
    pub head: http::Request<()>,
    /// The client's address. Requests without a principal are rate limited by it.
    pub peer: Option<IpAddr>,
    /// The path that a 2024-11-05 stream tells its client to post to, if not the usual one.
    pub message_path: Option<String>,
}

#[derive(Default)]
pub(super) struct State {
    /// For each connection that resumed a stream, that stream's link.
    resumed: FxHashMap<IoId, IoId>,
    /// The connected links that count against `sse.maxConnections`.
    standing: FxHashSet<IoId>,
    replay: resume::Replay,
    limiter: rate::Limiter,
    is_heartbeat_set: bool,
}

impl State {
    pub fn link_of(&self, io: IoId) -> IoId {
        self.resumed.get(&io).copied().unwrap_or(io)
    }

    pub fn forget_connection(&mut self, link: IoId, io: IoId) {
        self.standing.remove(&link);
        self.resumed.remove(&io);
    }
}

/// One request and its response.
#[derive(Default)]
pub(super) struct Exchange {
    phase: Phase,
    accepts: guard::Accepts,
    /// For the response, whatever it turns out to be.
    headers: Vec<(HeaderName, HeaderValue)>,
    /// The call that a disconnection cancels. In a legacy session none does.
    call: Option<CallId>,
    carries_request: bool,
    /// Opened by GET: it outlasts the answers that it carries.
    is_lasting: bool,
    /// Set if the stream can be resumed: the number of its next event.
    next_event: Option<u64>,
}

#[derive(Default)]
enum Phase {
    Arriving(Box<Arrival>),
    /// No output yet, so it is still open whether the response is JSON or events.
    #[default]
    Waiting,
    /// As `Waiting`, since before the last heartbeat.
    Overdue,
    Streaming,
}

struct Arrival {
    request: HttpRequest,
    endpoint: Endpoint,
    principal: Option<Principal>,
    body: Vec<u8>,
    is_authenticating: bool,
    is_complete: bool,
}

impl Exchange {
    pub fn wants_input(&self) -> bool {
        matches!(&self.phase, Phase::Arriving(arrival) if !arrival.is_authenticating)
    }

    pub fn accepts_events(&self) -> bool {
        self.accepts.events
    }

    pub fn ends_with_answer(&self) -> bool {
        !self.is_lasting
    }
}

impl Engine {
    /// Starts an HTTP exchange. Give its body to [`receive`](Self::receive), and then call
    /// [`receive_end`](Self::receive_end). The response may come before that.
    pub fn open_http(&mut self, request: HttpRequest) -> IoId {
        let io = self.add_link(LinkKind::Http(Exchange::default()));
        self.set_heartbeat();
        if let Err(refusal) = self.screen(io, request) {
            self.refuse(io, None, &refusal);
        }
        io
    }

    /// Serves one message from the host itself, with no session, auth or rate limit. Its answer,
    /// if it has one, is the body of the exchange.
    pub fn handle_message(&mut self, message: &[u8]) -> IoId {
        let io = self.add_link(LinkKind::Http(Exchange::default()));
        self.serve_own_message(io, message);
        io
    }

    fn exchange(&mut self, link: IoId) -> Option<&mut Exchange> {
        match self.links.get_mut(&link)? {
            Link { kind: LinkKind::Http(exchange), .. } => Some(exchange),
            _ => None,
        }
    }

    fn arrival(&mut self, link: IoId) -> Option<&mut Arrival> {
        match &mut self.exchange(link)?.phase {
            Phase::Arriving(arrival) => Some(arrival),
            _ => None,
        }
    }

    fn add_header(&mut self, link: IoId, name: HeaderName, value: impl TryInto<HeaderValue>) {
        if let (Some(exchange), Ok(value)) = (self.exchange(link), value.try_into()) {
            exchange.headers.push((name, value));
        }
    }

    pub(super) fn receive_body(&mut self, io: IoId, bytes: &[u8]) {
        let limit = self.options.max_message_size;
        let Some(arrival) = self.arrival(io) else { return };
        if arrival.body.len() + bytes.len() > limit {
            return self.refuse(io, None, &RpcError::too_large(limit));
        }
        arrival.body.extend_from_slice(bytes);
    }

    pub(super) fn receive_end_of_body(&mut self, io: IoId) {
        if let Some(arrival) = self.arrival(io) {
            arrival.is_complete = true;
            self.serve_if_ready(io);
        }
    }

    fn serve_if_ready(&mut self, io: IoId) {
        let Some(exchange) = self.exchange(io) else { return };
        let is_ready = |arrival: &Arrival| {
            let has_body = arrival.request.head.method() == http::Method::POST;
            !arrival.is_authenticating && (arrival.is_complete || !has_body)
        };
        match std::mem::take(&mut exchange.phase) {
            Phase::Arriving(arrival) if is_ready(&arrival) => self.serve(io, &arrival),
            phase => exchange.phase = phase,
        }
    }

    pub(super) fn tie_call_to_exchange(&mut self, link: IoId, call: CallId) {
        if let Some(exchange) = self.exchange(link) {
            exchange.call = Some(call);
        }
    }

    /// Counts an HTTP link as a standing stream, if there is room for one.
    pub(super) fn make_standing(&mut self, link: IoId) -> Result<(), RpcError> {
        let limit = self.options.max_standing_streams;
        if self.exchange(link).is_none() || self.http.standing.contains(&link) {
            return Ok(());
        }
        if self.http.standing.len() >= limit {
            return Err(RpcError::unavailable(format!(
                "The server has sse.maxConnections ({limit}) open streams"
            )));
        }
        self.http.standing.insert(link);
        Ok(())
    }

    pub(super) fn exchange_disconnected(&mut self, id: IoId) {
        let Some(exchange) = self.exchange(id) else { return };
        let (call, is_lasting) = (exchange.call, exchange.is_lasting);
        let is_resumable = exchange.next_event.is_some();
        let has_started = matches!(exchange.phase, Phase::Streaming);
        let session = self.links[&id].session;
        if let Some(session) = session.and_then(|session| self.sessions.get_mut(&session)) {
            session.last_used = self.now;
        }
        if is_resumable && has_started {
            self.detach(id);
            return;
        }
        self.remove_link(id);
        match (call, session) {
            (Some(call), _) => self.close_call(call, None, "The client disconnected"),
            // A 2024-11-05 session is its stream.
            (_, Some(session)) if is_lasting => self.close_session(session),
            _ => {}
        }
    }
}

pub(super) fn events_not_accepted() -> RpcError {
    RpcError::refusal(StatusCode::NOT_ACCEPTABLE, "The Accept header must allow text/event-stream")
}
