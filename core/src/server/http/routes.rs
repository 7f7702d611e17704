//! What each route does with a request that the guard has let through.

use std::borrow::Cow;

use http::{HeaderMap, Method, StatusCode, Uri};
use serde::{Deserialize, Serialize};

use super::guard::only;
use super::rate::Caller;
use super::{Arrival, Auth, OwnStream, Principal, events_not_accepted};
use crate::message::{self, Message};
use crate::server::admit::{Sender, supported};
use crate::server::link::Route;
use crate::server::request::task_id;
use crate::server::session::{SessionId, SessionKind};
use crate::server::{Engine, IoId};
use crate::{Revision, RpcError, headers, json};

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
pub(super) enum Endpoint {
    /// Streamable HTTP.
    Mcp,
    /// The 2024-11-05 transport: its stream, and where its client posts.
    Sse,
    Message,
    Health,
    Info,
    Metrics,
    /// OAuth protected resource metadata.
    Metadata,
}

impl Endpoint {
    /// The one that `path` ends in, and what comes before it.
    pub fn ending(path: &str) -> Option<(&str, Self)> {
        let routes = [
            ("/mcp", Self::Mcp),
            ("/mcp/v1/sse", Self::Sse),
            ("/mcp/v1/message", Self::Message),
            ("/mcp/v1/health", Self::Health),
            ("/mcp/v1/info", Self::Info),
            ("/mcp/v1/metrics", Self::Metrics),
        ];
        routes.into_iter().find_map(|(route, endpoint)| Some((path.strip_suffix(route)?, endpoint)))
    }

    pub fn methods(self) -> &'static str {
        match self {
            Self::Mcp => "POST, GET, DELETE",
            Self::Message => "POST",
            Self::Sse => "GET",
            Self::Health | Self::Info | Self::Metrics | Self::Metadata => "GET, HEAD",
        }
    }
}

impl Engine {
    pub(super) fn has_endpoint(&self, endpoint: Endpoint) -> bool {
        match endpoint {
            Endpoint::Metrics => self.options.serves_metrics,
            Endpoint::Metadata => self.options.auth.as_ref().is_some_and(Auth::has_issuer),
            _ => true,
        }
    }

    pub(super) fn serve(&mut self, io: IoId, arrival: &Arrival) {
        if arrival.request.head.method() == Method::POST {
            self.read_message(io, &arrival.body, |engine, message| {
                engine.post(io, arrival, message)
            });
        } else if let Err(refusal) = self.serve_without_body(io, arrival) {
            self.refuse(io, None, &refusal);
        }
    }

    pub(super) fn serve_own_message(&mut self, io: IoId, body: &[u8]) {
        let limit = self.options.max_message_size;
        if body.len() > limit {
            return self.refuse(io, None, &RpcError::too_large(limit));
        }
        self.read_message(io, body, |engine, message| {
            engine.accept(message, &Sender::new(Route { link: io, batch: None }));
            Ok(())
        });
    }

    /// A refusal from `serve` carries the id of the request that it turns away.
    fn read_message(
        &mut self,
        io: IoId,
        body: &[u8],
        serve: impl FnOnce(&mut Self, Message) -> Result<(), RpcError>,
    ) {
        let text = message::decode(body);
        let message = match &text {
            Ok(text) => Message::parse(text),
            Err(error) => Message::Invalid { id: None, error: error.clone() },
        };
        let id = message.request_id();
        if let Err(refusal) = serve(self, message) {
            self.refuse(io, id, &refusal);
        }
    }

    fn post(&mut self, io: IoId, arrival: &Arrival, message: Message) -> Result<(), RpcError> {
        if let Some(owner) = self.owner_elsewhere(io, arrival, Some(&message)) {
            self.challenge_for_scopes(io, arrival, &message)?;
            return self.pass_on(io, owner, arrival);
        }
        let requests = count_requests(&message);
        if requests > 0 && !self.follows_task(&message) {
            self.spend(io, Caller::of(arrival.principal.as_ref(), self.peer_of(io)), requests)?;
        }
        if let Message::Invalid { error, .. } = message {
            return Err(error);
        }
        self.challenge_for_scopes(io, arrival, &message)?;
        let head = &arrival.request.head;
        let mut sender = Sender {
            principal: arrival.principal.clone(),
            is_guarded: self.options.auth.is_some(),
            ..Sender::new(Route { link: io, batch: None })
        };
        if arrival.endpoint == Endpoint::Mcp {
            sender.headers = Some(head.headers());
            if needs_session(head.headers(), &message)? {
                sender.session = Some(self.named_session(arrival)?);
            }
        } else if let Some(token) = session_in_query(head.uri()) {
            return self.post_to_sse_session(&token, message, sender);
        }

        let Some(exchange) = self.exchange(io) else { return Ok(()) };
        if !exchange.accepts.json && !exchange.accepts.events {
            let message = "The Accept header must allow application/json or text/event-stream";
            return Err(RpcError::refusal(StatusCode::NOT_ACCEPTABLE, message));
        }
        // On the older route the answer is the body, for callers that know nothing of events.
        exchange.accepts.events &= arrival.endpoint == Endpoint::Mcp || !exchange.accepts.json;
        exchange.carries_request = requests > 0;
        if let Some(session) = sender.session {
            self.make_resumable(io, session);
        }
        self.accept(message, &sender);
        Ok(())
    }

    /// Following a task is free: at the interval that we ask for, a few would use up the limit.
    fn follows_task(&self, message: &Message) -> bool {
        let Message::Request { envelope, .. } = message else { return false };
        task_id(envelope).and_then(json::as_str).is_some_and(|id| self.tasks.is_awaited(&id))
    }

    fn named_session(&mut self, arrival: &Arrival) -> Result<SessionId, RpcError> {
        let token = only(arrival.request.head.headers(), &headers::SESSION_ID)
            .ok_or_else(|| RpcError::invalid_request("The Mcp-Session-Id header is required"))?;
        self.use_session(token, SessionKind::Streamable, arrival.principal.as_ref())
    }

    /// Another principal's session is not told apart from one that does not exist.
    fn use_session(
        &mut self,
        token: &str,
        kind: SessionKind,
        principal: Option<&Principal>,
    ) -> Result<SessionId, RpcError> {
        let found = self
            .sessions_by_token
            .get(token)
            .and_then(|id| Some((*id, self.sessions.get_mut(id)?)));
        let (id, session) = found
            .filter(|(_, session)| session.kind == kind)
            .filter(|(_, session)| {
                session.connection.principal.as_ref().map(Principal::id)
                    == principal.map(Principal::id)
            })
            .ok_or_else(|| {
                RpcError::refusal(StatusCode::NOT_FOUND, "Session not found: start a new one")
            })?;
        session.last_used = self.now;
        // Its streams last as long as the latest token does.
        session.connection.principal = principal.cloned();
        Ok(id)
    }

    fn post_to_sse_session(
        &mut self,
        token: &str,
        message: Message,
        sender: Sender,
    ) -> Result<(), RpcError> {
        let session = self.use_session(token, SessionKind::Sse, sender.principal.as_ref())?;
        let stream =
            (self.standing_link(session).filter(|stream| !self.is_overwhelmed(*stream)))
                .ok_or_else(|| RpcError::unavailable("The session's stream is not being read"))?;
        self.respond(sender.route.link, StatusCode::ACCEPTED, None);
        self.accept(
            message,
            &Sender {
                route: Route { link: stream, batch: None },
                session: Some(session),
                ..sender
            },
        );
        Ok(())
    }

    fn serve_without_body(&mut self, io: IoId, arrival: &Arrival) -> Result<(), RpcError> {
        if let Some(owner) = self.owner_elsewhere(io, arrival, None) {
            return self.pass_on(io, owner, arrival);
        }
        let head = &arrival.request.head;
        if arrival.endpoint == Endpoint::Mcp
            && (stated_revision(head.headers())?.is_some_and(Revision::is_modern)
                || !head.headers().contains_key(&headers::SESSION_ID))
        {
            // Without a session there is no stream to open and nothing to delete.
            return Err(self.method_not_allowed(io, "POST"));
        }
        if head.method() == Method::DELETE {
            let session = self.named_session(arrival)?;
            self.close_session(session);
            self.respond(io, StatusCode::NO_CONTENT, None);
            return Ok(());
        }
        self.spend(io, Caller::of(arrival.principal.as_ref(), self.peer_of(io)), 1)?;
        match arrival.endpoint {
            Endpoint::Info => self.respond(io, StatusCode::OK, Some(self.public_info())),
            Endpoint::Metrics => self.respond_with(
                io,
                StatusCode::OK,
                "text/plain; version=0.0.4; charset=utf-8",
                self.prometheus_text(),
            ),
            _ if !self.can_stream(io) => return Err(events_not_accepted()),
            Endpoint::Sse => self.open_sse_session(io, arrival)?,
            _ => {
                let session = self.named_session(arrival)?;
                self.open_session_stream(
                    io,
                    session,
                    only(head.headers(), &headers::LAST_EVENT_ID),
                )?;
            }
        }
        Ok(())
    }

    fn open_sse_session(&mut self, io: IoId, arrival: &Arrival) -> Result<(), RpcError> {
        self.check_room_for_session()?;
        let (path, token) = match arrival.request.own_stream.clone() {
            Some(OwnStream { message_path, session_id }) => {
                let is_plain =
                    session_id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
                if !is_plain
                    || session_id.len() < 16
                    || self.sessions_by_token.contains_key(&*session_id)
                {
                    return Err(RpcError::refusal(
                        StatusCode::INTERNAL_SERVER_ERROR,
                        "The stream's session id is not usable",
                    ));
                }
                (message_path, session_id)
            }
            None => (self.message_path(&arrival.request), self.token()),
        };
        self.make_lasting(io)?;
        self.open_session(SessionKind::Sse, &token, io, arrival.principal.clone());
        let separator = if path.contains('?') { '&' } else { '?' };
        let endpoint = format!("{path}{separator}sessionId={token}");
        self.send_event(io, "endpoint", &endpoint);
        Ok(())
    }

    pub(super) fn make_lasting(&mut self, io: IoId) -> Result<(), RpcError> {
        self.make_standing(io)?;
        if let Some(exchange) = self.exchange(io) {
            exchange.is_lasting = true;
        }
        Ok(())
    }

    /// Opens the session of an `initialize` request, and puts its id in the response.
    pub(in crate::server) fn open_streamable_session(
        &mut self,
        io: IoId,
        principal: Option<Principal>,
    ) -> Result<SessionId, RpcError> {
        self.check_room_for_session()?;
        let token = self.token();
        self.add_header(io, headers::SESSION_ID.clone(), &token);
        Ok(self.open_session(SessionKind::Streamable, &token, io, principal))
    }

    pub(super) fn report_health(&mut self, io: IoId) {
        let (status, body) = match self.shutdown_deadline {
            // Not a failure: a balancer that dropped every replica would stop stateless calls too.
            None if self.check_cluster_link().is_err() => {
                (StatusCode::OK, r#"{"status":"degraded","cluster":"down"}"#)
            }
            None => (StatusCode::OK, r#"{"status":"ok"}"#),
            Some(_) => (StatusCode::SERVICE_UNAVAILABLE, r#"{"status":"shutting down"}"#),
        };
        self.respond(io, status, Some(body.into()));
    }
}

/// A modern request has no session, whatever it sends, and `initialize` starts a new one.
pub(super) fn needs_session(headers: &HeaderMap, message: &Message) -> Result<bool, RpcError> {
    let is_legacy = stated_revision(headers).map(|stated| !stated.is_some_and(Revision::is_modern));
    match message {
        Message::Request { envelope, .. } => Ok(is_legacy == Ok(true)
            && envelope.method != "initialize"
            && headers.contains_key(&headers::SESSION_ID)),
        _ => is_legacy,
    }
}

pub(super) fn session_in_query(target: &Uri) -> Option<Cow<'_, str>> {
    let mut query = form_urlencoded::parse(target.query()?.as_bytes());
    query.find(|(name, _)| name == "sessionId").map(|(_, token)| token)
}

fn stated_revision(headers: &HeaderMap) -> Result<Option<Revision>, RpcError> {
    headers
        .get(&headers::PROTOCOL_VERSION)
        .map(|date| supported(date.to_str().unwrap_or_default()))
        .transpose()
}

/// What a message costs against the rate limit. Notifications and clients' answers are free.
fn count_requests(message: &Message) -> usize {
    match message {
        Message::Request { .. } | Message::Invalid { .. } => 1,
        Message::Notification(_) | Message::Response { .. } => 0,
        Message::Batch(messages) => {
            let is_free = |text: &&&str| {
                matches!(Message::parse(text), Message::Notification(_) | Message::Response { .. })
            };
            messages.len() - messages.iter().filter(is_free).count()
        }
    }
}
