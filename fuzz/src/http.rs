//! The HTTP driver's own connection, on a socket in memory. It is private to its crate, so its
//! files are compiled here again.

#[path = "../../drivers/src/http/codec.rs"]
mod codec;
#[allow(dead_code)]
#[path = "../../drivers/src/http/connection.rs"]
mod connection;
#[allow(dead_code)]
#[path = "../../drivers/src/http/socket.rs"]
mod socket;

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::mpsc::{Sender, channel};

use chainlesschain_mcp_core::{Engine, Event, Outcome};

use crate::server::START;
use connection::Connection;

/// Sends `input` in pieces, half-closes, and gives all that comes back.
pub fn converse(engine: &mut Engine, input: &[u8], piece: usize) -> Vec<u8> {
    let (output, written) = channel();
    let socket = Memory { input: input.to_vec().into(), piece, output };
    let mut connection = Connection::new(Box::new(socket), [127, 0, 0, 1].into(), START);
    let mut buffer = vec![0; input.len() + 1];
    let mut quiet_turns = 0;
    while !connection.is_closed() && quiet_turns < input.len() / piece + 4 {
        connection.is_readable = true;
        connection.advance(engine, &mut buffer, START);
        quiet_turns += 1;
        while let Some(event) = engine.poll() {
            quiet_turns = 0;
            match event {
                Event::Head { io, .. } | Event::Write { io, .. } | Event::End { io }
                    if connection.io != Some(io) => {}
                Event::Head { head, .. } => connection.start_response(head, &mut vec![0; 64 << 10]),
                Event::Write { bytes, .. } => connection.continue_response(bytes, engine, START),
                Event::End { .. } => connection.end_response(START),
                Event::Call(call) => engine.complete(call.id, Outcome::Text("done")),
                Event::FetchKeys { url } => engine.keys_fetched(&url, Ok(r#"{"keys":[]}"#)),
                _ => {}
            }
        }
    }
    if let Some(io) = connection.io {
        engine.closed(io);
    }
    written.try_iter().flatten().collect()
}

struct Memory {
    input: VecDeque<u8>,
    piece: usize,
    output: Sender<Vec<u8>>,
}

impl Read for Memory {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = buffer.len().min(self.piece);
        self.input.read(&mut buffer[..length])
    }
}

impl Write for Memory {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.send(bytes.to_vec()).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl socket::Socket for Memory {
    fn has_unsent(&self) -> bool {
        false
    }

    fn is_drained_by_short_read(&self) -> bool {
        false
    }

    fn close_output(&mut self) {}
}
