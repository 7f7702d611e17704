//! Lets the host stand between a request and its dispatch, and between the result and the client.

use super::results::Reply;
use super::{CallId, Engine, Event, Outcome};
use crate::{Revision, RpcError};

#[derive(Default)]
pub(super) struct Interception {
    is_proceeding: bool,
    /// What the last `proceed` led to.
    result: Option<Result<Reply, RpcError>>,
}

impl Engine {
    /// As [`Builder::middleware`](super::Builder::middleware), from the next request on.
    pub fn set_middleware(&mut self, enabled: bool) {
        self.host.has_middleware = enabled;
    }

    pub(super) fn intercept(&mut self, id: CallId) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        call.interception = Some(Box::default());
        let request = call.request.clone();
        self.emit(Event::Intercept { call: id, request });
    }

    /// Dispatches an intercepted request. [`Event::Proceeded`] follows, after an [`Event::Call`]
    /// if a handler serves it. Middleware may proceed again once it has that result.
    pub fn proceed(&mut self, id: CallId) {
        if let Some(interception) = self.interception(id).filter(|it| !it.is_proceeding) {
            interception.is_proceeding = true;
            self.dispatch(id);
        }
    }

    pub(super) fn return_to_middleware(&mut self, id: CallId, result: Result<Reply, RpcError>) {
        let Some(interception) = self.interception(id) else { return };
        let seen = result.as_ref().map(Reply::to_json).map_err(RpcError::clone);
        *interception = Interception { is_proceeding: false, result: Some(result) };
        self.emit(Event::Proceeded { call: id, result: seen });
    }

    /// Ends the middleware of an intercepted request. Its outcome is read as a handler's is, but
    /// [`Outcome::Empty`] keeps the result that it proceeded to.
    pub fn conclude(&mut self, id: CallId, outcome: Outcome) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        let Some(interception) = call.interception.take() else { return };
        let revision = call.request.revision;
        let result = match (interception.result, outcome) {
            (Some(Ok(reply)), Outcome::Empty | Outcome::Json(_)) if reply.is_interim() => Ok(reply),
            // It was shaped and checked for this revision before the middleware saw it.
            (Some(Ok(reply)), outcome)
                if revision == Revision::LATEST && keeps(&outcome, &reply) =>
            {
                Ok(reply)
            }
            (Some(Ok(reply)), Outcome::Empty) => {
                self.shape(id, Outcome::Json(&reply.to_json()), revision)
            }
            (Some(Err(error)), Outcome::Empty) => Err(error),
            (None, Outcome::Empty) => {
                let fault = "middleware must await next() or return a result";
                self.shape(id, Outcome::Unserializable(fault), revision)
            }
            (_, outcome) => self.shape(id, outcome, revision),
        };
        self.finish(id, result);
    }

    fn interception(&mut self, id: CallId) -> Option<&mut Interception> {
        self.calls.get_mut(&id)?.interception.as_deref_mut()
    }
}

fn keeps(outcome: &Outcome, reply: &Reply) -> bool {
    match outcome {
        Outcome::Json(json) => *json == reply.to_json(),
        outcome => matches!(outcome, Outcome::Empty),
    }
}
