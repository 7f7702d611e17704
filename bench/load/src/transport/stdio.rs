//! Lines over the server's pipes.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout};

use anyhow::{Context, Result, bail};
use mio::unix::pipe::{Receiver, Sender};
use mio::{Events, Interest, Poll, Token};

use super::{Channel, Transport, unless_blocked, wait};
use crate::protocol::{self, Era};

const PIPE_CAPACITY: usize = 64 * 1024;

pub struct Stdio {
    poll: Poll,
    events: Events,
    writer: Sender,
    reader: BufReader<Receiver>,
    unsent: VecDeque<u8>,
    line: Vec<u8>,
}

impl Stdio {
    pub fn connect((stdin, stdout): (ChildStdin, ChildStdout), era: Era) -> Result<Self> {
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
            reader: BufReader::with_capacity(PIPE_CAPACITY, reader),
            unsent: VecDeque::new(),
            line: Vec::new(),
        };
        if era == Era::Legacy {
            stdio.send(&protocol::initialize())?;
            protocol::check_initialize_reply(stdio.receive()?.1)?;
            stdio.send(protocol::INITIALIZED)?;
        }
        Ok(stdio)
    }

    fn flush(&mut self) -> Result<()> {
        while !self.unsent.is_empty() {
            let written = unless_blocked(self.writer.write(self.unsent.make_contiguous()));
            let Some(count) = written.context("the server closed its input")? else { break };
            self.unsent.drain(..count);
        }
        Ok(())
    }
}

impl Transport for Stdio {
    fn send(&mut self, message: &[u8]) -> Result<Channel> {
        self.unsent.extend(message);
        self.unsent.push_back(b'\n');
        Ok(0)
    }

    fn receive(&mut self) -> Result<(Channel, &[u8])> {
        self.line.clear();
        loop {
            // Replies that came in one read are replaced by requests in one write.
            let caught_up = self.reader.buffer().is_empty();
            if caught_up {
                self.flush()?;
            }
            match unless_blocked(self.reader.read_until(b'\n', &mut self.line))? {
                Some(0) => bail!("the server closed its output"),
                Some(_) => return Ok((0, &self.line)),
                None if caught_up => wait(&mut self.poll, &mut self.events)?,
                None => {}
            }
        }
    }
}
