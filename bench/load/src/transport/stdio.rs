//! Lines over the server's pipes.

use std::io::{Read, Write};
use std::ops::Range;
use std::process::{ChildStdin, ChildStdout};

use anyhow::{Context, Result, bail};
use memchr::memchr;
use mio::unix::pipe::{Receiver, Sender};
use mio::{Events, Interest, Poll, Token};

use super::{Channel, Transport, unless_blocked, wait};
use crate::protocol::{self, Era};
use crate::workload::Workload;

const READ_SIZE: usize = 1 << 20;

pub struct Stdio {
    poll: Poll,
    events: Events,
    writer: Sender,
    reader: Receiver,
    /// Requests, and how much of them has been written.
    output: Vec<u8>,
    written: usize,
    /// Replies are read straight into this, and checked where they lie.
    input: Vec<u8>,
    unread: Range<usize>,
}

impl Stdio {
    pub fn connect(
        (stdin, stdout): (ChildStdin, ChildStdout),
        era: Era,
        load: &Workload,
    ) -> Result<Self> {
        let (mut writer, mut reader) = (Sender::from(stdin), Receiver::from(stdout));
        writer.set_nonblocking(true)?;
        reader.set_nonblocking(true)?;
        let poll = Poll::new()?;
        poll.registry().register(&mut writer, Token(0), Interest::WRITABLE)?;
        poll.registry().register(&mut reader, Token(1), Interest::READABLE)?;
        let mut stdio = Self {
            poll,
            events: Events::with_capacity(2),
            writer,
            reader,
            output: Vec::new(),
            written: 0,
            input: vec![0; 2 * READ_SIZE],
            unread: 0..0,
        };
        if era == Era::Legacy {
            stdio.send(&protocol::initialize(load))?;
            protocol::check_initialize_reply(stdio.receive()?.1)?;
            stdio.send(protocol::INITIALIZED)?;
        }
        Ok(stdio)
    }

    fn flush(&mut self) -> Result<()> {
        while self.written < self.output.len() {
            let written = unless_blocked(self.writer.write(&self.output[self.written..]));
            let Some(count) = written.context("the server closed its input")? else {
                return Ok(());
            };
            self.written += count;
        }
        self.output.clear();
        self.written = 0;
        Ok(())
    }

    /// Replies that came in one read are replaced by requests in one write.
    fn exchange(&mut self) -> Result<()> {
        if self.unread.start > 0 {
            self.input.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
        }
        self.input.resize(self.input.len().max(self.unread.end + READ_SIZE), 0);
        loop {
            self.flush()?;
            match unless_blocked(self.reader.read(&mut self.input[self.unread.end..]))? {
                Some(0) => bail!("the server closed its output"),
                Some(count) => {
                    self.unread.end += count;
                    return Ok(());
                }
                None => wait(&mut self.poll, &mut self.events)?,
            }
        }
    }
}

impl Transport for Stdio {
    fn send(&mut self, message: &[u8]) -> Result<Channel> {
        self.output.extend_from_slice(message);
        self.output.push(b'\n');
        Ok(0)
    }

    fn receive(&mut self) -> Result<(Channel, &[u8])> {
        let mut searched = 0;
        loop {
            if let Some(at) = memchr(b'\n', &self.input[self.unread.clone()][searched..]) {
                let line = self.unread.start..self.unread.start + searched + at;
                self.unread.start = line.end + 1;
                return Ok((0, &self.input[line]));
            }
            searched = self.unread.len();
            self.exchange()?;
        }
    }
}
