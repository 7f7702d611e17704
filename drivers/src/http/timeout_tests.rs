//! A connection's timeouts, on a real socket and a virtual clock.

use std::io::Write;
use std::net::{TcpListener, TcpStream};

use super::connection::Connection;
use crate::{Builder, Engine, Millis, Options};

const HEAD: &str = "POST /mcp/v1/message HTTP/1.1\r\nHost: localhost\r\n\
    Content-Type: application/json\r\nContent-Length: 1000000\r\n\r\n";

struct Peers {
    engine: Engine,
    connection: Connection,
    client: TcpStream,
    /// The connection's own socket, to wait on.
    arrivals: TcpStream,
}

impl Peers {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (socket, peer) = listener.accept().unwrap();
        socket.set_nonblocking(true).unwrap();
        let arrivals = socket.try_clone().unwrap();
        let connection =
            Connection::new(Box::new(mio::net::TcpStream::from_std(socket)), peer.ip(), 0);
        let engine = Builder::new(Options::parse("{}").unwrap()).build([0; 32], 0).unwrap();
        Self { engine, connection, client, arrivals }
    }

    fn send(&mut self, bytes: &[u8], now: Millis) {
        self.client.write_all(bytes).unwrap();
        let mut buffer = [0; 16 << 10];
        while self.arrivals.peek(&mut buffer).ok() != Some(bytes.len()) {
            std::thread::yield_now();
        }
        self.connection.is_readable = true;
        self.connection.advance(&mut self.engine, &mut buffer, now);
    }

    fn is_open_at(&mut self, now: Millis) -> bool {
        self.connection.expire(now);
        !self.connection.is_closed()
    }
}

#[test]
fn a_silent_connection_is_closed() {
    let mut peers = Peers::new();
    assert_eq!([74_999, 75_000].map(|now| peers.is_open_at(now)), [true, false]);
}

#[test]
fn a_head_or_a_body_that_trickles_is_cut_off() {
    for (start, trickle) in [("", HEAD), (HEAD, &" ".repeat(100))] {
        let mut peers = Peers::new();
        let mut second = 0;
        while peers.is_open_at(second * 1000) {
            let first = if second == 0 { start } else { "" };
            peers.send(
                &[first.as_bytes(), &[trickle.as_bytes()[second as usize]]].concat(),
                second * 1000,
            );
            second += 1;
        }
        assert_eq!(second, 30);
    }
}

#[test]
fn a_slow_upload_that_keeps_coming_is_not() {
    let mut peers = Peers::new();
    peers.send(HEAD.as_bytes(), 0);
    for second in 1..100 {
        assert!(peers.is_open_at(second * 1000));
        peers.send(&[b' '; 10_000], second * 1000);
    }
}

#[test]
fn a_reader_that_stalls_is_cut_off() {
    let mut peers = Peers::new();
    peers.send(b"GET /mcp/v1/sse HTTP/1.1\r\nHost: localhost\r\n\r\n", 0);
    peers.connection.start_response(http::Response::new(()), &mut [0; 256]);
    assert!(peers.is_open_at(1_000_000));
    peers.connection.continue_response(vec![b'x'; 64 << 20], &mut peers.engine, 1_000_000);
    assert_eq!([1_059_999, 1_060_000].map(|now| peers.is_open_at(now)), [true, false]);
}
