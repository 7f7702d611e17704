//! The modern era's round trip: an `input_required` result, and the retry that answers it.

use std::sync::Arc;

use super::{Asking, Question};
use crate::RpcError;
use crate::json::{self, Object};
use crate::server::link::Route;
use crate::server::results::{Reply, ResultType};
use crate::server::session::SessionId;
use crate::server::{CallId, Engine, Request};

fn own_key(question: &Question) -> Option<String> {
    Some(question.key.clone())
}

impl Asking {
    /// Keeps the answers in `responses` for the handler's next run.
    pub(super) fn absorb(&mut self, responses: Option<&str>) -> Result<(), RpcError> {
        for (question, answer) in self.take_answered(responses, own_key) {
            self.keep_for_rerun(question, answer?);
        }
        Ok(())
    }

    fn input_requests(&self) -> String {
        let mut requests = Object::default();
        for question in &self.open {
            requests.set(&*question.key, question.to_json());
        }
        requests.to_json()
    }
}

fn interim_result(requests: &str, state: &str) -> Reply {
    let result = Object::default()
        .with_some("inputRequests", Some(requests).filter(|requests| *requests != "{}"))
        .with("requestState", json::quote(state));
    Reply::new(result.members()).of_type(ResultType::InputRequired)
}

impl Engine {
    /// Everything that the next run needs travels in the state.
    pub(super) fn input_required(&mut self, request: &Request, round: &Asking) -> Reply {
        let requests = round.input_requests();
        let inputs = round.inputs().unwrap_or_default();
        let contents =
            Object::parse(&inputs).unwrap_or_default().with("requests", &*requests).to_json();
        interim_result(&requests, &self.seal(request, None, &contents))
    }

    /// Answers the request with the call's questions, and keeps the call for the retry.
    pub(super) fn park(&mut self, id: CallId) -> Result<(), RpcError> {
        let limit = self.options.limits.max_parked_calls;
        if self.questions.parked >= limit {
            let message =
                format!("The server has limits.maxParkedCalls ({limit}) calls waiting for answers");
            return Err(RpcError::internal(message));
        }
        let Some(call) = self.calls.get_mut(&id) else { return Ok(()) };
        let (request, Some(route)) = (call.request.clone(), call.route.take()) else {
            return Ok(());
        };
        self.questions.parked += 1;
        let asking = self.asking(id);
        asking.handle += 1;
        let (requests, contents) =
            (asking.input_requests(), format!(r#"{{"call":{},"handle":{}}}"#, id.0, asking.handle));
        let reply = interim_result(&requests, &self.seal(&request, Some(self.replica), &contents));
        self.answer(route, self.encode(&request, Ok(reply)));
        Ok(())
    }

    pub(in crate::server) fn hold_for_retry(
        &mut self,
        id: CallId,
        result: Result<Reply, RpcError>,
    ) {
        self.asking(id).held.get_or_insert(result);
    }

    /// Serves a request that carries `requestState`.
    pub(in crate::server) fn resume(
        &mut self,
        request: Arc<Request>,
        route: Route,
        session: Option<SessionId>,
    ) -> Result<(), RpcError> {
        let contents = self.unseal(&request)?;
        let [call, handle, earlier_answers] =
            json::pick(&contents, ["call", "handle", "inputResponses"]);
        if let [Some(call), Some(handle)] = [call, handle].map(|number| number?.parse().ok()) {
            return self.unpark(CallId(call), handle, request, route, session);
        }
        self.check_call_count()?;
        let mut round = self.read_wanted(&contents, &request)?;
        for (key, answer) in earlier_answers.and_then(Object::parse).unwrap_or_default().iter() {
            round.rerun.get_or_insert_default().answers.set(key.to_owned(), answer.to_owned());
        }
        round.absorb(request.input_responses())?;
        if round.has_open_questions() {
            let reply = self.input_required(&request, &round);
            self.answer(route, self.encode(&request, Ok(reply)));
        } else {
            self.start_call(request, route, session, Some(Box::new(round)));
        }
        Ok(())
    }

    fn unpark(
        &mut self,
        id: CallId,
        handle: u64,
        request: Arc<Request>,
        route: Route,
        session: Option<SessionId>,
    ) -> Result<(), RpcError> {
        let call = (self.calls.get_mut(&id))
            .filter(|call| {
                call.is_parked()
                    && call.asking.as_ref().is_some_and(|asking| asking.handle == handle)
            })
            .ok_or_else(|| {
                RpcError::invalid_params("requestState was already used, or its call has ended")
            })?;
        let earlier_request = std::mem::replace(&mut call.request, request.clone());
        let earlier_session = std::mem::replace(&mut call.session, session);
        call.route = Some(route);
        self.retained = self.retained + request.size() - earlier_request.size();
        self.questions.unpark();
        if let Some(session) = earlier_session.and_then(|session| self.sessions.get_mut(&session)) {
            session.remove_call(earlier_request.id(), id);
        }
        self.file_call(id, &request, route, session);

        if let Some(result) = self.asking(id).held.take() {
            self.finish(id, result);
        } else {
            let answers = self.asking(id).take_answered(request.input_responses(), own_key);
            // Whatever is still open is asked again.
            self.questions.due.push(id);
            self.deliver(id, answers);
        }
        Ok(())
    }
}
