//! Lets any thread reach the engine, although the loop holds it while it waits for I/O.

use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::hooks::Hooks;
use super::state::State;
use crate::{Remote, now};

type Task = Box<dyn FnOnce(&mut State) + Send>;

pub(super) struct Shared {
    pub hooks: Hooks,
    /// No code of the application runs under this lock.
    state: Mutex<State>,
    /// Held while waiting for `state`, so that the loop cannot take that straight back.
    turnstile: Mutex<()>,
    mailbox: Mutex<Mailbox>,
}

#[derive(Default)]
struct Mailbox {
    tasks: Vec<Task>,
    remote: Option<Remote>,
    /// The loop will read the mailbox before it next waits, so it needs no waking.
    is_attended: bool,
    is_closed: bool,
}

impl Mailbox {
    fn call_loop(&mut self) {
        if let Some(remote) = &self.remote
            && !mem::replace(&mut self.is_attended, true)
        {
            remote.wake();
        }
    }
}

impl Shared {
    pub fn new(state: State, hooks: Hooks) -> Self {
        let (turnstile, mailbox) = Default::default();
        Self { hooks, state: Mutex::new(state), turnstile, mailbox }
    }

    /// Leaves `task` for the loop. It never waits, and from a handler it makes no system call.
    pub fn post(&self, task: impl FnOnce(&mut State) + Send + 'static) {
        let mut mailbox = lock(&self.mailbox);
        if !mailbox.is_closed {
            mailbox.tasks.push(Box::new(task));
            mailbox.call_loop();
        }
    }

    /// Runs `task` now, after all that was posted. It waits for one turn of I/O at most.
    pub fn with<Value>(&self, task: impl FnOnce(&mut State) -> Value) -> Value {
        let turnstile = lock(&self.turnstile);
        let mut state = self.state.try_lock().unwrap_or_else(|_| {
            lock(&self.mailbox).remote.as_ref().map(Remote::wake);
            self.lock_state()
        });
        drop(turnstile);
        let tasks = mem::take(&mut lock(&self.mailbox).tasks);
        perform(tasks, &mut state);
        let value = task(&mut state);
        lock(&self.mailbox).call_loop();
        value
    }

    /// For the loop.
    pub fn enter(&self) -> MutexGuard<'_, State> {
        let _turnstile = lock(&self.turnstile);
        self.lock_state()
    }

    /// For the loop, which will wait unless the tasks give it more to do.
    pub fn read_mailbox(&self, state: &mut State) {
        let mut mailbox = lock(&self.mailbox);
        mailbox.is_attended = false;
        let tasks = mem::take(&mut mailbox.tasks);
        drop(mailbox);
        perform(tasks, state);
    }

    /// The loop promises to [`read_mailbox`](Self::read_mailbox) before it waits again.
    pub fn attend(&self) {
        lock(&self.mailbox).is_attended = true;
    }

    /// The loop has begun, and takes a first turn for whatever came before.
    pub fn open(&self, remote: Remote) {
        let mut mailbox = lock(&self.mailbox);
        mailbox.remote = Some(remote);
        mailbox.call_loop();
    }

    /// The loop has ended. Whatever is posted from now on is dropped.
    pub fn close(&self) {
        let mut mailbox = lock(&self.mailbox);
        (mailbox.remote, mailbox.is_closed) = (None, true);
    }

    pub fn is_broken(&self) -> bool {
        self.state.is_poisoned()
    }

    fn lock_state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("the engine panicked earlier")
    }
}

fn perform(tasks: Vec<Task>, state: &mut State) {
    state.engine.tick(now());
    tasks.into_iter().for_each(|task| task(state));
}

/// For data that no panic can leave half changed.
pub(super) fn lock<Value>(mutex: &Mutex<Value>) -> MutexGuard<'_, Value> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
