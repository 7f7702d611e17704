//! Output that a non-blocking writer has not taken yet.

use std::collections::VecDeque;
use std::io::{self, Write};

/// Pieces are joined up to this size, to save system calls. Larger ones are not copied.
pub(crate) const JOIN_UP_TO: usize = 64 << 10;
/// With more than this waiting, the engine is told that the peer is not keeping up.
const HIGH_WATER: usize = 256 << 10;

#[derive(Default)]
pub(crate) struct Outbox {
    pieces: VecDeque<Vec<u8>>,
    /// How much of the first piece has been written.
    written: usize,
    waiting: usize,
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.waiting == 0
    }

    #[cfg(feature = "http")]
    pub fn size(&self) -> usize {
        self.waiting
    }

    pub fn is_full(&self) -> bool {
        self.waiting > HIGH_WATER
    }

    pub fn push(&mut self, bytes: Vec<u8>) {
        self.waiting += bytes.len();
        match self.pieces.back_mut() {
            Some(last) if last.len() + bytes.len() <= JOIN_UP_TO => last.extend_from_slice(&bytes),
            _ if bytes.is_empty() => {}
            _ => self.pieces.push_back(bytes),
        }
    }

    /// Writes as much as `writer` takes, and gives whether that was anything.
    pub fn write_to(&mut self, writer: &mut impl Write) -> io::Result<bool> {
        let before = self.waiting;
        while let Some(piece) = self.pieces.front() {
            match writer.write(&piece[self.written..]) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(count) => {
                    self.written += count;
                    self.waiting -= count;
                    if self.written == piece.len() {
                        self.pieces.pop_front();
                        self.written = 0;
                    }
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        match writer.flush() {
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => Err(error),
            _ => Ok(self.waiting < before),
        }
    }
}
