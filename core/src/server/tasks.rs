//! The Tasks extension: a tool call that is answered with a handle, and goes on without its request.
//!
//! The handler starts as any other does. Its task is announced when it first reports progress, asks
//! a question, ends, or has run for [`ANNOUNCE_AFTER`]. Until then it may still require input,
//! which the extension wants settled before a task exists.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::asking;
use super::definition::{Definition, TaskSupport};
use super::limits::MAX_TASK_RESULTS;
use super::request::Method;
use super::results::{Reply, ResultType};
use super::shutdown::sorted;
use super::{CallId, Engine, Kind, Principal, Request, Timer};
use crate::json::{self, Object};
use crate::{Millis, RpcError, message};

const ANNOUNCE_AFTER: Millis = 500;

/// A task is filed under the call that it began as.
#[derive(Default)]
pub(super) struct Tasks {
    by_call: FxHashMap<CallId, Task>,
    by_id: HashMap<Arc<str>, CallId>,
    /// Those whose client has seen them end, oldest first. They give way to new ones.
    collected: VecDeque<CallId>,
    /// The size of the results that are kept.
    size: usize,
}

struct Task {
    id: Arc<str>,
    principal: Option<Principal>,
    created: Millis,
    updated: Millis,
    deadline: Millis,
    stage: Stage,
}

enum Stage {
    Unannounced,
    Running { progress: Option<String> },
    Ended { members: String, is_collected: bool },
}

impl Tasks {
    pub fn is_empty(&self) -> bool {
        self.by_call.is_empty() && self.by_id.is_empty() && self.size == 0
    }

    /// Whether a client has yet to see this task end.
    pub fn is_awaited(&self, id: &str) -> bool {
        let stage = self.by_id.get(id).map(|call| &self.by_call[call].stage);
        matches!(stage, Some(Stage::Running { .. } | Stage::Ended { is_collected: false, .. }))
    }
}

impl Task {
    /// The members that every status has. It lasts for `kept` from its end, whenever that is.
    fn describe<'a>(&self, status: &str, now: Millis, kept: Millis) -> Object<'a> {
        let timestamp = |time: Millis| {
            format!(r#""{:.3}""#, Timestamp::from_millisecond(time as i64).unwrap_or_default())
        };
        let age = now - self.created;
        Object::default()
            .with("taskId", json::quote(&self.id))
            .with("status", json::quote(status))
            .with("createdAt", timestamp(self.created))
            .with("lastUpdatedAt", timestamp(self.updated))
            .with("ttlMs", age.saturating_add(kept).to_string())
            .with("pollIntervalMs", (age / 4).clamp(100, 2000).to_string())
    }

    /// The members of its last state. With no `result` it was cancelled.
    fn ended(&self, result: Option<Result<String, RpcError>>, now: Millis, kept: Millis) -> String {
        match result {
            None => self.describe("cancelled", now, kept),
            Some(Ok(result)) => self.describe("completed", now, kept).with("result", result),
            Some(Err(error)) => (self.describe("failed", now, kept))
                .with("statusMessage", json::quote(error.message()))
                .with("error", error.to_json()),
        }
        .members()
    }
}

pub(super) fn require_extension(request: &Request) -> Result<(), RpcError> {
    let path = ["extensions", message::TASKS_EXTENSION];
    let is_declared = request.revision.is_modern() && asking::declares(request, &path);
    if is_declared { Ok(()) } else { Err(asking::missing(&path)) }
}

pub(super) fn not_found() -> RpcError {
    RpcError::invalid_params("Task not found: it has expired, or is not this caller's")
}

impl Engine {
    pub(super) fn has_task_tools(&self) -> bool {
        self.catalog.all(Kind::Tool).any(|tool| tool.task != TaskSupport::Never)
    }

    /// Makes a call a task, if its tool, its client and the limits allow that.
    pub(super) fn reserve_task(&mut self, id: CallId, tool: &Definition) -> Result<(), RpcError> {
        let call = &self.calls[&id];
        if tool.task == TaskSupport::Never || call.is_task || call.is_parked() {
            return Ok(());
        }
        let request = call.request.clone();
        if let Err(obstacle) = require_extension(&request).and_then(|()| self.make_room_for_task())
        {
            return if tool.task == TaskSupport::Required { Err(obstacle) } else { Ok(()) };
        }
        let task = Task {
            id: self.token().into(),
            principal: request.principal.clone(),
            created: self.now,
            updated: self.now,
            deadline: self.after(ANNOUNCE_AFTER),
            stage: Stage::Unannounced,
        };
        self.move_timer(Timer::Task(id), None, Some(task.deadline));
        self.tasks.by_id.insert(task.id.clone(), id);
        self.tasks.by_call.insert(id, task);
        self.calls.entry(id).and_modify(|call| call.is_task = true);
        Ok(())
    }

    fn make_room_for_task(&mut self) -> Result<(), RpcError> {
        let limit = self.options.limits.max_tasks;
        while self.tasks.by_call.len() >= limit || self.tasks.size > MAX_TASK_RESULTS {
            let oldest = self.tasks.collected.pop_front().ok_or_else(|| {
                RpcError::unavailable(format!(
                    "The server has limits.maxTasks ({limit}) tasks, or {MAX_TASK_RESULTS} bytes of their results"
                ))
            })?;
            if let Some(task) = self.tasks.by_call.get(&oldest).filter(|_| self.cluster.is_some()) {
                self.delete_task(&task.id.clone());
            }
            self.forget_task(oldest);
        }
        Ok(())
    }

    /// Answers a task's request with its handle, unless that was done.
    pub(super) fn announce_task(&mut self, id: CallId) {
        let Some(call) = self.calls.get_mut(&id).filter(|call| call.is_task) else { return };
        let (request, Some(route)) = (call.request.clone(), call.route.take()) else { return };
        self.set_stage(id, Stage::Running { progress: None }, self.options.limits.task_timeout);
        let reply = self.task_status(id).of_type(ResultType::Task);
        self.answer(route, self.encode(&request, Ok(reply)));
    }

    /// Makes a call an ordinary one again, if its client has not heard of the task.
    pub(super) fn withdraw_task(&mut self, id: CallId) {
        if let Some(call) = self.calls.get_mut(&id).filter(|call| call.route.is_some()) {
            call.is_task = false;
            self.forget_task(id);
        }
    }

    pub(super) fn note_task_change(&mut self, id: CallId) {
        self.tasks.by_call.entry(id).and_modify(|task| task.updated = self.now);
    }

    /// `progress` is `{ progress, total, message }`.
    pub(super) fn note_task_progress(&mut self, id: CallId, progress: String) {
        self.announce_task(id);
        self.note_task_change(id);
        let stage = Stage::Running { progress: Some(progress) };
        self.tasks.by_call.entry(id).and_modify(|task| task.stage = stage);
    }

    pub(super) fn end_task(&mut self, id: CallId, result: Option<Result<Reply, RpcError>>) {
        self.note_task_change(id);
        let kept = self.options.limits.task_result;
        let result = result.map(|result| result.map(|reply| reply.to_task_result()));
        let members = self.tasks.by_call[&id].ended(result, self.now, kept);
        self.tasks.size += members.len();
        self.set_stage(id, Stage::Ended { members, is_collected: false }, kept);
    }

    fn set_stage(&mut self, id: CallId, stage: Stage, span: Millis) {
        let deadline = self.after(span);
        let Some(task) = self.tasks.by_call.get_mut(&id) else { return };
        task.stage = stage;
        let previous = std::mem::replace(&mut task.deadline, deadline);
        self.move_timer(Timer::Task(id), Some(previous), Some(deadline));
        self.record_task(id);
    }

    pub(super) fn task_ran_out_of_time(&mut self, id: CallId) {
        match self.tasks.by_call.get(&id).map(|task| &task.stage) {
            Some(Stage::Unannounced) => self.announce_task(id),
            Some(Stage::Running { .. }) => {
                self.interrupt(id, "The task ran for longer than limits.taskTimeoutMs");
            }
            _ => self.forget_task(id),
        }
    }

    pub(super) fn forget_task(&mut self, id: CallId) {
        let Some(task) = self.tasks.by_call.remove(&id) else { return };
        self.tasks.by_id.remove(&task.id);
        self.move_timer(Timer::Task(id), Some(task.deadline), None);
        if let Stage::Ended { members, .. } = task.stage {
            self.tasks.size -= members.len();
        }
        let Tasks { collected, by_call, .. } = &mut self.tasks;
        while collected.front().is_some_and(|oldest| !by_call.contains_key(oldest)) {
            collected.pop_front();
        }
    }

    /// Keeps what a task's client is to be told if this replica is gone.
    fn record_task(&mut self, id: CallId) {
        let Some(task) = self.tasks.by_call.get(&id).filter(|_| self.cluster.is_some()) else {
            return;
        };
        let (kept, left) =
            (self.options.limits.task_result, task.deadline.saturating_sub(self.now));
        let (members, ttl) = match &task.stage {
            Stage::Unannounced => return,
            Stage::Running { .. } => {
                let loss =
                    RpcError::internal("The replica that ran the task stopped before it ended");
                (task.ended(Some(Err(loss)), self.now, kept), left.saturating_add(kept))
            }
            Stage::Ended { members, .. } => (members.clone(), left),
        };
        let is_final = matches!(task.stage, Stage::Ended { .. });
        let (task_id, principal) = (task.id.clone(), task.principal.clone());
        self.store_task(&task_id, principal.as_ref(), &members, is_final, ttl);
    }

    pub(super) fn store_all_tasks(&mut self) {
        sorted(self.tasks.by_call.keys()).into_iter().for_each(|id| self.record_task(id));
    }

    /// Serves `tasks/get`, `tasks/update` and `tasks/cancel`. `None` leaves `call` open.
    pub(super) fn serve_task(
        &mut self,
        call: CallId,
        request: &Request,
    ) -> Result<Option<Reply>, RpcError> {
        require_extension(request)?;
        if self.is_orphan(call) {
            return self.load_task(call, &request.target()?).map(|()| None);
        }
        let owner = request.principal().map(Principal::id);
        let id = (self.tasks.by_id.get(&*request.target()?).copied())
            .filter(|id| self.tasks.by_call[id].principal.as_ref().map(Principal::id) == owner)
            .ok_or_else(not_found)?;
        match request.method {
            Method::UpdateTask => self.answer_task(id, request.input_responses()),
            Method::CancelTask => {
                self.close_call(id, None, "The client cancelled the task");
                // It need not look again.
                self.collect_task(id);
            }
            _ => {
                self.collect_task(id);
                return Ok(Some(self.task_status(id)));
            }
        }
        Ok(Some(Reply::default()))
    }

    fn collect_task(&mut self, id: CallId) {
        if let Some(Task { stage: Stage::Ended { is_collected, .. }, .. }) =
            self.tasks.by_call.get_mut(&id)
            && !std::mem::replace(is_collected, true)
        {
            self.tasks.collected.push_back(id);
        }
    }

    fn task_status(&self, id: CallId) -> Reply {
        let task = &self.tasks.by_call[&id];
        let progress = match &task.stage {
            Stage::Ended { members, .. } => return Reply::new(members.clone()),
            Stage::Running { progress } => progress.as_deref(),
            Stage::Unannounced => None,
        };
        let requests = self.calls[&id].asking.as_ref().and_then(|asking| asking.task_requests());
        let status = if requests.is_some() { "input_required" } else { "working" };
        (task.describe(status, self.now, self.options.limits.task_result))
            .with_some("statusMessage", progress.map(status_message))
            .with_some("inputRequests", requests)
            .with_some(
                "_meta",
                progress.map(|it| Object::default().with(message::TASK_PROGRESS, it).to_json()),
            )
            .into()
    }
}

/// As JSON text.
fn status_message(progress: &str) -> String {
    match json::pick(progress, ["message", "progress", "total"]) {
        [Some(message), ..] => message.to_owned(),
        [_, Some(done), Some(total)] => format!(r#""{done} of {total}""#),
        [_, done, _] => format!(r#""{}""#, done.unwrap_or_default()),
    }
}
