//! The registered definitions, in a stable order, and the pages that list them.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::definition::{Definition, Kind};
use super::results::{ENVELOPE_SIZE, Reply};
use super::{Engine, HandlerId, Request};
use crate::error::excerpt;
use crate::{Error, RpcError};

#[derive(Default)]
pub(super) struct Catalog([Shelf; Kind::ALL.len()]);

/// The definitions of one kind. A cursor is a position, so it survives additions and removals.
#[derive(Default)]
struct Shelf {
    by_position: BTreeMap<u64, Arc<Definition>>,
    by_key: FxHashMap<String, (u64, Arc<Definition>)>,
    next_position: u64,
}

impl Catalog {
    pub fn get(&self, kind: Kind, key: &str) -> Option<&Arc<Definition>> {
        self.0[kind as usize].by_key.get(key).map(|(_, definition)| definition)
    }

    /// The definition that a client named.
    pub fn find(&self, kind: Kind, key: &str) -> Result<&Arc<Definition>, RpcError> {
        let unknown =
            || RpcError::invalid_params(format!("Unknown {}: {}", kind.noun(), excerpt(key)));
        self.get(kind, key).ok_or_else(unknown)
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Arc<Definition>> {
        self.0[kind as usize].by_position.values()
    }
}

impl Engine {
    /// Adds a definition (see [`Kind`]) and tells the clients that listen for it.
    pub fn register(
        &mut self,
        kind: Kind,
        definition: &str,
        handler: HandlerId,
    ) -> Result<(), Error> {
        let definition = Definition::parse(kind, definition, handler, self.host, &mut self.schemas);
        let definition = Arc::new(definition?);
        let shelf = &mut self.catalog.0[kind as usize];
        if shelf.by_key.contains_key(&definition.key) {
            return Err(Error(format!(
                "{} {:?} is already registered",
                kind.noun(),
                definition.key
            )));
        }
        shelf.by_key.insert(definition.key.clone(), (shelf.next_position, definition.clone()));
        shelf.by_position.insert(shelf.next_position, definition);
        shelf.next_position += 1;
        self.list_changed(kind);
        Ok(())
    }

    /// Removes a definition and gives back its handler. Calls that are running go on.
    pub fn unregister(&mut self, kind: Kind, key: &str) -> Option<HandlerId> {
        let shelf = &mut self.catalog.0[kind as usize];
        let (position, definition) = shelf.by_key.remove(key)?;
        shelf.by_position.remove(&position);
        if kind == Kind::Tool {
            self.metrics.tools.forget(key);
        }
        self.list_changed(kind);
        Some(definition.handler)
    }

    pub(super) fn list(&self, kind: Kind, request: &Request) -> Result<Reply, RpcError> {
        #[derive(Deserialize)]
        struct Params {
            cursor: Option<String>,
        }
        let shelf = &self.catalog.0[kind as usize];
        let start = match request.params_as::<Params>()?.cursor {
            None => 0,
            Some(cursor) => (cursor.strip_prefix("from-").and_then(|at| at.parse().ok()))
                .filter(|position| *position < shelf.next_position)
                .ok_or_else(|| {
                    RpcError::invalid_params(format!("Invalid cursor: {}", excerpt(&cursor)))
                })?,
        };
        let member = match kind {
            Kind::Resource => r#""resources":"#,
            Kind::Template => r#""resourceTemplates":"#,
            Kind::Prompt => r#""prompts":"#,
            Kind::Tool | Kind::Method => r#""tools":"#,
        };
        let mut rest = shelf.by_position.range(start..);
        let page = rest.by_ref().take(self.options.page_size);
        let entries = page.flat_map(|(_, definition)| [",", definition.listed(request.revision)]);
        let mut parts = vec![member, "["];
        parts.extend(entries.skip(1));
        let next = rest.next().map(|(position, _)| format!(r#","nextCursor":"from-{position}""#));
        parts.extend(["]", next.as_deref().unwrap_or_default()]);
        let size: usize = parts.iter().map(|part| part.len()).sum();
        let mut members = String::with_capacity(size + ENVELOPE_SIZE);
        members.extend(parts);
        Ok(Reply::new(members).cacheable())
    }
}
