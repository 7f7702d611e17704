//! A task's round trip: its questions show in `tasks/get`, and `tasks/update` answers them.

use super::Asking;
use crate::json::Object;
use crate::server::{CallId, Engine};

impl Asking {
    /// A task's `inputRequests`, if it has any.
    pub fn task_requests(&self) -> Option<String> {
        let mut requests = None;
        for question in &self.open {
            if let Some(number) = question.sent_as {
                let requests: &mut Object = requests.get_or_insert_default();
                requests.set(number.to_string(), question.to_json());
            }
        }
        requests.map(|requests| requests.to_json())
    }
}

impl Engine {
    /// A handler may use a key again in a later round, and a task may not, so each gets a number.
    pub(super) fn show_in_task(&mut self, id: CallId) {
        self.announce_task(id);
        let mut open = std::mem::take(&mut self.asking(id).open);
        for question in &mut open {
            question.sent_as.get_or_insert_with(|| self.next_id());
        }
        self.asking(id).open = open;
        self.note_task_change(id);
    }

    /// Answers to questions that are not open are ignored.
    pub(in crate::server) fn answer_task(&mut self, id: CallId, responses: Option<&str>) {
        let Some(asking) = self.calls.get_mut(&id).and_then(|call| call.asking.as_mut()) else {
            return;
        };
        let answers = asking.take_answered(responses, |it| Some(it.sent_as?.to_string()));
        if !answers.is_empty() {
            self.note_task_change(id);
            self.deliver(id, answers);
        }
    }
}
