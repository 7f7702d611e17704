use std::io;
use std::time::Duration;

use crate::{Engine, Event, Millis, Poller, now};

/// Takes the events that are not a driver's own I/O.
pub type Host<'a> = dyn FnMut(&mut Engine, Event) + 'a;

/// Connects an engine to one transport.
///
/// To drive it from another loop, watch the descriptor of its [`poller`](Self::poller). Call
/// [`turn`](Self::turn) with a zero timeout when that is readable or [`deadline`](Self::deadline)
/// has come, and [`flush`](Self::flush) after giving the engine any input of your own.
pub trait Driver {
    /// Waits for I/O, for at most `timeout`, and does all that has become possible.
    fn turn(
        &mut self,
        engine: &mut Engine,
        timeout: Option<Duration>,
        host: &mut Host,
    ) -> io::Result<()>;

    /// Acts on the engine's events. It never waits.
    fn flush(&mut self, engine: &mut Engine, host: &mut Host);

    /// When the next turn is due even with no I/O, on the clock of [`now`].
    fn deadline(&self, engine: &Engine) -> Option<Millis>;

    /// Whether it has nothing more to do: the engine has shut down, or the only client has gone.
    fn is_finished(&self) -> bool;

    /// What the driver waits on.
    fn poller(&self) -> &Poller;

    /// Serves until it [is finished](Self::is_finished).
    fn run(&mut self, engine: &mut Engine, host: &mut Host) -> io::Result<()> {
        self.flush(engine, host);
        while !self.is_finished() {
            let wait = self.deadline(engine).map(|deadline| deadline.saturating_sub(now()));
            self.turn(engine, wait.map(Duration::from_millis), host)?;
        }
        Ok(())
    }
}

pub(crate) fn earliest<const N: usize>(deadlines: [Option<Millis>; N]) -> Option<Millis> {
    deadlines.into_iter().flatten().min()
}
