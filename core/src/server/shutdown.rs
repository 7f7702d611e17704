//! Stops serving: standing streams end, calls drain until a deadline, and sessions close.

use rand_chacha::rand_core::Rng;

use super::request::Method;
use super::{CallId, Engine, Event, Replica, Timer};

pub(super) const SHUTTING_DOWN: &str = "The server is shutting down";

impl Engine {
    /// Refuses new requests, and gives the calls in flight `limits.shutdownGraceMs` to end.
    /// After [`Event::Drained`] the engine holds nothing, and can serve again.
    pub fn shutdown(&mut self) {
        if self.shutdown_deadline.is_some() {
            return;
        }
        self.shutdown_deadline = Some(self.after(self.options.limits.shutdown_grace));
        self.move_timer(Timer::Shutdown, None, self.shutdown_deadline);
        self.end_relayed_streams(|_| true);
        for id in self.calls_in_order() {
            match self.calls.get(&id) {
                Some(call) if call.request.method == Method::Listen => self.end_listen(id),
                Some(call) if call.is_waiting_for_client() => self.interrupt(id, SHUTTING_DOWN),
                _ => {}
            }
        }
    }

    pub(super) fn cancel_remaining_calls(&mut self) {
        for id in self.calls_in_order() {
            self.interrupt(id, SHUTTING_DOWN);
        }
        self.stop_relaying();
    }

    pub(super) fn finish_shutdown_if_drained(&mut self) {
        if self.shutdown_deadline.is_none() || !self.calls.is_empty() || self.has_relayed_requests()
        {
            return;
        }
        self.shutdown_deadline = None;
        for session in sorted(self.sessions.keys()) {
            self.close_session(session);
        }
        // What is left are HTTP requests that have not fully arrived.
        for link in sorted(self.links.keys()) {
            self.refuse(link, None, &crate::RpcError::unavailable(SHUTTING_DOWN));
        }
        self.leave_cluster();
        // If it serves again, nothing that it had before is its own.
        self.replica = Replica(self.random.next_u64());
        self.timers.clear();
        self.http = Default::default();
        self.tasks = Default::default();
        self.emit(Event::Drained);
    }

    fn calls_in_order(&self) -> Vec<CallId> {
        sorted(self.calls.keys())
    }
}

/// Ids in the order in which they were made.
pub(super) fn sorted<'a, Id: Copy + Ord + 'a>(ids: impl Iterator<Item = &'a Id>) -> Vec<Id> {
    let mut ids: Vec<Id> = ids.copied().collect();
    ids.sort_unstable();
    ids
}
