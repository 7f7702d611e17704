//! Reads the heads and bodies of HTTP responses.

use http::header::{CONTENT_TYPE, LOCATION};
use http::{Method, Response, StatusCode};

use super::events::{EventReader, ServerEvent};
use super::{Exchange, Role, Url};
use crate::client::calls::Purpose;
use crate::client::timers::Timer;
use crate::client::{Engine, ExchangeId, Failure, FailureKind};
use crate::error::excerpt;
use crate::lines::TooLong;
use crate::{RpcError, headers, json, message};

const MAX_REDIRECTS: u32 = 5;

pub(super) enum Body {
    /// The head has not come.
    Awaited,
    Whole(StatusCode, Vec<u8>),
    Events(Box<EventReader>),
    /// The host knows nothing of this exchange: it is a stream that waits to be opened again.
    Asleep,
}

impl Engine {
    /// Takes the status and headers of the response to an [`Event::Http`](crate::client::Event).
    pub fn http_head(&mut self, id: ExchangeId, head: &Response<()>) {
        let Some(exchange) = self.http.exchanges.get_mut(&id) else { return };
        let Some(request) = exchange.request.take() else { return };
        let status = head.status();
        // The other redirects would turn a POST into a GET.
        let is_redirect = matches!(status.as_u16(), 307 | 308)
            || (matches!(status.as_u16(), 301..=303) && request.method() == Method::GET);
        if let Some(location) = head.headers().get(LOCATION).filter(|_| is_redirect) {
            return self.redirect(
                id,
                request,
                status,
                &String::from_utf8_lossy(location.as_bytes()),
            );
        }

        let media_type = head.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let is_stream = (media_type.and_then(|value| value.split(';').next()))
            .is_some_and(|value| value.trim().eq_ignore_ascii_case("text/event-stream"));
        if is_stream && status.is_success() {
            exchange.body = Body::Events(Box::default());
            exchange.has_streamed = true;
            exchange.failures = 0;
        } else {
            exchange.body = Body::Whole(status, Vec::new());
        }
        if let Role::Request(attempt) = exchange.role
            && let Some(call) = self.attempts.get(&attempt).and_then(|id| self.calls.get(id))
            && matches!(call.purpose, Purpose::Initialize)
            && let Some(session) = head.headers().get(&headers::SESSION_ID)
            && status.is_success()
        {
            self.http.session = Some(session.clone());
        }
    }

    /// Takes part of a response's body, cut anywhere.
    pub fn http_body(&mut self, id: ExchangeId, bytes: &[u8]) {
        let limit = self.options.max_message_size;
        match self.http.exchanges.get_mut(&id).map(|exchange| &mut exchange.body) {
            Some(Body::Whole(_, body)) if body.len() + bytes.len() > limit => {
                self.fail_exchange(id, Failure::too_large(limit));
            }
            Some(Body::Whole(_, body)) => body.extend_from_slice(bytes),
            Some(Body::Events(reader)) => {
                reader.push(bytes);
                self.read_events(id);
            }
            Some(Body::Awaited | Body::Asleep) | None => {}
        }
    }

    /// The response is complete; or, with an `error`, the exchange failed at any stage.
    pub fn http_end(&mut self, id: ExchangeId, error: Option<&str>) {
        let Some(mut exchange) = self.remove_exchange(id) else { return };
        let outcome = match (std::mem::replace(&mut exchange.body, Body::Asleep), error) {
            (Body::Whole(status, body), _) if !status.is_success() => Err(refusal(status, &body)),
            (Body::Whole(_, body), None) => self.accept_body(&exchange, &body),
            (_, Some(error)) => {
                let origin = self.options.url.as_ref().map(Url::origin).unwrap_or_default();
                Err(Failure::connection(format!("The connection to {origin} failed: {error}")))
            }
            (_, None) => Err(Failure::connection("The server ended the stream")),
        };
        self.exchange_ended(exchange, outcome);
    }

    fn redirect(
        &mut self,
        id: ExchangeId,
        mut request: http::Request<Vec<u8>>,
        status: StatusCode,
        location: &str,
    ) {
        let Some(mut exchange) = self.cut_exchange(id) else { return };
        exchange.redirects += 1;
        let problem = match Url(request.uri().clone()).follow(location) {
            Ok(_) if exchange.redirects > MAX_REDIRECTS => {
                format!("more than {MAX_REDIRECTS} times")
            }
            Err(problem) => format!("to {problem}"),
            Ok(url) => {
                *request.uri_mut() = url.0;
                return self.begin(exchange, request);
            }
        };
        let failure = Failure::new(FailureKind::Http, format!("The server redirects {problem}"));
        self.exchange_ended(exchange, Err(Failure { status: Some(status), ..failure }));
    }

    fn accept_body(&mut self, exchange: &Exchange, body: &[u8]) -> Result<(), Failure> {
        match exchange.role {
            // On the old transport the response comes on the stream.
            Role::Request(attempt) if self.http.endpoint.is_none() => {
                if matches!(body.trim_ascii_start().first(), Some(b'{' | b'[' | 0xEF)) {
                    self.accept(body, Some(attempt));
                }
                if !self.attempts.contains_key(&attempt) {
                    return Ok(());
                }
                let body = excerpt(&String::from_utf8_lossy(body));
                Err(Failure::protocol(format!("The server's answer is not a response: {body}")))
            }
            Role::Standing | Role::OldTransport => {
                Err(Failure::protocol("The server's answer is not an event stream"))
            }
            _ => Ok(()),
        }
    }

    fn read_events(&mut self, id: ExchangeId) {
        let limit = self.options.max_message_size;
        while let Some(Exchange { role, body: Body::Events(reader), position, .. }) =
            self.http.exchanges.get_mut(&id)
            && let Some(event) = reader.next(limit, position)
        {
            match (event, *role) {
                (Ok(event), role) => self.accept_event(id, role, &event),
                (Err(TooLong), Role::OldTransport) => self.lose_message(Failure::too_large(limit)),
                (Err(TooLong), _) => self.fail_exchange(id, Failure::too_large(limit)),
            }
        }
    }

    fn accept_event(&mut self, id: ExchangeId, role: Role, event: &ServerEvent) {
        match (event.name.as_slice(), role) {
            (b"" | b"message", Role::Request(attempt)) => self.accept(&event.data, Some(attempt)),
            (b"" | b"message", _) => self.accept(&event.data, None),
            (b"endpoint", Role::OldTransport) if self.http.endpoint.is_none() => {
                let reference = String::from_utf8_lossy(event.data.trim_ascii());
                match self.options.url.as_ref().map(|url| url.follow(&reference)) {
                    Some(Ok(endpoint)) => {
                        self.http.endpoint = Some(endpoint);
                        self.timers.clear(Timer::Exchange(id));
                        self.initialize(self.revision);
                    }
                    Some(Err(problem)) => {
                        let message = format!("The server's endpoint event names {problem}");
                        self.shut_down(Some(Failure::protocol(message)));
                    }
                    None => {}
                }
            }
            _ => {}
        }
    }
}

/// The server's JSON-RPC error if the body holds one, else the status and the start of the body.
fn refusal(status: StatusCode, body: &[u8]) -> Failure {
    let text = message::decode(body).unwrap_or_default();
    let error = json::pick(&text, ["error"])[0];
    let failure = match error.filter(|error| json::pick(error, ["code"])[0].is_some()) {
        Some(error) => Failure::remote(RpcError::from_json(error)),
        None => {
            let detail =
                if text.is_empty() { String::new() } else { format!(": {}", excerpt(&text)) };
            Failure::new(FailureKind::Http, format!("The server answered {status}{detail}"))
        }
    };
    Failure { status: Some(status), ..failure }
}
