//! HTTP/1.1 framing of one exchange at a time, on `ureq-proto`'s state machine.

use std::mem;

use http::{HeaderValue, Request, Response, StatusCode, Version, header};
use ureq_proto::server::state::{ProvideResponse, RecvBody, Send100, SendBody};
use ureq_proto::server::{RecvRequestResult, Reply, SendResponseResult};
use ureq_proto::{BodyMode, Error};

pub(super) const MAX_HEAD: usize = 32 << 10;

#[derive(Default)]
pub(super) enum Codec {
    #[default]
    AwaitingHead,
    /// The client waits for `100 Continue`.
    AwaitingConsent(Reply<Send100>),
    ReadingBody(Reply<RecvBody>),
    AwaitingResponse(Reply<ProvideResponse>),
    WritingBody(Reply<SendBody>),
    /// The response has no body.
    Written {
        must_close: bool,
    },
}

impl Codec {
    /// Gives the request's head and its length, once all of it is in `input`.
    pub fn read_head(&mut self, input: &[u8]) -> Result<Option<(usize, Request<()>)>, StatusCode> {
        let mut reply = Reply::new().map_err(status_for)?;
        let (used, Some(head)) =
            reply.try_request(&input[..input.len().min(MAX_HEAD)]).map_err(status_for)?
        else {
            return match input.get(..MAX_HEAD) {
                None => Ok(None),
                Some(start) if !start.contains(&b'\n') => Err(StatusCode::URI_TOO_LONG),
                Some(_) => Err(StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE),
            };
        };
        let is_old = head.version() == Version::HTTP_10;
        if !is_old && !head.headers().contains_key(header::HOST) {
            return Err(StatusCode::BAD_REQUEST);
        }
        *self = match reply.proceed().ok_or(StatusCode::BAD_REQUEST)? {
            RecvRequestResult::Send100(reply) => Self::AwaitingConsent(reply),
            RecvRequestResult::RecvBody(reply) => Self::ReadingBody(reply),
            RecvRequestResult::ProvideResponse(reply) => Self::AwaitingResponse(reply),
        };
        // HTTP/1.0 has no interim response, and its client sends the body unasked.
        if is_old && matches!(self, Self::AwaitingConsent(_)) {
            self.consent()?;
        }
        Ok(Some((used, head)))
    }

    /// Gives the interim response that asks for the body.
    pub fn consent(&mut self) -> Result<Vec<u8>, StatusCode> {
        let Self::AwaitingConsent(reply) = mem::take(self) else {
            return Err(StatusCode::BAD_REQUEST);
        };
        let mut line = vec![0; 64];
        let (length, reply) = reply.accept(&mut line).map_err(status_for)?;
        line.truncate(length);
        *self = Self::ReadingBody(reply);
        Ok(line)
    }

    /// Passes on the body that is in `input`, and gives how much of `input` that took.
    pub fn read_body(
        &mut self,
        input: &[u8],
        mut on_body: impl FnMut(&[u8]),
    ) -> Result<usize, StatusCode> {
        let Self::ReadingBody(mut reply) = mem::take(self) else {
            return Err(StatusCode::BAD_REQUEST);
        };
        let used = if let (BodyMode::LengthDelimited(_), Some(left)) =
            (reply.body_mode(), reply.remaining())
        {
            let used = input.len().min(usize::try_from(left).unwrap_or(usize::MAX));
            reply.consume_direct_read(used).map_err(status_for)?;
            on_body(&input[..used]);
            used
        } else {
            read_chunks(&mut reply, input, on_body)?
        };
        *self = match reply.is_ended() {
            true => Self::AwaitingResponse(reply.proceed().map_err(status_for)?),
            false => Self::ReadingBody(reply),
        };
        Ok(used)
    }

    /// Gives the part of `buffer` that holds the head.
    pub fn write_head<'a>(
        &mut self,
        mut head: Response<()>,
        buffer: &'a mut [u8],
    ) -> Option<&'a [u8]> {
        let (reply, is_body_unread) = match mem::take(self) {
            Self::AwaitingConsent(reply) => (reply.reject(), true),
            Self::ReadingBody(reply) => (reply.abandon(), true),
            Self::AwaitingResponse(reply) => (reply, false),
            _ => return None,
        };
        let streams = head.status() != StatusCode::NO_CONTENT
            && !head.headers().contains_key(header::CONTENT_LENGTH);
        if streams {
            head.headers_mut()
                .insert(header::TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
        }
        if is_body_unread {
            head.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        let mut reply = reply.provide(head).ok()?;
        let length = reply.write(buffer).ok().filter(|_| reply.is_finished())?;
        *self = match reply.proceed() {
            SendResponseResult::SendBody(reply) => Self::WritingBody(reply),
            SendResponseResult::Cleanup(reply) => {
                Self::Written { must_close: reply.must_close_connection() }
            }
        };
        Some(&buffer[..length])
    }

    /// Frames part of the response's body; the empty part is its end.
    pub fn write_body(&mut self, body: Vec<u8>) -> Option<Vec<u8>> {
        let Self::WritingBody(reply) = self else { return Some(Vec::new()) };
        if !reply.is_chunked() && !body.is_empty() {
            return reply.consume_direct_write(body.len()).ok().map(|()| body);
        }
        let mut framed = vec![0; body.len() + body.len() / 256 + 32];
        let (used, length) = reply.write(&body, &mut framed).ok()?;
        framed.truncate(length);
        (used == body.len()).then_some(framed)
    }

    /// Ends the response. Gives its last bytes, and whether the connection must then close.
    pub fn finish(&mut self) -> Option<(Vec<u8>, bool)> {
        let is_open = matches!(self, Self::WritingBody(reply) if !reply.is_finished());
        let last = if is_open { self.write_body(Vec::new())? } else { Vec::new() };
        match mem::take(self) {
            Self::WritingBody(reply) if reply.is_finished() => {
                Some((last, reply.proceed().must_close_connection()))
            }
            Self::Written { must_close } => Some((last, must_close)),
            _ => None,
        }
    }
}

/// One chunk at a time, so that the trailers are read by themselves.
fn read_chunks(
    reply: &mut Reply<RecvBody>,
    input: &[u8],
    mut on_body: impl FnMut(&[u8]),
) -> Result<usize, StatusCode> {
    reply.stop_on_chunk_boundary(true);
    let (mut rest, mut body) = (input, vec![0; input.len()]);
    while !reply.is_ended() {
        let (used, length) = reply.read(rest, &mut body).map_err(status_for)?;
        // A proxy may end the trailers at a bare LF, and take what follows for another request.
        let is_bare = |line: &[u8]| line.ends_with(b"\n") && !line.ends_with(b"\r\n");
        if length == 0 && rest[..used].split_inclusive(|byte| *byte == b'\n').any(is_bare) {
            return Err(StatusCode::BAD_REQUEST);
        }
        if used == 0 {
            break;
        }
        on_body(&body[..length]);
        rest = &rest[used..];
    }
    Ok(input.len() - rest.len())
}

/// Whether the client has said that this request is its last.
pub(super) fn is_last(head: &Request<()>) -> bool {
    let lines = head.headers().get_all(header::CONNECTION).iter();
    let mut options = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b','));
    options.any(|option| option.trim_ascii().eq_ignore_ascii_case(b"close"))
}

fn status_for(error: Error) -> StatusCode {
    match error {
        Error::HttpParseTooManyHeaders => StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE,
        Error::UnsupportedTransferCoding => StatusCode::NOT_IMPLEMENTED,
        _ => StatusCode::BAD_REQUEST,
    }
}

/// The response to bytes that never became a request.
pub(super) fn bare_refusal(status: StatusCode) -> Vec<u8> {
    let date = httpdate::fmt_http_date(std::time::SystemTime::now());
    format!("HTTP/1.1 {status}\r\ndate: {date}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n")
        .into_bytes()
}
