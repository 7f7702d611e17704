//! Changes to a schema that keep its meaning but suit a client or a host.

use serde_json::{Map, Value, json};

const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;
/// Inlining stops after this many references: shared ones can multiply without end.
const MAX_INLINED: usize = 1000;

/// The schemas directly inside `schema`.
pub(crate) fn subschemas(schema: &mut Value) -> Vec<&mut Value> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match keyword.as_str() {
            "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                found.extend(value.as_object_mut().into_iter().flat_map(Map::values_mut));
            }
            "allOf" | "anyOf" | "oneOf" | "prefixItems" | "items" if value.is_array() => {
                found.extend(value.as_array_mut().into_iter().flatten());
            }
            "items"
            | "additionalItems"
            | "unevaluatedItems"
            | "contains"
            | "propertyNames"
            | "additionalProperties"
            | "unevaluatedProperties"
            | "not"
            | "if"
            | "then"
            | "else" => {
                found.push(value);
            }
            _ => {}
        }
    }
    found
}

/// Calls `visit` on `schema` and on each schema inside it.
pub(crate) fn walk(schema: &mut Value, visit: &mut impl FnMut(&mut Value)) {
    visit(schema);
    for inner in subschemas(schema) {
        walk(inner, visit);
    }
}

/// Puts a schema that a library generated in the form that the most clients accept: no dialect
/// label, `{}` for `true`, and references inlined unless they recur.
pub(crate) fn tidy(schema: &mut Value) {
    let Some(root) = schema.as_object_mut() else { return };
    root.shift_remove("$schema");
    let definitions = root.shift_remove("$defs").unwrap_or_default();
    let mut inliner = Inliner { definitions: &definitions, open: Vec::new(), budget: MAX_INLINED };
    inliner.inline(schema);

    let mut still_referred_to = false;
    walk(schema, &mut |node| still_referred_to |= node.get("$ref").is_some());
    if still_referred_to && !definitions.is_null() {
        schema["$defs"] = definitions;
    }
    walk(schema, &mut |node| {
        if *node == Value::Bool(true) {
            *node = json!({});
        }
    });
}

/// Whether it has `anyOf` or `oneOf`, and a reference that inlining does not remove.
pub(crate) fn has_recursive_union(schema: &Value) -> bool {
    mentions(schema, &["anyOf", "oneOf"]) && {
        let mut inlined = schema.clone();
        tidy(&mut inlined);
        mentions(&inlined, &["$ref", "$dynamicRef", "$recursiveRef"])
    }
}

/// Whether one of `keywords` is a key anywhere in `value`.
pub(crate) fn mentions(value: &Value, keywords: &[&str]) -> bool {
    match value {
        Value::Object(members) => members
            .iter()
            .any(|(key, inner)| keywords.contains(&key.as_str()) || mentions(inner, keywords)),
        Value::Array(elements) => elements.iter().any(|inner| mentions(inner, keywords)),
        _ => false,
    }
}

struct Inliner<'a> {
    definitions: &'a Value,
    /// The references being expanded around the current schema.
    open: Vec<String>,
    budget: usize,
}

impl Inliner<'_> {
    fn inline(&mut self, schema: &mut Value) {
        for inner in subschemas(schema) {
            self.inline(inner);
        }
        let Some(reference) = schema["$ref"].as_str().map(str::to_owned) else { return };
        let target = reference.strip_prefix("#/$defs").and_then(|at| self.definitions.pointer(at));
        let Some(mut target) = target.filter(|_| self.budget > 0).cloned() else { return };
        if self.open.contains(&reference) {
            return;
        }
        self.budget -= 1;
        self.open.push(reference);
        self.inline(&mut target);
        self.open.pop();

        let (Value::Object(siblings), Value::Object(mut target)) = (schema, target) else { return };
        let is_note = |key: &str| matches!(key, "$ref" | "title" | "description" | "default");
        if siblings.keys().all(|key| is_note(key) || !target.contains_key(key)) {
            siblings.shift_remove("$ref");
            target.append(siblings);
            *siblings = target;
        }
    }
}

/// Limits integers to those that a double holds exactly, for hosts that would round the others.
pub(crate) fn bound_integers(schema: &mut Value) {
    walk(schema, &mut |node| {
        let allows = |name: &str| match &node["type"] {
            Value::Array(types) => types.iter().any(|kind| kind == name),
            kind => kind == name,
        };
        if !allows("integer") || allows("number") {
            return;
        }
        for (keyword, bound) in [("maximum", MAX_SAFE_INTEGER), ("minimum", -MAX_SAFE_INTEGER)] {
            let is_inside = |own: f64| own * bound.signum() as f64 <= MAX_SAFE_INTEGER as f64;
            if !node[keyword].as_f64().is_some_and(is_inside) {
                node[keyword] = bound.into();
            }
        }
    });
}

/// The schema of `{ "result": value }`, for revisions whose structured content must be an object.
pub(crate) fn wrap_in_result(schema: &Value) -> Value {
    let mut inner = schema.clone();
    walk(&mut inner, &mut |node| {
        let pointer = node["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'));
        if let Some(pointer) = pointer.filter(|at| at.is_empty() || at.starts_with('/')) {
            node["$ref"] = format!("#/properties/result{pointer}").into();
        }
    });
    let dialect = inner.as_object_mut().and_then(|inner| inner.shift_remove("$schema"));
    let mut wrapper =
        json!({ "type": "object", "properties": { "result": inner }, "required": ["result"] });
    if let Some(dialect) = dialect {
        wrapper["$schema"] = dialect;
    }
    wrapper
}
