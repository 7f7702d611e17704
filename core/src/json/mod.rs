//! JSON kept as text. Arguments and results pass through the engine without becoming a tree, so
//! numbers stay exact and a large payload is scanned, never rebuilt.
//!
//! Where a key is repeated the last one counts, as it does in the validator and in each host's
//! own parser.

mod cursor;
mod object;
mod scan;
mod string;
#[cfg(test)]
mod tests;

use cursor::Cursor;
pub use cursor::pick;
pub(crate) use cursor::{checked, is_nested_deeper, outline};
pub(crate) use object::Object;
pub(crate) use scan::{on_one_line, replace_lone_surrogates};
pub use string::quote;
pub(crate) use string::{as_str, push_quoted, quoted_size};

pub(crate) fn is_object(json: &str) -> bool {
    json.starts_with('{')
}

pub(crate) fn is_string(json: &str) -> bool {
    json.starts_with('"')
}

pub(crate) fn is_string_or_number(json: &str) -> bool {
    json.starts_with(|first| matches!(first, '"' | '-' | '0'..='9'))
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
