//! Streamable HTTP and the HTTP+SSE transport of 2024-11-05. This module makes the requests;
//! `response` reads what comes back, and `ending` decides what follows each exchange.

mod ending;
mod events;
mod mirror;
mod response;
mod url;

use std::collections::{BTreeMap, HashMap};

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderValue, Method, Request};

use super::timers::Timer;
use super::{Engine, Event, ExchangeId, Phase};
use crate::Millis;
use crate::headers::{self, MirroredArgument};
use events::Position;
use response::Body;
pub(super) use url::Url;

/// How long a response may stay open once it has nothing more to bring. Letting it end keeps its
/// connection for the next request.
const LINGER: Millis = 1000;
const FAREWELL_TIMEOUT: Millis = 2000;
/// Each answer takes a connection, and a server can ask faster than it reads.
const MAX_UNDELIVERED: usize = 1000;

#[derive(Default)]
pub(super) struct State {
    exchanges: BTreeMap<ExchangeId, Exchange>,
    session: Option<HeaderValue>,
    /// Where the old transport takes its messages.
    endpoint: Option<Url>,
    /// By the tool's name.
    mirrored: HashMap<String, Vec<MirroredArgument>>,
}

/// What an exchange is for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Carries the request with this JSON-RPC id, or resumes its stream.
    Request(u64),
    /// Carries a notification or an answer.
    Message,
    Initialized,
    /// A legacy session's GET stream.
    Standing,
    /// The one stream of the old transport.
    OldTransport,
    /// Ends a session or a task. Closing waits for it.
    Farewell,
}

struct Exchange {
    role: Role,
    /// Kept until its head arrives, for a redirect.
    request: Option<Request<Vec<u8>>>,
    redirects: u32,
    session: Option<HeaderValue>,
    body: Body,
    position: Position,
    /// Whether this stream, or one that it resumes, was ever open.
    has_streamed: bool,
    /// Tries to open it since then that came to nothing.
    failures: u32,
}

impl Exchange {
    fn new(role: Role) -> Self {
        Self {
            role,
            request: None,
            redirects: 0,
            session: None,
            body: Body::Awaited,
            position: Position::default(),
            has_streamed: false,
            failures: 0,
        }
    }
}

impl State {
    pub fn transport_name(&self) -> &'static str {
        if self.endpoint.is_some() { "sse" } else { "http" }
    }

    pub fn is_settling(&self) -> bool {
        self.exchanges.values().any(|exchange| match exchange.role {
            Role::Initialized => true,
            Role::Standing => matches!(exchange.body, Body::Awaited),
            _ => false,
        })
    }
}

impl Engine {
    pub(super) fn post_request(
        &mut self,
        attempt: Option<u64>,
        method: &str,
        params: &str,
        message: String,
    ) {
        let mut request = self.http_request(Method::POST, message);
        if self.revision.is_modern() {
            self.mirror(method, params, request.headers_mut());
        }
        self.begin(Exchange::new(attempt.map_or(Role::Farewell, Role::Request)), request);
    }

    pub(super) fn post(&mut self, message: String) {
        let undelivered = self.http.exchanges.values().filter(|other| other.role == Role::Message);
        if undelivered.count() >= MAX_UNDELIVERED {
            let problem = format!("A message was dropped: {MAX_UNDELIVERED} wait for the server");
            return self.emit(Event::Diagnostic(problem));
        }
        let mut request = self.http_request(Method::POST, message);
        if self.revision.is_modern() {
            Self::mirror_notification(&mut request);
        }
        self.begin(Exchange::new(Role::Message), request);
    }

    /// Requests wait for this one, since a server may refuse any that overtakes it.
    pub(super) fn post_initialized(&mut self, message: String) {
        self.begin(Exchange::new(Role::Initialized), self.http_request(Method::POST, message));
    }

    pub(super) fn open_standing_stream(&mut self) {
        if self.is_http() && !self.revision.is_modern() && self.http.endpoint.is_none() {
            self.get(Exchange::new(Role::Standing));
        }
    }

    pub(super) fn open_old_transport(&mut self) {
        self.get(Exchange::new(Role::OldTransport));
    }

    /// Aborts the exchanges. If `is_orderly`, farewells go on and the session gets one; gives
    /// whether any are left to wait for.
    pub(super) fn take_leave(&mut self, is_orderly: bool) -> bool {
        let ending = self.http.exchanges.iter();
        let ending = ending.filter(|(_, exchange)| !is_orderly || exchange.role != Role::Farewell);
        for id in ending.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.abort(id);
        }
        if is_orderly && self.http.session.is_some() {
            let request = self.http_request(Method::DELETE, String::new());
            self.begin(Exchange::new(Role::Farewell), request);
        }
        !self.http.exchanges.is_empty()
    }

    fn get(&mut self, exchange: Exchange) {
        let mut request = self.http_request(Method::GET, String::new());
        let last_id = exchange.position.last_id.as_deref();
        if let Some(last_id) = last_id.and_then(|id| HeaderValue::from_bytes(id).ok()) {
            request.headers_mut().insert(&headers::LAST_EVENT_ID, last_id);
        }
        self.begin(exchange, request);
    }

    fn http_request(&self, method: Method, body: String) -> Request<Vec<u8>> {
        let mut all = self.options.headers.clone();
        if method == Method::GET {
            all.insert(ACCEPT, HeaderValue::from_static("text/event-stream"));
        } else if method == Method::POST {
            all.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
            all.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        // A legacy revision is only a proposal until the server has agreed to it.
        if self.revision.is_modern() || self.phase != Phase::Handshake {
            all.insert(
                &headers::PROTOCOL_VERSION,
                HeaderValue::from_static(self.revision.as_str()),
            );
        }
        if let Some(session) = &self.http.session {
            all.insert(&headers::SESSION_ID, session.clone());
        }
        let url = self.http.endpoint.as_ref().or(self.options.url.as_ref());
        let mut request = Request::new(body.into_bytes());
        *request.method_mut() = method;
        *request.uri_mut() = url.map(|url| url.0.clone()).unwrap_or_default();
        *request.headers_mut() = all;
        request
    }

    fn begin(&mut self, mut exchange: Exchange, request: Request<Vec<u8>>) {
        exchange.body = Body::Awaited;
        exchange.session = request.headers().get(&headers::SESSION_ID).cloned();
        exchange.request = Some(request.clone());
        // A request has its call's timeout, and a standing stream may be silent for ever.
        let timeout = match exchange.role {
            Role::Request(_) | Role::Standing => None,
            Role::Farewell => Some(FAREWELL_TIMEOUT),
            Role::Message | Role::Initialized | Role::OldTransport => Some(self.options.timeout),
        };
        let id = self.add_exchange(exchange, timeout);
        self.emit(Event::Http { exchange: id, request: Box::new(request) });
    }

    fn add_exchange(&mut self, exchange: Exchange, due_in: Option<Millis>) -> ExchangeId {
        let id = ExchangeId(self.next_id());
        if let Role::Request(attempt) = exchange.role
            && let Some(call) = self.attempts.get(&attempt).and_then(|id| self.calls.get_mut(id))
        {
            call.exchange = Some(id);
        }
        self.http.exchanges.insert(id, exchange);
        if let Some(span) = due_in {
            self.set_timer(Timer::Exchange(id), span);
        }
        id
    }

    fn remove_exchange(&mut self, id: ExchangeId) -> Option<Exchange> {
        self.timers.clear(Timer::Exchange(id));
        self.http.exchanges.remove(&id)
    }

    /// Removes an exchange that the host has not finished.
    fn cut_exchange(&mut self, id: ExchangeId) -> Option<Exchange> {
        let exchange = self.remove_exchange(id)?;
        if !matches!(exchange.body, Body::Asleep) {
            self.emit(Event::Abort { exchange: id });
        }
        Some(exchange)
    }

    pub(super) fn abort(&mut self, id: ExchangeId) {
        self.cut_exchange(id);
    }

    pub(super) fn let_exchange_end(&mut self, id: ExchangeId) {
        match self.http.exchanges.get(&id).map(|exchange| &exchange.body) {
            Some(Body::Asleep) => self.abort(id),
            Some(_) => self.set_timer(Timer::Exchange(id), LINGER),
            None => {}
        }
    }
}
