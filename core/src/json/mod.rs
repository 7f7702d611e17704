//! JSON kept as text. Arguments and results pass through the engine without becoming a tree, so
//! numbers stay exact and a large payload is scanned, never rebuilt.
//!
//! Where a key is repeated the last one counts, as it does in the validator and in each host's
//! own parser.

mod cursor;
mod object;
mod scan;

use std::borrow::Cow;

use cursor::Cursor;
pub use cursor::pick;
pub(crate) use cursor::{checked, outline};
pub use json_escape_simd::escape as quote;
pub(crate) use object::Object;

pub(crate) use scan::{is_nested_deeper, on_one_line, replace_lone_surrogates};

pub(crate) fn is_object(json: &str) -> bool {
    json.starts_with('{')
}

pub(crate) fn is_string(json: &str) -> bool {
    json.starts_with('"')
}

pub(crate) fn is_string_or_number(json: &str) -> bool {
    json.starts_with(|first| matches!(first, '"' | '-' | '0'..='9'))
}

/// The text of a JSON string; `None` for any other value.
pub(crate) fn as_str(json: &str) -> Option<Cow<'_, str>> {
    let inner = json.strip_prefix('"')?.strip_suffix('"')?;
    if inner.contains('\\') {
        serde_json::from_str(json).ok().map(Cow::Owned)
    } else {
        Some(Cow::Borrowed(inner))
    }
}

/// The elements of a JSON array; `None` for any other value.
pub(crate) fn elements(json: &str) -> Option<Vec<&str>> {
    elements_up_to(json, usize::MAX)
}

/// Also `None` for an array with more than `limit`.
pub(crate) fn elements_up_to<'a>(json: &'a str, limit: usize) -> Option<Vec<&'a str>> {
    let mut elements = Vec::new();
    let keep = |cursor: &mut Cursor<'a>| {
        elements.push(cursor.value()?);
        (elements.len() <= limit).then_some(())
    };
    Cursor::read(json, |cursor| cursor.items(b'[', b']', keep))?;
    Some(elements)
}

pub(crate) fn array<T: AsRef<str>>(elements: impl IntoIterator<Item = T>) -> String {
    let mut json = String::from("[");
    for element in elements {
        if json.len() > 1 {
            json.push(',');
        }
        json.push_str(element.as_ref());
    }
    json + "]"
}
