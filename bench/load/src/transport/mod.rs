//! Moving messages to and from a server.

mod http;
mod response;
mod stdio;
mod tls;

use std::io::{self, ErrorKind};
use std::time::Duration;

use anyhow::{Result, ensure};
use mio::{Events, Poll};

pub use http::{Endpoint, Http};
pub use stdio::Stdio;

/// A server that is silent for this long has failed.
pub const TIMEOUT: Duration = Duration::from_secs(30);

/// Which connection a request left on; its reply must come back on the same one.
pub type Channel = usize;

pub trait Transport {
    fn send(&mut self, message: &[u8]) -> Result<Channel>;

    /// Waits for the next message.
    fn receive(&mut self) -> Result<(Channel, &[u8])>;
}

fn wait(poll: &mut Poll, events: &mut Events) -> Result<()> {
    poll.poll(events, Some(TIMEOUT))?;
    ensure!(!events.is_empty(), "the server was silent for {TIMEOUT:?}");
    Ok(())
}

fn unless_blocked<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        result => result.map(Some),
    }
}
