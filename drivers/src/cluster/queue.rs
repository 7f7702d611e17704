//! A queue between two threads that is bounded in bytes, and never makes its sender wait.

use std::mem;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

const MAX_SIZE: usize = 512 << 20;

pub(super) struct Queue<Item> {
    /// The items, and their size.
    waiting: Mutex<(Vec<Item>, usize)>,
    filled: Condvar,
}

impl<Item> Default for Queue<Item> {
    fn default() -> Self {
        Self { waiting: Mutex::default(), filled: Condvar::new() }
    }
}

impl<Item> Queue<Item> {
    /// Gives whether the queue was empty. A full one drops an item that has a `size`: replicas
    /// notice a lost packet, as they must when a connection breaks.
    pub fn push(&self, item: Item, size: usize) -> bool {
        let (items, total) = &mut *self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        let was_empty = items.is_empty();
        if size == 0 || *total <= MAX_SIZE {
            items.push(item);
            *total += size;
        }
        self.filled.notify_one();
        was_empty
    }

    /// Takes every item, waiting at most `timeout` for the first.
    pub fn take(&self, timeout: Duration) -> Vec<Item> {
        let mut waiting = self.waiting.lock().unwrap_or_else(PoisonError::into_inner);
        if !timeout.is_zero() {
            let waited = self.filled.wait_timeout_while(waiting, timeout, |it| it.0.is_empty());
            waiting = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        mem::take(&mut *waiting).0
    }
}
