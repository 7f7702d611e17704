//! JSON Schema validation. Nothing else in the engine names the `jsonschema` crate.

mod plain;
pub(crate) mod rewrite;

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, LazyLock, OnceLock};

use jsonschema::json::{
    Array as _, JsonNumber as _, JsonText, JsonTextNode, Node as _, Object as _,
};
use jsonschema::{Draft, PatternOptions, Retrieve, ValidationOptions, Validator};
use memchr::memmem::Finder;
use serde_json::Value;

use crate::json::{self, Object};
use crate::message::MAX_NESTING;

/// For patterns with lookaround, which the linear engine cannot run.
const BACKTRACK_LIMIT: usize = 100_000;
/// Past this size only the first violation is sought: each one found costs memory.
const EXHAUSTIVE_UP_TO: usize = 64 << 10;
const MAX_REPORTED: usize = 20;

/// Where any crate in the build turns on certain features of `serde_json`, it reads such a key as
/// an instruction, and the validator then panics.
const SERDE_PRIVATE: &str = "$serde_json::private";

/// Explaining why no branch of a recursive union fits takes time exponential in the value's depth.
const EXPLAINED_DEPTH: usize = 4;
const MAX_DECODING_ROUNDS: usize = 8;

pub(crate) struct Schema {
    /// JSON text, only where `validator` waits for its first use.
    source: String,
    validator: OnceLock<Result<Validator<JsonText>, String>>,
    has_recursive_union: bool,
}

/// One broken rule. It never quotes the value, which may be large or private.
#[derive(Debug)]
pub(crate) struct Violation {
    /// A JSON pointer.
    pub path: String,
    pub rule: String,
}

impl Schema {
    /// Compiles under the schema's `$schema`, or as 2020-12. A plain one waits for its first use:
    /// compiling every tool's would be most of a server's start.
    pub fn compile(schema: &Value) -> Result<Self, String> {
        let source = plain::is_plain(schema).then(|| schema.to_string());
        let (source, validator) = match source {
            Some(source) if !json::is_nested_deeper(&source, MAX_NESTING) => {
                (source, OnceLock::new())
            }
            _ => (String::new(), OnceLock::from(Ok(build(schema)?))),
        };
        Ok(Self { source, validator, has_recursive_union: rewrite::has_recursive_union(schema) })
    }

    pub fn check(&self, json: &str) -> Result<(), Vec<Violation>> {
        let whole = |rule: String| vec![Violation { path: String::new(), rule }];
        let validator = self.validator.get_or_init(|| build_plain(&self.source)).as_ref();
        let validator =
            validator.map_err(|cause| whole(format!("the schema is invalid: {cause}")))?;
        let document =
            JsonText::parse(json.as_bytes()).map_err(|cause| whole(cause.to_string()))?;
        if may_have_private_key(json) && has_private_key(document.root()) {
            return Err(whole(format!("no key may start with {SERDE_PRIVATE}")));
        }
        if validator.is_valid(document.root()) {
            return Ok(());
        }
        if self.has_recursive_union && json::is_nested_deeper(json, EXPLAINED_DEPTH) {
            return Err(whole(
                "the value does not match the schema, somewhere in its nesting".into(),
            ));
        }
        let errors: Vec<_> = if json.len() <= EXHAUSTIVE_UP_TO {
            validator.iter_errors(document.root()).collect()
        } else {
            validator.validate(document.root()).err().into_iter().collect()
        };
        let describe = |error: &jsonschema::ValidationError| Violation {
            path: error.instance_path().to_string(),
            rule: format!("{} ({})", error.masked(), error.kind().keyword()),
        };
        Err(errors.iter().map(describe).collect())
    }

    /// Checks an object of arguments. Models often send an array, object or number as a string of
    /// JSON, so where such a string is invalid and its JSON is valid, the JSON is taken.
    pub fn check_arguments<'a>(&self, json: &'a str) -> Result<Cow<'a, str>, Vec<Violation>> {
        let Err(violations) = self.check(json) else { return Ok(Cow::Borrowed(json)) };
        let mut decoded = decode_invalid_strings(json, &violations);
        // A large value shows its violations one at a time.
        for _ in 0..MAX_DECODING_ROUNDS {
            let Some(candidate) = decoded else { break };
            match self.check(&candidate) {
                Ok(()) => return Ok(Cow::Owned(candidate)),
                Err(remaining) => decoded = decode_invalid_strings(&candidate, &remaining),
            }
        }
        Err(violations)
    }
}

fn options() -> ValidationOptions<'static, Arc<dyn Retrieve>, JsonText> {
    jsonschema::options_for::<JsonText>().offline()
}

fn build(schema: &Value) -> Result<Validator<JsonText>, String> {
    let backtracking = PatternOptions::fancy_regex().backtrack_limit(BACKTRACK_LIMIT);
    options()
        .with_pattern_options(PatternOptions::regex())
        .build(schema)
        .or_else(|_| options().with_pattern_options(backtracking).build(schema))
        .map_err(|cause| match cause.instance_path().as_str() {
            "" => cause.to_string(),
            path => format!("at {path}: {cause}"),
        })
}

/// It means the same under draft 6, whose meta-schema takes far less to compile.
fn build_plain(source: &str) -> Result<Validator<JsonText>, String> {
    let schema = &serde_json::from_str(source).map_err(|cause| cause.to_string())?;
    let as_draft_6 = options().with_draft(Draft::Draft6).should_validate_formats(false);
    as_draft_6.build(schema).or_else(|_| build(schema))
}

/// `None` if no invalid argument is a string of JSON.
fn decode_invalid_strings(arguments: &str, violations: &[Violation]) -> Option<String> {
    let invalid: HashSet<&str> =
        violations.iter().filter_map(|violation| violation.path.strip_prefix('/')).collect();
    let mut arguments = Object::parse(arguments)?;
    let mut changed = false;
    for (_, value) in arguments.iter_mut().filter(|(name, _)| invalid.contains(name)) {
        let Some(inner) = json::as_str(value) else { continue };
        if let Ok(decoded) = json::checked(&inner) {
            *value = json::replace_lone_surrogates(decoded).into_owned().into();
            changed = true;
        }
    }
    changed.then(|| arguments.to_json())
}

/// Escapes could spell such a key too.
fn may_have_private_key(json: &str) -> bool {
    static SIGNS: LazyLock<[Finder; 2]> =
        LazyLock::new(|| [SERDE_PRIVATE, r"\u00"].map(Finder::new));
    SIGNS.iter().any(|sign| sign.find(json.as_bytes()).is_some())
}

fn has_private_key(node: JsonTextNode) -> bool {
    let is_private =
        |(key, value): (Cow<str>, _)| key.starts_with(SERDE_PRIVATE) || has_private_key(value);
    node.as_object().is_some_and(|object| object.members().any(is_private))
        || node.as_array().is_some_and(|array| array.elements().any(has_private_key))
}

/// Violations as a list that a model or a person can act on.
pub(crate) fn describe(violations: &[Violation]) -> String {
    let cut = |text: &str| text.chars().take(500).collect::<String>();
    let mut list = String::new();
    for Violation { path, rule } in violations.iter().take(MAX_REPORTED) {
        let path = if path.is_empty() { "(root)" } else { path };
        list += &format!("\n- {}: {}", cut(path), cut(rule));
    }
    if violations.len() > MAX_REPORTED {
        list += &format!("\n- and {} more", violations.len() - MAX_REPORTED);
    }
    list
}

/// Text that is equal for equal values, whatever their spacing, escapes and key order.
pub(crate) fn canonical(json: &str) -> String {
    fn write(node: JsonTextNode, out: &mut String) {
        if let Some(object) = node.as_object() {
            let mut members: Vec<_> = object.members().collect();
            members.sort_by(|(a, _), (b, _)| a.cmp(b));
            out.push('{');
            for (key, value) in members {
                out.push_str(&json::quote(&key));
                write(value, out);
            }
            out.push('}');
        } else if let Some(array) = node.as_array() {
            out.push('[');
            array.elements().for_each(|element| write(element, out));
            out.push(']');
        } else if let Some(number) = node.as_number() {
            out.extend([&number.as_str(), ","]);
        } else {
            out.push_str(&node.to_value().to_string());
        }
    }
    let Ok(document) = JsonText::parse(json.as_bytes()) else { return json.to_owned() };
    let mut out = String::with_capacity(json.len());
    write(document.root(), &mut out);
    out
}
