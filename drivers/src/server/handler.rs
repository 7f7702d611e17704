//! A definition with its code, and the schemas that are derived for it.

use std::any::TypeId;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::Reply;
use crate::{Call, Kind};

/// A tool, resource, template, prompt or custom method, with the code that serves it.
pub struct Handler {
    pub(super) kind: Kind,
    definition: String,
    pub(super) derivations: Vec<Derivation>,
    pub(super) run: Arc<Run>,
}

pub(super) type Run = dyn Fn(&Call, Reply) + Send + Sync;

/// A definition's key, the type whose schema goes there, and what makes that.
pub(super) type Derivation = (&'static str, TypeId, fn() -> Option<Value>);

/// Schemas as JSON text, so that handlers which are added together derive each one once.
pub(super) type Derived = FxHashMap<(&'static str, TypeId), Option<String>>;

impl Handler {
    /// A handler that works on JSON text. [`Kind`] describes `definition`. `run` is called on the
    /// loop's thread, for completions too, and may hand its [`Reply`] to any other.
    pub fn raw(
        kind: Kind,
        definition: impl Into<String>,
        run: impl Fn(&Call, Reply) + Send + Sync + 'static,
    ) -> Self {
        Self { kind, definition: definition.into(), derivations: Vec::new(), run: Arc::new(run) }
    }

    /// With its derived schemas. Deriving is code of the application, so hold no lock.
    pub(super) fn definition(&self, derived: &mut Derived) -> String {
        let mut definition = self.definition.clone();
        for &(key, of, derive) in &self.derivations {
            let text = || derive().map(|schema| schema.to_string());
            if let Some(schema) = derived.entry((key, of)).or_insert_with(text) {
                definition.pop();
                definition.extend([",\"", key, "\":", schema, "}"]);
            }
        }
        definition
    }
}
