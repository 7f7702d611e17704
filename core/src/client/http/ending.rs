//! What follows an exchange: nothing, a failure, a resumed stream or a new session.

use super::response::Body;
use super::{Exchange, Role};
use crate::Millis;
use crate::client::calls::Purpose;
use crate::client::timers::backoff;
use crate::client::{Engine, Event, ExchangeId, Failure, FailureKind, Phase};

/// Failed tries in a row to resume a request's stream.
const MAX_RESUME_FAILURES: u32 = 3;
/// A server's `retry: 0` must not make the client spin.
const MIN_RETRY: Millis = 100;

impl Engine {
    pub(in crate::client) fn exchange_is_due(&mut self, id: ExchangeId) {
        let Some(exchange) = self.cut_exchange(id) else { return };
        if matches!(exchange.body, Body::Asleep) {
            return self.get(exchange);
        }
        let message = format!("The server did not answer in {} ms", self.options.timeout);
        self.exchange_ended(exchange, Err(Failure::new(FailureKind::Timeout, message)));
    }

    pub(super) fn fail_exchange(&mut self, id: ExchangeId, failure: Failure) {
        if let Some(exchange) = self.cut_exchange(id) {
            self.exchange_ended(exchange, Err(failure));
        }
    }

    pub(super) fn exchange_ended(&mut self, exchange: Exchange, outcome: Result<(), Failure>) {
        match (exchange.role, outcome) {
            (Role::Farewell, _) => {
                if self.phase == Phase::Closing && self.http.exchanges.is_empty() {
                    self.become_closed(None);
                }
            }
            (Role::Initialized, Err(failure)) if !exchange.has_streamed => {
                self.shut_down(Some(failure));
            }
            (Role::Initialized, _) => self.restore_settings(),
            (_, Ok(())) => {}
            (Role::Request(attempt), Err(failure)) => {
                self.request_broke(exchange, attempt, failure)
            }
            (Role::Standing, Err(failure)) => self.standing_stream_broke(exchange, &failure),
            (Role::OldTransport, Err(failure)) => {
                let refusal = self.detection.refusal.take().filter(|_| {
                    self.http.endpoint.is_none() && !failure.has_status(&[401, 403, 429])
                });
                self.shut_down(Some(refusal.unwrap_or(failure)));
            }
            (Role::Message, Err(_)) if exchange.has_streamed => {}
            (Role::Message, Err(failure)) => {
                self.emit(Event::Diagnostic(format!("A message was not delivered: {failure}")));
            }
        }
    }

    fn request_broke(&mut self, exchange: Exchange, attempt: u64, failure: Failure) {
        let Some(&id) = self.attempts.get(&attempt) else { return };
        let has_expired = exchange.session.is_some() && failure.has_status(&[404]);
        // A request that has begun to run must not run again.
        if has_expired
            && !exchange.has_streamed
            && let Some(call) = self.calls.get_mut(&id)
            && matches!(call.purpose, Purpose::Host)
            && !std::mem::replace(&mut call.outlived_a_session, true)
        {
            self.end_attempt(id);
            self.replace_session(&exchange);
            self.attempt(id);
        } else if !self.revision.is_modern()
            && exchange.position.last_id.is_some()
            && exchange.failures < MAX_RESUME_FAILURES
            && failure.is_transient()
        {
            self.reopen_later(exchange);
        } else {
            self.conclude(attempt, Err(failure), None);
        }
    }

    fn standing_stream_broke(&mut self, mut exchange: Exchange, failure: &Failure) {
        if failure.is_transient() {
            self.reopen_later(exchange);
        } else if !exchange.has_streamed {
            // The server offers no such stream, which it may say with any status.
        } else if failure.has_status(&[404]) && exchange.session.is_some() {
            self.replace_session(&exchange);
        } else if exchange.position.last_id.take().is_some() {
            // What was missed is lost, but a fresh stream brings the rest.
            self.reopen_later(exchange);
        } else {
            self.emit(Event::Diagnostic(format!("Notifications have stopped: {failure}")));
        }
    }

    fn reopen_later(&mut self, mut exchange: Exchange) {
        let wait = match (exchange.position.retry, exchange.failures) {
            (Some(retry), 0) => retry.max(MIN_RETRY),
            (retry, failures) => backoff(failures).max(retry.unwrap_or(0)),
        };
        exchange.failures += 1;
        exchange.redirects = 0;
        exchange.request = None;
        exchange.body = Body::Asleep;
        self.add_exchange(exchange, Some(wait));
    }

    /// Starts a new session, unless the one that `exchange` found expired is already replaced.
    fn replace_session(&mut self, exchange: &Exchange) {
        if exchange.session != self.http.session || self.phase >= Phase::Closing {
            return;
        }
        self.http.session = None;
        let standing = self.http.exchanges.iter().find(|(_, other)| other.role == Role::Standing);
        if let Some((&id, _)) = standing {
            self.abort(id);
        }
        self.withdraw_questions(|_| true);
        self.initialize(self.revision);
    }
}
