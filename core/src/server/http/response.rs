//! Writes responses. The head waits for the first output, which decides between JSON and events.

use http::{HeaderValue, StatusCode, header};

use super::Phase;
use crate::revision::Feature;
use crate::server::cluster::Frame;
use crate::server::limits::AUTH_TIMEOUT;
use crate::server::link::{Answer, LinkKind};
use crate::server::session::SessionKind;
use crate::server::shutdown::sorted;
use crate::server::{Engine, Event, IoId, Timer};
use crate::{Error, Revision, RpcError, json, message, sse};

impl Engine {
    /// Sends an event to the 2024-11-05 stream of one session, or of every one, and gives how many
    /// it reached. Those of other replicas get it too, and count only if one was named.
    pub fn send_sse_event(
        &mut self,
        session_id: Option<&str>,
        name: &str,
        data: &str,
    ) -> Result<usize, Error> {
        if name.is_empty() || name.contains(['\r', '\n']) {
            return Err(Error("an event's name must be one line that is not empty".into()));
        }
        let owner = session_id.and_then(|token| self.other_owner(token));
        if owner.is_some() || session_id.is_none() {
            self.tell(owner, || Frame::SseEvent {
                session_id: session_id.map(Into::into),
                name: name.into(),
                data: data.into(),
            });
        }
        Ok(self.publish_sse_event(session_id, name, data) + usize::from(owner.is_some()))
    }

    pub(in crate::server) fn publish_sse_event(
        &mut self,
        session_id: Option<&str>,
        name: &str,
        data: &str,
    ) -> usize {
        let mut sessions = match session_id {
            Some(token) => self.sessions_by_token.get(token).copied().into_iter().collect(),
            None => sorted(self.sessions.keys()),
        };
        sessions.retain(|session| self.sessions[session].kind == SessionKind::Sse);
        let links: Vec<_> =
            sessions.into_iter().filter_map(|session| self.standing_link(session)).collect();
        let mut reached = 0;
        for link in links {
            if self.is_overwhelmed(link) {
                self.abort_exchange(link);
            } else {
                self.send_event(link, name, data);
                reached += 1;
            }
        }
        reached
    }

    /// Writes a comment to a response that is streaming. Besides the regular heartbeat, a driver
    /// can use it to learn whether a client that stopped sending is still there.
    pub fn send_heartbeat(&mut self, io: IoId) {
        let link = self.http.link_of(io);
        if self.exchange(link).is_some_and(|exchange| matches!(exchange.phase, Phase::Streaming)) {
            self.write(link, sse::HEARTBEAT.into());
        }
    }

    pub(super) fn set_heartbeat(&mut self) {
        if !std::mem::replace(&mut self.http.is_heartbeat_set, true) {
            self.move_timer(
                Timer::Heartbeat,
                None,
                Some(self.after(self.options.heartbeat_interval)),
            );
        }
    }

    /// One timer serves every stream. A slow call starts to stream here, so that no proxy or
    /// client gives up on its silent response.
    pub(in crate::server) fn send_heartbeats(&mut self) {
        self.http.is_heartbeat_set = false;
        self.http.replay.expire(self.now);
        let now = self.now;
        self.end_streams(|principal| principal.is_some_and(|principal| principal.has_expired(now)));
        let exchanges = self
            .links
            .iter()
            .filter(|(_, link)| link.io.is_some() && matches!(link.kind, LinkKind::Http(_)));
        let exchanges = sorted(exchanges.map(|(id, _)| id));
        if !exchanges.is_empty() || !self.http.replay.is_empty() {
            self.set_heartbeat();
        }
        for link in exchanges {
            if self.arrival(link).is_some_and(|arrival| {
                arrival.is_authenticating && now - arrival.started >= AUTH_TIMEOUT
            }) {
                self.refuse(
                    link,
                    None,
                    &RpcError::unavailable("The credentials could not be checked in time"),
                );
            }
            let Some(exchange) = self.exchange(link).filter(|exchange| exchange.accepts.events)
            else {
                continue;
            };
            match exchange.phase {
                Phase::Waiting => exchange.phase = Phase::Overdue,
                Phase::Overdue => self.start_events(link),
                Phase::Arriving(_) | Phase::PassedOn | Phase::Streaming => {}
            }
            self.send_heartbeat(link);
        }
    }

    pub(super) fn send_head(
        &mut self,
        link: IoId,
        status: StatusCode,
        own: &[(header::HeaderName, HeaderValue)],
    ) {
        let Some(exchange) = self.exchange(link) else { return };
        let mut head = http::Response::new(());
        *head.status_mut() = status;
        head.headers_mut().extend(own.iter().cloned().chain(std::mem::take(&mut exchange.headers)));
        self.emit(Event::Head { io: link, head });
    }

    /// A whole response; the body is JSON.
    pub(super) fn respond(&mut self, link: IoId, status: StatusCode, body: Option<String>) {
        match body {
            Some(body) => {
                return self.respond_with(
                    link,
                    status,
                    "application/json",
                    json::on_one_line(body),
                );
            }
            None if status == StatusCode::NO_CONTENT => self.send_head(link, status, &[]),
            None => self.send_head(link, status, &[(header::CONTENT_LENGTH, 0.into())]),
        }
        self.end_link(link);
    }

    pub(super) fn respond_with(
        &mut self,
        link: IoId,
        status: StatusCode,
        content_type: &'static str,
        body: String,
    ) {
        let content_type = (header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        self.send_head(link, status, &[content_type, (header::CONTENT_LENGTH, body.len().into())]);
        self.write(link, body);
        self.end_link(link);
    }

    pub(in crate::server) fn refuse(&mut self, link: IoId, id: Option<&str>, refusal: &RpcError) {
        if self.exchange(link).is_some_and(|exchange| matches!(exchange.phase, Phase::Streaming)) {
            return self.end_link(link);
        }
        self.account_for_refusal(refusal, self.peer_of(link));
        self.respond(link, refusal.status, Some(message::error(id, refusal, Revision::LATEST)));
    }

    /// Sends the head of an event stream, unless that was done.
    pub(super) fn start_events(&mut self, link: IoId) {
        let Some(exchange) = self.exchange(link) else { return };
        if matches!(std::mem::replace(&mut exchange.phase, Phase::Streaming), Phase::Streaming) {
            return;
        }
        let headers = [
            (header::CONTENT_TYPE, HeaderValue::from_static("text/event-stream")),
            // `no-transform` keeps compression middleware from holding events back; the next, nginx.
            (header::CACHE_CONTROL, HeaderValue::from_static("no-cache, no-transform")),
            (header::HeaderName::from_static("x-accel-buffering"), HeaderValue::from_static("no")),
        ];
        self.send_head(link, StatusCode::OK, &headers);
        // Older clients fail on an event with no data.
        if self.revision_of(self.links[&link].session).has(Feature::StreamPolling)
            && let Some(id) = self.next_event_id(link)
        {
            self.write(link, sse::priming(&id.to_string()));
        }
    }

    pub(in crate::server) fn send_event(&mut self, link: IoId, name: &str, data: &str) {
        self.start_events(link);
        let id = self.next_event_id(link);
        let event = sse::event(name, id.map(|id| id.to_string()).as_deref(), data);
        if let Some((id, session)) = id.zip(self.links.get(&link).and_then(|link| link.session)) {
            self.http.replay.keep(session, id, event.clone(), self.now);
        }
        self.write(link, event);
    }

    pub(in crate::server) fn answer_exchange(&mut self, link: IoId, answer: Answer) {
        let Some(exchange) = self.exchange(link) else { return };
        let is_streaming = matches!(exchange.phase, Phase::Streaming);
        match answer {
            Answer::Message(status, message)
                if !is_streaming && (exchange.accepts.json || status != StatusCode::OK) =>
            {
                return self.respond(link, status, Some(message));
            }
            Answer::Message(_, message) => self.send(link, message),
            Answer::Nothing if !(exchange.carries_request && exchange.accepts.events) => {
                return self.respond(link, StatusCode::ACCEPTED, None);
            }
            // A cancelled request gets a stream with no answer, and nothing to resume it by.
            Answer::Nothing => {
                exchange.next_event = None;
                self.start_events(link);
            }
        }
        self.end_link(link);
    }

    pub(in crate::server) fn abort_exchange(&mut self, link: IoId) {
        if let Some(io) = self.links.get(&link).and_then(|link| link.io) {
            self.emit(Event::Abort { io });
            self.exchange_disconnected(link);
        }
    }
}
