//! A server that only reads and writes, to show what the machine and the generator allow.
//! It knows no JSON: it copies the id and the message out of the generator's modern `echo` calls.

use std::env;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Ipv4Addr;

use anyhow::{Context, Result, bail};
use memchr::memmem;
use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Token};

const BUFFER_SIZE: usize = 64 * 1024;
const LISTENER: Token = Token(usize::MAX);

fn main() -> Result<()> {
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [transport] if transport == "stdio" => serve_stdio(),
        [transport, port] if transport == "http" => serve_http(port.parse()?),
        _ => bail!("usage: mcp-bench-limit stdio | http PORT"),
    }
}

fn serve_stdio() -> Result<()> {
    let mut input = BufReader::with_capacity(BUFFER_SIZE, io::stdin().lock());
    let (mut request, mut replies) = (Vec::new(), Vec::new());
    while input.read_until(b'\n', &mut request)? > 0 {
        append_reply(&request, &mut replies)?;
        request.clear();
        if input.buffer().is_empty() {
            io::stdout().write_all(&replies)?;
            replies.clear();
        }
    }
    Ok(())
}

fn serve_http(port: u16) -> Result<()> {
    let (mut poll, mut events) = (Poll::new()?, Events::with_capacity(128));
    let mut listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port).into())?;
    poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
    let mut sockets = Vec::new();
    let mut buffer = vec![0; BUFFER_SIZE];
    loop {
        poll.poll(&mut events, None)?;
        for event in &events {
            if event.token() != LISTENER {
                answer_post(&mut sockets[event.token().0], &mut buffer)?;
                continue;
            }
            while let Ok((mut socket, _)) = listener.accept() {
                socket.set_nodelay(true)?;
                poll.registry().register(&mut socket, Token(sockets.len()), Interest::READABLE)?;
                sockets.push(socket);
            }
        }
    }
}

/// On loopback, a small request sent in one write arrives in one read.
fn answer_post(socket: &mut TcpStream, buffer: &mut [u8]) -> Result<()> {
    let length = match socket.read(buffer) {
        Ok(0) => return Ok(()),
        Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(()),
        result => result?,
    };
    let mut body = Vec::with_capacity(length);
    append_reply(&buffer[..length], &mut body)?;
    let head = format!(
        "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n",
        body.len()
    );
    Ok(socket.write_all(&[head.as_bytes(), &body].concat())?)
}

fn append_reply(request: &[u8], output: &mut Vec<u8>) -> Result<()> {
    let parts: [&[u8]; 5] = [
        br#"{"jsonrpc":"2.0","id":"#,
        between(request, br#""id":"#, b",").context("no id")?,
        br#","result":{"resultType":"complete","content":[{"type":"text","text":"#,
        between(request, br#""message":"#, b"}").context("no message")?,
        b"}]}}\n",
    ];
    parts.iter().for_each(|part| output.extend_from_slice(part));
    Ok(())
}

fn between<'a>(bytes: &'a [u8], before: &[u8], after: &[u8]) -> Option<&'a [u8]> {
    let rest = &bytes[memmem::find(bytes, before)? + before.len()..];
    Some(&rest[..memmem::find(rest, after)?])
}
