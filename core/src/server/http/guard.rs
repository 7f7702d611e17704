//! What is judged from a request's head, before any of its body is kept.

use http::header::{self, HeaderMap, HeaderName};
use http::{Method, StatusCode};

use super::auth::Verdict;
use super::rate::Caller;
use super::routes::Endpoint;
use super::{Arrival, HttpRequest, Phase, Principal};
use crate::error::excerpt;
use crate::server::shutdown::SHUTTING_DOWN;
use crate::server::{Engine, Event, IoId};
use crate::{Error, RpcError};

/// The types of response that a client can read.
#[derive(Clone, Copy)]
pub(super) struct Accepts {
    pub json: bool,
    pub events: bool,
}

impl Default for Accepts {
    fn default() -> Self {
        Self { json: true, events: false }
    }
}

impl Accepts {
    fn read(headers: &HeaderMap) -> Self {
        // For each type: how exact the best range that covers it is, and whether that allows it.
        let mut best = [(0, false); 2];
        let values = headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
        let mut ranges = values
            .flat_map(|value| value.split(','))
            .filter(|range| !range.trim().is_empty())
            .peekable();
        if ranges.peek().is_none() {
            return Self { json: true, events: true };
        }
        for range in ranges {
            let mut parts = range.split(';').map(str::trim_ascii);
            let name = parts.next().unwrap_or_default();
            let is_allowed = !parts.any(|part| {
                part.strip_prefix("q=").is_some_and(|weight| weight.parse() == Ok(0.0))
            });
            let covering = [
                ["*/*", "application/*", "application/json"],
                ["*/*", "text/*", "text/event-stream"],
            ];
            for (best, covering) in best.iter_mut().zip(covering) {
                if let Some(exactness) =
                    covering.iter().position(|range| range.eq_ignore_ascii_case(name))
                {
                    *best = (exactness + 1, is_allowed).max(*best);
                }
            }
        }
        Self { json: best[0].1, events: best[1].1 }
    }
}

impl Engine {
    pub(super) fn screen(&mut self, io: IoId, request: HttpRequest) -> Result<(), RpcError> {
        let head = &request.head;
        let vouched_host = self.check_host(head)?;
        self.check_origin(io, head.headers(), vouched_host)?;
        let endpoint = Endpoint::at(head.uri().path()).ok_or_else(|| {
            RpcError::refusal(StatusCode::NOT_FOUND, "Not found: the MCP endpoint is /mcp")
        })?;
        if head.method() == Method::OPTIONS {
            self.answer_preflight(io, head.headers(), endpoint);
            return Ok(());
        }
        if !endpoint.methods().split(", ").any(|method| method == head.method()) {
            return Err(self.method_not_allowed(io, endpoint.methods()));
        }
        if endpoint == Endpoint::Health {
            self.report_health(io);
            return Ok(());
        }
        if self.shutdown_deadline.is_some() {
            return Err(RpcError::unavailable(SHUTTING_DOWN));
        }

        let verdict = match &self.options.auth {
            Some(auth) => auth.judge(head.headers()),
            None => Verdict::Admit(None),
        };
        if self.options.auth.is_some() {
            // Before the verdict counts: an address that has guessed too often learns nothing.
            self.spend(io, Caller::failed_logins(request.peer), 0)?;
        }
        if matches!(verdict, Verdict::AskHost) {
            self.emit(Event::Authenticate { io, head: Box::new(head.clone()) });
        }
        let arrival = Arrival {
            request,
            endpoint,
            principal: None,
            body: Vec::new(),
            is_authenticating: true,
            is_complete: false,
        };
        if let Some(exchange) = self.exchange(io) {
            exchange.accepts = Accepts::read(arrival.request.head.headers());
            exchange.phase = Phase::Arriving(Box::new(arrival));
        }
        self.apply_verdict(io, verdict);
        Ok(())
    }

    /// Answers [`Event::Authenticate`] with JSON text: `true`, `false`, or a principal, which is
    /// an object with a string `id`, or that id alone. Anything else refuses the request too.
    pub fn authenticated(&mut self, io: IoId, verdict: &str) -> Result<(), Error> {
        let verdict = Verdict::parse(verdict);
        self.apply_verdict(io, verdict.clone().unwrap_or(Verdict::Refuse));
        verdict.map(drop)
    }

    fn apply_verdict(&mut self, io: IoId, verdict: Verdict) {
        let Some(arrival) = self.arrival(io).filter(|arrival| arrival.is_authenticating) else {
            return;
        };
        let (peer, has_credentials) = (
            arrival.request.peer,
            arrival.request.head.headers().contains_key(header::AUTHORIZATION),
        );
        let admitted = match verdict {
            Verdict::AskHost => return,
            Verdict::Admit(principal) => self.admit(io, principal),
            Verdict::Refuse => self.spend(io, Caller::failed_logins(peer), 1).and_then(|()| {
                let (challenge, advice) = self
                    .options
                    .auth
                    .as_ref()
                    .map(|auth| auth.challenge(has_credentials))
                    .unwrap_or_default();
                self.add_header(io, header::WWW_AUTHENTICATE, challenge);
                Err(RpcError::refusal(StatusCode::UNAUTHORIZED, format!("Unauthorized: {advice}")))
            }),
        };
        match admitted {
            Ok(()) => self.serve_if_ready(io),
            Err(refusal) => self.refuse(io, None, &refusal),
        }
    }

    fn admit(&mut self, io: IoId, principal: Option<Principal>) -> Result<(), RpcError> {
        let limit = self.options.max_message_size;
        let Some(arrival) = self.arrival(io) else { return Ok(()) };
        arrival.is_authenticating = false;
        arrival.principal = principal;
        let head = &arrival.request.head;
        if head.method() == Method::POST {
            check_body_headers(head.headers(), limit)
        } else {
            Ok(())
        }
    }

    pub(super) fn method_not_allowed(&mut self, io: IoId, allowed: &'static str) -> RpcError {
        self.add_header(io, header::ALLOW, allowed);
        RpcError::refusal(
            StatusCode::METHOD_NOT_ALLOWED,
            format!("Method not allowed: use {allowed}"),
        )
    }

    /// Stops DNS rebinding. Gives the request's authority if `allowedHosts` vouches for it.
    fn check_host<'a>(&self, head: &'a http::Request<()>) -> Result<Option<&'a str>, RpcError> {
        let authority = match (head.uri().authority(), only(head.headers(), &header::HOST)) {
            (Some(authority), _) => authority.as_str(),
            (None, Some(host)) => host,
            (None, None) => {
                return Err(RpcError::invalid_request("The request needs one Host header"));
            }
        };
        let Some(allowed) = &self.options.allowed_hosts else { return Ok(None) };
        let name = host_name(authority);
        let names = |entry: &String| {
            [name, authority].iter().any(|given| {
                given.eq_ignore_ascii_case(entry.trim_matches(['[', ']']))
                    || given.eq_ignore_ascii_case(entry)
            })
        };
        if allowed.iter().any(names) {
            return Ok(Some(authority));
        }
        let message = format!("Host {} is not allowed: add it to allowedHosts", excerpt(authority));
        Err(RpcError::refusal(StatusCode::FORBIDDEN, message))
    }
}

/// A header's value, unless it is absent, repeated or not ASCII.
pub(super) fn only<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

/// An authority without its port, and an IPv6 address without its brackets.
pub(super) fn host_name(authority: &str) -> &str {
    let name = match authority.rsplit_once(':') {
        Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => authority,
    };
    name.trim_matches(['[', ']'])
}

fn check_body_headers(headers: &HeaderMap, limit: usize) -> Result<(), RpcError> {
    // Also what keeps a web page from posting here without a preflight.
    let media_type = only(headers, &header::CONTENT_TYPE).and_then(|value| value.split(';').next());
    if !media_type.is_some_and(|name| name.trim_ascii().eq_ignore_ascii_case("application/json")) {
        return Err(RpcError::refusal(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "Content-Type must be application/json",
        ));
    }
    if headers.get(header::CONTENT_ENCODING).is_some_and(|coding| coding != "identity") {
        return Err(RpcError::refusal(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "The body must not have a Content-Encoding",
        ));
    }
    match only(headers, &header::CONTENT_LENGTH).and_then(|length| length.parse::<u64>().ok()) {
        Some(length) if length > limit as u64 => Err(RpcError::too_large(limit)),
        _ => Ok(()),
    }
}
