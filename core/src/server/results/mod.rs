//! Turns what a handler returned into the result that its method and revision call for.

mod content;
mod reply;
mod tool;

use base64::Engine as _;
use base64::engine::general_purpose::PAD;
use serde::Deserialize;

use super::definition::Definition;
use super::request::Method;
use super::{Outcome, Request};
use crate::json::{self, Object};
use crate::schema::{self, Violation};
use crate::{Revision, RpcError};
pub(crate) use reply::CacheHints;
pub(super) use reply::{Reply, ResultType};

const MAX_SUGGESTIONS: usize = 100;
/// What a response usually has around its payload.
pub(super) const ENVELOPE_SIZE: usize = 256;

/// Why an outcome gives no result.
pub(super) enum Unfit<'a> {
    Error(RpcError),
    /// The handler returned something that the protocol or its own schema forbids.
    Malformed(String),
    Exception(&'a str),
}

/// What a handler returned. `Json` is well-formed, and neither `null` nor a string.
#[derive(Clone, Copy)]
enum Value<'a> {
    Nothing,
    Text(&'a str),
    Bytes(&'a [u8]),
    /// With its members, if it is an object.
    Json(&'a str, Option<&'a Object<'a>>),
}

pub(super) fn shape<'a>(
    request: &Request,
    definition: Option<&Definition>,
    outcome: Outcome<'a>,
    revision: Revision,
) -> Result<Reply, Unfit<'a>> {
    let fail = |error| failure(request.method, error).map_err(Unfit::Error);
    let succeed = |value| shape_value(request, definition, value, revision);
    match outcome {
        Outcome::Empty => succeed(Value::Nothing),
        Outcome::Text(text) => succeed(Value::Text(text)),
        Outcome::Bytes(bytes) => succeed(Value::Bytes(bytes)),
        Outcome::Json(text) => {
            let text = json::replace_lone_surrogates(text);
            if let Some(tool) = definition.filter(|_| request.method == Method::CallTool)
                && tool::is_plain_output(tool, &text)
            {
                return tool::plain(definition, text.trim_ascii(), revision)
                    .map_err(Unfit::Malformed);
            }
            let members = Object::parse(&text);
            let text = match members {
                Some(_) => text.trim_ascii(),
                None => {
                    json::checked(&text).map_err(|cause| Unfit::Malformed(cause.to_string()))?
                }
            };
            let string = json::as_str(text);
            let value = match &string {
                Some(string) => Value::Text(string),
                None if text == "null" => Value::Nothing,
                None => Value::Json(text, members.as_ref()),
            };
            shape_value(request, definition, value, revision)
        }
        Outcome::ToolError(message) => fail(RpcError::invalid_params(message)),
        Outcome::InvalidArguments(issues) => fail(invalid_arguments(&violations(issues))),
        // Only the modern revision has this code; an older client's model can read the message.
        Outcome::Error(error)
            if error.code() == RpcError::MISSING_CAPABILITY && !request.revision.is_modern() =>
        {
            fail(RpcError::internal(error.message()))
        }
        Outcome::Error(error) if request.revision.is_modern() => Err(Unfit::Error(modern(error))),
        Outcome::Error(error) => Err(Unfit::Error(error)),
        Outcome::Exception(message) => Err(Unfit::Exception(message)),
        Outcome::Unserializable(cause) => Err(Unfit::Malformed(cause.to_owned())),
        Outcome::InputRequired(_) => {
            Err(Unfit::Malformed("only a handler can require input".into()))
        }
    }
}

fn shape_value<'a>(
    request: &Request,
    definition: Option<&Definition>,
    value: Value,
    revision: Revision,
) -> Result<Reply, Unfit<'a>> {
    let shaped = match (request.method, value) {
        (Method::CallTool, _) => tool::result(definition, value, revision),
        (Method::ReadResource, Value::Nothing) => {
            return Err(Unfit::Error(resource_not_found(request)));
        }
        (Method::ReadResource, _) => {
            let uri = request.target().map_err(Unfit::Error)?;
            resource(&uri, definition, value, revision)
        }
        (Method::GetPrompt, _) => prompt(value, revision),
        (Method::Complete, Value::Nothing) => Ok(suggestions(&[])),
        (Method::Complete, Value::Json(values, None)) => json::elements(values)
            .filter(|values| values.iter().copied().all(json::is_string))
            .map(|values| suggestions(&values))
            .ok_or("suggestions must be an array of strings".into()),
        (_, Value::Nothing) => Ok(Reply::default()),
        (Method::List(_) | Method::Discover, _) => object(value).and_then(Reply::cacheable_from),
        _ => object(value).map(Reply::from),
    };
    shaped.map_err(Unfit::Malformed)
}

/// 2026-07-28 forbids two codes that a handler written for earlier revisions may give.
fn modern(error: RpcError) -> RpcError {
    const URL_ELICITATION_REQUIRED: i64 = -32042;
    let code = match error.code() {
        RpcError::RESOURCE_NOT_FOUND => RpcError::INVALID_PARAMS,
        URL_ELICITATION_REQUIRED => RpcError::INTERNAL_ERROR,
        _ => return error,
    };
    let recoded = RpcError::new(code, error.message());
    error.data().into_iter().fold(recoded, |error, data| error.with_data(data.into()))
}

/// A tool's failure is a result, so that the model can read it and try again.
pub(super) fn failure(method: Method, error: RpcError) -> Result<Reply, RpcError> {
    if method == Method::CallTool { Ok(tool::error(error.message())) } else { Err(error) }
}

pub(super) fn invalid_arguments(violations: &[Violation]) -> RpcError {
    RpcError::invalid_params(format!("Invalid arguments:{}", schema::describe(violations)))
}

pub(super) fn resource_not_found(request: &Request) -> RpcError {
    let is_modern = request.revision.is_modern();
    let code = if is_modern { RpcError::INVALID_PARAMS } else { RpcError::RESOURCE_NOT_FOUND };
    let uri = json::quote(&request.target().unwrap_or_default());
    RpcError::new(code, format!("Resource not found: {uri}"))
        .with_data(format!(r#"{{"uri":{uri}}}"#))
}

/// A completion result; `values` are JSON strings.
pub(super) fn suggestions(values: &[&str]) -> Reply {
    Reply::new(format!(
        r#""completion":{{"values":{},"total":{},"hasMore":{}}}"#,
        json::array(values.iter().take(MAX_SUGGESTIONS)),
        values.len(),
        values.len() > MAX_SUGGESTIONS,
    ))
}

fn violations(issues: &str) -> Vec<Violation> {
    #[derive(Deserialize)]
    struct Issue {
        path: String,
        message: String,
    }
    let issues: Vec<Issue> =
        serde_json::from_str(&json::replace_lone_surrogates(issues)).unwrap_or_default();
    issues.into_iter().map(|Issue { path, message }| Violation { path, rule: message }).collect()
}

fn object(value: Value<'_>) -> Result<Object<'_>, String> {
    match value {
        Value::Json(_, Some(members)) => Ok(members.clone()),
        _ => Err("it must be an object".into()),
    }
}

fn resource(
    uri: &str,
    definition: Option<&Definition>,
    value: Value,
    revision: Revision,
) -> Result<Reply, String> {
    let hints = definition.map(|definition| definition.cache).unwrap_or_default();
    if let Ok(mut result) = object(value)
        && let Some(contents) = result.get("contents").and_then(content::resource_contents)
    {
        let contents = contents.into_iter().map(|item| content::fit_resource(item, revision));
        let contents = json::array(contents.collect::<Result<Vec<_>, _>>()?);
        result.set("contents", contents);
        return Ok(Reply::cacheable_from(result)?.or_hints(hints));
    }
    let start = |usual_type, key, size| {
        let mime_type = definition.and_then(|it| it.mime_type.as_deref()).unwrap_or(usual_type);
        let (uri, mime_type) = (json::quote(uri), json::quote(mime_type));
        let mut members = format!(r#""contents":[{{"uri":{uri},"mimeType":{mime_type},"{key}":"#);
        members.reserve(size + ENVELOPE_SIZE);
        members
    };
    let of_text = |usual_type, text| {
        let mut members = start(usual_type, "text", json::quoted_size(text));
        json::push_quoted(&mut members, text);
        members + "}]"
    };
    let members = match value {
        Value::Bytes(bytes) => {
            let mut members = start("application/octet-stream", "blob", bytes.len() / 3 * 4 + 8);
            members.push('"');
            blob_encoder().encode_string(bytes, &mut members);
            members + r#""}]"#
        }
        Value::Json(text, _) => of_text("application/json", text),
        Value::Text(text) => of_text("text/plain", text),
        Value::Nothing => return Err("it is empty".into()),
    };
    Ok(Reply::new(members).cacheable().or_hints(hints))
}

fn blob_encoder() -> impl base64::Engine {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    return base64::engine::Simd::standard(PAD);
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    return base64::engine::GeneralPurpose::new(&base64::alphabet::STANDARD, PAD);
}

fn prompt(value: Value, revision: Revision) -> Result<Reply, String> {
    const EXPECTED: &str = "a prompt gives a string, or { messages: [{ role, content }] }";
    if let Value::Text(text) = value {
        let text = json::quote(text);
        return Ok(Reply::new(format!(
            r#""messages":[{{"role":"user","content":{{"type":"text","text":{text}}}}}]"#
        )));
    }
    let mut result = object(value).or(Err(EXPECTED))?;
    let fit = |message: &str| {
        let [role, block] = json::pick(message, ["role", "content"]);
        let role = role.filter(|role| matches!(*role, r#""user""# | r#""assistant""#));
        let role = role.ok_or(r#"a message's role must be "user" or "assistant""#)?;
        let block = block
            .and_then(content::Block::parse)
            .ok_or("a message's content must be a content block")?;
        Ok::<_, String>(format!(r#"{{"role":{role},"content":{}}}"#, block.fit(revision)?))
    };
    let messages = result.get("messages").and_then(json::elements).ok_or(EXPECTED)?;
    let messages = json::array(messages.into_iter().map(fit).collect::<Result<Vec<_>, _>>()?);
    result.remove_nulls();
    result.set("messages", messages);
    Ok(result.into())
}
