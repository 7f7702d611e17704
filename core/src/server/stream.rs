//! Newline-delimited messages on a byte stream, as stdio has them.

use super::admit::Sender;
use super::limits::MAX_BAD_LINES;
use super::link::{Link, LinkKind, Route};
use super::session::SessionKind;
use super::{Engine, IoId};
use crate::RpcError;
use crate::lines::{Lines, TooLong};
use crate::message::{self, Message};

#[derive(Default)]
pub(super) struct Stream {
    lines: Lines,
    input_ended: bool,
    bad_lines: u32,
}

impl Stream {
    pub fn wants_input(&self) -> bool {
        !self.input_ended
    }
}

impl Engine {
    /// Starts serving a byte stream that carries one message a line.
    pub fn open_stream(&mut self) -> IoId {
        let io = self.add_link(LinkKind::Stream(Stream::default()));
        let token = self.token();
        self.open_session(SessionKind::Stream, &token, io, None);
        io
    }

    fn stream(&mut self, io: IoId) -> Option<&mut Stream> {
        match self.links.get_mut(&io)? {
            Link { kind: LinkKind::Stream(stream), .. } => Some(stream),
            _ => None,
        }
    }

    pub(super) fn receive_on_stream(&mut self, io: IoId, bytes: &[u8]) {
        let Some(stream) = self.stream(io).filter(|stream| !stream.input_ended) else { return };
        stream.lines.push(bytes);
        if self.unread_streams.back() != Some(&io) {
            self.unread_streams.push_back(io);
        }
    }

    pub(super) fn receive_end_of_stream(&mut self, io: IoId) {
        // The last line may lack its newline.
        self.receive_on_stream(io, b"\n");
        if let Some(stream) = self.stream(io) {
            stream.input_ended = true;
        }
    }

    /// Takes one step through the buffered input; `false` if there is none.
    pub(super) fn read_line(&mut self) -> bool {
        let Some(&io) = self.unread_streams.front() else { return false };
        let Some(Link { kind: LinkKind::Stream(stream), backlog: None, session, .. }) =
            self.links.get_mut(&io)
        else {
            self.unread_streams.pop_front();
            return true;
        };
        let sender = Sender { session: *session, ..Sender::new(Route { link: io, batch: None }) };
        let input_ended = stream.input_ended;
        // Taken out, so that the line can be read in place while the engine changes.
        let mut lines = std::mem::take(&mut stream.lines);
        let limit = self.options.max_message_size;
        match lines.next(limit) {
            Some(Ok(line)) => match message::decode(line) {
                Ok(text) if text.is_empty() => {}
                Ok(text) => self.accept_line(Message::parse(&text), &sender),
                Err(error) => self.accept_line(Message::Invalid { id: None, error }, &sender),
            },
            Some(Err(TooLong)) => {
                let error = RpcError::too_large(limit);
                self.accept_line(Message::Invalid { id: None, error }, &sender);
            }
            None => {
                self.unread_streams.pop_front();
                if let Some(session) = sender.session.filter(|_| input_ended) {
                    self.wind_down_session(session);
                }
            }
        }
        if let Some(stream) = self.stream(io) {
            stream.lines = lines;
        }
        true
    }

    fn accept_line(&mut self, message: Message, sender: &Sender) {
        let Some(stream) = self.stream(sender.route.link) else { return };
        let is_bad = matches!(message, Message::Invalid { id: None, .. });
        stream.bad_lines = if is_bad { stream.bad_lines.saturating_add(1) } else { 0 };
        if stream.bad_lines <= MAX_BAD_LINES {
            self.accept(message, sender);
        }
    }
}
