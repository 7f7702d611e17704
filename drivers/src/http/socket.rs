use std::io::{Read, Write};
use std::net::Shutdown;

use mio::net::TcpStream;

/// A non-blocking connection, with or without TLS.
pub(super) trait Socket: Read + Write + Send {
    /// Whether it holds output that `flush` has yet to send.
    fn has_unsent(&self) -> bool;

    /// Whether a read that does not fill its buffer has taken all there is, which saves the call
    /// that would find that out.
    fn is_drained_by_short_read(&self) -> bool;

    fn close_output(&mut self);
}

impl Socket for TcpStream {
    fn has_unsent(&self) -> bool {
        false
    }

    fn is_drained_by_short_read(&self) -> bool {
        // On Windows only a read that would block renews the interest in readiness.
        cfg!(unix)
    }

    fn close_output(&mut self) {
        // It fails only if the peer has already gone.
        let _ = self.shutdown(Shutdown::Write);
    }
}

/// Stands in for TLS in a build without it.
#[cfg(not(feature = "tls"))]
pub(super) enum Acceptor {}

#[cfg(not(feature = "tls"))]
impl Acceptor {
    pub fn new(_: &chainlesschain_mcp_core::Tls) -> std::io::Result<Self> {
        Err(std::io::Error::other("option tls needs the crate's tls feature"))
    }

    pub fn accept(&self, _: TcpStream) -> std::io::Result<Box<dyn Socket>> {
        match *self {}
    }
}
