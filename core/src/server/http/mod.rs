//! HTTP semantics, above the framing that a driver or a web framework provides.
//!
//! `guard` judges a request from its head, `routes` serves it, and `response` writes what comes
//! back, as JSON or as events.

mod auth;
mod cors;
mod guard;
mod mirror;
mod rate;
mod relay;
mod response;
mod resume;
mod routes;
mod site;

use std::net::IpAddr;

use http::{HeaderName, HeaderValue, StatusCode};
use rustc_hash::{FxHashMap, FxHashSet};

use super::limits::{MAX_ARRIVING, SMALL_BODY};
use super::link::{Link, LinkKind};
use super::{CallId, Engine, IoId};
use crate::{Millis, RpcError};
pub(super) use auth::Auth;
pub use auth::Principal;
pub(super) use cors::Cors;
pub(super) use mirror::header_mismatch;
pub(super) use rate::{Caller, RateLimit};
pub(super) use relay::Relayed;
use routes::Endpoint;

/// The start of an HTTP request.
#[derive(Debug, Default)]
pub struct HttpRequest {
    /// Its method, target and headers.
    pub head: http::Request<()>,
    /// The client's address. Requests without a principal are rate limited by it.
    pub peer: Option<IpAddr>,
    /// For a 2024-11-05 stream on a route of the host's own.
    pub own_stream: Option<OwnStream>,
    /// Set when another web framework took the request. Its path may then have a prefix.
    pub mount: Option<Mount>,
}

/// What a 2024-11-05 stream tells its client, in place of the engine's own choices.
#[derive(Clone, Debug)]
pub struct OwnStream {
    /// The path to post to.
    pub message_path: String,
    /// Nobody must be able to guess it: at least 16 letters, digits or dashes, such as a UUID.
    pub session_id: String,
}

/// What the `host` and `tls` options cannot say about a request that a framework took.
#[derive(Clone, Copy, Debug)]
pub struct Mount {
    /// The address that it came in on. If that is loopback, by default its `Host` must be too.
    pub local: Option<IpAddr>,
    /// The length of the prefix that the app mounted the server at, if that is known. A longer one
    /// would get past the app's own guards on our routes.
    pub prefix_length: Option<usize>,
    /// It came over TLS.
    pub is_secure: bool,
}

#[derive(Default)]
pub(super) struct State {
    /// For each connection that resumed a stream, that stream's link.
    resumed: FxHashMap<IoId, IoId>,
    /// The connected links that count against `sse.maxConnections`.
    standing: FxHashSet<IoId>,
    replay: resume::Replay,
    limiter: rate::Limiter,
    relays: relay::Relays,
    key_fetch: auth::KeyFetch,
    /// The bytes of bodies that are still arriving.
    arriving: usize,
    is_heartbeat_set: bool,
}

impl State {
    pub fn is_empty(&self) -> bool {
        self.resumed.is_empty()
            && self.standing.is_empty()
            && self.arriving == 0
            && self.relays.is_empty()
    }

    pub fn link_of(&self, io: IoId) -> IoId {
        self.resumed.get(&io).copied().unwrap_or(io)
    }

    pub fn standing_streams(&self) -> usize {
        self.standing.len()
    }

    pub fn forget_exchange(&mut self, exchange: &Exchange) {
        if let Phase::Arriving(arrival) = &exchange.phase {
            self.arriving -= arrival.body.len();
        }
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
    origin: relay::Origin,
    /// The client, as the trusted proxies know it.
    peer: Option<IpAddr>,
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
    /// Another replica decides.
    PassedOn,
    Streaming,
}

struct Arrival {
    request: HttpRequest,
    endpoint: Endpoint,
    principal: Option<Principal>,
    body: Vec<u8>,
    started: Millis,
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
        let (peer, accepts) =
            (self.client_address(&request), guard::Accepts::read(request.head.headers()));
        let io = self.add_link(LinkKind::Http(Exchange { peer, accepts, ..Exchange::default() }));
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

    fn peer_of(&self, link: IoId) -> Option<IpAddr> {
        match &self.links.get(&link)?.kind {
            LinkKind::Http(exchange) => exchange.peer,
            LinkKind::Stream(_) => None,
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
        let is_crowded = self.http.arriving + bytes.len() > MAX_ARRIVING.max(limit);
        let Some(arrival) = self.arrival(io) else { return };
        let size = arrival.body.len() + bytes.len();
        if size > limit {
            return self.refuse(io, None, &RpcError::too_large(limit));
        }
        if is_crowded && size > SMALL_BODY {
            return self.refuse(
                io,
                None,
                &RpcError::unavailable("Too many large requests are arriving at once"),
            );
        }
        arrival.body.extend_from_slice(bytes);
        self.http.arriving += bytes.len();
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
            Phase::Arriving(arrival) if is_ready(&arrival) => {
                self.http.arriving -= arrival.body.len();
                self.serve(io, &arrival);
            }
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
