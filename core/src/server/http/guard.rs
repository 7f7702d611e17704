//! What is judged from a request's head, before any of its body is kept.

use http::header::{self, HeaderMap, HeaderName};
use http::{Method, StatusCode};

use super::routes::Endpoint;
use super::site::Path;
use super::{Arrival, HttpRequest, Phase};
use crate::RpcError;
use crate::error::excerpt;
use crate::server::options::is_loopback;
use crate::server::shutdown::SHUTTING_DOWN;
use crate::server::{Engine, IoId};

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
    pub fn read(headers: &HeaderMap) -> Self {
        // For each type: how exact the best range that covers it is, and whether that allows it.
        let mut best = [(0, false); 2];
        let values = headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
        let mut ranges = values
            .flat_map(|value| parts(value, b','))
            .filter(|range| !range.is_empty())
            .peekable();
        if ranges.peek().is_none() {
            return Self { json: true, events: true };
        }
        for range in ranges {
            let mut parts = parts(range, b';');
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
        let vouched_host = self.check_host(&request)?;
        self.check_origin(io, head.headers(), vouched_host)?;
        let Path { endpoint, resource, .. } =
            Path::of(&request).filter(|path| self.has_endpoint(path.endpoint)).ok_or_else(
                || RpcError::refusal(StatusCode::NOT_FOUND, "Not found: the MCP endpoint is /mcp"),
            )?;
        if head.method() == Method::OPTIONS {
            self.answer_preflight(io, head.headers(), endpoint);
            return Ok(());
        }
        if !parts(endpoint.methods(), b',').any(|method| method == head.method()) {
            return Err(self.method_not_allowed(io, endpoint.methods()));
        }
        match endpoint {
            Endpoint::Health => self.report_health(io),
            Endpoint::Metadata => {
                self.respond(io, StatusCode::OK, self.resource_metadata(&request, resource))
            }
            _ if self.shutdown_deadline.is_some() => {
                return Err(RpcError::unavailable(SHUTTING_DOWN));
            }
            _ => {
                check_fetch_site(head.headers())?;
                let started = self.now;
                let Some(exchange) = self.exchange(io) else { return Ok(()) };
                exchange.phase = Phase::Arriving(Box::new(Arrival {
                    request,
                    endpoint,
                    principal: None,
                    body: Vec::new(),
                    started,
                    is_authenticating: true,
                    is_complete: false,
                }));
                return self.authenticate(io);
            }
        }
        Ok(())
    }

    pub(super) fn check_body_headers(&mut self, io: IoId) -> Result<(), RpcError> {
        let limit = self.options.max_message_size;
        match self.arrival(io).map(|arrival| &arrival.request.head) {
            Some(head) if head.method() == Method::POST => check_body(head.headers(), limit),
            _ => Ok(()),
        }
    }

    pub(super) fn method_not_allowed(&mut self, io: IoId, allowed: &'static str) -> RpcError {
        self.add_header(io, header::ALLOW, allowed);
        RpcError::refusal(
            StatusCode::METHOD_NOT_ALLOWED,
            format!("Method not allowed: use {allowed}"),
        )
    }

    /// Stops DNS rebinding. Gives the request's authority if that cannot be a rebound name.
    fn check_host<'a>(&self, request: &'a HttpRequest) -> Result<Option<&'a str>, RpcError> {
        let authority = self
            .authority(&request.head)
            .ok_or_else(|| RpcError::invalid_request("The request needs one Host header"))?;
        let name = host_name(authority);
        let is_named = |entry: &String| {
            entry.eq_ignore_ascii_case(authority)
                || entry.trim_matches(['[', ']']).eq_ignore_ascii_case(name)
        };
        let written = self.options.allowed_hosts.as_ref();
        if written.map_or_else(|| is_loopback(name), |written| written.iter().any(is_named)) {
            return Ok(Some(authority));
        }
        let is_local = request.mount.map_or_else(
            || is_loopback(&self.options.host),
            |mount| mount.local.is_some_and(|address| address.to_canonical().is_loopback()),
        );
        if written.is_none() && !is_local {
            return Ok(None);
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

/// The trimmed items of a header's list. `str::split` is built for longer texts than these.
pub(super) fn parts(list: &str, separator: u8) -> impl Iterator<Item = &str> {
    let mut rest = Some(list);
    std::iter::from_fn(move || {
        let list = rest?;
        let end = list.bytes().position(|byte| byte == separator).unwrap_or(list.len());
        rest = list.get(end + 1..);
        Some(list[..end].trim_ascii())
    })
}

/// An authority without its port, and an IPv6 address without its brackets.
pub(super) fn host_name(authority: &str) -> &str {
    let before_digits = authority.trim_end_matches(|last: char| last.is_ascii_digit());
    before_digits.strip_suffix(':').unwrap_or(authority).trim_matches(['[', ']'])
}

/// A page's images and links send no `Origin`, and could use up the user's own rate limit.
fn check_fetch_site(headers: &HeaderMap) -> Result<(), RpcError> {
    static FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");
    let is_foreign = matches!(only(headers, &FETCH_SITE), Some("cross-site" | "same-site"));
    if is_foreign && !headers.contains_key(header::ORIGIN) {
        return Err(RpcError::refusal(
            StatusCode::FORBIDDEN,
            "A request from another site needs an Origin that cors allows",
        ));
    }
    Ok(())
}

fn check_body(headers: &HeaderMap, limit: usize) -> Result<(), RpcError> {
    // Also what keeps a web page from posting here without a preflight.
    let media_type = only(headers, &header::CONTENT_TYPE).and_then(|it| parts(it, b';').next());
    if !media_type.is_some_and(|name| name.eq_ignore_ascii_case("application/json")) {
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
