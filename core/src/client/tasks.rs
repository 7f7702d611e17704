//! Follows a task of the `io.modelcontextprotocol/tasks` extension to its result. The call that
//! was answered with the task stays open, and its attempts become `tasks/get` and `tasks/update`.

use std::collections::HashSet;

use super::timers::{Timer, backoff};
use super::{Engine, Event, Failure, FailureKind, RequestId};
use crate::error::excerpt;
use crate::json::{self, Object};
use crate::{Millis, RpcError, message};

const DEFAULT_INTERVAL: Millis = 1000;
/// A server's `pollIntervalMs: 0` must not make the client spin.
const MIN_INTERVAL: Millis = 20;
/// Short, so that a server which is back is found before the call times out.
const MAX_BACKOFF: Millis = 5000;
const MAX_QUESTIONS: usize = 1000;

#[derive(Default)]
pub(super) struct Task {
    /// JSON text.
    id: String,
    interval: Option<Millis>,
    /// Attempts in a row that came to nothing.
    failures: u32,
    has_ended: bool,
    /// What the host was last told.
    status: String,
    progress: String,
    messages: u64,
    /// Every question so far: a poll repeats one until the server has acted on its answer.
    asked: HashSet<String>,
    /// Answers that the server has not acknowledged, and how many of them are on their way.
    answers: Vec<(String, String)>,
    answers_sent: usize,
}

impl Task {
    pub fn new(id: Option<&str>) -> Result<Self, Failure> {
        let id = id.filter(|id| json::is_string(id));
        let id = id.ok_or_else(|| Failure::protocol("A task needs a taskId that is a string"))?;
        Ok(Self { id: id.into(), ..Self::default() })
    }

    /// The method and params of the next attempt.
    pub fn next_request(&mut self) -> (&'static str, String) {
        self.answers_sent = self.answers.len();
        let params = Object::default().with("taskId", self.id.as_str());
        if self.answers.is_empty() {
            return ("tasks/get", params.to_json());
        }
        let answers = self.answers.iter();
        let answers = answers.fold(Object::default(), |all, (key, value)| all.with(key, value));
        ("tasks/update", params.with("inputResponses", answers.to_json()).to_json())
    }

    /// The params of a `notifications/progress`, if `state` has news. Where the server gives only
    /// messages, they are counted.
    fn new_progress(&mut self, state: &str) -> Option<String> {
        let [status, message, meta] = json::pick(state, ["status", "statusMessage", "_meta"]);
        let numbers = meta.and_then(|meta| json::pick(meta, [message::TASK_PROGRESS])[0]);
        let numbers = numbers.filter(|numbers| json::is_object(numbers));
        let message = message.filter(|_| status == Some(r#""working""#));
        self.progress = numbers.or(message).filter(|news| *news != self.progress)?.into();
        self.messages += 1;
        let counted = || format!(r#"{{"progress":{},"message":{}}}"#, self.messages, self.progress);
        Some(numbers.map_or_else(counted, Into::into))
    }
}

impl Engine {
    /// Takes a result whose `resultType` is `task`.
    pub(super) fn begin_task(&mut self, id: RequestId, state: &str) -> Result<(), Failure> {
        let Some(call) = self.calls.get_mut(&id) else { return Ok(()) };
        if call.method != "tools/call" {
            return Err(Failure::protocol(format!("The server made a task of {}", call.method)));
        }
        call.round = Default::default();
        call.task = Some(Task::new(json::pick(state, ["taskId"])[0])?);
        // Only `tasks/get` carries a result or questions.
        match self.observe_task(id, state).as_str() {
            "working" => self.poll_task_later(id),
            _ => self.attempt(id),
        }
        Ok(())
    }

    /// Takes the outcome of an attempt. Gives the call's result, or `None` if the task goes on.
    pub(super) fn advance_task(
        &mut self,
        id: RequestId,
        outcome: Result<&str, Failure>,
    ) -> Result<Option<String>, Failure> {
        let Some(call) = self.calls.get_mut(&id) else { return Ok(None) };
        let Some(task) = &mut call.task else { return Ok(None) };
        // A server that asks for patience is not a silent one.
        if outcome.as_ref().err().is_none_or(|failure| failure.has_status(&[429])) {
            call.last_activity = self.now;
        }
        let state = match outcome {
            Ok(state) => state,
            // Both requests are safe to repeat, and the task outlives a connection.
            Err(failure) if failure.is_transient() => {
                let wait = backoff(task.failures).min(MAX_BACKOFF).max(task.interval.unwrap_or(0));
                task.failures += 1;
                self.set_timer(Timer::Poll(id), wait);
                return Ok(None);
            }
            Err(failure) => return Err(failure),
        };
        task.failures = 0;
        let was_update = task.answers.drain(..task.answers_sent).count() > 0;
        if !was_update && let Some(result) = self.read_task(id, state)? {
            return Ok(Some(result));
        }
        self.poll_task_later(id);
        Ok(None)
    }

    fn read_task(&mut self, id: RequestId, state: &str) -> Result<Option<String>, Failure> {
        let [result, error, requests, message] =
            json::pick(state, ["result", "error", "inputRequests", "statusMessage"]);
        match (self.observe_task(id, state).as_str(), result, error) {
            ("working" | "input_required", ..) => self.ask_for_task(id, requests).map(|()| None),
            ("completed", Some(result), _) if json::is_object(result) => Ok(Some(result.into())),
            ("failed", _, Some(error)) => Err(Failure::remote(RpcError::from_json(error))),
            ("cancelled", ..) => {
                let reason = message.and_then(json::as_str).map(|it| format!(": {}", excerpt(&it)));
                let message = format!("The task was cancelled{}", reason.unwrap_or_default());
                Err(Failure::new(FailureKind::Cancelled, message))
            }
            (status, ..) => Err(Failure::protocol(format!(
                "The server's task is {}, with no result or error",
                excerpt(status)
            ))),
        }
    }

    /// Tells the host what has changed, and gives the task's status.
    fn observe_task(&mut self, request: RequestId, state: &str) -> String {
        let Some(call) = self.calls.get_mut(&request) else { return String::new() };
        let Some(task) = &mut call.task else { return String::new() };
        let [status, message, interval] =
            json::pick(state, ["status", "statusMessage", "pollIntervalMs"]);
        let summary = Object::default()
            .with("taskId", task.id.as_str())
            .with_some("status", status)
            .with_some("statusMessage", message)
            .to_json();
        let status = status.and_then(json::as_str).unwrap_or_default();
        task.has_ended = matches!(&*status, "completed" | "failed" | "cancelled");
        let interval = interval.and_then(|span| span.parse::<f64>().ok());
        task.interval = interval.map(|span| span.ceil() as Millis).or(task.interval);
        if let Some(params) = task.new_progress(state).filter(|_| call.wants_progress) {
            self.events.push_back(Event::Progress { request, params });
        }
        if summary != task.status {
            task.status = summary.clone();
            self.events.push_back(Event::Task { request, task: summary });
        }
        status.into()
    }

    /// `requests` are all that the task still waits for.
    fn ask_for_task(&mut self, id: RequestId, requests: Option<&str>) -> Result<(), Failure> {
        let requests = requests.and_then(Object::parse).unwrap_or_default();
        let wanted: HashSet<_> = requests.iter().map(|(key, _)| key).collect();
        self.withdraw_questions(|asker| asker.key_in(id).is_some_and(|key| !wanted.contains(key)));
        for (key, request) in requests.iter() {
            let Some(task) = self.task(id) else { break };
            if task.asked.len() > MAX_QUESTIONS || key.len() > 1000 {
                let limits = format!("{MAX_QUESTIONS} questions, or a key of over 1000 bytes");
                return Err(Failure::protocol(format!("The server's task has over {limits}")));
            }
            if task.asked.insert(key.into()) {
                self.ask_for_call(id, key, request)?;
            }
        }
        Ok(())
    }

    pub(super) fn answer_task(&mut self, id: RequestId, key: String, answer: String) {
        let Some(task) = self.task(id) else { return };
        task.answers.push((key, answer));
        if self.timers.is_set(Timer::Poll(id)) {
            self.attempt(id);
        }
    }

    fn poll_task_later(&mut self, id: RequestId) {
        let Some(task) = self.task(id) else { return };
        if !task.answers.is_empty() {
            return self.attempt(id);
        }
        let wait = task.interval.unwrap_or(DEFAULT_INTERVAL).max(MIN_INTERVAL);
        self.set_timer(Timer::Poll(id), wait);
        // The server is not silent while it is not being asked.
        if let Some(call) = self.calls.get_mut(&id) {
            call.last_activity = self.now.saturating_add(wait);
        }
    }

    /// Nobody wants the task's result any more.
    pub(super) fn cancel_task(&mut self, task: &Task) {
        if task.has_ended {
            return;
        }
        let params = Object::default().with("taskId", task.id.as_str());
        self.send_request(None, "tasks/cancel", &self.with_meta(Some(params), None));
    }

    /// A call was given up just as the server made a task of it. On HTTP that is never heard.
    pub(super) fn cancel_unwanted_task(&mut self, result: &str) {
        if let [Some(r#""task""#), id] = json::pick(result, ["resultType", "taskId"])
            && self.revision.is_modern()
            && !self.is_http()
            && let Ok(task) = Task::new(id)
        {
            self.cancel_task(&task);
        }
    }

    fn task(&mut self, id: RequestId) -> Option<&mut Task> {
        self.calls.get_mut(&id)?.task.as_mut()
    }
}
