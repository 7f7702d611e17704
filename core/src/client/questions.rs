//! The server's questions. A legacy server sends each as a request. A modern one returns them in
//! `input_required`, and gets the answers in a retry; or it shows them in a task.

use std::collections::BTreeMap;

use super::calls::checked_object;
use super::{Callback, Engine, Event, Failure, FailureKind, QuestionId, RequestId};
use crate::error::excerpt;
use crate::json::{self, Object};
use crate::{Error, Millis, RpcError, message};

const MAX_OPEN: usize = 1000;
const MAX_DEFAULTS: usize = 1000;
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

    /// The question's key, if this call asks it.
    pub fn key_in(&self, id: RequestId) -> Option<&str> {
        match self {
            Self::Call(own, key) if *own == id => Some(key),
            _ => None,
        }
    }
}

struct Question {
    asker: Asker,
    callback: Callback,
    /// The fields of a form that have a default, with that as JSON text.
    defaults: Vec<(String, String)>,
}

impl Question {
    /// Makes the protocol's result of what the callback gave.
    fn complete(&self, answer: &str) -> Result<String, Error> {
        if self.callback == Callback::Roots {
            return checked_object("An answer", &format!(r#"{{"roots":{answer}}}"#));
        }
        let answer = checked_object("An answer", answer)?;
        let [action, content] = json::pick(&answer, ["action", "content"]);
        if self.defaults.is_empty() || action != Some(r#""accept""#) {
            return Ok(answer);
        }
        let mut content = content.and_then(Object::parse).unwrap_or_default();
        for (name, default) in &self.defaults {
            if content.get(name).is_none() {
                content.set(name, default);
            }
        }
        Ok(Object::parse(&answer).unwrap_or_default().with("content", content.to_json()).to_json())
    }
}

fn defaults_of_form(params: &str) -> Vec<(String, String)> {
    let fields = ["requestedSchema", "properties"]
        .into_iter()
        .try_fold(params, |object, key| json::pick(object, [key])[0]);
    let fields = fields.and_then(Object::parse).unwrap_or_default();
    let default = |(name, field): (&str, &str)| {
        Some((name.into(), json::pick(field, ["default"])[0]?.into()))
    };
    fields.iter().filter_map(default).take(MAX_DEFAULTS).collect()
}

#[derive(Default)]
pub(super) struct State {
    open: BTreeMap<QuestionId, Question>,
    last_legacy_answer: Millis,
}

impl State {
    /// When a legacy server last waited for the host. Its question does not say which call it
    /// holds up, so it counts as activity for all of them.
    pub fn last_busy(&self, now: Millis) -> Millis {
        let is_busy = self.open.values().any(|open| matches!(open.asker, Asker::Request(_)));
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
    /// Answers an [`Event::Question`] with its callback's value, as JSON text. A form's defaults
    /// fill in what an accepted answer leaves out. A legacy server is sent an error as it stands.
    /// A modern one cannot be, so there it fails the request that led to the question.
    pub fn answer(&mut self, question: QuestionId, answer: Result<&str, RpcError>) {
        let Some(question) = self.questions.open.remove(&question) else { return };
        let answer = answer.and_then(|answer| {
            question.complete(answer).map_err(|error| RpcError::internal(error.0))
        });
        match (question.asker, answer) {
            (Asker::Request(id), answer) => {
                self.questions.last_legacy_answer = self.now;
                self.respond(&id, answer.as_deref());
            }
            (Asker::Call(id, _), Err(error)) => {
                let message = format!("A question was not answered: {}", error.message());
                self.abandon(id, Failure::new(FailureKind::Cancelled, message));
            }
            (Asker::Call(id, key), Ok(answer)) => {
                let Some(call) = self.calls.get_mut(&id) else { return };
                if call.task.is_some() {
                    return self.answer_task(id, key, answer);
                }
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
            self.ask_for_call(id, key, request)?;
        }
        if unanswered == 0 {
            self.attempt(id);
        }
        Ok(())
    }

    /// `request` is `{ method, params }`.
    pub(super) fn ask_for_call(
        &mut self,
        id: RequestId,
        key: &str,
        request: &str,
    ) -> Result<(), Failure> {
        let [method, params] = json::pick(request, ["method", "params"]);
        let method = method.and_then(json::as_str).unwrap_or_default();
        self.ask(Asker::Call(id, key.into()), &method, params.unwrap_or("{}"))
            .map_err(|error| Failure::protocol(error.message()))
    }

    fn ask(&mut self, asker: Asker, method: &str, params: &str) -> Result<(), RpcError> {
        let answers = |callback: &Callback| callback.question().is_some_and(|it| it.0 == method);
        let Some(callback) = self.options.callbacks.iter().copied().find(answers) else {
            let message = format!("The client does not answer {}", excerpt(method));
            return Err(RpcError::new(RpcError::METHOD_NOT_FOUND, message));
        };
        if self.questions.open.len() >= MAX_OPEN {
            return Err(RpcError::internal(format!("More than {MAX_OPEN} questions are open")));
        }
        let (question, defaults) = (QuestionId(self.next_id()), defaults_of_form(params));
        self.questions.open.insert(question, Question { asker, callback, defaults });
        self.emit(Event::Question { question, callback, params: params.into() });
        Ok(())
    }

    fn respond(&mut self, id: &str, answer: Result<&str, &RpcError>) {
        self.send(match answer {
            Ok(result) => message::result(id, result),
            Err(error) => message::error(Some(id), error, self.revision),
        });
    }

    pub(super) fn withdraw_questions(&mut self, matches: impl Fn(&Asker) -> bool) {
        self.questions.open.retain(|&question, open| {
            let is_withdrawn = matches(&open.asker);
            self.events.extend(is_withdrawn.then_some(Event::Withdrawn { question }));
            !is_withdrawn
        });
    }
}
