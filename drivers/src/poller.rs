//! Waits for readiness, and for work from other threads.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use mio::{Events, Poll, Registry, Token, Waker};

use crate::{Engine, now};

const WAKER: Token = Token(usize::MAX);

type Task = Box<dyn FnOnce(&mut Engine) + Send>;

/// The readiness queue of a driver. On Unix it has a descriptor that another loop can watch.
pub struct Poller {
    poll: Poll,
    events: Events,
    tasks: Receiver<Task>,
    remote: Remote,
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
        let waker = Arc::new(Waker::new(poll.registry(), WAKER)?);
        let (sender, tasks) = channel();
        Ok(Self {
            poll,
            events: Events::with_capacity(1024),
            tasks,
            remote: Remote { tasks: sender, waker },
        })
    }

    /// A handle for other threads; clone it as needed.
    pub fn remote(&self) -> &Remote {
        &self.remote
    }

    pub(crate) fn registry(&self) -> &Registry {
        self.poll.registry()
    }

    /// Waits, then brings the engine up to date with the clock and with other threads.
    pub(crate) fn wait(
        &mut self,
        engine: &mut Engine,
        timeout: Option<Duration>,
    ) -> io::Result<&Events> {
        match self.poll.poll(&mut self.events, timeout) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => result?,
        }
        engine.tick(now());
        self.tasks.try_iter().for_each(|task| task(engine));
        Ok(&self.events)
    }
}

#[cfg(unix)]
impl std::os::fd::AsRawFd for Poller {
    fn as_raw_fd(&self) -> std::os::fd::RawFd {
        self.poll.as_raw_fd()
    }
}
