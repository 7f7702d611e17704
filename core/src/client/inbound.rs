//! Routes the server's messages, whatever carried them.

use super::calls::Purpose;
use super::{Callback, Engine, Event, Failure, Phase, RequestId};
use crate::error::excerpt;
use crate::json;
use crate::message::{self, Message};

/// Unreadable messages in a row that are reported: a server may print all day.
const MAX_REPORTED: u32 = 10;

impl Engine {
    /// Reads one line, event or body. `attempt` is the request that it is the HTTP response to.
    pub(super) fn accept(&mut self, bytes: &[u8], attempt: Option<u64>) {
        let is_readable = message::decode(bytes)
            .is_ok_and(|text| text.is_empty() || self.accept_message(&text, attempt, true));
        self.bad_messages = if is_readable { 0 } else { self.bad_messages.saturating_add(1) };
        if (1..=MAX_REPORTED).contains(&self.bad_messages) {
            let text = excerpt(&String::from_utf8_lossy(bytes));
            self.emit(Event::Diagnostic(format!("The server sent what is not JSON-RPC: {text}")));
        }
    }

    fn accept_message(&mut self, text: &str, attempt: Option<u64>, may_be_batch: bool) -> bool {
        match Message::parse(text) {
            _ if self.phase >= Phase::Closing => {}
            Message::Response { id: Some(id), outcome, result_type } => {
                if let Some(attempt) = number(id) {
                    self.conclude(attempt, outcome.map_err(Failure::remote), result_type);
                }
            }
            Message::Response { id: None, outcome: Err(error), .. } => {
                match attempt.or(self.only_attempt()) {
                    Some(attempt) => self.conclude(attempt, Err(Failure::remote(error)), None),
                    None => self.emit(Event::Diagnostic(format!(
                        "The server refused a message: {}",
                        excerpt(error.message())
                    ))),
                }
            }
            Message::Request { id, envelope } => {
                self.accept_question(id, &envelope.method, message::params(text));
            }
            Message::Notification(envelope) => {
                self.accept_notification(&envelope.method, message::params(text));
            }
            Message::Batch(messages) if may_be_batch => {
                return messages.into_iter().all(|text| self.accept_message(text, attempt, false));
            }
            Message::Response { .. } | Message::Batch(_) | Message::Invalid { .. } => return false,
        }
        true
    }

    fn accept_notification(&mut self, method: &str, params: &str) {
        match method {
            "notifications/progress" => {
                let token = json::pick(params, ["progressToken"])[0].and_then(number);
                if let Some(request) = token.map(RequestId)
                    && let Some(call) = self.calls.get_mut(&request)
                    && call.wants_progress
                {
                    call.last_activity = self.now;
                    self.emit(Event::Progress { request, params: params.into() });
                }
            }
            "notifications/cancelled" => match json::pick(params, ["requestId"]) {
                [Some(id)] if self.revision.is_modern() => self.listener_was_cancelled(id),
                [Some(id)] => self.withdraw_questions(|asker| asker.is_request(id)),
                [None] => {}
            },
            "notifications/subscriptions/acknowledged" => self.listener_was_acknowledged(params),
            _ if self.is_from_replaced_listener(params) => {}
            _ => self.pass_on(method, params),
        }
    }

    fn pass_on(&mut self, method: &str, params: &str) {
        if method == "notifications/tools/list_changed" {
            self.output_schemas.forget();
        }
        let whole = (Callback::Notification, format!("{},{params}", json::quote(method)));
        for (callback, arguments) in Callback::hearing(method, params).into_iter().chain([whole]) {
            if self.options.callbacks.contains(&callback) {
                self.emit(Event::Tell { callback, arguments: format!("[{arguments}]") });
            }
        }
    }

    /// The attempts that a response is due for, with their calls.
    fn awaited(&self) -> impl Iterator<Item = (u64, RequestId)> {
        let calls =
            self.calls.iter().filter(|(_, call)| !matches!(call.purpose, Purpose::Listen(_)));
        calls.filter_map(|(id, call)| Some((call.attempt?, *id)))
    }

    fn only_attempt(&self) -> Option<u64> {
        let mut awaited = self.awaited();
        awaited.next().filter(|_| awaited.next().is_none()).map(|(attempt, _)| attempt)
    }

    /// A message on a shared stream was skipped. It may have been the response to any request, and
    /// an error now serves each of them better than a timeout later.
    pub(super) fn lose_message(&mut self, failure: Failure) {
        let awaited: Vec<_> = self.awaited().collect();
        if awaited.is_empty() {
            self.emit(Event::Diagnostic(failure.to_string()));
        }
        for (_, call) in awaited {
            self.abandon(call, failure.clone());
        }
    }
}

/// One of our ids or tokens. Some servers echo a number as a string.
pub(super) fn number(json: &str) -> Option<u64> {
    json.trim_matches('"').parse().ok()
}
