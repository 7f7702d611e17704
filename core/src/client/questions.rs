//! The server's questions. A legacy server sends each as a request. A modern one returns them in
//! `input_required`, and gets the answers in a retry.

use std::collections::BTreeMap;

use super::calls::checked_object;
use super::{Engine, Event, Failure, FailureKind, QuestionId, RequestId};
use crate::error::excerpt;
use crate::json::{self, Object};
use crate::{Millis, RpcError, message};

const MAX_OPEN: usize = 1000;
/// Times that one request may come back with `input_required`.
const MAX_ROUNDS: u32 = 100;

pub(super) enum Asker {
    /// A legacy request, by its id.
    Request(String),
    /// A modern call, and the key of the question in its round.
    Call(RequestId, String),
}

impl Asker {
    pub fn is_request(&self, id: &str) -> bool {
        matches!(self, Self::Request(own) if own == id)
    }

    pub fn is_call(&self, id: RequestId) -> bool {
        matches!(self, Self::Call(own, _) if *own == id)
    }
}

#[derive(Default)]
pub(super) struct State {
    open: BTreeMap<QuestionId, Asker>,
    last_legacy_answer: Millis,
}

impl State {
    /// When a legacy server last waited for the host. Its question does not say which call it
    /// holds up, so it counts as activity for all of them.
    pub fn last_busy(&self, now: Millis) -> Millis {
        let is_busy = self.open.values().any(|asker| matches!(asker, Asker::Request(_)));
        if is_busy { now } else { self.last_legacy_answer }
    }
}

/// A call's latest `input_required`.
#[derive(Default)]
pub(super) struct Round {
    number: u32,
    unanswered: usize,
    answers: Option<Object<'static>>,
    state: Option<String>,
}

impl Round {
    pub fn is_open(&self) -> bool {
        self.unanswered > 0
    }

    pub fn add_to<'a>(&'a self, params: Object<'a>) -> Object<'a> {
        params
            .with_some("inputResponses", self.answers.as_ref().map(Object::to_json))
            .with_some("requestState", self.state.as_deref())
    }
}

impl Engine {
    /// Answers an [`Event::Question`] with a JSON object. A legacy server is sent an error as it
    /// stands. A modern one cannot be, so there it fails the request that led to the question.
    pub fn answer(&mut self, question: QuestionId, answer: Result<&str, RpcError>) {
        let answer = answer.and_then(|answer| {
            checked_object("An answer", answer).map_err(|error| RpcError::internal(error.0))
        });
        match (self.questions.open.remove(&question), answer) {
            (None, _) => {}
            (Some(Asker::Request(id)), answer) => {
                self.questions.last_legacy_answer = self.now;
                self.respond(&id, answer.as_deref());
            }
            (Some(Asker::Call(id, _)), Err(error)) => {
                let message = format!("A question was not answered: {}", error.message());
                self.finish(id, Err(Failure::new(FailureKind::Cancelled, message)));
            }
            (Some(Asker::Call(id, key)), Ok(answer)) => {
                let Some(call) = self.calls.get_mut(&id) else { return };
                call.round.answers.get_or_insert_default().set(key, answer);
                call.round.unanswered -= 1;
                if !call.round.is_open() {
                    self.attempt(id);
                }
            }
        }
    }

    pub(super) fn accept_question(&mut self, id: &str, method: &str, params: &str) {
        if self.revision.is_modern() && self.server.is_some() {
            let message = format!("The server sent a request, which {} forbids", self.revision);
            self.emit(Event::Diagnostic(message));
        } else if method == "ping" {
            self.respond(id, Ok("{}"));
        } else if let Err(error) = self.ask(Asker::Request(id.into()), method, params) {
            self.respond(id, Err(&error));
        }
    }

    pub(super) fn begin_round(
        &mut self,
        id: RequestId,
        requests: Option<&str>,
        state: Option<&str>,
    ) -> Result<(), Failure> {
        let Some(call) = self.calls.get_mut(&id) else { return Ok(()) };
        let requests = requests.and_then(Object::parse).unwrap_or_default();
        let (number, unanswered) = (call.round.number + 1, requests.iter().count());
        if number > MAX_ROUNDS {
            let message = format!("The server asked for input more than {MAX_ROUNDS} times");
            return Err(Failure::protocol(message));
        }
        if unanswered == 0 && state.is_none() {
            return Err(Failure::protocol("The server's input_required asks for nothing"));
        }
        call.round = Round { number, unanswered, answers: None, state: state.map(Into::into) };
        for (key, request) in requests.iter() {
            let [method, params] = json::pick(request, ["method", "params"]);
            let method = method.and_then(json::as_str).unwrap_or_default();
            self.ask(Asker::Call(id, key.into()), &method, params.unwrap_or("{}"))
                .map_err(|error| Failure::protocol(error.message()))?;
        }
        if unanswered == 0 {
            self.attempt(id);
        }
        Ok(())
    }

    fn ask(&mut self, asker: Asker, method: &str, params: &str) -> Result<(), RpcError> {
        let capability = match method {
            "elicitation/create" => Some("elicitation"),
            "sampling/createMessage" => Some("sampling"),
            "roots/list" => Some("roots"),
            _ => None,
        };
        if capability.and_then(|name| json::pick(&self.options.capabilities, [name])[0]).is_none() {
            let message = format!("The client does not answer {}", excerpt(method));
            return Err(RpcError::new(RpcError::METHOD_NOT_FOUND, message));
        }
        if self.questions.open.len() >= MAX_OPEN {
            return Err(RpcError::internal(format!("More than {MAX_OPEN} questions are open")));
        }
        let question = QuestionId(self.next_id());
        self.questions.open.insert(question, asker);
        self.emit(Event::Question { question, method: method.into(), params: params.into() });
        Ok(())
    }

    fn respond(&mut self, id: &str, answer: Result<&str, &RpcError>) {
        self.send(match answer {
            Ok(result) => message::result(id, &[result]),
            Err(error) => message::error(Some(id), error, self.revision),
        });
    }

    pub(super) fn withdraw_questions(&mut self, matches: impl Fn(&Asker) -> bool) {
        self.questions.open.retain(|&question, asker| {
            let is_withdrawn = matches(asker);
            self.events.extend(is_withdrawn.then_some(Event::Withdrawn { question }));
            !is_withdrawn
        });
    }
}
