//! Streamable HTTP over keep-alive connections, one request at a time on each.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::AsRawFd;

use anyhow::{Context, Result, ensure};
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};

use super::response::Response;
use super::{Channel, TIMEOUT, Transport, unless_blocked, wait};
use crate::protocol::{self, Era};
use crate::workload::Workload;

pub struct Http {
    poll: Poll,
    events: Events,
    connections: Vec<Connection>,
    idle: Vec<Channel>,
    readable: VecDeque<Channel>,
    message: Vec<u8>,
}

impl Http {
    pub fn connect(address: SocketAddr, count: usize, era: Era, load: Workload) -> Result<Self> {
        let poll = Poll::new()?;
        let mut connections = Vec::new();
        for channel in 0..count {
            let mut connection = Connection::open(address)?;
            match era {
                Era::Legacy => connection.start_session()?,
                Era::Modern => connection.add_modern_headers(load),
            }
            let socket = connection.socket.get_ref();
            socket.set_nonblocking(true)?;
            let source = &mut SourceFd(&socket.as_raw_fd());
            poll.registry().register(source, Token(channel), Interest::READABLE)?;
            connections.push(connection);
        }
        Ok(Self {
            poll,
            events: Events::with_capacity(count),
            connections,
            idle: (0..count).collect(),
            readable: VecDeque::new(),
            message: Vec::new(),
        })
    }
}

impl Transport for Http {
    fn send(&mut self, message: &[u8]) -> Result<Channel> {
        let channel = self.idle.pop().context("every connection is busy")?;
        self.connections[channel].post(message)?;
        Ok(channel)
    }

    fn receive(&mut self) -> Result<(Channel, &[u8])> {
        loop {
            while let Some(channel) = self.readable.pop_front() {
                if let Some(response) = self.connections[channel].read_response()? {
                    self.idle.push(channel);
                    self.message = response.message;
                    return Ok((channel, &self.message));
                }
            }
            wait(&mut self.poll, &mut self.events)?;
            self.readable.extend(self.events.iter().map(|event| event.token().0));
        }
    }
}

struct Connection {
    socket: BufReader<TcpStream>,
    /// The request line and every header but the length.
    head: String,
    received: Vec<u8>,
}

impl Connection {
    fn open(address: SocketAddr) -> Result<Self> {
        let socket = TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(TIMEOUT))?;
        let head = format!(
            "POST /mcp HTTP/1.1\r\nHost: {address}\r\nContent-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\n"
        );
        Ok(Self { socket: BufReader::new(socket), head, received: Vec::new() })
    }

    fn add_header(&mut self, name: &str, value: &str) {
        self.head.extend([name, ": ", value, "\r\n"]);
    }

    fn add_modern_headers(&mut self, workload: Workload) {
        self.add_header("MCP-Protocol-Version", Era::Modern.revision());
        self.add_header("Mcp-Method", workload.method());
        if let Some(tool) = workload.tool() {
            self.add_header("Mcp-Name", tool);
        }
    }

    /// Runs while the socket still blocks, so no response means that the timeout passed.
    fn start_session(&mut self) -> Result<()> {
        self.post(&protocol::initialize())?;
        let response = self.read_response()?.context("no response to initialize")?;
        protocol::check_initialize_reply(&response.message)?;
        self.add_header("MCP-Protocol-Version", Era::Legacy.revision());
        self.add_header("Mcp-Session-Id", &response.session.context("no session was opened")?);
        self.post(protocol::INITIALIZED)?;
        self.read_response()?.context("no response to notifications/initialized")?;
        Ok(())
    }

    fn post(&mut self, message: &[u8]) -> Result<()> {
        let length = format!("Content-Length: {}\r\n\r\n", message.len());
        let request = [self.head.as_bytes(), length.as_bytes(), message].concat();
        self.socket.get_mut().write_all(&request).context("cannot send a request whole")
    }

    fn read_response(&mut self) -> Result<Option<Response>> {
        while let Some(bytes) = unless_blocked(self.socket.fill_buf())? {
            let count = bytes.len();
            ensure!(count > 0, "the server closed a connection");
            self.received.extend_from_slice(bytes);
            self.socket.consume(count);
            if let Some(response) = Response::parse(&self.received)? {
                self.received.clear();
                return Ok(Some(response));
            }
        }
        Ok(None)
    }
}
