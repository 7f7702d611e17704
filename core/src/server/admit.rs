//! Decides what each incoming message is, and under which revision a request is served.

use std::sync::Arc;

use http::{HeaderMap, StatusCode};

use super::link::{Answer, Batch, BatchId, Route};
use super::logging::LogLevel;
use super::request::{Method, Request};
use super::session::{Handshake, SessionId};
use super::{Engine, Principal};
use crate::json::{self, Object};
use crate::message::{self, Envelope, Message, meta};
use crate::revision::{Feature, Revision};
use crate::{RpcError, headers};

/// Where a message came from.
#[derive(Clone)]
pub(super) struct Sender<'a> {
    pub route: Route,
    pub session: Option<SessionId>,
    pub principal: Option<Principal>,
    pub is_guarded: bool,
    /// Only for Streamable HTTP, whose headers are part of the protocol.
    pub headers: Option<&'a HeaderMap>,
}

impl Sender<'_> {
    pub fn new(route: Route) -> Self {
        Self { route, session: None, principal: None, is_guarded: false, headers: None }
    }

    /// Empty if it is repeated or malformed.
    fn version_header(&self) -> Option<&str> {
        let mut values = self.headers?.get_all(&headers::PROTOCOL_VERSION).iter();
        let first = values.next()?;
        Some(first.to_str().ok().filter(|_| values.next().is_none()).unwrap_or_default())
    }
}

impl Engine {
    pub(super) fn accept(&mut self, message: Message, sender: &Sender) {
        let (id, served) = match message {
            Message::Request { id, envelope } => {
                (Some(id), self.accept_request(id, &envelope, sender))
            }
            Message::Batch(messages) => (None, self.accept_batch(&messages, sender)),
            Message::Invalid { id, error } => (id, Err(error)),
            Message::Notification(envelope) => {
                if let ("notifications/cancelled", Some(session)) =
                    (&*envelope.method, sender.session)
                {
                    self.cancel_request(session, message::params(envelope.text));
                }
                return self.answer(sender.route, Answer::Nothing);
            }
            Message::Response { id, outcome, .. } => {
                if let (Some(id), Some(session)) = (id, sender.session) {
                    self.accept_response(session, id, outcome);
                }
                return self.answer(sender.route, Answer::Nothing);
            }
        };
        if let Err(error) = served {
            self.answer(sender.route, Answer::error(id, &error, self.revision_of(sender.session)));
        }
    }

    fn accept_batch(&mut self, messages: &[&str], sender: &Sender) -> Result<(), RpcError> {
        if sender.route.batch.is_some() || !self.revision_of(sender.session).has(Feature::Batches) {
            return Err(RpcError::invalid_request("Only a 2025-03-26 session takes batches"));
        }
        let batch = BatchId(self.next_id());
        self.batches.insert(batch, Batch { unanswered: messages.len(), answers: Vec::new() });
        let sender =
            Sender { route: Route { batch: Some(batch), ..sender.route }, ..sender.clone() };
        for message in messages {
            self.accept(Message::parse(message), &sender);
        }
        Ok(())
    }

    fn accept_request(
        &mut self,
        id: &str,
        envelope: &Envelope,
        sender: &Sender,
    ) -> Result<(), RpcError> {
        let revision = self.revision_for(envelope, sender)?;
        let mut request = Request::new(id, envelope, revision);
        (request.principal, request.is_guarded) = (sender.principal.clone(), sender.is_guarded);
        let mut session = sender.session;
        if revision.is_modern() {
            request.log_level = check_modern_meta(envelope)?;
            if let Some(headers) = sender.headers {
                self.check_mirrored_headers(headers, &envelope.method, &request)?;
            }
        }
        self.check_room_for_call(&request)?;
        if request.method == Method::Initialize && !revision.is_modern() {
            let handshake = Handshake::negotiate(request.params())?;
            request.revision = handshake.revision;
            session = self.initialize(handshake, sender)?;
        } else if sender.headers.is_some() && session.is_none() && !revision.is_modern() {
            return Err(RpcError::invalid_request(
                "Send initialize and then its Mcp-Session-Id header, or the _meta of 2026-07-28",
            ));
        }
        if let Some(session) = session.and_then(|id| self.sessions.get_mut(&id)) {
            request.session_id = Some(session.connection.id.clone());
            if revision.is_modern() {
                session.has_modern_requests = true;
            } else {
                request.handshake = session.handshake.clone();
            }
        }
        if request.request_state().is_some() {
            return self.resume(Arc::new(request), sender.route, session);
        }
        self.start_call(Arc::new(request), sender.route, session, None);
        Ok(())
    }

    /// The era belongs to a request: one stream may carry both.
    fn revision_for(&self, envelope: &Envelope, sender: &Sender) -> Result<Revision, RpcError> {
        let header = sender.version_header();
        if let Some(stated) = envelope.protocol_version {
            let stated =
                json::as_str(stated).ok_or_else(|| missing_meta(meta::PROTOCOL_VERSION))?;
            if sender.headers.is_some() && header != Some(&stated) {
                return Err(super::http::header_mismatch(&headers::PROTOCOL_VERSION));
            }
            return supported(&stated);
        }
        let method = Method::named(&envelope.method);
        // The handshake is what finds a revision in common, so its header does not count.
        let from_header =
            header.filter(|_| method != Method::Initialize).map(supported).transpose()?;
        if from_header.is_some_and(Revision::is_modern)
            || envelope.client_capabilities.is_some()
            || method == Method::Discover
        {
            return Err(missing_meta(meta::PROTOCOL_VERSION));
        }
        Ok(self.revision_of(sender.session))
    }

    /// Takes effect at once, not when it is answered: a client may send more requests right away.
    fn initialize(
        &mut self,
        handshake: Handshake,
        sender: &Sender,
    ) -> Result<Option<SessionId>, RpcError> {
        if sender.route.batch.is_some() {
            return Err(RpcError::invalid_request("initialize must not be part of a batch"));
        }
        let mut id = sender.session;
        if id.is_none() && sender.headers.is_some() {
            id = Some(self.open_streamable_session(sender.route.link, sender.principal.clone())?);
        }
        if let Some(session) = id.and_then(|id| self.sessions.get_mut(&id)) {
            session.handshake = Some(Arc::new(handshake));
        }
        if let Some(id) = id {
            self.subscribe_to_lists(id);
        }
        Ok(id)
    }
}

/// The revision with this date, or the error that lists the ones that exist.
pub(super) fn supported(date: &str) -> Result<Revision, RpcError> {
    Revision::parse(date).ok_or_else(|| {
        let data = Object::default()
            .with("supported", Revision::all_as_json())
            .with("requested", json::quote(date));
        RpcError::new(RpcError::UNSUPPORTED_REVISION, "Unsupported protocol version")
            .with_data(data.to_json())
            .with_status(StatusCode::BAD_REQUEST)
    })
}

/// Gives the log level that the request asks for.
fn check_modern_meta(envelope: &Envelope) -> Result<Option<LogLevel>, RpcError> {
    if !envelope.client_capabilities.is_some_and(json::is_object) {
        return Err(missing_meta(meta::CLIENT_CAPABILITIES));
    }
    if !envelope.client_info.is_none_or(json::is_object) {
        return Err(missing_meta(meta::CLIENT_INFO));
    }
    let level = envelope.log_level.map(serde_json::from_str).transpose();
    level.map_err(|_| missing_meta(meta::LOG_LEVEL))
}

fn missing_meta(key: &str) -> RpcError {
    RpcError::invalid_params(format!("params._meta needs a valid {key}"))
        .with_status(StatusCode::BAD_REQUEST)
}
