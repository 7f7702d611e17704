//! Serves HTTP/1.1 from one thread.

mod codec;
mod connection;
mod socket;
#[cfg(test)]
mod timeout_tests;
#[cfg(feature = "tls")]
mod tls;

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::{Duration, SystemTime};

use http::{HeaderValue, header};
use mio::net::TcpListener;
use mio::{Interest, Token};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::driver::earliest;
use crate::{Driver, Engine, Event, Host, IoId, Millis, Poller, now};
use connection::Connection;
#[cfg(not(feature = "tls"))]
use socket::Acceptor;
use socket::Socket;
#[cfg(feature = "tls")]
use tls::Acceptor;

const LISTENER: Token = Token(0);
/// For one read, and for a response's head, which may repeat most of the request's.
const BUFFER_SIZE: usize = 64 << 10;
/// Timeouts are found by looking at every connection, so not more often than this.
const SWEEP_INTERVAL: Millis = 1000;
/// When connections or descriptors have run out, no readiness says that there is room again.
const ACCEPT_RETRY: Millis = 100;
/// With more output waiting than this, clients that have not read since the last sweep are dropped.
const MAX_UNSENT: usize = 256 << 20;
/// After a shutdown, how long clients have to read what is left.
const LAST_WRITE_TIMEOUT: Millis = 2000;

/// The HTTP transports.
pub struct HttpDriver {
    poller: Poller,
    /// `None` once the engine has shut down.
    listener: Option<TcpListener>,
    address: SocketAddr,
    tls: Option<Acceptor>,
    max_connections: usize,
    connections: FxHashMap<Token, Connection>,
    exchanges: FxHashMap<IoId, Token>,
    last_token: usize,
    /// Connections that have something to write or to parse.
    pending: Vec<Token>,
    /// Those with more to read than one turn took.
    unfinished: Vec<Token>,
    /// Those whose body waits for custom auth or for an issuer's keys.
    authenticating: FxHashSet<Token>,
    buffer: Vec<u8>,
    next_sweep: Option<Millis>,
    next_accept: Option<Millis>,
    /// The `Date` header, and the second that it is for.
    date: (Millis, HeaderValue),
}

impl HttpDriver {
    /// Listens on the `host` and `port` of the engine's options.
    pub fn bind(engine: &Engine) -> io::Result<Self> {
        let (host, port) = (engine.options().host.as_str(), engine.options().port);
        let listen = || {
            let address = (host, port).to_socket_addrs()?.min_by_key(SocketAddr::is_ipv6);
            TcpListener::bind(address.ok_or(io::ErrorKind::AddrNotAvailable)?)
        };
        let mut listener = listen().map_err(|cause| {
            io::Error::new(cause.kind(), format!("cannot listen on {host} port {port}: {cause}"))
        })?;
        let poller = Poller::new()?;
        poller.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
        Ok(Self {
            poller,
            address: listener.local_addr()?,
            listener: Some(listener),
            tls: engine.options().tls.as_ref().map(Acceptor::new).transpose()?,
            max_connections: engine.options().max_connections,
            connections: FxHashMap::default(),
            exchanges: FxHashMap::default(),
            last_token: LISTENER.0,
            pending: Vec::new(),
            unfinished: Vec::new(),
            authenticating: FxHashSet::default(),
            buffer: vec![0; BUFFER_SIZE],
            next_sweep: None,
            next_accept: None,
            date: (0, HeaderValue::from_static("")),
        })
    }

    /// Where it listens, with the port that 0 stood for.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    fn accept(&mut self, now: Millis) {
        self.next_accept = None;
        while let Some(listener) = &self.listener {
            if self.connections.len() >= self.max_connections {
                return self.next_accept = Some(now + ACCEPT_RETRY);
            }
            let (mut socket, peer) = match listener.accept() {
                Ok(accepted) => accepted,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => continue,
                Err(_) => return self.next_accept = Some(now + ACCEPT_RETRY),
            };
            self.last_token += 1;
            let token = Token(self.last_token);
            let registered = self.poller.registry().register(
                &mut socket,
                token,
                Interest::READABLE | Interest::WRITABLE,
            );
            let socket =
                registered.and_then(|()| socket.set_nodelay(true)).and_then(|()| match &self.tls {
                    Some(tls) => tls.accept(socket),
                    None => Ok(Box::new(socket) as Box<dyn Socket>),
                });
            if let Ok(socket) = socket {
                self.connections.insert(token, Connection::new(socket, peer.ip(), now));
                self.pending.push(token);
            }
        }
    }

    fn sweep(&mut self, now: Millis) {
        let is_crowded =
            self.connections.values().map(Connection::unsent).sum::<usize>() > MAX_UNSENT;
        let mut next = is_crowded.then_some(now);
        for (token, connection) in &mut self.connections {
            connection.expire(now);
            if is_crowded
                && connection.stalled_since().is_some_and(|since| since + SWEEP_INTERVAL <= now)
            {
                connection.close();
            }
            match connection.is_closed() {
                true => self.pending.push(*token),
                false => next = earliest([next, connection.deadline()]),
            }
        }
        self.next_sweep = next.map(|next| next.max(now + SWEEP_INTERVAL));
    }

    fn advance(&mut self, token: Token, engine: &mut Engine, now: Millis) {
        let Some(connection) = self.connections.get_mut(&token) else { return };
        let earlier = connection.io;
        if !connection.is_closed() {
            connection.advance(engine, &mut self.buffer, now);
        }
        if connection.io != earlier {
            earlier.map(|io| self.exchanges.remove(&io));
            self.exchanges.extend(connection.io.map(|io| (io, token)));
        }
        if !connection.is_closed() {
            let recount = connection.stalled_since().map(|_| now + SWEEP_INTERVAL);
            self.next_sweep = earliest([self.next_sweep, connection.deadline(), recount]);
            self.unfinished.extend(connection.can_read().then_some(token));
            self.authenticating.extend(connection.awaits_auth(engine).then_some(token));
        } else if let Some(io) =
            self.connections.remove(&token).and_then(|connection| connection.io)
        {
            self.exchanges.remove(&io);
            engine.closed(io);
        }
    }

    /// Performs an event, or gives it back if it is not for one of these connections.
    fn perform(&mut self, event: Event, engine: &mut Engine, now: Millis) -> Option<Event> {
        let Some(io) = event.output_for() else { return Some(event) };
        let Some(&token) = self.exchanges.get(&io) else { return Some(event) };
        let connection = self.connections.get_mut(&token)?;
        if self.pending.last() != Some(&token) {
            self.pending.push(token);
        }
        match event {
            Event::Head { mut head, .. } => {
                if self.date.0 != now / 1000 {
                    self.date =
                        (now / 1000, httpdate::fmt_http_date(SystemTime::now()).parse().ok()?);
                }
                head.headers_mut().insert(header::DATE, self.date.1.clone());
                connection.start_response(head, &mut self.buffer);
            }
            Event::Write { bytes, .. } => connection.continue_response(bytes, engine, now),
            Event::End { .. } => {
                self.exchanges.remove(&io);
                connection.end_response(now);
            }
            _ => connection.close(),
        }
        None
    }

    /// The engine says nothing when it admits a request; it only wants the body.
    fn resume_authenticated(&mut self, engine: &Engine) {
        let still_waits =
            |token: &Token| self.connections.get(token).is_some_and(|it| it.awaits_auth(engine));
        self.pending.extend(self.authenticating.extract_if(|token| !still_waits(token)));
    }

    fn stop_listening(&mut self, now: Millis) {
        (self.listener, self.next_accept) = (None, None);
        for (token, connection) in &mut self.connections {
            connection.close_by(now + LAST_WRITE_TIMEOUT);
            self.pending.push(*token);
        }
    }
}

impl Driver for HttpDriver {
    fn turn(
        &mut self,
        engine: &mut Engine,
        timeout: Option<Duration>,
        host: &mut Host,
    ) -> io::Result<()> {
        self.pending.append(&mut self.unfinished);
        let mut has_new_client = false;
        for readiness in self.poller.wait(engine, timeout)? {
            has_new_client |= readiness.token() == LISTENER;
            if let Some(connection) = self.connections.get_mut(&readiness.token()) {
                connection.note(readiness);
                // Reading all before parsing any keeps each loop's code in the processor's cache.
                connection.read(&mut self.buffer);
                self.pending.push(readiness.token());
            }
        }
        // A connection that is both unfinished and ready advances once a turn, like the others.
        self.pending.sort_unstable();
        self.pending.dedup();
        let now = now();
        if has_new_client || self.next_accept.is_some_and(|at| at <= now) {
            self.accept(now);
        }
        if self.next_sweep.is_some_and(|at| at <= now) {
            self.sweep(now);
        }
        self.flush(engine, host);
        Ok(())
    }

    fn flush(&mut self, engine: &mut Engine, host: &mut Host) {
        let now = now();
        loop {
            while let Some(event) = engine.poll() {
                if matches!(event, Event::Drained) {
                    self.stop_listening(now);
                }
                if let Some(event) = self.perform(event, engine, now) {
                    host(engine, event);
                }
            }
            self.resume_authenticated(engine);
            if self.pending.is_empty() {
                break;
            }
            for at in 0..self.pending.len() {
                self.advance(self.pending[at], engine, now);
            }
            self.pending.clear();
        }
        self.unfinished
            .retain(|token| self.connections.get(token).is_some_and(Connection::can_read));
        if !self.unfinished.is_empty() {
            self.poller.remote().wake();
        }
    }

    fn deadline(&self, engine: &Engine) -> Option<Millis> {
        earliest([engine.next_deadline(), self.next_sweep, self.next_accept])
    }

    fn is_finished(&self) -> bool {
        self.listener.is_none() && self.connections.is_empty()
    }

    fn poller(&self) -> &Poller {
        &self.poller
    }
}
