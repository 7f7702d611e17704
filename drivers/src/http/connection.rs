//! One TCP connection: its buffers, its timeouts, and the exchange that it carries.

use std::io;
use std::net::IpAddr;

use http::{HeaderValue, Response, StatusCode, header};
use mio::event::Event as Readiness;

use super::codec::{self, Codec, MAX_HEAD};
use super::socket::Socket;
use crate::driver::earliest;
use crate::outbox::Outbox;
use crate::{Engine, HttpRequest, IoId, Millis};

/// Longer than the 60 s of common load balancers, so that they close first.
const IDLE_TIMEOUT: Millis = 75_000;
/// For a whole request. Its body earns more time as it arrives.
const REQUEST_TIMEOUT: Millis = 30_000;
const BODY_BYTES_A_MILLISECOND: usize = 8;
const WRITE_TIMEOUT: Millis = 60_000;
/// Closing with input unread resets the connection, and the client may lose our last response.
const LINGER: Millis = 2000;
/// A small body joins its head without moving it.
const ROOM_FOR_BODY: usize = 384;
/// How every response starts.
const PROBE: &[u8] = b"HTTP/1.1 ";

pub(super) struct Connection {
    socket: Box<dyn Socket>,
    peer: IpAddr,
    codec: Codec,
    /// The exchange that is open in the engine.
    pub io: Option<IoId>,
    input: Vec<u8>,
    outbox: Outbox,
    pub is_readable: bool,
    has_hung_up: bool,
    is_input_ended: bool,
    is_probed: bool,
    is_last_request: bool,
    stage: Stage,
    read_deadline: Option<Millis>,
    write_deadline: Option<Millis>,
    is_idle: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Serving,
    /// The last response is going out.
    Closing,
    Lingering,
    Closed,
}

impl Connection {
    pub fn new(socket: Box<dyn Socket>, peer: IpAddr, now: Millis) -> Self {
        Self {
            socket,
            peer,
            codec: Codec::default(),
            io: None,
            input: Vec::new(),
            outbox: Outbox::default(),
            is_readable: false,
            has_hung_up: false,
            is_input_ended: false,
            is_probed: false,
            is_last_request: false,
            stage: Stage::Serving,
            read_deadline: Some(now + IDLE_TIMEOUT),
            write_deadline: None,
            is_idle: true,
        }
    }

    pub fn is_closed(&self) -> bool {
        self.stage == Stage::Closed
    }

    pub fn close(&mut self) {
        self.stage = Stage::Closed;
    }

    /// Closes once what is queued has been written, or at `deadline`.
    pub fn close_by(&mut self, deadline: Millis) {
        self.is_input_ended = true;
        self.read_deadline = Some(deadline);
        if !self.is_closed() {
            self.stage = Stage::Closing;
        }
    }

    pub fn deadline(&self) -> Option<Millis> {
        earliest([self.read_deadline, self.write_deadline])
    }

    pub fn unsent(&self) -> usize {
        self.outbox.size()
    }

    /// When its client last took any of what is waiting.
    pub fn stalled_since(&self) -> Option<Millis> {
        self.write_deadline.map(|deadline| deadline - WRITE_TIMEOUT)
    }

    pub fn note(&mut self, readiness: &Readiness) {
        self.has_hung_up |= readiness.is_read_closed();
        self.is_readable |= readiness.is_readable() || self.has_hung_up;
        if readiness.is_error() || readiness.is_write_closed() && self.stage == Stage::Serving {
            self.close();
        }
    }

    /// Whether another [`advance`](Self::advance) would read.
    pub fn can_read(&self) -> bool {
        self.is_readable && !self.is_input_ended && self.input.len() < MAX_HEAD && !self.is_closed()
    }

    /// Whether its request has a body that the engine will want once it knows who sent it.
    pub fn awaits_auth(&self, engine: &Engine) -> bool {
        matches!(self.codec, Codec::AwaitingConsent(_) | Codec::ReadingBody(_))
            && self.io.is_some_and(|io| !engine.wants_input(io))
    }

    /// Writes, reads once, and gives the engine whatever has arrived.
    pub fn advance(&mut self, engine: &mut Engine, buffer: &mut [u8], now: Millis) {
        self.write(engine, now);
        self.read(buffer);
        if self.stage != Stage::Serving {
            self.input.clear();
        } else if let Err(status) = self.parse(engine, now) {
            if let Some(io) = self.io.take() {
                engine.closed(io);
            }
            self.outbox.push(codec::bare_refusal(status));
            self.stage = Stage::Closing;
        } else if self.is_input_ended {
            self.notice_end_of_input(engine);
        }
        self.write(engine, now);
        if self.stage == Stage::Closing && self.is_all_sent() {
            self.socket.close_output();
            (self.stage, self.read_deadline) = (Stage::Lingering, Some(now + LINGER));
        }
        if self.stage == Stage::Lingering && self.is_input_ended {
            self.close();
        }
    }

    pub fn read(&mut self, buffer: &mut [u8]) {
        if !self.can_read() {
            return;
        }
        match self.socket.read(buffer) {
            Ok(0) => self.is_input_ended = true,
            Ok(count) => {
                self.input.extend_from_slice(&buffer[..count]);
                self.is_readable = count == buffer.len()
                    || self.has_hung_up
                    || !self.socket.is_drained_by_short_read();
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.is_readable = false,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(_) => self.close(),
        }
    }

    fn parse(&mut self, engine: &mut Engine, now: Millis) -> Result<(), StatusCode> {
        let mut used = 0;
        // A pipelined request waits until the client has read most of the response before it.
        if self.io.is_none() && !self.input.is_empty() && !self.outbox.is_full() {
            if std::mem::take(&mut self.is_idle) {
                self.read_deadline = Some(now + REQUEST_TIMEOUT);
            }
            let Some((length, head)) = self.codec.read_head(&self.input)? else { return Ok(()) };
            (used, self.is_last_request) = (length, codec::is_last(&head));
            self.io = Some(engine.open_http(HttpRequest {
                head,
                peer: Some(self.peer),
                ..HttpRequest::default()
            }));
        }
        let Some(io) = self.io else { return Ok(()) };
        if matches!(self.codec, Codec::AwaitingConsent(_)) && engine.wants_input(io) {
            self.outbox.push(self.codec.consent()?);
        }
        // A refused request's body is read too if it is here, which keeps the connection usable.
        if matches!(self.codec, Codec::ReadingBody(_)) && (used > 0 || engine.wants_input(io)) {
            let length =
                self.codec.read_body(&self.input[used..], |body| engine.receive(io, body))?;
            self.read_deadline =
                self.read_deadline.map(|at| at + (length / BODY_BYTES_A_MILLISECOND) as Millis);
            used += length;
        }
        if matches!(self.codec, Codec::AwaitingResponse(_)) && self.read_deadline.take().is_some() {
            engine.receive_end(io);
        }
        // An idle stream keeps no buffer.
        self.input =
            if used == 0 { std::mem::take(&mut self.input) } else { self.input[used..].to_vec() };
        Ok(())
    }

    /// End of input may be a half-close, after which the client still reads (RFC 9112, 9.6), or a
    /// disconnection, which cancels its call. Only a write tells them apart.
    fn notice_end_of_input(&mut self, engine: &mut Engine) {
        match (&self.codec, self.io) {
            (Codec::AwaitingResponse(_), _) if !self.is_probed => self.outbox.push(PROBE.to_vec()),
            (Codec::WritingBody(_), Some(io)) if !self.is_probed => engine.send_heartbeat(io),
            (Codec::AwaitingHead, _) if !self.outbox.is_full() => {
                return self.stage = Stage::Closing;
            }
            (Codec::ReadingBody(_), Some(io)) if engine.wants_input(io) => return self.close(),
            _ => return,
        }
        self.is_probed = true;
    }

    fn is_all_sent(&self) -> bool {
        self.outbox.is_empty() && !self.socket.has_unsent()
    }

    fn write(&mut self, engine: &mut Engine, now: Millis) {
        if self.is_all_sent() {
            return;
        }
        match self.outbox.write_to(&mut self.socket) {
            Err(_) => self.close(),
            Ok(_) if self.is_all_sent() => self.write_deadline = None,
            Ok(false) if self.write_deadline.is_some() => {}
            Ok(_) => self.write_deadline = Some(now + WRITE_TIMEOUT),
        }
        if let Some(io) = self.io {
            engine.set_writable(io, !self.outbox.is_full());
        }
    }

    pub fn start_response(&mut self, mut head: Response<()>, buffer: &mut [u8]) {
        if self.is_last_request {
            head.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        self.read_deadline = None;
        let already_sent = if self.is_probed { PROBE.len() } else { 0 };
        let Some(head) = self.codec.write_head(head, buffer) else { return self.close() };
        let mut bytes = Vec::with_capacity(head.len() + ROOM_FOR_BODY);
        bytes.extend_from_slice(&head[already_sent..]);
        self.outbox.push(bytes);
    }

    pub fn continue_response(&mut self, body: Vec<u8>, engine: &mut Engine, now: Millis) {
        let framed = self.codec.write_body(body);
        self.queue(framed);
        if self.outbox.is_full() {
            self.write(engine, now);
        }
    }

    pub fn end_response(&mut self, now: Millis) {
        let (last, must_close) = self.codec.finish().unzip();
        self.queue(last);
        if must_close == Some(true) && self.stage == Stage::Serving {
            self.stage = Stage::Closing;
        }
        (self.io, self.is_probed, self.is_idle) = (None, false, true);
        self.read_deadline = Some(now + IDLE_TIMEOUT);
    }

    /// `None` means that the response could not be framed.
    fn queue(&mut self, bytes: Option<Vec<u8>>) {
        match bytes {
            Some(bytes) => self.outbox.push(bytes),
            None => self.close(),
        }
    }

    pub fn expire(&mut self, now: Millis) {
        // A large response that is still being read does not leave the connection idle.
        if self.is_idle && !self.is_input_ended && self.write_deadline.is_some_and(|at| at > now) {
            self.read_deadline = Some(now + IDLE_TIMEOUT);
        }
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            self.close();
        }
    }
}
