//! A request from start to end. One call may take several attempts, each with its own JSON-RPC id:
//! for pages, for answers to questions, to follow a task, or in a new session.

use super::paging::Pages;
use super::questions::Round;
use super::tasks::Task;
use super::timers::Timer;
use super::{Engine, Event, ExchangeId, Failure, FailureKind, Phase, RequestId, RequestOptions};
use crate::json::{self, Object};
use crate::message::{self, meta};
use crate::{Error, Millis};

/// Who waits for a call's result.
pub(super) enum Purpose {
    Host,
    Discover,
    Initialize,
    /// Gives a new session its log level or a subscription.
    Restore,
    /// `subscriptions/listen`, with the host's calls that wait for it to be acknowledged.
    Listen(Vec<RequestId>),
    /// Lists the tools for a call whose `Mcp-Param-…` headers were refused.
    LearnHeaders(RequestId),
    /// Lists the tools for a call whose result, held here, broke the schema that we knew.
    LearnSchema(RequestId, String),
}

pub(super) struct Call {
    pub purpose: Purpose,
    pub method: String,
    pub params: String,
    pub wants_progress: bool,
    /// The JSON-RPC id that awaits a response, and the exchange that should bring it.
    pub attempt: Option<u64>,
    pub exchange: Option<ExchangeId>,
    pub pages: Option<Pages>,
    pub round: Round,
    pub task: Option<Task>,
    pub outlived_a_session: bool,
    pub relearned_headers: bool,
    /// It stands in for `ping`, whose result is empty.
    pub is_ping: bool,
    timeout: Millis,
    started: Millis,
    pub last_activity: Millis,
}

impl Call {
    pub fn text_param(&self, key: &str) -> Option<String> {
        json::pick(&self.params, [key])[0].and_then(json::as_str).map(Into::into)
    }
}

impl Engine {
    /// Starts a request, which ends in one [`Event::Finished`]. `params` is a JSON object.
    ///
    /// `resources/subscribe`, `resources/unsubscribe`, `logging/setLevel`, `ping` and
    /// `tasks/result` become, for a modern server, what replaced them. A `tools/call` that is
    /// answered with a task ends with that task's result.
    pub fn request(
        &mut self,
        method: &str,
        params: &str,
        options: RequestOptions,
    ) -> Result<RequestId, Error> {
        Ok(self.start(Purpose::Host, method, checked_object("params", params)?, options))
    }

    /// Sends a notification. `params` is a JSON object.
    pub fn notify(&mut self, method: &str, params: &str) -> Result<(), Error> {
        let notification = message::notification(method, &checked_object("params", params)?);
        self.send_notification(notification);
        Ok(())
    }

    /// Gives up on a request, and tells the server so.
    pub fn cancel(&mut self, request: RequestId) {
        self.abandon(request, Failure::new(FailureKind::Cancelled, "The request was cancelled"));
    }

    pub(super) fn send_notification(&mut self, notification: String) {
        match self.phase {
            Phase::Handshake | Phase::Settling => self.held_notifications.push(notification),
            Phase::Ready => self.send(notification),
            Phase::Closing | Phase::Closed => {}
        }
    }

    pub(super) fn start(
        &mut self,
        purpose: Purpose,
        method: &str,
        params: String,
        options: RequestOptions,
    ) -> RequestId {
        let id = RequestId(self.next_id());
        let timeout = options.timeout.unwrap_or(self.options.timeout);
        let call = Call {
            purpose,
            method: method.into(),
            params,
            wants_progress: options.progress,
            attempt: None,
            exchange: None,
            pages: Pages::of(method).filter(|_| options.all_pages),
            round: Round::default(),
            task: None,
            outlived_a_session: false,
            relearned_headers: false,
            is_ping: false,
            timeout,
            started: self.now,
            last_activity: self.now,
        };
        self.calls.insert(id, call);
        self.set_timer(Timer::Call(id), timeout);
        self.attempt(id);
        id
    }

    /// Sends the call's request as it now stands.
    pub(super) fn attempt(&mut self, id: RequestId) {
        let Some(call) = self.calls.get(&id) else { return };
        let is_hosts = matches!(call.purpose, Purpose::Host);
        match self.phase {
            Phase::Closing | Phase::Closed => return self.finish(id, Err(Failure::closed())),
            Phase::Handshake | Phase::Settling if is_hosts => return self.held.push(id),
            _ => {}
        }
        if is_hosts && self.revision.is_modern() && self.emulate_legacy_method(id) {
            return;
        }
        let attempt = self.next_id();
        let Some(call) = self.calls.get_mut(&id) else { return };
        call.attempt = Some(attempt);
        self.attempts.insert(attempt, id);
        let (method, params) = match &mut call.task {
            Some(task) => {
                self.timers.clear(Timer::Poll(id));
                let (method, params) = task.next_request();
                (method.to_owned(), self.with_meta(Object::parse(&params), None))
            }
            None => {
                call.last_activity = self.now;
                let call = &self.calls[&id];
                let cursor = call.pages.as_ref().and_then(Pages::cursor);
                let params = Object::parse(&call.params)
                    .map(|params| call.round.add_to(params.with_some("cursor", cursor)));
                (call.method.clone(), self.with_meta(params, call.wants_progress.then_some(id)))
            }
        };
        self.send_request(Some(attempt), &method, &params);
    }

    /// With no `attempt`, nobody waits for the response.
    pub(super) fn send_request(&mut self, attempt: Option<u64>, method: &str, params: &str) {
        let request = message::request(attempt.unwrap_or_else(|| self.next_id()), method, params);
        if self.is_http() {
            self.post_request(attempt, method, params, request);
        } else {
            self.write_line(request);
        }
    }

    pub(super) fn with_meta(&self, params: Option<Object>, progress: Option<RequestId>) -> String {
        let mut params = params.unwrap_or_default();
        let given = params.remove("_meta");
        let mut all = (given.as_deref().and_then(Object::parse).unwrap_or_default())
            .with_some("progressToken", progress.map(|id| id.0.to_string()));
        if self.revision.is_modern() {
            let level = all.remove(meta::LOG_LEVEL);
            all = all
                .with(meta::PROTOCOL_VERSION, json::quote(self.revision.as_str()))
                .with(meta::CLIENT_INFO, self.options.info.as_str())
                .with(meta::CLIENT_CAPABILITIES, self.options.modern_capabilities.as_str())
                .with_some(
                    meta::LOG_LEVEL,
                    level.or(self.options.log_level.clone().map(Into::into)),
                );
        }
        let all = all.iter().next().is_some().then(|| all.to_json());
        params.with_some("_meta", all).to_json()
    }

    /// Takes the outcome of an attempt, which ends its call or leads to another attempt.
    pub(super) fn conclude(
        &mut self,
        attempt: u64,
        outcome: Result<&str, Failure>,
        result_type: Option<&str>,
    ) {
        let Some(&id) = self.attempts.get(&attempt) else {
            return outcome.into_iter().for_each(|result| self.cancel_unwanted_task(result));
        };
        if let Some(exchange) = self.end_attempt(id) {
            self.let_exchange_end(exchange);
        }
        let step = match outcome {
            _ if self.calls[&id].task.is_some() => self.advance_task(id, outcome),
            Ok(result) => self.accept_result(id, result, result_type),
            Err(failure) if self.relearn_headers(id, &failure) => Ok(None),
            Err(failure) => Err(failure),
        };
        match step {
            Ok(None) => {}
            // The tool may have changed, and a modern client is told that only if it listens.
            Ok(Some(result)) if self.check_output(id, &result).is_err() => {
                let options = RequestOptions { all_pages: true, ..Default::default() };
                self.start(Purpose::LearnSchema(id, result), "tools/list", "{}".into(), options);
            }
            Ok(Some(result)) => self.finish(id, Ok(result)),
            Err(failure) => self.abandon(id, failure),
        }
    }

    /// The call's whole result, or `None` if it goes on.
    fn accept_result(
        &mut self,
        id: RequestId,
        result: &str,
        result_type: Option<&str>,
    ) -> Result<Option<String>, Failure> {
        if !json::is_object(result) {
            return Err(Failure::protocol("The server's result is not an object"));
        }
        if self.revision.is_modern() {
            match result_type.and_then(json::as_str).as_deref() {
                Some("input_required") => {
                    let [requests, state] = json::pick(result, ["inputRequests", "requestState"]);
                    return self.begin_round(id, requests, state).map(|()| None);
                }
                Some("task") => return self.begin_task(id, result).map(|()| None),
                _ => {}
            }
        }
        let result = self.learn_headers(id, result);
        self.accept_page(id, result)
    }

    fn check_output(&mut self, id: RequestId, result: &str) -> Result<(), Failure> {
        let Some(call) = self.calls.get(&id) else { return Ok(()) };
        match (call.method.as_str(), call.text_param("name")) {
            ("tools/list", _) => self.output_schemas.learn(result),
            ("tools/call", Some(tool)) => self.output_schemas.check(&tool, result)?,
            _ => {}
        }
        Ok(())
    }

    /// Stops waiting for the call's response. Gives the exchange that was to bring it.
    pub(super) fn end_attempt(&mut self, id: RequestId) -> Option<ExchangeId> {
        let call = self.calls.get_mut(&id)?;
        self.attempts.remove(&call.attempt.take()?);
        call.exchange.take()
    }

    /// Tells the server that the call's attempt is not wanted any more, nor its task.
    pub(super) fn recall(&mut self, id: RequestId, reason: &str) {
        if let Some(task) = self.calls.get_mut(&id).and_then(|call| call.task.take()) {
            self.end_attempt(id).into_iter().for_each(|exchange| self.abort(exchange));
            return self.cancel_task(&task);
        }
        let Some(&Call { attempt: Some(attempt), ref purpose, .. }) = self.calls.get(&id) else {
            return;
        };
        let is_handshake = matches!(purpose, Purpose::Discover | Purpose::Initialize);
        let exchange = self.end_attempt(id);
        if self.revision.is_modern() && self.is_http() {
            return exchange.into_iter().for_each(|exchange| self.abort(exchange));
        }
        exchange.into_iter().for_each(|exchange| self.let_exchange_end(exchange));
        if !is_handshake {
            let params = format!(r#"{{"requestId":{attempt},"reason":{}}}"#, json::quote(reason));
            self.send(message::notification("notifications/cancelled", &params));
        }
    }

    pub(super) fn abandon(&mut self, id: RequestId, failure: Failure) {
        self.recall(id, failure.error.message());
        self.finish(id, Err(failure));
    }

    pub(super) fn finish(&mut self, id: RequestId, result: Result<String, Failure>) {
        self.end_attempt(id);
        let Some(call) = self.calls.remove(&id) else { return };
        self.timers.clear(Timer::Call(id));
        self.timers.clear(Timer::Poll(id));
        self.withdraw_questions(|asker| asker.key_in(id).is_some());
        match call.purpose {
            Purpose::Host => {
                self.remember_setting(&call, result.is_ok());
                let result = result.map(|result| if call.is_ping { "{}".into() } else { result });
                self.emit(Event::Finished { request: id, result });
            }
            _ if self.phase >= Phase::Closing => {}
            Purpose::Discover => self.discovered(result),
            Purpose::Initialize => self.initialized(result),
            Purpose::Listen(waiting) => self.listener_ended(id, waiting, result.err()),
            Purpose::LearnHeaders(refused) => self.attempt(refused),
            Purpose::LearnSchema(held, result) => {
                let checked = self.check_output(held, &result);
                self.finish(held, checked.map(|()| result));
            }
            Purpose::Restore => {
                if let Err(failure) = result {
                    self.emit(Event::Diagnostic(format!("{} failed: {failure}", call.method)));
                }
            }
        }
    }

    /// Activity only notes the time; the timer moves here, when it comes due.
    pub(super) fn check_timeout(&mut self, id: RequestId) {
        let Some(call) = self.calls.get(&id) else { return };
        let quiet_since = match call.round.is_open() {
            true => self.now,
            false => call.last_activity.max(self.questions.last_busy(self.now)),
        };
        let total = self.options.max_total_timeout.max(call.timeout);
        let limit = call.started.saturating_add(total);
        let deadline = quiet_since.saturating_add(call.timeout).min(limit);
        if deadline > self.now {
            return self.timers.set(Timer::Call(id), deadline);
        }
        let span = if deadline == limit { total } else { call.timeout };
        let message = format!("{} timed out after {span} ms", call.method);
        self.abandon(id, Failure::new(FailureKind::Timeout, message));
    }
}

/// The host's JSON, fit to be put in a message.
pub(super) fn checked_object(name: &str, json: &str) -> Result<String, Error> {
    match json::checked(&json::replace_lone_surrogates(json)) {
        Ok(object) if json::is_object(object) => Ok(object.into()),
        Ok(_) => Err(Error(format!("{name} must be an object"))),
        Err(cause) => Err(Error(format!("{name} must be JSON: {cause}"))),
    }
}
