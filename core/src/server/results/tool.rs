//! The result of `tools/call`.

use super::content::Block;
use super::{ENVELOPE_SIZE, Reply, Value};
use crate::json::{self, Object};
use crate::revision::{Feature, Revision};
use crate::schema;
use crate::server::definition::Definition;

pub(super) fn error(message: &str) -> Reply {
    Reply::new(text_content(message, 0) + r#","isError":true"#).failed(true)
}

pub(super) fn result(
    tool: Option<&Definition>,
    value: Value,
    revision: Revision,
) -> Result<Reply, String> {
    let is_structured = tool.is_some_and(|tool| tool.output.is_some());
    match value {
        Value::Nothing if is_structured => plain(tool, "null", revision)
            .or(Err("it is empty, but the tool has an outputSchema".into())),
        Value::Nothing => Ok(Reply::new(r#""content":[]"#.into())),
        Value::Text(text) if is_structured => plain(tool, &json::quote(text), revision),
        Value::Text(text) => Ok(Reply::new(text_content(text, 0))),
        Value::Bytes(_) => Err("a tool gives bytes as an image, audio or resource block".into()),
        Value::Json(json, None) => plain(tool, json, revision),
        Value::Json(json, Some(result)) => match blocks_of(result, is_structured) {
            Some(blocks) => full(tool, result, blocks, revision),
            None => plain(tool, json, revision),
        },
    }
}

/// The content of a full result; `None` for a value that only happens to have such a member.
fn blocks_of<'a>(result: &'a Object, is_structured: bool) -> Option<Vec<Block<'a>>> {
    let blocks = json::elements(result.get("content")?)?;
    let belongs =
        |key| matches!(key, "content" | "structuredContent" | "isError" | "_meta" | "resultType");
    let is_lone_field = is_structured && result.iter().all(|(key, _)| key == "content");
    if blocks.is_empty() && (is_lone_field || !result.iter().all(|(key, _)| belongs(key))) {
        return None;
    }
    blocks.into_iter().map(Block::parse).collect()
}

/// Whether `json` needs no reading before its schema's: that checks the syntax too, and without
/// this key it is no full result.
pub(super) fn is_plain_output(tool: &Definition, json: &str) -> bool {
    tool.output.is_some() && json::is_object(json) && !json.contains(r#""content""#)
}

pub(super) fn plain(
    tool: Option<&Definition>,
    value: &str,
    revision: Revision,
) -> Result<Reply, String> {
    check_output(tool, value)?;
    let mut members = text_content(value, value.len());
    if let Some([open, close]) = structured_wrapping(tool, value, revision) {
        members.extend([r#","structuredContent":"#, open, value, close]);
    }
    Ok(Reply::new(members))
}

fn full(
    tool: Option<&Definition>,
    result: &Object,
    blocks: Vec<Block>,
    revision: Revision,
) -> Result<Reply, String> {
    // Not `get`: `null` is structured content too.
    let structured =
        result.iter().filter(|(key, _)| *key == "structuredContent").last().map(|(_, value)| value);
    match (result.get("isError"), structured) {
        (Some("true"), _) => {}
        (Some("false") | None, Some(value)) => check_output(tool, value)?,
        (Some("false") | None, None) if tool.is_none_or(|tool| tool.output.is_none()) => {}
        (Some("false") | None, None) => {
            return Err("it has no structuredContent, but the tool has an outputSchema".into());
        }
        (Some(_), _) => return Err("isError must be a boolean".into()),
    }
    let has_text = blocks.iter().any(Block::is_text);
    let mut content =
        blocks.into_iter().map(|block| block.fit(revision)).collect::<Result<Vec<_>, _>>()?;
    let mut fitted = result.clone();
    fitted.remove_nulls();
    if let Some(value) = structured {
        let wrapping = structured_wrapping(tool, value, revision);
        let as_text = text_block(value);
        // A client that cannot read structured content must still get all of it.
        if !has_text || wrapping.is_none() && !content.contains(&as_text) {
            content.push(as_text);
        }
        match wrapping {
            Some([open, close]) => fitted.set("structuredContent", [open, value, close].concat()),
            None => drop(fitted.remove("structuredContent")),
        }
    }
    fitted.set("content", json::array(content));
    Ok(Reply::from(fitted).failed(result.get("isError") == Some("true")))
}

fn check_output(tool: Option<&Definition>, value: &str) -> Result<(), String> {
    let Some(schema) = tool.and_then(|tool| tool.output.as_ref()) else { return Ok(()) };
    schema.checker.check(value).map_err(|broken| {
        format!("it does not match the outputSchema:{}", schema::describe(&broken))
    })
}

/// What goes around structured content in `revision`; `None` where it has none.
fn structured_wrapping(
    tool: Option<&Definition>,
    value: &str,
    revision: Revision,
) -> Option<[&'static str; 2]> {
    let is_loose = !json::is_object(value) || tool.is_some_and(Definition::has_loose_output);
    let must_wrap = is_loose && !revision.has(Feature::StructuredContentOfAnyType);
    revision.has(Feature::StructuredContent).then_some(if must_wrap {
        [r#"{"result":"#, "}"]
    } else {
        ["", ""]
    })
}

fn text_block(text: &str) -> String {
    [r#"{"type":"text","text":"#, &json::quote(text), "}"].concat()
}

/// With room for `more` bytes and for the rest of the response.
fn text_content(text: &str, more: usize) -> String {
    const START: &str = r#""content":[{"type":"text","text":"#;
    let mut members = String::with_capacity(json::quoted_size(text) + more + ENVELOPE_SIZE) + START;
    json::push_quoted(&mut members, text);
    members + "}]"
}
