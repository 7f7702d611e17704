//! Deadlines, in order.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{ExchangeId, RequestId};
use crate::Millis;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Timer {
    Call(RequestId),
    /// The next request for a call's task.
    Poll(RequestId),
    Exchange(ExchangeId),
    Settle,
    Listen,
}

#[derive(Default)]
pub(super) struct Timers {
    in_order: BTreeSet<(Millis, Timer)>,
    deadlines: FxHashMap<Timer, Millis>,
}

impl Timers {
    pub fn set(&mut self, timer: Timer, deadline: Millis) {
        self.clear(timer);
        self.deadlines.insert(timer, deadline);
        self.in_order.insert((deadline, timer));
    }

    pub fn clear(&mut self, timer: Timer) {
        if let Some(deadline) = self.deadlines.remove(&timer) {
            self.in_order.remove(&(deadline, timer));
        }
    }

    pub fn is_set(&self, timer: Timer) -> bool {
        self.deadlines.contains_key(&timer)
    }

    pub fn next(&self) -> Option<Millis> {
        self.in_order.first().map(|(deadline, _)| *deadline)
    }

    pub fn pop_due(&mut self, now: Millis) -> Option<Timer> {
        let &(_, timer) = self.in_order.first().filter(|(deadline, _)| *deadline <= now)?;
        self.clear(timer);
        Some(timer)
    }
}

/// The wait before something is tried again, after this many failures in a row.
pub(super) fn backoff(failures: u32) -> Millis {
    (1000 << failures.min(5)).min(30_000)
}
