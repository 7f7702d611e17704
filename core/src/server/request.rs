//! A request that has been admitted: its text, and what the engine learned about its sender.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;

use super::logging::LogLevel;
use super::session::Handshake;
use super::{Kind, Principal};
use crate::message::{self, Envelope};
use crate::revision::{Feature, Revision};
use crate::{RpcError, json};

/// The methods that the engine knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    CallTool,
    ReadResource,
    GetPrompt,
    Complete,
    List(Kind),
    Initialize,
    Ping,
    SetLevel,
    Subscribe,
    Unsubscribe,
    Discover,
    Listen,
    GetTask,
    UpdateTask,
    CancelTask,
    Custom,
}

impl Method {
    const NAMES: [(&str, Self); 18] = [
        ("tools/call", Self::CallTool),
        ("resources/read", Self::ReadResource),
        ("prompts/get", Self::GetPrompt),
        ("completion/complete", Self::Complete),
        ("tools/list", Self::List(Kind::Tool)),
        ("resources/list", Self::List(Kind::Resource)),
        ("resources/templates/list", Self::List(Kind::Template)),
        ("prompts/list", Self::List(Kind::Prompt)),
        ("initialize", Self::Initialize),
        ("ping", Self::Ping),
        ("logging/setLevel", Self::SetLevel),
        ("resources/subscribe", Self::Subscribe),
        ("resources/unsubscribe", Self::Unsubscribe),
        ("server/discover", Self::Discover),
        ("subscriptions/listen", Self::Listen),
        ("tasks/get", Self::GetTask),
        ("tasks/update", Self::UpdateTask),
        ("tasks/cancel", Self::CancelTask),
    ];

    pub fn named(name: &str) -> Self {
        Self::NAMES
            .iter()
            .find(|(known, _)| *known == name)
            .map_or(Self::Custom, |(_, method)| *method)
    }

    pub fn name(self) -> Option<&'static str> {
        Self::NAMES.iter().find(|(_, method)| *method == self).map(|(name, _)| *name)
    }

    pub fn exists_in(self, revision: Revision) -> bool {
        match self {
            Self::Initialize
            | Self::Ping
            | Self::SetLevel
            | Self::Subscribe
            | Self::Unsubscribe => revision.has(Feature::Handshake),
            Self::Discover | Self::Listen | Self::GetTask | Self::UpdateTask | Self::CancelTask => {
                revision.has(Feature::Stateless)
            }
            _ => true,
        }
    }

    /// Whether it names a tool, resource or prompt. Only these may ask the client a question.
    pub fn has_target(self) -> bool {
        matches!(self, Self::CallTool | Self::ReadResource | Self::GetPrompt)
    }

    pub fn names_task(self) -> bool {
        matches!(self, Self::GetTask | Self::UpdateTask | Self::CancelTask)
    }
}

/// The JSON text of `params.taskId`, if the method takes one.
pub(super) fn task_id<'a>(envelope: &Envelope<'a>) -> Option<&'a str> {
    let names_task = Method::named(&envelope.method).names_task();
    names_task.then(|| json::pick(message::params(envelope.text), ["taskId"])[0])?
}

type Span = Range<usize>;

/// A client's request. Its parts are JSON text, cut from the message as it arrived.
#[derive(Debug)]
pub struct Request {
    text: String,
    id: Span,
    target: Option<Span>,
    arguments: Option<Span>,
    input_responses: Option<Span>,
    request_state: Option<Span>,
    progress_token: Option<Span>,
    client_info: Option<Span>,
    client_capabilities: Option<Span>,
    pub(super) method: Method,
    pub(super) revision: Revision,
    /// What a modern request asks for; a legacy session keeps its own.
    pub(super) log_level: Option<LogLevel>,
    pub(super) handshake: Option<Arc<Handshake>>,
    pub(super) session_id: Option<Arc<str>>,
    pub(super) principal: Option<Principal>,
    /// Whether it passed the `auth` option, with or without a principal.
    pub(super) is_guarded: bool,
}

impl Request {
    pub(super) fn new(id: &str, envelope: &Envelope, revision: Revision) -> Self {
        let span = |part: &str| {
            let start = part.as_ptr().addr() - envelope.text.as_ptr().addr();
            start..start + part.len()
        };
        let if_modern = |part: Option<&str>| part.filter(|_| revision.is_modern()).map(span);
        let method = Method::named(&envelope.method);
        let target = match method {
            Method::ReadResource => envelope.uri,
            _ if method.names_task() => task_id(envelope),
            _ => envelope.name,
        };
        Self {
            text: envelope.text.to_owned(),
            id: span(id),
            target: target.map(span),
            arguments: envelope.arguments.map(span),
            input_responses: if_modern(envelope.input_responses),
            request_state: if_modern(envelope.request_state),
            progress_token: envelope.progress_token.map(span),
            client_info: if_modern(envelope.client_info),
            client_capabilities: if_modern(envelope.client_capabilities),
            method,
            revision,
            log_level: None,
            handshake: None,
            session_id: None,
            principal: None,
            is_guarded: false,
        }
    }

    fn part(&self, span: &Option<Span>) -> Option<&str> {
        span.clone().map(|span| &self.text[span])
    }

    /// The revision that the request is served under.
    pub fn revision(&self) -> Revision {
        self.revision
    }

    /// The method's name.
    pub fn method(&self) -> Cow<'_, str> {
        let [method] = json::pick(&self.text, ["method"]);
        method.and_then(json::as_str).unwrap_or_default()
    }

    /// The `params` object.
    pub fn params(&self) -> &str {
        message::params(&self.text)
    }

    /// Who authenticated this request, if anyone.
    pub fn principal(&self) -> Option<&Principal> {
        self.principal.as_ref()
    }

    /// The client's name and version, as it states them.
    pub fn client_info(&self) -> Option<&str> {
        self.part(&self.client_info).or_else(|| self.handshake.as_ref()?.info.as_deref())
    }

    /// The capabilities that the client declared.
    pub fn client_capabilities(&self) -> &str {
        let from_handshake = || Some(self.handshake.as_ref()?.capabilities.as_str());
        self.part(&self.client_capabilities).or_else(from_handshake).unwrap_or("{}")
    }

    /// Appends all that a handler's context shows, for a binding to parse if it is asked:
    /// `{ protocolVersion, sessionId, principal, clientInfo, clientCapabilities, message }`.
    pub fn write_context(&self, out: &mut String) {
        self.write_context_but(false, out);
    }

    pub(super) fn write_context_but(&self, omits_arguments: bool, out: &mut String) {
        out.extend([r#"{"protocolVersion":""#, self.revision.as_str(), "\""]);
        if let Some(id) = &self.session_id {
            out.extend([r#","sessionId":""#, id, "\""]);
        }
        if let Some(principal) = &self.principal {
            out.extend([r#","principal":"#, principal.as_json()]);
        }
        if let Some(info) = self.client_info() {
            out.extend([r#","clientInfo":"#, info]);
        }
        out.extend([r#","clientCapabilities":"#, self.client_capabilities()]);
        out.push_str(r#","message":"#);
        match self.arguments.as_ref().filter(|_| omits_arguments) {
            Some(Range { start, end }) => {
                out.extend([&self.text[..*start], "null", &self.text[*end..]]);
                out.push_str(r#","omitsArguments":true}"#);
            }
            None => out.extend([&self.text, "}"]),
        }
    }

    pub(super) fn size(&self) -> usize {
        self.text.len()
    }

    pub(super) fn id(&self) -> &str {
        &self.text[self.id.clone()]
    }

    /// The name of the tool or prompt, the URI of the resource, or the id of the task.
    pub(super) fn target(&self) -> Result<Cow<'_, str>, RpcError> {
        let key = match self.method {
            Method::ReadResource => "uri",
            method if method.names_task() => "taskId",
            _ => "name",
        };
        let target = self.part(&self.target).and_then(json::as_str);
        target.ok_or_else(|| RpcError::invalid_params(format!("params.{key} must be a string")))
    }

    pub(super) fn arguments(&self) -> &str {
        self.part(&self.arguments).unwrap_or("{}")
    }

    pub(super) fn input_responses(&self) -> Option<&str> {
        self.part(&self.input_responses)
    }

    pub(super) fn request_state(&self) -> Option<&str> {
        self.part(&self.request_state).filter(|_| self.method.has_target())
    }

    pub(super) fn progress_token(&self) -> Option<&str> {
        self.part(&self.progress_token)
    }

    pub(super) fn params_as<'a, T: Deserialize<'a>>(&'a self) -> Result<T, RpcError> {
        serde_json::from_str(self.params()).map_err(|cause| {
            let cause = crate::error::excerpt(&cause.to_string());
            RpcError::invalid_params(format!("Invalid params: {cause}"))
        })
    }
}
