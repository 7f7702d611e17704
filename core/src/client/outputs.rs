//! Checks a tool's result against the `outputSchema` that the server listed for it.

use std::collections::HashMap;
use std::sync::OnceLock;

use serde_json::Value;

use super::Failure;
use crate::error::excerpt;
use crate::json;
use crate::schema::{self, Schema};

/// A schema is the server's text, and references can make a short one take for ever. These bound
/// it as it would be with each reference written out.
const MAX_DEPTH: usize = 64;
const MAX_VALUES: usize = 10_000;
/// For its values times the bytes of a result: each may have to look at all of them.
const MAX_WORK: usize = 200_000_000;

/// A schema, and how many values it has.
type Weighed = (Schema, usize);

/// By the tool's name. A schema is compiled at its first use, and is `None` if it cannot be.
#[derive(Default)]
pub(super) struct OutputSchemas(HashMap<String, (String, OnceLock<Option<Weighed>>)>);

impl OutputSchemas {
    /// Takes a result of `tools/list`.
    pub fn learn(&mut self, list: &str) {
        let tools = json::pick(list, ["tools"])[0].and_then(json::elements);
        for tool in tools.into_iter().flatten() {
            let [name, schema] = json::pick(tool, ["name", "outputSchema"]);
            let name = name.and_then(json::as_str).unwrap_or_default();
            match schema {
                Some(schema) => self.0.insert(name.into(), (schema.into(), OnceLock::new())),
                None => self.0.remove(&*name),
            };
        }
    }

    pub fn forget(&mut self) {
        self.0.clear();
    }

    pub fn check(&self, tool: &str, result: &str) -> Result<(), Failure> {
        let Some((text, compiled)) = self.0.get(tool) else { return Ok(()) };
        let size = result.len();
        let result = json::Object::parse(result).unwrap_or_default();
        if result.get("isError") == Some("true") {
            return Ok(());
        }
        let compiled = compiled.get_or_init(|| compile(text)).as_ref();
        let Some((schema, _)) =
            compiled.filter(|(_, values)| values.saturating_mul(size) <= MAX_WORK)
        else {
            return Ok(());
        };
        // Here `null` is a value.
        let content = result.iter().filter(|(key, _)| *key == "structuredContent").last();
        let problem = match content.map(|(_, content)| schema.check(content)) {
            Some(Ok(())) => return Ok(()),
            Some(Err(violations)) => format!("does not match it:{}", schema::describe(&violations)),
            None => "has no structuredContent".into(),
        };
        let tool = excerpt(tool);
        Err(Failure::protocol(format!("{tool} lists an outputSchema, but its result {problem}")))
    }
}

fn compile(text: &str) -> Option<Weighed> {
    let schema: Value = serde_json::from_str(text).ok()?;
    let mut budget = MAX_VALUES;
    weigh(&schema, &schema, 0, &mut budget)?;
    Some((Schema::compile(&schema).ok()?, MAX_VALUES - budget))
}

/// `None` past a limit, and for keywords whose cost cannot be told this way.
fn weigh(value: &Value, root: &Value, depth: usize, budget: &mut usize) -> Option<()> {
    *budget = budget.checked_sub(1).filter(|_| depth <= MAX_DEPTH)?;
    let mut inner = |value| weigh(value, root, depth + 1, budget);
    match value {
        Value::Array(elements) => elements.iter().try_for_each(inner),
        Value::Object(members) => {
            members.iter().try_for_each(|(key, member)| match (key.as_str(), member.as_str()) {
                ("$ref", Some(to)) if !to.contains('%') => {
                    inner(root.pointer(to.strip_prefix('#')?)?)
                }
                ("$id" | "id", Some(_)) if depth > 0 => None,
                ("$ref" | "$dynamicRef" | "$recursiveRef" | "pattern", Some(_)) => None,
                ("unevaluatedProperties" | "unevaluatedItems" | "patternProperties", _) => None,
                _ => inner(member),
            })
        }
        _ => Some(()),
    }
}
