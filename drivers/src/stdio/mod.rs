//! Serves one client on standard input and output.

mod reader_thread;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod streams;

use std::io::{self, Read, Write};
use std::ops::Range;
use std::time::Duration;

use memchr::memchr_iter;

use crate::driver::earliest;
use crate::outbox::Outbox;
use crate::{Driver, Engine, Event, Host, IoId, Millis, Poller, now};

const READ_SIZE: usize = 64 << 10;
/// A client that keeps many requests in flight can then refill while the rest are served.
const LINES_A_TURN: usize = 16;
/// After the last answer, how long a client may go without reading before it counts as gone.
const STALL_TIMEOUT: Millis = 30_000;
/// After a shutdown, how long the client has to read what is left.
const LAST_WRITE_TIMEOUT: Millis = 2000;

/// Reading or writing gives `WouldBlock`, and the poller wakes when that has changed.
type Streams = (Box<dyn Read + Send>, Box<dyn Write + Send>);

/// The stdio transport.
///
/// It takes both streams for itself, for the life of the process. Whatever else is printed, by a
/// handler or by a child process, goes to standard error, and other readers see end of file.
pub struct StdioDriver {
    poller: Poller,
    io: IoId,
    input: Box<dyn Read + Send>,
    output: Box<dyn Write + Send>,
    buffer: Vec<u8>,
    /// The part of `buffer` that the engine has yet to get.
    unserved: Range<usize>,
    is_input_ended: bool,
    outbox: Outbox,
    /// Input was left unread, so no new readiness will announce it.
    has_unread_input: bool,
    has_ended: bool,
    stalled_until: Option<Millis>,
    give_up_at: Option<Millis>,
}

impl StdioDriver {
    /// Opens the process's streams as a stream of `engine`.
    pub fn open(engine: &mut Engine) -> io::Result<Self> {
        let poller = Poller::new()?;
        let (input, output) = streams::open(&poller)?;
        Ok(Self {
            poller,
            io: engine.open_stream(),
            input,
            output,
            buffer: vec![0; READ_SIZE],
            unserved: 0..0,
            is_input_ended: false,
            outbox: Outbox::default(),
            has_unread_input: false,
            has_ended: false,
            stalled_until: None,
            give_up_at: None,
        })
    }

    /// Gives the engine a few lines a turn, so that answers go out in between.
    fn read(&mut self, engine: &mut Engine) {
        self.has_unread_input = true;
        if !engine.wants_input(self.io) {
            return;
        }
        if self.unserved.is_empty() {
            self.fill_buffer();
        }
        let unserved = &self.buffer[self.unserved.clone()];
        let last_break = memchr_iter(b'\n', unserved).nth(LINES_A_TURN - 1);
        let length = last_break.map_or(unserved.len(), |at| at + 1);
        engine.receive(self.io, &unserved[..length]);
        self.unserved.start += length;
        if !self.unserved.is_empty() {
            self.has_unread_input = true;
        } else if self.is_input_ended {
            engine.receive_end(self.io);
        }
    }

    fn fill_buffer(&mut self) {
        self.unserved = 0..0;
        while self.has_unread_input && self.unserved.end < READ_SIZE {
            match self.input.read(&mut self.buffer[self.unserved.end..]) {
                Ok(count @ 1..) => self.unserved.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.has_unread_input = false
                }
                Ok(0) | Err(_) => (self.has_unread_input, self.is_input_ended) = (false, true),
            }
        }
    }

    fn write(&mut self, engine: &mut Engine) {
        match self.outbox.write_to(&mut self.output) {
            Ok(progressed) if self.has_ended && (progressed || self.stalled_until.is_none()) => {
                self.stalled_until = Some(now() + STALL_TIMEOUT);
            }
            Ok(_) => {}
            Err(_) => {
                self.outbox = Outbox::default();
                self.has_ended = true;
                engine.closed(self.io);
            }
        }
        engine.set_writable(self.io, !self.outbox.is_full());
    }
}

impl Driver for StdioDriver {
    fn turn(
        &mut self,
        engine: &mut Engine,
        timeout: Option<Duration>,
        host: &mut Host,
    ) -> io::Result<()> {
        self.poller.wait(engine, timeout)?;
        self.read(engine);
        self.flush(engine, host);
        Ok(())
    }

    fn flush(&mut self, engine: &mut Engine, host: &mut Host) {
        // Writing can let the engine go on, so it is polled once more afterwards.
        while let Some(event) = engine.poll().or_else(|| {
            self.write(engine);
            engine.poll()
        }) {
            match event {
                Event::Write { io, bytes } if io == self.io => {
                    self.outbox.push(bytes);
                    if self.outbox.is_full() {
                        self.write(engine);
                    }
                }
                Event::End { io } if io == self.io => self.has_ended = true,
                Event::Drained => {
                    self.give_up_at = Some(now() + LAST_WRITE_TIMEOUT);
                    host(engine, event);
                }
                event => host(engine, event),
            }
        }
        if self.has_unread_input && engine.wants_input(self.io) {
            self.poller.remote().wake();
        }
    }

    fn deadline(&self, engine: &Engine) -> Option<Millis> {
        earliest([engine.next_deadline(), self.stalled_until, self.give_up_at])
    }

    fn is_finished(&self) -> bool {
        let has_given_up =
            || earliest([self.stalled_until, self.give_up_at]).is_some_and(|at| at <= now());
        self.has_ended && (self.outbox.is_empty() || has_given_up())
    }

    fn poller(&self) -> &Poller {
        &self.poller
    }
}
