//! The life of a call, from its admission to its one answer.

use std::sync::Arc;

use http::StatusCode;
use rand_chacha::rand_core::Rng;

use super::asking::Asking;
use super::definition::Definition;
use super::limits::{MAX_RETAINED, SMALL_BODY};
use super::link::{Answer, Route};
use super::metrics::Ending;
use super::middleware::Interception;
use super::request::Method;
use super::results::{self, Reply, Unfit};
use super::session::{SessionId, SessionKind};
use super::{CallId, Engine, Event, Outcome, Request, Timer};
use crate::{Millis, Revision, RpcError, json};

pub(super) struct OpenCall {
    /// A parked call takes on the request that resumes it.
    pub request: Arc<Request>,
    /// `None` while the call is parked, and once it has been announced as a task.
    pub route: Option<Route>,
    pub session: Option<SessionId>,
    pub definition: Option<Arc<Definition>>,
    /// Whether the host owes a completion.
    pub is_running: bool,
    pub is_task: bool,
    pub interception: Option<Box<Interception>>,
    pub asking: Option<Box<Asking>>,
    pub last_progress: f64,
    pub started: Millis,
    pub deadline: Option<Millis>,
}

impl OpenCall {
    pub fn is_parked(&self) -> bool {
        self.route.is_none() && !self.is_task
    }

    pub fn is_waiting_for_client(&self) -> bool {
        self.is_parked() || self.asking.as_ref().is_some_and(|asking| asking.has_open_questions())
    }
}

impl Engine {
    pub(super) fn check_room_for_call(&self, request: &Request) -> Result<(), RpcError> {
        if self.shutdown_deadline.is_some() {
            return Err(RpcError::unavailable(super::shutdown::SHUTTING_DOWN));
        }
        if request.size() > SMALL_BODY && self.retained > MAX_RETAINED {
            return Err(RpcError::unavailable("Too many large requests are open at once"));
        }
        // A retry may only continue a call that already counts.
        if request.request_state().is_some() { Ok(()) } else { self.check_call_count() }
    }

    pub(super) fn check_call_count(&self) -> Result<(), RpcError> {
        let limit = self.options.limits.max_calls;
        if self.calls.len() < limit {
            return Ok(());
        }
        Err(RpcError::unavailable(format!(
            "The server has limits.maxCalls ({limit}) calls in flight"
        )))
    }

    pub(super) fn start_call(
        &mut self,
        request: Arc<Request>,
        route: Route,
        session: Option<SessionId>,
        asking: Option<Box<Asking>>,
    ) {
        let id = CallId(self.next_id());
        self.file_call(id, &request, route, session);
        self.retained += request.size();
        let call = OpenCall {
            request,
            route: Some(route),
            session,
            definition: None,
            is_running: false,
            is_task: false,
            interception: None,
            asking,
            last_progress: f64::NEG_INFINITY,
            started: self.now,
            deadline: None,
        };
        self.calls.insert(id, call);
        if self.host.has_middleware { self.intercept(id) } else { self.dispatch(id) }
    }

    /// Records a call where its client's cancellation or disconnection will find it.
    pub(super) fn file_call(
        &mut self,
        id: CallId,
        request: &Request,
        route: Route,
        session: Option<SessionId>,
    ) {
        match session.and_then(|session| self.sessions.get_mut(&session)) {
            Some(session) => session.add_call(request.id(), id),
            None => self.tie_call_to_exchange(route.link, id),
        }
    }

    /// Ends a run of a handler.
    pub fn complete(&mut self, id: CallId, outcome: Outcome) {
        let Some(call) = self.calls.get_mut(&id).filter(|call| call.is_running) else { return };
        call.is_running = false;
        // Middleware sees one form of result, whatever the client speaks.
        let revision =
            if call.interception.is_some() { Revision::LATEST } else { call.request.revision };
        self.drop_questions(id);
        match outcome {
            Outcome::InputRequired(wanted) => self.require_input(id, wanted),
            outcome => {
                let result = self.shape(id, outcome, revision);
                self.settle(id, result);
            }
        }
    }

    /// What the client is told about an outcome. A fault of the server's own also goes to its log.
    pub(super) fn shape(
        &mut self,
        id: CallId,
        outcome: Outcome,
        revision: Revision,
    ) -> Result<Reply, RpcError> {
        let call = &self.calls[&id];
        let request = call.request.clone();
        let shaped = results::shape(&request, call.definition.as_deref(), outcome, revision);
        let subject = || request.target().unwrap_or_else(|_| request.method());
        let told = match shaped {
            Ok(reply) => return Ok(reply),
            Err(Unfit::Error(error)) => return Err(error),
            Err(Unfit::Malformed(problem)) => {
                let message =
                    format!("{} returned an invalid result: {problem}", json::quote(&subject()));
                self.emit(Event::Diagnostic { message: message.clone(), thrown_by: None });
                message
            }
            Err(Unfit::Exception(thrown)) => {
                let reference = format!("{:08x}", self.random.next_u32());
                let message = format!("{} failed (reference {reference})", json::quote(&subject()));
                self.emit(Event::Diagnostic { message, thrown_by: Some((id, reference.clone())) });
                let public = if self.options.expose_errors { thrown } else { "Internal error" };
                format!("{public} (reference {reference})")
            }
        };
        results::failure(request.method, RpcError::internal(told))
    }

    /// The result of dispatching: it goes to middleware, if there is any, and then to the client.
    pub(super) fn settle(&mut self, id: CallId, result: Result<Reply, RpcError>) {
        match self.calls.get(&id) {
            Some(call) if call.interception.is_some() => self.return_to_middleware(id, result),
            _ => self.finish(id, result),
        }
    }

    pub(super) fn finish(&mut self, id: CallId, result: Result<Reply, RpcError>) {
        match self.calls.get(&id) {
            Some(call) if call.is_parked() => return self.hold_for_retry(id, result),
            Some(call) if call.is_task => self.announce_task(id),
            _ => {}
        }
        self.close_call(id, Some(result), "The request was answered");
    }

    /// Ends a call early, and tells both its client and its handler why.
    pub(super) fn interrupt(&mut self, id: CallId, reason: &'static str) {
        self.close_call(id, Some(Err(RpcError::internal(reason))), reason);
    }

    /// The one way out of the table of calls. With no `result`, nothing is sent.
    pub(super) fn close_call(
        &mut self,
        id: CallId,
        result: Option<Result<Reply, RpcError>>,
        reason: &'static str,
    ) {
        // A client hears of what a handler changed before it gets the handler's result.
        self.announce_list_changes();
        self.drop_questions(id);
        let Some(call) = self.calls.remove(&id) else { return };
        self.retained -= call.request.size();
        self.move_timer(Timer::Call(id), call.deadline, None);
        let ending = match &result {
            Some(Ok(reply)) if !reply.is_error() => Ending::Ok,
            Some(_) => Ending::Error,
            None => Ending::Cancelled,
        };
        self.account_for_call(&call, ending);
        if call.is_running || call.interception.is_some() {
            self.emit(Event::Cancel { call: id, reason });
        }
        if call.request.method == Method::Listen {
            self.forget_listener(id);
        }
        let is_failed_handshake =
            call.request.method == Method::Initialize && !matches!(result, Some(Ok(_)));
        if let Some(session) = call.session.and_then(|session| self.sessions.get_mut(&session)) {
            session.remove_call(call.request.id(), id);
            session.last_used = self.now;
            session.is_winding_down |=
                is_failed_handshake && session.kind == SessionKind::Streamable;
        }
        match call.route {
            Some(route) => {
                if call.is_task {
                    self.forget_task(id);
                }
                let answer =
                    result.map_or(Answer::Nothing, |result| self.encode(&call.request, result));
                self.answer(route, answer);
            }
            None if call.is_task => self.end_task(id, result),
            None => self.questions.unpark(),
        }
        if let Some(session) = call.session {
            self.close_session_if_done(session);
        }
    }

    pub(super) fn encode(&self, request: &Request, result: Result<Reply, RpcError>) -> Answer {
        match result {
            Ok(reply) => Answer::Message(StatusCode::OK, self.result_message(request, reply)),
            Err(mut error) => {
                if request.revision.is_modern() {
                    match error.code() {
                        RpcError::METHOD_NOT_FOUND => error.status = StatusCode::NOT_FOUND,
                        RpcError::MISSING_CAPABILITY => error.status = StatusCode::BAD_REQUEST,
                        _ => {}
                    }
                }
                Answer::error(Some(request.id()), &error, request.revision)
            }
        }
    }

    /// `notifications/cancelled`.
    pub(super) fn cancel_request(&mut self, session: SessionId, params: &str) {
        let ([Some(request_id)], Some(session)) =
            (json::pick(params, ["requestId"]), self.sessions.get(&session))
        else {
            return;
        };
        let is_named = |id: &CallId| {
            let call = &self.calls[id];
            call.request.id() == request_id
                && call.route.is_some()
                && call.request.method != Method::Initialize
        };
        // Some clients give overlapping requests one id. Cancelling the wrong one would lose work.
        let named: Vec<_> = session.calls_like(request_id).filter(is_named).take(2).collect();
        if let [id] = named[..] {
            self.close_call(id, None, "The client cancelled the request");
        }
    }

    pub(super) fn set_call_deadline(&mut self, id: CallId, deadline: Option<Millis>) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        let previous = std::mem::replace(&mut call.deadline, deadline);
        self.move_timer(Timer::Call(id), previous, deadline);
    }

    pub(super) fn call_ran_out_of_time(&mut self, id: CallId) {
        let Some(call) = self.calls.get(&id) else { return };
        if call.is_waiting_for_client() {
            return self.interrupt(id, "The client did not answer within limits.questionTimeoutMs");
        }
        let timeout = call.definition.as_ref().and_then(|definition| definition.timeout);
        let error = RpcError::internal(format!("Timed out after {} ms", timeout.unwrap_or(0)));
        self.close_call(
            id,
            Some(results::failure(call.request.method, error)),
            "The call timed out",
        );
    }
}
