//! Waits for readiness, and for work from other threads.

use std::cell::Cell;
use std::io;
use std::mem;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use mio::{Events, Poll, Registry, Token, Waker};

use crate::{Engine, now};

const WAKER: Token = Token(usize::MAX);
const MAX_EVENTS: usize = 1024;

type Task = Box<dyn FnOnce(&mut Engine) + Send>;

/// The readiness queue of a driver. On Unix it has a descriptor that another loop can watch;
/// anywhere, a thread can wait for that loop with the [`Waiter`].
pub struct Poller {
    /// `None` once a thread has taken it.
    waiter: Cell<Option<Waiter>>,
    registry: Registry,
    events: Events,
    /// Two buffers go round between this and a waiter that was taken.
    filled: Receiver<Events>,
    emptied: Sender<Events>,
    tasks: Receiver<Task>,
    remote: Remote,
}

/// Does a poller's waiting on another thread, for a loop that cannot watch a descriptor.
pub struct Waiter {
    poll: Poll,
    filled: Sender<Events>,
    emptied: Receiver<Events>,
    /// Closing the waker would withdraw the poller's last wake.
    _waker: Arc<Waker>,
}

impl Waiter {
    /// Blocks until the driver needs a turn, which it must then get. `false` once it is gone.
    pub fn wait(&mut self) -> io::Result<bool> {
        let Ok(mut events) = self.emptied.recv() else { return Ok(false) };
        self.fill(&mut events, None)?;
        Ok(self.filled.send(events).is_ok())
    }

    fn fill(&mut self, events: &mut Events, timeout: Option<Duration>) -> io::Result<()> {
        match self.poll.poll(events, timeout) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            result => result,
        }
    }
}

/// Reaches a driver's engine from any thread, for instance to complete a call.
#[derive(Clone)]
pub struct Remote {
    tasks: Sender<Task>,
    waker: Arc<Waker>,
}

impl Remote {
    /// Runs `task` in the driver's next turn. It is dropped if the driver is gone.
    pub fn send(&self, task: impl FnOnce(&mut Engine) + Send + 'static) {
        if self.tasks.send(Box::new(task)).is_ok() {
            self.wake();
        }
    }

    /// Causes another turn.
    pub(crate) fn wake(&self) {
        // It fails only once the poller is gone, and then there is nobody to wake.
        let _ = self.waker.wake();
    }
}

impl Poller {
    pub(crate) fn new() -> io::Result<Self> {
        let poll = Poll::new()?;
        let registry = poll.registry().try_clone()?;
        let waker = Arc::new(Waker::new(&registry, WAKER)?);
        let (sender, tasks) = channel();
        let (filled, emptied) = (channel(), channel());
        let waiter = Waiter { poll, filled: filled.0, emptied: emptied.1, _waker: waker.clone() };
        Ok(Self {
            waiter: Cell::new(Some(waiter)),
            registry,
            events: Events::with_capacity(MAX_EVENTS),
            filled: filled.1,
            emptied: emptied.0,
            tasks,
            remote: Remote { tasks: sender, waker },
        })
    }

    /// Hands the waiting over to the thread that will hold the result. There is only one.
    pub fn take_waiter(&self) -> Option<Waiter> {
        let waiter = self.waiter.take()?;
        self.emptied.send(Events::with_capacity(MAX_EVENTS)).ok()?;
        Some(waiter)
    }

    /// A handle for other threads; clone it as needed.
    pub fn remote(&self) -> &Remote {
        &self.remote
    }

    pub(crate) fn registry(&self) -> &Registry {
        &self.registry
    }

    /// Waits, then brings the engine up to date with the clock and with other threads.
    pub(crate) fn wait(
        &mut self,
        engine: &mut Engine,
        timeout: Option<Duration>,
    ) -> io::Result<&Events> {
        if let Some(waiter) = self.waiter.get_mut() {
            waiter.fill(&mut self.events, timeout)?;
        } else if let Ok(events) = self.filled.recv_timeout(timeout.unwrap_or(Duration::MAX)) {
            // It fails only if the waiter has been dropped, and then nobody needs the buffer.
            let _ = self.emptied.send(mem::replace(&mut self.events, events));
        } else {
            self.events.clear();
        }
        engine.tick(now());
        self.tasks.try_iter().for_each(|task| task(engine));
        Ok(&self.events)
    }
}

impl Drop for Poller {
    fn drop(&mut self) {
        if self.waiter.get_mut().is_none() {
            self.remote.wake();
        }
    }
}

#[cfg(unix)]
impl std::os::fd::AsRawFd for Poller {
    fn as_raw_fd(&self) -> std::os::fd::RawFd {
        self.registry.as_raw_fd()
    }
}
