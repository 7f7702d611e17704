//! JSON-RPC messages: reading their envelope and writing them.

use std::borrow::Cow;

use http::StatusCode;

use crate::RpcError;
use crate::json;
use crate::revision::{Feature, Revision};

/// How deep a message may nest. The validator stops at 128.
pub(crate) const MAX_NESTING: usize = 120;

const MAX_BATCH: usize = 1000;

pub(crate) const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
/// That extension has only a status message for progress, so the numbers go in `_meta`.
pub(crate) const TASK_PROGRESS: &str = "com.chainlesschain/progress";

/// The `_meta` keys that the protocol reserves.
pub(crate) mod meta {
    pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
}

pub(crate) enum Message<'a> {
    Request {
        id: &'a str,
        envelope: Envelope<'a>,
    },
    Notification(Envelope<'a>),
    Response {
        id: Option<&'a str>,
        outcome: Result<&'a str, RpcError>,
        result_type: Option<&'a str>,
    },
    Batch(Vec<&'a str>),
    Invalid {
        id: Option<&'a str>,
        error: RpcError,
    },
}

/// What is read from every request, in one pass. Each `&str` is JSON text inside `text`.
pub(crate) struct Envelope<'a> {
    pub text: &'a str,
    pub method: Cow<'a, str>,
    pub name: Option<&'a str>,
    pub uri: Option<&'a str>,
    pub arguments: Option<&'a str>,
    pub input_responses: Option<&'a str>,
    pub request_state: Option<&'a str>,
    pub progress_token: Option<&'a str>,
    pub protocol_version: Option<&'a str>,
    pub client_info: Option<&'a str>,
    pub client_capabilities: Option<&'a str>,
    pub log_level: Option<&'a str>,
}

const OUTLINE: [(u8, &str); 18] = [
    (0, "jsonrpc"),
    (0, "id"),
    (0, "method"),
    (0, "result"),
    (1, "resultType"),
    (0, "error"),
    (0, "params"),
    (1, "name"),
    (1, "uri"),
    (1, "arguments"),
    (1, "inputResponses"),
    (1, "requestState"),
    (1, "_meta"),
    (2, "progressToken"),
    (2, meta::PROTOCOL_VERSION),
    (2, meta::CLIENT_INFO),
    (2, meta::CLIENT_CAPABILITIES),
    (2, meta::LOG_LEVEL),
];

/// The text of a line or a body, ready for [`Message::parse`].
pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, RpcError> {
    let text = simdutf8::basic::from_utf8(bytes).map_err(parse_error)?;
    Ok(json::replace_lone_surrogates(text.trim_start_matches('\u{FEFF}').trim_ascii()))
}

fn parse_error(cause: impl std::fmt::Display) -> RpcError {
    RpcError::new(RpcError::PARSE_ERROR, format!("Parse error: {cause}"))
        .with_status(StatusCode::BAD_REQUEST)
}

impl<'a> Message<'a> {
    pub fn parse(text: &'a str) -> Self {
        let invalid = |id, cause: &str| Self::Invalid {
            id,
            error: RpcError::invalid_request(format!("Invalid request: {cause}")),
        };
        let (values, depth) = match json::outline(text, &OUTLINE) {
            Ok(outline) => outline,
            Err(cause) => return Self::Invalid { id: None, error: parse_error(cause) },
        };
        let [version, id, method, result, result_type, error, rest @ ..] = values;
        if !json::is_object(text) {
            return match json::elements_up_to(text, MAX_BATCH) {
                Some(messages) if !messages.is_empty() => Self::Batch(messages),
                None if text.starts_with('[') => {
                    invalid(None, &format!("the batch is longer than the limit of {MAX_BATCH}"))
                }
                _ => invalid(None, "a message must be a JSON object"),
            };
        }
        let too_deep = (depth > MAX_NESTING)
            .then(|| format!("the message is nested deeper than the limit of {MAX_NESTING}"));
        let usable_id = id.filter(|id| json::is_string_or_number(id));

        if method.is_none() && (result.is_some() || error.is_some()) {
            let outcome = match (too_deep, error.filter(|error| *error != "null")) {
                (Some(cause), _) => Err(RpcError::invalid_request(cause)),
                (None, Some(error)) => Err(RpcError::from_json(error)),
                (None, None) => Ok(result.unwrap_or("null")),
            };
            return Self::Response { id: usable_id, outcome, result_type };
        }

        let [
            params,
            name,
            uri,
            arguments,
            input_responses,
            request_state,
            meta,
            progress_token,
            protocol_version,
            client_info,
            client_capabilities,
            log_level,
        ] = rest.map(|value| value.filter(|value| *value != "null"));
        let Some(method) = method.and_then(json::as_str) else {
            return invalid(usable_id, "method must be a string");
        };
        if version.and_then(json::as_str).as_deref() != Some("2.0") {
            return invalid(usable_id, r#"jsonrpc must be "2.0""#);
        }
        if id != usable_id {
            return invalid(None, "id must be a string or a number");
        }
        if ![params, meta].into_iter().flatten().all(json::is_object) {
            return invalid(id, "params and its _meta must be objects");
        }
        if let Some(cause) = too_deep {
            return invalid(id, &cause);
        }
        let envelope = Envelope {
            text,
            method,
            name,
            uri,
            arguments,
            input_responses,
            request_state,
            progress_token: progress_token.filter(|token| json::is_string_or_number(token)),
            protocol_version,
            client_info,
            client_capabilities,
            log_level,
        };
        match id {
            Some(id) => Self::Request { id, envelope },
            None => Self::Notification(envelope),
        }
    }

    /// The id that an error about this message must carry.
    pub fn request_id(&self) -> Option<&'a str> {
        match self {
            Self::Request { id, .. } => Some(id),
            Self::Invalid { id, .. } => *id,
            _ => None,
        }
    }
}

/// The `params` of a well-formed request or notification; `{}` when it has none.
pub(crate) fn params(message: &str) -> &str {
    let [params] = json::pick(message, ["params"]);
    params.unwrap_or("{}")
}

pub(crate) fn request(id: u64, method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":{},"params":{params}}}"#, json::quote(method))
}

pub(crate) fn notification(method: &str, params: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","method":{},"params":{params}}}"#, json::quote(method))
}

pub(crate) fn result(id: &str, result: &str) -> String {
    [r#"{"jsonrpc":"2.0","id":"#, id, r#","result":"#, result, "}"].concat()
}

/// A response whose result has `members` and then `more`. It is built in their buffer: a second
/// large one costs more in fresh pages than in copying.
pub(crate) fn result_around(id: &str, mut members: String, more: &[&str]) -> String {
    let start = [r#"{"jsonrpc":"2.0","id":"#, id, r#","result":{"#].concat();
    // With room for the newline that will follow.
    members.reserve_exact(start.len() + more.iter().map(|part| part.len()).sum::<usize>() + 3);
    members.insert_str(0, &start);
    members.extend(more.iter().copied());
    members + "}}"
}

pub(crate) fn error(id: Option<&str>, error: &RpcError, revision: Revision) -> String {
    let id = id.or((!revision.has(Feature::ErrorsWithoutId)).then_some("null"));
    json::Object::default()
        .with("jsonrpc", r#""2.0""#)
        .with_some("id", id)
        .with("error", error.to_json())
        .to_json()
}
