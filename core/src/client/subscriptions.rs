//! What the host wants to hear about: resources, lists and log messages. A legacy session is told
//! once. A modern server gets one `subscriptions/listen` for everything, which is replaced when
//! that changes, and the log level with each request.

use std::collections::{BTreeSet, HashSet};

use super::calls::{Call, Purpose};
use super::inbound::number;
use super::tasks::Task;
use super::timers::{Timer, backoff};
use super::{Engine, Event, Failure, FailureKind, Phase, RequestId, RequestOptions};
use crate::LogLevel;
use crate::error::excerpt;
use crate::json::{self, Object};
use crate::message::meta;

const SUBSCRIBE: &str = "resources/subscribe";
const UNSUBSCRIBE: &str = "resources/unsubscribe";
const SET_LEVEL: &str = "logging/setLevel";

#[derive(Default)]
pub(super) struct State {
    /// What the server has agreed to.
    uris: BTreeSet<String>,
    /// The acknowledged listener, and the one that will replace it.
    active: Option<RequestId>,
    opening: Option<RequestId>,
    /// The host's changes that no listener carries yet.
    waiting: Vec<RequestId>,
    pub is_stale: bool,
    failures: u32,
}

impl State {
    pub fn is_opening(&self) -> bool {
        self.opening.is_some()
    }
}

/// Applies a call to a set of subscriptions, if it is one that changes them.
fn apply(call: &Call, uris: &mut BTreeSet<String>) {
    match call.method.as_str() {
        SUBSCRIBE => uris.extend(call.text_param("uri")),
        UNSUBSCRIBE => _ = call.text_param("uri").map(|uri| uris.remove(&uri)),
        _ => {}
    }
}

impl Engine {
    /// Serves a method that modern revisions have dropped; `false` if the call must be sent.
    pub(super) fn emulate_legacy_method(&mut self, id: RequestId) -> bool {
        let Some(call) = self.calls.get_mut(&id) else { return false };
        match call.method.as_str() {
            SUBSCRIBE | UNSUBSCRIBE => {
                self.subscriptions.waiting.push(id);
                self.subscriptions.is_stale = true;
            }
            SET_LEVEL => {
                let level = call.text_param("level").unwrap_or_default().parse::<LogLevel>();
                let refuse = |error: crate::Error| Failure::protocol(error.0);
                self.finish(id, level.map(|_| "{}".into()).map_err(refuse));
            }
            "tasks/result" if call.task.is_none() => {
                match Task::new(json::pick(&call.params, ["taskId"])[0]) {
                    Ok(task) => call.task = Some(task),
                    Err(failure) => self.finish(id, Err(failure)),
                }
                return !self.calls.contains_key(&id);
            }
            "ping" => {
                call.method = "server/discover".into();
                call.is_ping = true;
                return false;
            }
            _ => return false,
        }
        true
    }

    pub(super) fn remember_setting(&mut self, call: &Call, succeeded: bool) {
        match call.method.as_str() {
            _ if !succeeded => {}
            SET_LEVEL => self.options.log_level = call.text_param("level").map(|l| json::quote(&l)),
            _ => apply(call, &mut self.subscriptions.uris),
        }
    }

    pub(super) fn restore_subscriptions(&mut self) {
        if self.revision.is_modern() {
            self.subscriptions.is_stale = true;
            return;
        }
        let logs = self.server.as_ref().and_then(|server| server.capability("logging")).is_some();
        let level = self.options.log_level.iter().filter(|_| logs);
        let uris = self.subscriptions.uris.iter().map(|uri| json::quote(uri));
        let requests: Vec<_> = (level.map(|level| (SET_LEVEL, format!(r#"{{"level":{level}}}"#))))
            .chain(uris.map(|uri| (SUBSCRIBE, format!(r#"{{"uri":{uri}}}"#))))
            .collect();
        for (method, params) in requests {
            self.start(Purpose::Restore, method, params, RequestOptions::default());
        }
    }

    /// Runs between inputs, so that changes which are made together share one request.
    pub(super) fn renew_listener(&mut self) {
        let state = &mut self.subscriptions;
        if !state.is_stale || state.is_opening() || self.phase >= Phase::Closing {
            return;
        }
        state.is_stale = false;
        let waiting = std::mem::take(&mut state.waiting);
        let mut uris = state.uris.clone();
        waiting.iter().filter_map(|id| self.calls.get(id)).for_each(|call| apply(call, &mut uris));
        let Some(filter) = self.filter(&uris) else {
            self.replace_listener(None);
            return waiting.into_iter().for_each(|id| self.finish(id, Ok("{}".into())));
        };
        let params = format!(r#"{{"notifications":{filter}}}"#);
        let (purpose, options) = (Purpose::Listen(waiting), RequestOptions::default());
        self.subscriptions.opening =
            Some(self.start(purpose, "subscriptions/listen", params, options));
    }

    /// `None` if there is nothing to listen for.
    fn filter(&self, uris: &BTreeSet<String>) -> Option<String> {
        let mut filter = Object::default();
        for list in ["tools", "prompts", "resources"] {
            let capability = self.server.as_ref()?.capability(list).unwrap_or("{}");
            if self.options.list_changes
                && json::pick(capability, ["listChanged"]) == [Some("true")]
            {
                filter.set(format!("{list}ListChanged"), "true");
            }
        }
        if !uris.is_empty() {
            filter
                .set("resourceSubscriptions", json::array(uris.iter().map(|uri| json::quote(uri))));
        }
        filter.iter().next().is_some().then(|| filter.to_json())
    }

    fn replace_listener(&mut self, new: Option<RequestId>) {
        if let Some(old) = std::mem::replace(&mut self.subscriptions.active, new) {
            self.abandon(old, Failure::new(FailureKind::Cancelled, "The subscriptions changed"));
        }
    }

    /// The JSON-RPC id of the listener that a notification names.
    fn listener_of(params: &str) -> Option<u64> {
        number(json::pick(json::pick(params, ["_meta"])[0]?, [meta::SUBSCRIPTION_ID])[0]?)
    }

    pub(super) fn is_from_replaced_listener(&self, params: &str) -> bool {
        Self::listener_of(params).is_some_and(|attempt| !self.attempts.contains_key(&attempt))
    }

    pub(super) fn listener_was_acknowledged(&mut self, params: &str) {
        let named = Self::listener_of(params).and_then(|attempt| self.attempts.get(&attempt));
        let Some(id) = self.subscriptions.opening.take_if(|id| Some(&*id) == named) else { return };
        let Some(Call { purpose: Purpose::Listen(waiting), .. }) = self.calls.get_mut(&id) else {
            return;
        };
        let waiting = std::mem::take(waiting);
        self.timers.clear(Timer::Call(id));
        self.timers.clear(Timer::Listen);
        self.subscriptions.failures = 0;
        self.replace_listener(Some(id));

        let filter = json::pick(params, ["notifications"])[0].unwrap_or("{}");
        let agreed = json::pick(filter, ["resourceSubscriptions"])[0].and_then(json::elements);
        let agreed: HashSet<_> = agreed.into_iter().flatten().filter_map(json::as_str).collect();
        for id in waiting {
            let refused = (self.calls.get(&id).filter(|call| call.method == SUBSCRIBE))
                .map(|call| call.text_param("uri").unwrap_or_default())
                .filter(|uri| !agreed.contains(uri.as_str()))
                .map(|uri| format!("The server does not report updates of {}", excerpt(&uri)));
            self.finish(id, refused.map(Failure::protocol).map_or(Ok("{}".into()), Err));
        }
    }

    pub(super) fn listener_was_cancelled(&mut self, attempt: &str) {
        if let Some(attempt) = number(attempt)
            && let Some(call) = self.attempts.get(&attempt).and_then(|id| self.calls.get(id))
            && matches!(call.purpose, Purpose::Listen(_))
        {
            self.conclude(attempt, Ok("{}"), None);
        }
    }

    pub(super) fn listener_ended(
        &mut self,
        id: RequestId,
        waiting: Vec<RequestId>,
        failure: Option<Failure>,
    ) {
        let state = &mut self.subscriptions;
        let was_active = state.active.take_if(|active| *active == id).is_some();
        if !was_active && state.opening.take_if(|opening| *opening == id).is_none() {
            return;
        }
        let failure = failure.unwrap_or(Failure::connection("The server ended the subscription"));
        if state.active.is_none() && (was_active || failure.is_transient()) {
            let wait = backoff(state.failures);
            state.failures += 1;
            self.set_timer(Timer::Listen, wait);
        } else if waiting.is_empty() {
            self.emit(Event::Diagnostic(format!("subscriptions/listen failed: {failure}")));
        }
        for id in waiting {
            self.finish(id, Err(failure.clone()));
        }
    }
}
