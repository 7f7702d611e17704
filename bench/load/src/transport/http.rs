//! Streamable HTTP over keep-alive connections, one request at a time on each.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::fd::AsRawFd;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use mio::unix::SourceFd;
use mio::{Events, Interest, Poll, Token};
use rustls::ClientConfig;

use super::response::Response;
use super::{Channel, TIMEOUT, Transport, tls, unless_blocked, wait};
use crate::protocol::{self, Era};
use crate::workload::Workload;

/// What a deployment asks of its clients.
#[derive(clap::Args)]
pub struct Endpoint {
    /// Where the server takes requests
    #[arg(long, default_value = "/mcp", requires = "http")]
    path: String,
    /// Send `NAME: VALUE` with every request; may be repeated
    #[arg(long, requires = "http")]
    header: Vec<String>,
    /// Use TLS, and trust this certificate, given as PEM text
    #[arg(long, value_parser = tls::trusting, allow_hyphen_values = true, requires = "http")]
    tls: Option<Arc<ClientConfig>>,
    /// Legacy sessions to open first, and leave
    #[arg(long, default_value = "0", requires = "http")]
    idle_sessions: usize,
    /// Open the legacy sessions on the replica at this loopback port
    #[arg(long, requires = "http")]
    session_port: Option<u16>,
}

pub struct Http {
    poll: Poll,
    events: Events,
    connections: Vec<Connection>,
    idle: Vec<Channel>,
    readable: VecDeque<Channel>,
    message: Vec<u8>,
}

impl Http {
    pub fn connect(
        address: SocketAddr,
        endpoint: &Endpoint,
        count: usize,
        era: Era,
        load: &Workload,
    ) -> Result<Self> {
        let owner = SocketAddr::new(address.ip(), endpoint.session_port.unwrap_or(address.port()));
        let start_session = || Connection::open(owner, endpoint)?.start_session(load);
        (0..endpoint.idle_sessions).try_for_each(|_| start_session().map(drop))?;
        let poll = Poll::new()?;
        let mut connections = Vec::new();
        for channel in 0..count {
            let mut connection = Connection::open(address, endpoint)?;
            match era {
                Era::Legacy => connection.join_session(&start_session()?),
                Era::Modern => connection.add_modern_headers(load),
            }
            connection.socket.set_nonblocking(true)?;
            let source = &mut SourceFd(&connection.socket.as_raw_fd());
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

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

struct Connection {
    socket: TcpStream,
    /// The same socket, or TLS over it.
    stream: BufReader<Box<dyn Stream>>,
    /// The request line and every header but the length.
    head: String,
    received: Vec<u8>,
}

impl Connection {
    fn open(address: SocketAddr, Endpoint { path, header, tls, .. }: &Endpoint) -> Result<Self> {
        let socket = TcpStream::connect(address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(TIMEOUT))?;
        let stream: Box<dyn Stream> = match tls {
            Some(config) => Box::new(tls::handshake(config.clone(), socket.try_clone()?)?),
            None => Box::new(socket.try_clone()?),
        };
        let mut head = format!(
            "POST {path} HTTP/1.1\r\nHost: {address}\r\nContent-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\n"
        );
        head.extend(header.iter().flat_map(|line| [line, "\r\n"]));
        Ok(Self { socket, stream: BufReader::new(stream), head, received: Vec::new() })
    }

    fn add_header(&mut self, name: &str, value: &str) {
        self.head.extend([name, ": ", value, "\r\n"]);
    }

    fn add_modern_headers(&mut self, workload: &Workload) {
        self.add_header("MCP-Protocol-Version", Era::Modern.revision());
        self.add_header("Mcp-Method", workload.method());
        if let Some(tool) = workload.tool() {
            self.add_header("Mcp-Name", tool);
        }
    }

    /// Runs while the socket still blocks, so no response means that the timeout passed.
    fn start_session(&mut self, workload: &Workload) -> Result<String> {
        self.post(&protocol::initialize(workload))?;
        let response = self.read_response()?.context("no response to initialize")?;
        protocol::check_initialize_reply(&response.message)?;
        let session = response.session.context("no session was opened")?;
        self.join_session(&session);
        self.post(protocol::INITIALIZED)?;
        self.read_response()?.context("no response to notifications/initialized")?;
        Ok(session)
    }

    fn join_session(&mut self, session: &str) {
        self.add_header("MCP-Protocol-Version", Era::Legacy.revision());
        self.add_header("Mcp-Session-Id", session);
    }

    fn post(&mut self, message: &[u8]) -> Result<()> {
        let length = format!("Content-Length: {}\r\n\r\n", message.len());
        let request = [self.head.as_bytes(), length.as_bytes(), message].concat();
        let stream = self.stream.get_mut();
        stream
            .write_all(&request)
            .and_then(|()| stream.flush())
            .context("cannot send a request whole")
    }

    fn read_response(&mut self) -> Result<Option<Response>> {
        while let Some(bytes) = unless_blocked(self.stream.fill_buf())? {
            let count = bytes.len();
            ensure!(count > 0, "the server closed a connection");
            self.received.extend_from_slice(bytes);
            self.stream.consume(count);
            if let Some(response) = Response::parse(&self.received)? {
                self.received.clear();
                return Ok(Some(response));
            }
        }
        Ok(None)
    }
}
