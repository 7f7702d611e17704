//! Questions from a handler to the client, in both eras.
//!
//! |                        | Legacy client                 | Modern client                        |
//! |------------------------|-------------------------------|--------------------------------------|
//! | [`Engine::ask`]        | a request; the handler waits  | the call is parked until the retry   |
//! | `InputRequired`        | requests, then a new run      | sealed into the result; nothing kept |
//!
//! A task is asked as a legacy client is, through its status.

mod form;
mod question;
mod retry;
mod sampling;
mod seal;
mod task;

use rustc_hash::FxHashMap;

use super::limits::{MAX_QUESTIONS, MAX_ROUNDS};
use super::results::Reply;
use super::session::SessionId;
use super::{CallId, Engine, Event, Outcome, QuestionId, Request};
use crate::json::{self, Object};
use crate::{Millis, RpcError, message};
use question::{Question, bad_question};
pub(super) use question::{declares, missing};

#[derive(Default)]
pub(super) struct State {
    /// Calls with questions that have not gone out. Those asked together go in one round.
    due: Vec<CallId>,
    /// The call behind each request that a legacy client has yet to answer.
    sent: FxHashMap<u64, CallId>,
    parked: usize,
}

impl State {
    pub fn is_empty(&self) -> bool {
        self.sent.is_empty() && self.parked == 0
    }

    pub fn unpark(&mut self) {
        self.parked -= 1;
    }
}

/// The questions of one call.
#[derive(Default)]
pub(super) struct Asking {
    open: Vec<Question>,
    /// What the handler's next run gets, after `InputRequired`.
    rerun: Option<Rerun>,
    reruns: u32,
    /// While the call waits for the client: what is left of its own timeout, if it has one.
    paused_timeout: Option<Option<Millis>>,
    /// While parked: the one handle that resumes it.
    handle: u64,
    /// The result of a handler that ended while its call was parked.
    held: Option<Result<Reply, RpcError>>,
}

#[derive(Default)]
struct Rerun {
    answers: Object<'static>,
    state: Option<String>,
}

impl Asking {
    pub fn has_open_questions(&self) -> bool {
        !self.open.is_empty()
    }

    /// `{ inputResponses, state }`.
    pub fn inputs(&self) -> Option<String> {
        let Rerun { answers, state } = self.rerun.as_ref()?;
        Some(
            Object::default()
                .with("inputResponses", answers.to_json())
                .with_some("state", state.as_deref())
                .to_json(),
        )
    }

    /// Takes out the open questions that `responses` answers, each with its checked answer.
    fn take_answered(
        &mut self,
        responses: Option<&str>,
        key: impl Fn(&Question) -> Option<String>,
    ) -> Vec<(Question, Result<String, RpcError>)> {
        let responses = responses.and_then(Object::parse).unwrap_or_default();
        let response = |question: &Question| responses.get(&key(question)?);
        let answered = self.open.extract_if(.., |question| response(question).is_some());
        let check = |question: Question| {
            let answer = question.check(response(&question).unwrap_or_default());
            (question, answer)
        };
        answered.map(check).collect()
    }

    fn keep_for_rerun(&mut self, question: Question, answer: String) {
        self.rerun.get_or_insert_default().answers.set(question.key, answer);
    }
}

impl Engine {
    /// Asks the client, for a handler that is running. `question` is `{ method, params }` as JSON
    /// text. One [`Event::Answer`] follows, unless the call ends first.
    pub fn ask(&mut self, id: CallId, awaited_as: QuestionId, question: &str) {
        let Some(call) = self.calls.get(&id).filter(|call| call.is_running) else { return };
        let request = call.request.clone();
        let already_open = call.asking.as_ref().map_or(0, |asking| asking.open.len());
        let question = json::replace_lone_surrogates(question);
        match self.question(format!("q{}", awaited_as.0), &question, &request, already_open) {
            Ok(mut question) => {
                question.awaited_as = Some(awaited_as);
                self.asking(id).open.push(question);
                self.questions.due.push(id);
            }
            Err(error) => {
                self.emit(Event::Answer { call: id, question: awaited_as, result: Err(error) })
            }
        }
    }

    fn question(
        &mut self,
        key: String,
        json: &str,
        request: &Request,
        already_open: usize,
    ) -> Result<Question, RpcError> {
        if !request.method.has_target() {
            return Err(bad_question("only a tool, a resource or a prompt can ask one"));
        }
        if already_open >= MAX_QUESTIONS {
            return Err(bad_question(format!("a call may have at most {MAX_QUESTIONS} open")));
        }
        Question::new(key, json, request, || self.token())
    }

    fn asking(&mut self, id: CallId) -> &mut Asking {
        self.calls.get_mut(&id).expect("callers hold an open call").asking.get_or_insert_default()
    }

    /// Reads `{ requests, state }`.
    fn read_wanted(&mut self, wanted: &str, request: &Request) -> Result<Asking, RpcError> {
        let [requests, state] = json::pick(wanted, ["requests", "state"]);
        let requests = Object::parse(requests.unwrap_or("{}"))
            .ok_or_else(|| bad_question("requests must be an object"))?;
        let mut open = Vec::new();
        for (key, question) in requests.iter() {
            open.push(self.question(key.to_owned(), question, request, open.len())?);
        }
        if open.is_empty() && state.is_none() || !request.method.has_target() {
            return Err(bad_question(
                "a tool, resource or prompt requires input with requests or a state",
            ));
        }
        let rerun = Rerun { answers: Object::default(), state: state.map(str::to_owned) };
        Ok(Asking { open, rerun: Some(rerun), ..Asking::default() })
    }

    /// The handler ended with [`Outcome::InputRequired`].
    pub(super) fn require_input(&mut self, id: CallId, wanted: &str) {
        let request = self.calls[&id].request.clone();
        let mut round = match self.read_wanted(&json::replace_lone_surrogates(wanted), &request) {
            Ok(round) => round,
            Err(error) => return self.fail(id, error),
        };
        let reruns = self.asking(id).reruns;
        if reruns >= MAX_ROUNDS {
            return self
                .fail(id, bad_question(format!("input was required over {MAX_ROUNDS} times")));
        }
        self.withdraw_task(id);
        if request.revision.is_modern() && !self.calls[&id].is_task {
            // Answers that came with no state can be checked only now that their questions are known.
            let may_use =
                reruns == 0 && request.request_state().is_none() && round.has_open_questions();
            let volunteered = request.input_responses().filter(|_| may_use);
            let absorbed = round.absorb(volunteered);
            if absorbed.is_err() || volunteered.is_none() || round.has_open_questions() {
                let result = absorbed.map(|()| self.input_required(&request, &round));
                return self.settle(id, result);
            }
        }
        let asking = self.asking(id);
        (asking.open, asking.rerun, asking.reruns) = (round.open, round.rerun, reruns + 1);
        self.questions.due.push(id);
        self.carry_on(id);
    }

    fn fail(&mut self, id: CallId, error: RpcError) {
        self.drop_questions(id);
        let result = self.shape(id, Outcome::Error(error), self.calls[&id].request.revision);
        self.settle(id, result);
    }

    pub(super) fn send_questions(&mut self) {
        for id in std::mem::take(&mut self.questions.due) {
            let Some(call) = self
                .calls
                .get(&id)
                .filter(|call| !call.is_parked() && call.is_waiting_for_client())
            else {
                continue;
            };
            let session = call.session.and_then(|session| self.sessions.get(&session));
            let sent = if self.shutdown_deadline.is_some()
                || session.is_some_and(|session| session.is_winding_down)
            {
                Err(RpcError::internal("The client cannot be asked: the connection is closing"))
            } else if call.is_task {
                self.show_in_task(id);
                Ok(())
            } else if call.request.revision.is_modern() {
                self.park(id)
            } else {
                self.send_requests(id)
            };
            match sent {
                Ok(()) => self.pause_timeout(id),
                Err(error) => {
                    let unsent = self.asking(id).open.extract_if(.., |it| it.sent_as.is_none());
                    let failures = unsent.map(|question| (question, Err(error.clone()))).collect();
                    self.deliver(id, failures);
                }
            }
        }
    }

    fn send_requests(&mut self, id: CallId) -> Result<(), RpcError> {
        let link = (self.side_channel(id).filter(|_| self.calls[&id].session.is_some()))
            .ok_or_else(|| {
                RpcError::internal("The client cannot be asked: it has no open stream")
            })?;
        let mut open = std::mem::take(&mut self.asking(id).open);
        for question in open.iter_mut().filter(|question| question.sent_as.is_none()) {
            let request_id = self.next_id();
            question.sent_as = Some(request_id);
            self.questions.sent.insert(request_id, id);
            self.send(link, message::request(request_id, question.method, &question.params));
        }
        self.asking(id).open = open;
        Ok(())
    }

    /// A legacy client's response to one of our requests.
    pub(super) fn accept_response(
        &mut self,
        session: SessionId,
        request_id: &str,
        outcome: Result<&str, RpcError>,
    ) {
        let Ok(request_id) = request_id.parse() else { return };
        let id = self.questions.sent.get(&request_id).copied();
        let Some(id) = id.filter(|id| self.calls[id].session == Some(session)) else { return };
        self.questions.sent.remove(&request_id);
        let asked = self.asking(id).open.extract_if(.., |it| it.sent_as == Some(request_id)).next();
        let Some(question) = asked else { return };
        let answer = match outcome {
            Ok(answer) => question.check(answer),
            // The client's own code would mislead as the code of our response.
            Err(error) => {
                Err(RpcError::internal(format!("The client refused {}: {error}", question.method))
                    .with_data(error.to_json()))
            }
        };
        self.deliver(id, vec![(question, answer)]);
    }

    fn deliver(&mut self, id: CallId, answers: Vec<(Question, Result<String, RpcError>)>) {
        for (question, result) in answers {
            match (question.awaited_as, result) {
                (Some(question), result) => self.emit(Event::Answer { call: id, question, result }),
                (None, Ok(answer)) => self.asking(id).keep_for_rerun(question, answer),
                (None, Err(error)) => return self.fail(id, error),
            }
        }
        self.carry_on(id);
    }

    /// Once nothing is left to wait for, the handler's clock runs again, or the handler does.
    fn carry_on(&mut self, id: CallId) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        let Some(asking) = call.asking.as_mut().filter(|asking| asking.open.is_empty()) else {
            return;
        };
        let (paused, must_rerun) =
            (asking.paused_timeout.take(), !call.is_running && asking.rerun.is_some());
        if let Some(left) = paused {
            self.set_call_deadline(id, left.map(|left| self.after(left)));
        }
        if must_rerun {
            self.dispatch(id);
        }
    }

    /// Time that the user takes does not count against the handler.
    fn pause_timeout(&mut self, id: CallId) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        let left = call.deadline.map(|deadline| deadline.saturating_sub(self.now));
        call.asking.get_or_insert_default().paused_timeout.get_or_insert(left);
        self.set_call_deadline(id, Some(self.after(self.options.limits.question_timeout)));
    }

    /// Nobody needs the answers any more. A legacy client is told, so that it can close its dialog.
    pub(super) fn drop_questions(&mut self, id: CallId) {
        let Some(asking) = self.calls.get_mut(&id).and_then(|call| call.asking.as_mut()) else {
            return;
        };
        for request_id in
            std::mem::take(&mut asking.open).into_iter().filter_map(|question| question.sent_as)
        {
            self.questions.sent.remove(&request_id);
            if let Some(link) = self.side_channel(id) {
                let params = format!(r#"{{"requestId":{request_id}}}"#);
                self.send(link, message::notification("notifications/cancelled", &params));
            }
        }
    }
}
