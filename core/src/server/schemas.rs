//! The schemas that definitions declare. Those with the same text are read and compiled once.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::Kind;
use super::builder::Host;
use crate::headers::MirroredArgument;
use crate::json;
use crate::message::MAX_NESTING;
use crate::schema::{Schema, rewrite};

/// In a list, a schema is inside its definition.
const MAX_DEPTH: usize = MAX_NESTING - 1;

/// What a schema is declared as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Role {
    pub kind: Kind,
    pub is_input: bool,
    /// A library made it, so it is tidied for clients.
    pub is_generated: bool,
}

pub(super) struct Declared {
    /// As clients get it. A tree would be ten times the size.
    pub listed: String,
    pub checker: Schema,
    pub mirrored: Vec<MirroredArgument>,
    /// Whether it allows something other than an object.
    pub is_loose: bool,
}

#[derive(Default)]
pub(super) struct Schemas {
    by_text: FxHashMap<Role, FxHashMap<Box<str>, Arc<Declared>>>,
    /// How many more may be added before those of removed definitions are dropped.
    room: usize,
}

impl Schemas {
    /// An error continues a sentence that starts with the schema's key.
    pub fn declare(&mut self, text: &str, role: Role, host: Host) -> Result<Arc<Declared>, String> {
        if let Some(known) = self.by_text.get(&role).and_then(|known| known.get(text)) {
            return Ok(known.clone());
        }
        let declared = Arc::new(Declared::read(text, role, host)?);
        self.room = self.room.checked_sub(1).unwrap_or_else(|| self.drop_unused());
        self.by_text.entry(role).or_default().insert(text.into(), declared.clone());
        Ok(declared)
    }

    /// Gives how many are left.
    fn drop_unused(&mut self) -> usize {
        let sweep = |known: &mut FxHashMap<_, _>| {
            known.retain(|_, declared| Arc::strong_count(declared) > 1);
            known.len()
        };
        self.by_text.values_mut().map(sweep).sum()
    }
}

impl Declared {
    fn read(text: &str, role: Role, host: Host) -> Result<Self, String> {
        let invalid = |cause| format!("is invalid: {cause}");
        if !json::is_object(text) {
            return Err("must be an object".into());
        }
        let mut schema: Value =
            serde_json::from_str(text).map_err(|cause| invalid(cause.to_string()))?;
        if role.is_generated {
            rewrite::tidy(&mut schema);
        }
        if role.is_input {
            if schema.get("type").is_some_and(|kind| kind != "object") {
                return Err("must describe an object".into());
            }
            schema["type"] = "object".into();
        }
        let listed = schema.to_string();
        // Inlining references can do that.
        if json::is_nested_deeper(&listed, MAX_DEPTH) {
            return Err(format!("is nested deeper than the limit of {MAX_DEPTH}"));
        }
        if role.is_input && host.rounds_large_integers {
            rewrite::bound_integers(&mut schema);
        }
        let checker = Schema::compile(&schema).map_err(invalid)?;
        let mirrored = match role.is_input && role.kind == Kind::Tool {
            true => MirroredArgument::declared_in(&schema).map_err(invalid)?,
            false => Vec::new(),
        };
        Ok(Self { listed, checker, mirrored, is_loose: schema["type"] != "object" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INPUT: Role = Role { kind: Kind::Tool, is_input: true, is_generated: false };

    #[test]
    fn a_text_is_shared_only_within_its_role() {
        let (mut schemas, text) =
            (Schemas::default(), r#"{"$schema":"http://json-schema.org/draft-07/schema#"}"#);
        let mut declare = |role| schemas.declare(text, role, Host::default()).unwrap();
        let input = declare(INPUT);
        assert!(Arc::ptr_eq(&input, &declare(INPUT)));
        assert_eq!(declare(Role { is_input: false, ..INPUT }).listed, text);
        assert_eq!(declare(Role { is_generated: true, ..INPUT }).listed, r#"{"type":"object"}"#);
    }

    #[test]
    fn schemas_that_come_and_go_do_not_pile_up() {
        let mut schemas = Schemas::default();
        let kept = schemas.declare("{}", INPUT, Host::default()).unwrap();
        for version in 0..100 {
            let text = format!(r#"{{"title":"{version}"}}"#);
            schemas.declare(&text, INPUT, Host::default()).unwrap();
        }
        assert!(schemas.by_text[&INPUT].len() <= 3);
        assert!(Arc::ptr_eq(&kept, &schemas.by_text[&INPUT]["{}"]));
    }
}
