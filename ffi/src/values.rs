//! What both levels read from C or write for it. Choices that C makes are plain integers, because
//! a Rust enum with a value out of range would be undefined behaviour.

use chainlesschain_mcp::{Kind, Outcome, Request, RpcError};
use serde_json::{Map, json};

use crate::result::*;
use crate::text::{ccmcp_str, ccmcp_string};

/// One request being served. It is never 0, and it is safe to use at any time: once the request
/// has ended, calls give CCMCP_STALE_CALL.
pub type ccmcp_call = u64;

/// CCMCP_TOOL and the rest. A definition is a JSON object with the members that the protocol lists
/// for its kind, and optionally `timeoutMs`, `complete`, and for a tool `scopes` and `task`.
pub type ccmcp_kind = u32;
/// A ccmcp_kind, keyed by `name`.
pub const CCMCP_TOOL: ccmcp_kind = 0;
/// A ccmcp_kind, keyed by `uri`.
pub const CCMCP_RESOURCE: ccmcp_kind = 1;
/// A ccmcp_kind, keyed by `uriTemplate`.
pub const CCMCP_TEMPLATE: ccmcp_kind = 2;
/// A ccmcp_kind, keyed by `name`.
pub const CCMCP_PROMPT: ccmcp_kind = 3;
/// A ccmcp_kind, keyed by `name`: a request that the protocol does not define.
pub const CCMCP_METHOD: ccmcp_kind = 4;

/// CCMCP_EMPTY and the rest: how a handler ended, and so what its `value` holds.
pub type ccmcp_outcome = u32;
/// A ccmcp_outcome with no value. From a resource it means "not found".
pub const CCMCP_EMPTY: ccmcp_outcome = 0;
/// A ccmcp_outcome: text.
pub const CCMCP_TEXT: ccmcp_outcome = 1;
/// A ccmcp_outcome: a resource's bytes.
pub const CCMCP_BYTES: ccmcp_outcome = 2;
/// A ccmcp_outcome: a full result, or any other JSON value as structured content.
pub const CCMCP_JSON: ccmcp_outcome = 3;
/// A ccmcp_outcome: `{"requests": {KEY: {"method", "params"}}, "state"}`. The handler runs again,
/// with the answers in its `inputs`.
pub const CCMCP_INPUT_REQUIRED: ccmcp_outcome = 4;
/// A ccmcp_outcome: a failure, as text for the model to read.
pub const CCMCP_TOOL_ERROR: ccmcp_outcome = 5;
/// A ccmcp_outcome: a JSON-RPC error, `{"code", "message", "data"}`.
pub const CCMCP_RPC_ERROR: ccmcp_outcome = 6;
/// A ccmcp_outcome: a failure, as text for your log. The client gets only a reference to it.
pub const CCMCP_EXCEPTION: ccmcp_outcome = 7;

pub fn read_kind(kind: ccmcp_kind) -> Checked<Kind> {
    Ok(match kind {
        CCMCP_TOOL => Kind::Tool,
        CCMCP_RESOURCE => Kind::Resource,
        CCMCP_TEMPLATE => Kind::Template,
        CCMCP_PROMPT => Kind::Prompt,
        CCMCP_METHOD => Kind::Method,
        _ => return Err(CCMCP_INVALID_ARGUMENT.because(format!("{kind} is not a ccmcp_kind"))),
    })
}

pub fn read_outcome(outcome: ccmcp_outcome, value: &ccmcp_str) -> Checked<Outcome<'_>> {
    let (text, json) = (|| value.text("value"), || value.json("value"));
    Ok(match outcome {
        CCMCP_EMPTY => Outcome::Empty,
        CCMCP_TEXT => Outcome::Text(text()?),
        CCMCP_BYTES => Outcome::Bytes(value.bytes("value")?),
        // The engine reads it anyway, and reports a fault in it as it does any invalid result.
        CCMCP_JSON => Outcome::Json(text()?),
        CCMCP_INPUT_REQUIRED => Outcome::InputRequired(json()?),
        CCMCP_TOOL_ERROR => Outcome::ToolError(text()?),
        CCMCP_RPC_ERROR => Outcome::Error(RpcError::from_json(json()?)),
        CCMCP_EXCEPTION => Outcome::Exception(text()?),
        _ => {
            return Err(CCMCP_INVALID_ARGUMENT.because(format!("{outcome} is not a ccmcp_outcome")));
        }
    })
}

/// A total that is negative or NaN, and an empty message, are left out.
pub fn read_progress(total: f64, message: &ccmcp_str) -> Checked<(Option<f64>, Option<&str>)> {
    let message = Some(message.text("message")?).filter(|message| !message.is_empty());
    Ok((Some(total).filter(|total| *total >= 0.0), message))
}

pub fn stale(call: ccmcp_call) -> Refusal {
    CCMCP_STALE_CALL.because(format!("call {call} was answered or cancelled, or never existed"))
}

pub fn not_registered(key: &str) -> Refusal {
    CCMCP_NOT_FOUND.because(format!("{key:?} is not registered"))
}

pub fn describe_request(request: &Request) -> ccmcp_string {
    let mut json = String::new();
    request.write_context(&mut json);
    json.into()
}

/// `{ method, url, headers }`, with repeated fields joined.
pub fn describe_head(head: &http::Request<()>) -> String {
    let field = |name: &http::HeaderName| {
        let values = head.headers().get_all(name).iter();
        let values: Vec<_> = values.map(|it| String::from_utf8_lossy(it.as_bytes())).collect();
        (name.to_string(), values.join(", ").into())
    };
    let headers: Map<_, _> = head.headers().keys().map(field).collect();
    json!({ "method": head.method().as_str(), "url": head.uri().to_string(), "headers": headers })
        .to_string()
}
