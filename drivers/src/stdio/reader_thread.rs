//! Reads on a thread what cannot be polled: a file, a terminal, or anything on Windows.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};
use std::thread;

use super::READ_SIZE;
use crate::Remote;

pub(super) struct ReaderThread {
    /// An empty chunk is the end of the input.
    chunks: Receiver<Vec<u8>>,
    current: VecDeque<u8>,
}

impl ReaderThread {
    pub fn spawn(mut file: File, remote: Remote) -> io::Result<Self> {
        let (sender, chunks) = sync_channel(1);
        thread::Builder::new().name("mcp-stdin".into()).spawn(move || {
            let mut buffer = vec![0; READ_SIZE];
            loop {
                let count = match file.read(&mut buffer) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                    result => result.unwrap_or(0),
                };
                let is_wanted = sender.send(buffer[..count].to_vec()).is_ok();
                remote.wake();
                if count == 0 || !is_wanted {
                    break;
                }
            }
        })?;
        Ok(Self { chunks, current: VecDeque::new() })
    }
}

impl Read for ReaderThread {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.is_empty() {
            self.current = match self.chunks.try_recv() {
                Ok(chunk) => chunk.into(),
                Err(TryRecvError::Empty) => return Err(io::ErrorKind::WouldBlock.into()),
                Err(TryRecvError::Disconnected) => return Ok(0),
            };
        }
        self.current.read(buffer)
    }
}
