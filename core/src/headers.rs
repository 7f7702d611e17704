//! The HTTP headers that mirror parts of a request, so that proxies can route without parsing it.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::{HeaderName, HeaderValue};
use serde_json::Value;

use crate::json;
use crate::schema::rewrite::{mentions, walk};

pub(crate) static PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub(crate) static METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub(crate) static NAME: HeaderName = HeaderName::from_static("mcp-name");
pub(crate) static SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub(crate) static LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

const ANNOTATION: &str = "x-mcp-header";

/// The text of a header that may be wrapped as `=?base64?…?=`; `None` if it is malformed.
pub(crate) fn decode(value: &HeaderValue) -> Option<Cow<'_, str>> {
    let value = value.to_str().ok()?.trim_ascii();
    match value.strip_prefix("=?base64?").and_then(|rest| rest.strip_suffix("?=")) {
        Some(encoded) => {
            String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok().map(Cow::Owned)
        }
        None => Some(Cow::Borrowed(value)),
    }
}

/// A tool argument that `x-mcp-header` copies into an `Mcp-Param-…` header.
#[derive(Clone, Debug)]
pub(crate) struct MirroredArgument {
    pub header: HeaderName,
    path: Vec<String>,
}

impl MirroredArgument {
    /// Every one that an input schema declares, or the rule that the schema breaks.
    pub fn declared_in(schema: &Value) -> Result<Vec<Self>, String> {
        let mut found = Vec::new();
        if !mentions(schema, &[ANNOTATION]) {
            return Ok(found);
        }
        Self::collect(schema, &mut Vec::new(), &mut found)?;
        let mut annotations = 0;
        walk(&mut schema.clone(), &mut |node| {
            annotations += usize::from(node.get(ANNOTATION).is_some());
        });
        if annotations > found.len() {
            return Err(format!("{ANNOTATION} may only be reached through `properties`"));
        }
        Ok(found)
    }

    fn collect(
        schema: &Value,
        path: &mut Vec<String>,
        found: &mut Vec<Self>,
    ) -> Result<(), String> {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            path.push(name.clone());
            if let Some(suffix) = property.get(ANNOTATION) {
                let problem = |problem| format!("{ANNOTATION} on {} {problem}", path.join("."));
                let header = (suffix.as_str().filter(|suffix| !suffix.is_empty()))
                    .and_then(|suffix| HeaderName::try_from(format!("mcp-param-{suffix}")).ok())
                    .ok_or_else(|| problem("must be a header name"))?;
                if !matches!(property["type"].as_str(), Some("string" | "integer" | "boolean")) {
                    return Err(problem("needs the type string, integer or boolean"));
                }
                if found.iter().any(|earlier| earlier.header == header) {
                    return Err(problem("repeats another's name"));
                }
                found.push(Self { header, path: path.clone() });
            }
            Self::collect(property, path, found)?;
            path.pop();
        }
        Ok(())
    }

    /// The argument's JSON text, unless it is absent or `null`.
    pub fn value<'a>(&self, arguments: &'a str) -> Option<&'a str> {
        self.path.iter().try_fold(arguments, |object, key| json::pick(object, [key])[0])
    }
}
