//! Streams that listen for changes to one resource.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use anyhow::{Context, Result, ensure};
use memchr::memmem;
use serde_json::json;

use crate::protocol::{Era, modern_request};
use crate::transport::TIMEOUT;

/// The one that the `touch` tool changes.
const URI: &str = "bench://news";
const LISTEN: &str = "subscriptions/listen";

#[derive(Default)]
pub struct Audience(Vec<TcpStream>);

impl Audience {
    pub fn gather(address: SocketAddr, size: usize) -> Result<Self> {
        let revision = Era::Modern.revision();
        let listen = |id| {
            let params = json!({ "notifications": { "resourceSubscriptions": [URI] } });
            let body = modern_request(id, LISTEN, params, json!({}));
            let head = format!(
                "POST /mcp HTTP/1.1\r\nHost: {address}\r\nContent-Type: application/json\r\n\
                 Accept: application/json, text/event-stream\r\nMCP-Protocol-Version: {revision}\r\n\
                 Mcp-Method: {LISTEN}\r\nContent-Length: {}\r\n\r\n",
                body.len()
            );
            let mut stream = TcpStream::connect(address)?;
            stream.set_read_timeout(Some(TIMEOUT))?;
            stream.write_all(&[head.as_bytes(), &body].concat())?;
            await_event(&mut stream, "notifications/subscriptions/acknowledged")?;
            Ok(stream)
        };
        (0..u32::try_from(size)?).map(listen).collect::<Result<_>>().map(Self)
    }

    /// Waits until every stream has been told of one change.
    pub fn hear(&mut self) -> Result<()> {
        self.0.iter_mut().try_for_each(|stream| await_event(stream, URI))
    }
}

/// Reads to the end of the chunk that ends an event with `sign` in it.
fn await_event(stream: &mut TcpStream, sign: &str) -> Result<()> {
    let (mut buffer, mut filled) = ([0; 2048], 0);
    while !buffer[..filled].ends_with(b"\n\r\n")
        || memmem::find(&buffer[..filled], sign.as_bytes()).is_none()
    {
        let count = stream.read(&mut buffer[filled..]);
        let missing = || format!("no {sign} in {:?}", String::from_utf8_lossy(&buffer[..filled]));
        let count = count.with_context(missing)?;
        ensure!(count > 0, missing());
        filled += count;
    }
    Ok(())
}
