//! The loop: a driver's I/O, then the application's code, until neither has more to do.

use std::cell::Cell;
use std::net::SocketAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;
use std::{io, mem};

use super::state::{Host, Job};
use super::{Fault, Server, invalid, reply, signals};
use crate::{ClusterLink, Driver, Engine, Event, Millis, StdioDriver, Transport, now};

thread_local! {
    static IS_RUNNING_JOBS: Cell<bool> = const { Cell::new(false) };
}

/// Whether a loop would stand still if this thread waited.
pub(super) fn is_on_loop() -> bool {
    IS_RUNNING_JOBS.get()
}

/// A server whose transport is open. Dropping it closes that and cancels the calls that are left;
/// [`Server::stop`] is the orderly way, which tells clients and hooks.
///
/// Either [`run`](Self::run) it, or keep the loop for yourself: watch its descriptor, and call
/// [`turn`](Self::turn) when that is readable or [`timeout`](Self::timeout) has passed.
pub struct Serving {
    server: Server,
    driver: Box<dyn Driver + Send>,
    link: Option<ClusterLink>,
    address: Option<SocketAddr>,
    deadline: Option<Millis>,
}

impl Serving {
    pub(super) fn open(server: &Server) -> io::Result<Self> {
        signals::survive_broken_pipes();
        let (driver, link, address) = server.0.with(|state| {
            if state.has_started {
                return Err(invalid("the server has been started before"));
            }
            let (driver, address) = open_driver(&mut state.engine)?;
            let remote = driver.poller().remote().clone();
            let link = ClusterLink::new(&state.engine, move || remote.wake())?;
            state.has_started = true;
            Ok((driver, link, address))
        })?;
        server.0.open(driver.poller().remote().clone());
        Ok(Self { server: server.clone(), driver, link, address, deadline: None })
    }

    /// Where it listens for HTTP, with the port that 0 stood for.
    pub fn local_addr(&self) -> Option<SocketAddr> {
        self.address
    }

    /// The `/mcp` URL, if it serves HTTP.
    pub fn url(&self) -> Option<String> {
        let port = self.address?.port();
        Some(self.server.0.with(|state| state.engine.options().url(port)))
    }

    /// Serves until the stdio client has gone, or [`Server::stop`] has finished.
    ///
    /// On the main thread of a Unix process, SIGINT and SIGTERM stop the server too, unless the
    /// program handles them itself. A second signal ends the process at once.
    pub fn run(mut self) -> io::Result<()> {
        let mut signals = signals::Caught::new(self.driver.poller())?;
        while !self.is_finished() {
            self.turn(self.timeout())?;
            if signals.take() {
                self.server.stop();
            }
        }
        Ok(())
    }

    /// Waits for I/O, for at most `timeout`, and does all that has become possible. Handlers and
    /// hooks run inside this call. A loop that does its own waiting passes a zero timeout.
    pub fn turn(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        let shared = &self.server.0;
        let mut jobs = {
            let state = &mut *shared.enter();
            self.driver.turn(
                &mut state.engine,
                timeout,
                &mut taker(&mut self.link, &mut state.host),
            )?;
            if let Some(link) = &self.link {
                link.deliver(&mut state.engine);
            }
            mem::take(&mut state.host.jobs)
        };
        loop {
            shared.attend();
            self.run_jobs(jobs);
            let state = &mut *shared.enter();
            shared.read_mailbox(state);
            self.driver.flush(&mut state.engine, &mut taker(&mut self.link, &mut state.host));
            if !state.host.thrown.is_empty() {
                let unreported = mem::take(&mut state.host.thrown);
                state.host.discard(unreported);
            }
            jobs = mem::take(&mut state.host.jobs);
            if jobs.is_empty() {
                self.deadline = self.driver.deadline(&state.engine);
                return Ok(());
            }
        }
    }

    /// How long until a turn is due even with no I/O. Ask again after each turn.
    pub fn timeout(&self) -> Option<Duration> {
        self.deadline.map(|deadline| Duration::from_millis(deadline.saturating_sub(now())))
    }

    /// Whether the stdio client has gone, or [`Server::stop`] has finished.
    pub fn is_finished(&self) -> bool {
        self.driver.is_finished()
    }

    /// Gives whether there was anything.
    fn cancel_what_is_left(&self) -> bool {
        if self.server.0.is_broken() {
            return false;
        }
        let jobs = self.server.0.with(|state| {
            state.host.cancel_all();
            mem::take(&mut state.host.jobs)
        });
        let has_jobs = !jobs.is_empty();
        self.run_jobs(jobs);
        has_jobs
    }

    fn run_jobs(&self, jobs: Vec<Job>) {
        let was_running = IS_RUNNING_JOBS.replace(true);
        for job in jobs {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| job(&self.server))) {
                let fault = Fault::new("A callback panicked", reply::panicked(panic));
                self.server.0.hooks.report(&fault);
            }
        }
        IS_RUNNING_JOBS.set(was_running);
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        // What a cancelled call does next, such as running its middleware, is served too.
        while self.cancel_what_is_left() {}
        self.server.0.close();
        self.cancel_what_is_left();
    }
}

#[cfg(unix)]
impl std::os::fd::AsRawFd for Serving {
    fn as_raw_fd(&self) -> std::os::fd::RawFd {
        self.driver.poller().as_raw_fd()
    }
}

fn taker(link: &mut Option<ClusterLink>, host: &mut Host) -> impl FnMut(&mut Engine, Event) {
    |_, event| ClusterLink::filter(link, event).into_iter().for_each(|event| host.take(event))
}

fn open_driver(engine: &mut Engine) -> io::Result<(Box<dyn Driver + Send>, Option<SocketAddr>)> {
    match engine.options().transport {
        Transport::Stdio => Ok((Box::new(StdioDriver::open(engine)?), None)),
        #[cfg(feature = "http")]
        Transport::Http => {
            let driver = crate::HttpDriver::bind(engine)?;
            let address = driver.local_addr();
            Ok((Box::new(driver), Some(address)))
        }
        #[cfg(not(feature = "http"))]
        Transport::Http => Err(invalid("HTTP needs the `http` feature of chainlesschain-mcp")),
    }
}
