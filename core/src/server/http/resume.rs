//! Legacy event streams that outlive their connection: the client comes back with `Last-Event-ID`.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;

use http::StatusCode;

use super::Phase;
use crate::revision::Feature;
use crate::server::limits::{MAX_REPLAY_AGE, MAX_REPLAY_SIZE};
use crate::server::session::SessionId;
use crate::server::{CallId, Engine, IoId};
use crate::{Millis, RpcError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EventId {
    /// Whether GET opened the stream, not a request.
    is_lasting: bool,
    link: IoId,
    number: u64,
}

impl fmt::Display for EventId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{}-{}-{}",
            if self.is_lasting { "get" } else { "post" },
            self.link.0,
            self.number
        )
    }
}

impl EventId {
    fn parse(text: &str) -> Option<Self> {
        let (opener, rest) = text.split_once('-')?;
        let (link, number) = rest.split_once('-')?;
        Some(Self {
            is_lasting: opener == "get",
            link: IoId(link.parse().ok()?),
            number: number.parse().ok()?,
        })
    }
}

/// Recent events of every stream. The oldest go first, so a request's answer outlasts its progress.
#[derive(Default)]
pub(super) struct Replay {
    events: BTreeMap<(SessionId, EventId), String>,
    oldest_first: VecDeque<(Millis, (SessionId, EventId))>,
    size: usize,
}

impl Replay {
    /// What an event costs beside its text.
    const OVERHEAD: usize = 128;

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    pub fn keep(&mut self, session: SessionId, id: EventId, event: String, now: Millis) {
        self.size += event.len() + Self::OVERHEAD;
        self.events.insert((session, id), event);
        self.oldest_first.push_back((now, (session, id)));
        self.expire(now);
    }

    pub fn expire(&mut self, now: Millis) {
        while let Some(&(kept_at, key)) = self.oldest_first.front()
            && (self.size > MAX_REPLAY_SIZE || now - kept_at >= MAX_REPLAY_AGE)
        {
            self.size -= self.events.remove(&key).map_or(0, |event| event.len()) + Self::OVERHEAD;
            self.oldest_first.pop_front();
        }
    }

    fn after(&self, session: SessionId, last: EventId) -> String {
        let stream =
            self.events.range((session, last)..=(session, EventId { number: u64::MAX, ..last }));
        stream.filter(|((_, id), _)| *id != last).map(|(_, event)| event.as_str()).collect()
    }
}

impl Engine {
    /// Ends the HTTP response of a running call, for its client to come back for the rest. Only
    /// 2025-11-25 sessions can do that; for others nothing happens.
    pub fn close_stream(&mut self, id: CallId) {
        let Some(call) =
            self.calls.get(&id).filter(|call| call.request.revision.has(Feature::StreamPolling))
        else {
            return;
        };
        let Some(link) = call.route.map(|route| route.link) else { return };
        if self
            .exchange(link)
            .is_some_and(|exchange| exchange.next_event.is_some() && exchange.accepts.events)
        {
            self.start_events(link);
            self.end_connection(link);
        }
    }

    pub(super) fn make_resumable(&mut self, io: IoId, session: SessionId) {
        if let Some(exchange) = self.exchange(io) {
            exchange.next_event = Some(0);
        }
        self.links.entry(io).and_modify(|link| link.session = Some(session));
    }

    pub(super) fn next_event_id(&mut self, link: IoId) -> Option<EventId> {
        let exchange = self.exchange(link)?;
        let number = exchange.next_event?;
        exchange.next_event = Some(number + 1);
        Some(EventId { is_lasting: exchange.is_lasting, link, number })
    }

    /// Serves GET in a session.
    pub(super) fn open_session_stream(
        &mut self,
        io: IoId,
        session: SessionId,
        last_event: Option<&str>,
    ) -> Result<(), RpcError> {
        let last = last_event.and_then(EventId::parse);
        let missed = last.map(|last| self.http.replay.after(session, last)).unwrap_or_default();
        let is_open = last.is_some_and(|last| self.can_be_resumed(last.link, session));
        match last {
            Some(last) if is_open => self.reconnect(last.link, io, missed)?,
            // The status that tells an event source not to come back.
            Some(last) if !last.is_lasting && missed.is_empty() => {
                self.respond(io, StatusCode::NO_CONTENT, None)
            }
            Some(last) if !last.is_lasting => {
                self.start_events(io);
                self.write(io, missed);
                self.end_link(io);
            }
            _ => {
                self.make_lasting(io)?;
                let earlier = self.sessions[&session].standing.clone();
                for abandoned in earlier {
                    if !self.is_connected(abandoned) {
                        self.remove_link(abandoned);
                    }
                }
                self.sessions.entry(session).and_modify(|session| session.standing.push(io));
                self.make_resumable(io, session);
                self.start_events(io);
            }
        }
        Ok(())
    }

    fn can_be_resumed(&mut self, link: IoId, session: SessionId) -> bool {
        self.exchange(link).is_some_and(|exchange| matches!(exchange.phase, Phase::Streaming))
            && self.links[&link].session == Some(session)
    }

    /// Gives `link` the connection of the exchange `io`.
    fn reconnect(&mut self, link: IoId, io: IoId, missed: String) -> Result<(), RpcError> {
        // The client may know that the old connection is dead before we do.
        self.end_connection(link);
        if self.exchange(link).is_some_and(|exchange| exchange.is_lasting) {
            self.make_standing(link)?;
        }
        self.start_events(io);
        self.links.remove(&io);
        self.links.entry(link).and_modify(|link| link.io = Some(io));
        self.http.resumed.insert(io, link);
        if !missed.is_empty() {
            self.write(link, missed);
        }
        Ok(())
    }
}
