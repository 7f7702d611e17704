//! Links are the host's connections as the engine sees them. All output leaves through here.

use http::StatusCode;

use super::http::Exchange;
use super::limits::{MAX_BACKLOG, MAX_BACKLOG_EACH};
use super::session::SessionId;
use super::stream::Stream;
use super::{Engine, Event, IoId};
use crate::{Revision, RpcError, json, message};

pub(super) struct Link {
    /// Where its bytes go. That is the id that it is filed under, until a resumable stream loses
    /// its connection and perhaps gains another.
    pub io: Option<IoId>,
    pub session: Option<SessionId>,
    /// While the host cannot write: the bytes given to it since.
    pub backlog: Option<usize>,
    pub kind: LinkKind,
}

pub(super) enum LinkKind {
    Stream(Stream),
    Http(Exchange),
}

/// Where the answer to a message goes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Route {
    pub link: IoId,
    pub batch: Option<BatchId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct BatchId(pub u64);

pub(super) struct Batch {
    pub unanswered: usize,
    pub answers: Vec<String>,
}

/// Every message that comes in gets exactly one of these.
pub(super) enum Answer {
    /// The status counts when the message is a whole HTTP response.
    Message(StatusCode, String),
    /// For a notification, a response, or a request that was cancelled.
    Nothing,
}

impl Answer {
    pub fn error(id: Option<&str>, error: &RpcError, revision: Revision) -> Self {
        Self::Message(error.status, message::error(id, error, revision))
    }
}

impl Engine {
    /// Bytes of a stream, or of an HTTP request's body.
    pub fn receive(&mut self, io: IoId, bytes: &[u8]) {
        match self.links.get(&io).map(|link| &link.kind) {
            Some(LinkKind::Stream(_)) => self.receive_on_stream(io, bytes),
            Some(LinkKind::Http(_)) => self.receive_body(io, bytes),
            None => {}
        }
    }

    /// The end of a stream's input, or of an HTTP request's body. Output goes on.
    pub fn receive_end(&mut self, io: IoId) {
        match self.links.get(&io).map(|link| &link.kind) {
            Some(LinkKind::Stream(_)) => self.receive_end_of_stream(io),
            Some(LinkKind::Http(_)) => self.receive_end_of_body(io),
            None => {}
        }
    }

    /// Whether the host should read more for `io`. Bytes given anyway are kept.
    pub fn wants_input(&self, io: IoId) -> bool {
        self.links.get(&io).is_some_and(|link| match &link.kind {
            LinkKind::Stream(stream) => link.backlog.is_none() && stream.wants_input(),
            LinkKind::Http(exchange) => exchange.wants_input(),
        })
    }

    /// Reports back-pressure. While `io` is not writable no request is read from it, and only a
    /// bounded amount of notifications is written to it.
    pub fn set_writable(&mut self, io: IoId, writable: bool) {
        let id = self.http.link_of(io);
        let Some(link) = self.links.get_mut(&id).filter(|link| link.io == Some(io)) else { return };
        if !writable {
            link.backlog.get_or_insert(0);
        } else if let Some(backlog) = link.backlog.take() {
            self.backlog -= backlog;
            if matches!(link.kind, LinkKind::Stream(_)) {
                self.unread_streams.push_back(id);
            }
        }
    }

    /// The connection is gone. Not needed after [`Event::End`] or [`Event::Abort`].
    pub fn closed(&mut self, io: IoId) {
        let id = self.http.link_of(io);
        match self.links.get(&id).filter(|link| link.io == Some(io)) {
            Some(Link { kind: LinkKind::Http(_), .. }) => self.exchange_disconnected(id),
            Some(_) => {
                let session = self.remove_link(id).and_then(|link| link.session);
                if let Some(session) = session {
                    self.close_session(session);
                }
            }
            None => {}
        }
    }

    pub(super) fn add_link(&mut self, kind: LinkKind) -> IoId {
        if let Some(cluster) = &mut self.cluster {
            cluster.has_served = true;
            self.join_cluster();
        }
        let io = IoId(self.next_id());
        self.links.insert(io, Link { io: Some(io), session: None, backlog: None, kind });
        io
    }

    /// Parts a link from its connection, which it gives back.
    pub(super) fn detach(&mut self, id: IoId) -> Option<IoId> {
        let link = self.links.get_mut(&id)?;
        self.backlog -= link.backlog.take().unwrap_or(0);
        let io = link.io.take()?;
        self.http.forget_connection(id, io);
        Some(io)
    }

    pub(super) fn remove_link(&mut self, id: IoId) -> Option<Link> {
        self.detach(id);
        self.hang_up(id);
        let link = self.links.remove(&id)?;
        if let LinkKind::Http(exchange) = &link.kind {
            self.http.forget_exchange(exchange);
        }
        if let Some(session) = link.session.and_then(|session| self.sessions.get_mut(&session)) {
            session.standing.retain(|standing| *standing != id);
        }
        Some(link)
    }

    pub(super) fn end_connection(&mut self, id: IoId) {
        if let Some(io) = self.detach(id) {
            self.emit(Event::End { io });
        }
    }

    pub(super) fn end_link(&mut self, id: IoId) {
        self.end_connection(id);
        self.remove_link(id);
    }

    pub(super) fn write(&mut self, id: IoId, text: String) {
        let Some(link) = self.links.get_mut(&id) else { return };
        let Some(io) = link.io else { return };
        if let Some(backlog) = &mut link.backlog {
            *backlog += text.len();
            self.backlog += text.len();
        }
        self.emit(Event::Write { io, bytes: text.into_bytes() });
    }

    /// Whether its client has stopped reading, and too much is waiting for it.
    pub(super) fn is_overwhelmed(&self, id: IoId) -> bool {
        let backlog = self.links.get(&id).and_then(|link| link.backlog);
        backlog.is_some_and(|own| own > MAX_BACKLOG_EACH || self.backlog > MAX_BACKLOG)
    }

    /// Whether the link can carry messages other than one answer.
    pub(super) fn can_stream(&self, id: IoId) -> bool {
        self.links.get(&id).is_some_and(|link| match &link.kind {
            LinkKind::Stream(_) => true,
            LinkKind::Http(exchange) => exchange.accepts_events(),
        })
    }

    /// Sends a request or an answer. These are never dropped: calls in flight bound them.
    pub(super) fn send(&mut self, id: IoId, message: String) {
        match self.links.get(&id).map(|link| &link.kind) {
            Some(LinkKind::Stream(_)) => self.write(id, json::on_one_line(message) + "\n"),
            Some(LinkKind::Http(_)) => self.send_event(id, "message", &json::on_one_line(message)),
            None => {}
        }
    }

    /// Sends a notification, unless the client is too far behind. An HTTP client then loses its
    /// connection, and can open another; a stream has only one, so it loses the notification.
    pub(super) fn send_notification(&mut self, id: IoId, message: String) {
        if !self.is_overwhelmed(id) {
            self.send(id, message);
        } else if matches!(self.links[&id].kind, LinkKind::Http(_)) {
            self.abort_exchange(id);
        }
    }

    pub(super) fn answer(&mut self, route: Route, mut answer: Answer) {
        if let Some(id) = route.batch {
            let Some(batch) = self.batches.get_mut(&id) else { return };
            if let Answer::Message(_, message) = answer {
                batch.answers.push(message);
            }
            batch.unanswered -= 1;
            if batch.unanswered > 0 {
                return;
            }
            let answers = self.batches.remove(&id).map(|batch| batch.answers).unwrap_or_default();
            answer = match answers.is_empty() {
                true => Answer::Nothing,
                false => Answer::Message(StatusCode::OK, json::array(answers)),
            };
        }
        match (self.links.get(&route.link).map(|link| &link.kind), answer) {
            (Some(LinkKind::Http(exchange)), answer) if exchange.ends_with_answer() => {
                self.answer_exchange(route.link, answer);
            }
            (_, Answer::Message(_, message)) => self.send(route.link, message),
            (_, Answer::Nothing) => {}
        }
    }
}
