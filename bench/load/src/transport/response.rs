//! Finds the JSON-RPC message in an HTTP response, whether that is JSON or an event stream.

use anyhow::{Context, Result, anyhow, ensure};
use httparse::Status::Complete;

pub struct Response {
    pub session: Option<String>,
    pub message: Vec<u8>,
}

impl Response {
    /// `None` until the whole response is in `bytes`.
    pub fn parse(bytes: &[u8]) -> Result<Option<Self>> {
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut head = httparse::Response::new(&mut headers);
        let Complete(head_length) = head.parse(bytes)? else { return Ok(None) };
        ensure!(matches!(head.code, Some(200 | 202)), "{:.600}", String::from_utf8_lossy(bytes));
        let header = |name| {
            let header = head.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
            str::from_utf8(header?.value).ok()
        };

        let rest = &bytes[head_length..];
        let body = match header("content-length") {
            Some(length) => rest.get(..length.parse()?).map(Vec::from),
            None => join_chunks(rest)?,
        };
        let Some(mut message) = body else { return Ok(None) };
        if header("content-type").is_some_and(|kind| kind.starts_with("text/event-stream"))
            && !message.is_empty()
        {
            message = last_event_data(&message)?;
        }
        Ok(Some(Self { session: header("mcp-session-id").map(String::from), message }))
    }
}

fn join_chunks(mut rest: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    loop {
        let size_line = httparse::parse_chunk_size(rest).map_err(|error| anyhow!("{error}"))?;
        let Complete((start, size)) = size_line else { return Ok(None) };
        let end = start + usize::try_from(size)?;
        let Some(next) = rest.get(end + "\r\n".len()..) else { return Ok(None) };
        if size == 0 {
            return Ok(Some(body));
        }
        body.extend_from_slice(&rest[start..end]);
        rest = next;
    }
}

/// The reply ends its stream; any event before it only primes the stream for resumption.
fn last_event_data(stream: &[u8]) -> Result<Vec<u8>> {
    let data = str::from_utf8(stream)?.lines().rev().find_map(|line| line.strip_prefix("data:"));
    Ok(data.context("an event stream ended without a message")?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_for_the_last_byte_of_either_framing() {
        let json = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}";
        let events = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n\
                      7\r\ndata:\n\n\r\n6\r\ndata:{\r\n3\r\n}\n\n\r\n0\r\n\r\n";
        for bytes in [json, events].map(str::as_bytes) {
            assert!((0..bytes.len()).all(|end| Response::parse(&bytes[..end]).unwrap().is_none()));
            assert_eq!(Response::parse(bytes).unwrap().unwrap().message, b"{}");
        }
    }
}
