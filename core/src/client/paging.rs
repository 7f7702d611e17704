//! Joins the pages of a list into one result.

use std::collections::HashSet;

use super::{Engine, Failure, RequestId};
use crate::error::excerpt;
use crate::json::{self, Object};

const MAX_PAGES: usize = 10_000;
/// For all pages together, unless `maxMessageSize` allows more for one.
const MAX_SIZE: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Pages {
    /// The member of the result that holds the items.
    key: &'static str,
    items: Vec<String>,
    size: usize,
    /// JSON text.
    cursor: Option<String>,
    cursors: HashSet<String>,
}

impl Pages {
    pub fn of(method: &str) -> Option<Self> {
        let key = match method {
            "tools/list" => "tools",
            "prompts/list" => "prompts",
            "resources/list" => "resources",
            "resources/templates/list" => "resourceTemplates",
            _ => return None,
        };
        Some(Self { key, ..Self::default() })
    }

    pub fn cursor(&self) -> Option<&str> {
        self.cursor.as_deref()
    }
}

impl Engine {
    /// The call's whole result, or `None` when the next page has been asked for.
    pub(super) fn accept_page(
        &mut self,
        id: RequestId,
        result: String,
    ) -> Result<Option<String>, Failure> {
        let Some(pages) = self.calls.get_mut(&id).and_then(|call| call.pages.as_mut()) else {
            return Ok(Some(result));
        };
        let key = pages.key;
        let mut page = Object::parse(&result).unwrap_or_default();
        let items = (page.get(key).and_then(json::elements)).ok_or_else(|| {
            Failure::protocol(format!("The server's result has no list of {key}"))
        })?;
        pages.items.extend(items.into_iter().map(String::from));
        pages.size += result.len();

        // Legacy servers write an empty cursor for "no more". In a modern one it is a position.
        let cursor = (page.remove("nextCursor"))
            .filter(|cursor| self.revision.is_modern() || cursor != r#""""#);
        let Some(cursor) = cursor else {
            return Ok(Some(page.with(key, json::array(&pages.items)).to_json()));
        };
        if !pages.cursors.insert(cursor.to_string()) {
            let cursor = excerpt(cursor.trim_matches('"'));
            return Err(Failure::protocol(format!("The server repeated the cursor {cursor}")));
        }
        let max_size = MAX_SIZE.max(self.options.max_message_size);
        if pages.cursors.len() >= MAX_PAGES || pages.size > max_size {
            return Err(Failure::protocol(format!(
                "The list of {key} is longer than {MAX_PAGES} pages or {max_size} bytes"
            )));
        }
        pages.cursor = Some(cursor.into());
        self.attempt(id);
        Ok(None)
    }
}
