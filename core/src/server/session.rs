//! What a client keeps between requests. Every stream has a session, as does each legacy HTTP
//! client; a modern request over HTTP has none.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::limits::MAX_CLIENT_DESCRIPTION;
use super::logging::LogLevel;
use super::request::Method;
use super::subscriptions::Subscriber;
use super::{CallId, Connection, Engine, Event, IoId, Principal, Timer};
use crate::revision::{Feature, Revision};
use crate::{Millis, RpcError, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SessionId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SessionKind {
    /// Lasts as long as a byte stream.
    Stream,
    /// Lasts as long as a 2024-11-05 event stream.
    Sse,
    /// Named by `Mcp-Session-Id`; lasts until it is deleted or left idle.
    Streamable,
}

pub(super) struct Session {
    pub kind: SessionKind,
    pub connection: Connection,
    pub handshake: Option<Arc<Handshake>>,
    /// A modern client gets no notification that it has not asked for.
    pub has_modern_requests: bool,
    pub log_level: LogLevel,
    /// The links that carry what belongs to no request, oldest first.
    pub standing: Vec<IoId>,
    /// Filed by a hash of the request's id, which is how a cancellation names them.
    calls: BTreeSet<(u64, CallId)>,
    pub last_used: Millis,
    deadline: Option<Millis>,
    /// It takes no more requests, and closes when its calls have ended.
    pub is_winding_down: bool,
}

/// What `initialize` settled.
#[derive(Debug)]
pub(super) struct Handshake {
    pub revision: Revision,
    pub info: Option<String>,
    pub capabilities: String,
}

impl Handshake {
    pub fn negotiate(params: &str) -> Result<Self, RpcError> {
        let [version, info, capabilities] =
            json::pick(params, ["protocolVersion", "clientInfo", "capabilities"]);
        let version = (version.and_then(json::as_str))
            .ok_or_else(|| RpcError::invalid_params("params.protocolVersion must be a string"))?;
        let [info, capabilities] =
            [info, capabilities].map(|part| part.filter(|part| json::is_object(part)));
        if [info, capabilities].into_iter().flatten().map(str::len).sum::<usize>()
            > MAX_CLIENT_DESCRIPTION
        {
            return Err(RpcError::invalid_params(format!(
                "clientInfo and capabilities are larger than the limit of {MAX_CLIENT_DESCRIPTION} bytes"
            )));
        }
        Ok(Self {
            revision: (Revision::parse(&version))
                .filter(|revision| revision.has(Feature::Handshake))
                .unwrap_or(Revision::LATEST_LEGACY),
            info: info.map(str::to_owned),
            capabilities: capabilities.unwrap_or("{}").to_owned(),
        })
    }
}

impl Session {
    pub fn add_call(&mut self, request_id: &str, call: CallId) {
        self.calls.insert((FxBuildHasher.hash_one(request_id), call));
    }

    pub fn remove_call(&mut self, request_id: &str, call: CallId) {
        self.calls.remove(&(FxBuildHasher.hash_one(request_id), call));
    }

    /// The calls that may have this request id.
    pub fn calls_like(&self, request_id: &str) -> impl Iterator<Item = CallId> {
        let hash = FxBuildHasher.hash_one(request_id);
        self.calls.range((hash, CallId(0))..=(hash, CallId(u64::MAX))).map(|(_, call)| *call)
    }

    fn all_calls(&self) -> Vec<CallId> {
        let mut calls: Vec<_> = self.calls.iter().map(|(_, call)| *call).collect();
        calls.sort_unstable();
        calls
    }
}

impl Engine {
    pub(super) fn check_room_for_session(&self) -> Result<(), RpcError> {
        let limit = self.options.limits.max_sessions;
        if self.sessions.len() < limit {
            return Ok(());
        }
        Err(RpcError::unavailable(format!("The server has limits.maxSessions ({limit}) sessions")))
    }

    /// Starts a session for the client on `link`.
    pub(super) fn open_session(
        &mut self,
        kind: SessionKind,
        token: &str,
        link: IoId,
        principal: Option<Principal>,
    ) -> SessionId {
        let id = SessionId(self.next_id());
        let token: Arc<str> = token.into();
        let name = match kind {
            SessionKind::Stream => "stream",
            SessionKind::Sse => "sse",
            SessionKind::Streamable => "session",
        };
        let connection = Connection { id: token.clone(), kind: name, principal };
        self.emit(Event::Connected(connection.clone()));
        let session = Session {
            kind,
            connection,
            handshake: None,
            has_modern_requests: false,
            log_level: LogLevel::Info,
            standing: if kind == SessionKind::Streamable { Vec::new() } else { vec![link] },
            calls: BTreeSet::new(),
            last_used: self.now,
            deadline: None,
            is_winding_down: false,
        };
        self.sessions.insert(id, session);
        self.sessions_by_token.insert(token, id);
        if let Some(link) = self.links.get_mut(&link) {
            link.session = Some(id);
        }
        if kind == SessionKind::Streamable {
            self.set_session_deadline(id, Some(self.after(self.options.limits.session_idle)));
        }
        id
    }

    /// The revision that a session negotiated, or the one that a client without any is served in.
    pub(super) fn revision_of(&self, session: Option<SessionId>) -> Revision {
        let handshake = session.and_then(|id| self.sessions.get(&id)?.handshake.as_ref());
        handshake.map_or(Revision::LATEST_LEGACY, |handshake| handshake.revision)
    }

    /// The one link for a message that belongs to no request: the newest that is connected, or
    /// else one that the client may resume.
    pub(super) fn standing_link(&self, session: SessionId) -> Option<IoId> {
        let standing = &self.sessions.get(&session)?.standing;
        standing.iter().rfind(|link| self.is_connected(**link)).or(standing.last()).copied()
    }

    pub(super) fn is_connected(&self, link: IoId) -> bool {
        self.links.get(&link).is_some_and(|link| link.io.is_some())
    }

    fn set_session_deadline(&mut self, id: SessionId, deadline: Option<Millis>) {
        let Some(session) = self.sessions.get_mut(&id) else { return };
        let previous = std::mem::replace(&mut session.deadline, deadline);
        self.move_timer(Timer::Session(id), previous, deadline);
    }

    pub(super) fn session_ran_out_of_time(&mut self, id: SessionId) {
        let Some(session) = self.sessions.get(&id) else { return };
        let is_busy = !session.calls.is_empty()
            || session.standing.iter().any(|link| self.is_connected(*link));
        let idle_since = if is_busy { self.now } else { session.last_used };
        let expiry = idle_since.saturating_add(self.options.limits.session_idle);
        if session.is_winding_down || expiry <= self.now {
            self.close_session(id);
        } else {
            self.set_session_deadline(id, Some(expiry));
        }
    }

    /// The client will send no more. Its calls get a grace period, unless they need it to speak.
    pub(super) fn wind_down_session(&mut self, id: SessionId) {
        let Some(session) = self.sessions.get_mut(&id).filter(|session| !session.is_winding_down)
        else {
            return;
        };
        session.is_winding_down = true;
        let calls = session.all_calls();
        self.set_session_deadline(id, Some(self.after(self.options.limits.shutdown_grace)));
        for call in calls {
            match self.calls.get(&call) {
                Some(open) if open.request.method == Method::Listen => self.end_listen(call),
                Some(open) if open.is_waiting_for_client() => {
                    self.interrupt(call, "The client closed its input before it answered");
                }
                _ => {}
            }
        }
        self.close_session_if_done(id);
    }

    pub(super) fn close_session_if_done(&mut self, id: SessionId) {
        let is_done = |session: &Session| session.is_winding_down && session.calls.is_empty();
        if self.sessions.get(&id).is_some_and(is_done) {
            self.close_session(id);
        }
    }

    pub(super) fn close_session(&mut self, id: SessionId) {
        self.set_session_deadline(id, None);
        let Some(session) = self.sessions.remove(&id) else { return };
        self.sessions_by_token.remove(&session.connection.id);
        for call in session.all_calls() {
            self.interrupt(call, "The connection ended before the call did");
        }
        self.subscriptions.remove_all(Subscriber::Session(id));
        for link in session.standing {
            self.end_link(link);
        }
        self.emit(Event::Disconnected(session.connection));
    }
}
