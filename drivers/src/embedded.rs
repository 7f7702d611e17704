//! An engine inside the loop of another language's runtime.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use crate::{ClusterLink, Driver, Engine, Event, Millis, now};

/// An engine with whatever does its I/O, for a binding to turn from its host's loop.
pub struct Embedded {
    /// Tick it before giving it input.
    pub engine: Engine,
    /// Without one, the host moves the bytes.
    pub driver: Option<Box<dyn Driver + Send>>,
    /// For the `cluster` option.
    pub link: Option<ClusterLink>,
    /// Those that the host has yet to take.
    pub events: VecDeque<Event>,
    /// When the host's timer is set for.
    wake_at: Option<Millis>,
}

impl Embedded {
    /// With no driver yet.
    pub fn new(engine: Engine, link: Option<ClusterLink>) -> Self {
        Self { engine, driver: None, link, events: VecDeque::new(), wake_at: None }
    }

    /// Does the I/O that is possible now, input too if it `reads`, and adds to `events`.
    pub fn turn(&mut self, reads: bool) -> io::Result<()> {
        let Self { engine, link, events, .. } = self;
        let mut host = |_: &mut Engine, event| events.extend(ClusterLink::filter(link, event));
        match &mut self.driver {
            Some(driver) if reads => driver.turn(engine, Some(Duration::ZERO), &mut host)?,
            Some(driver) => driver.flush(engine, &mut host),
            None => {
                engine.tick(now());
                while let Some(event) = engine.poll() {
                    host(engine, event);
                }
            }
        }
        Ok(())
    }

    /// Gives the engine what has come from other replicas. A turn must follow.
    pub fn deliver_reports(&mut self) {
        if let Some(link) = &self.link {
            link.deliver(&mut self.engine);
        }
    }

    /// The delay to set the host's timer to, unless that is set early enough already.
    pub fn wake_in(&mut self, timer_fired: bool) -> Option<Millis> {
        self.wake_at = self.wake_at.filter(|_| !timer_fired);
        let deadline = match &self.driver {
            Some(driver) => driver.deadline(&self.engine),
            None => self.engine.next_deadline(),
        };
        let deadline = deadline.filter(|due| self.wake_at.is_none_or(|set| *due < set))?;
        self.wake_at = Some(deadline);
        Some(deadline.saturating_sub(now()))
    }

    /// Whether it has a driver, and that has finished.
    pub fn is_finished(&self) -> bool {
        self.driver.as_ref().is_some_and(|driver| driver.is_finished())
    }
}
