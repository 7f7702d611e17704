//! Between Rust types and the engine's JSON text.

use std::any::{Any, TypeId};
use std::mem;

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, RestrictFormats};
use schemars::{JsonSchema, Schema};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Deserializer, Value, json};

use crate::{Context, Elicited, IntoResponse, Pending, Question, Response};

/// What a handler can take: a struct or map that is `Deserialize` and `JsonSchema`, a
/// `serde_json::Value` for anything, or `()` for nothing.
pub trait Arguments: DeserializeOwned + JsonSchema + 'static {}

impl<Input: DeserializeOwned + JsonSchema + 'static> Arguments for Input {}

impl<Output: Serialize + JsonSchema + 'static> IntoResponse for Output {
    fn into_response(mut self) -> Response {
        let value: &mut dyn Any = &mut self;
        if let Some(text) = value.downcast_mut::<String>() {
            return Response::Text(mem::take(text));
        }
        // serde_json would write `null`.
        match value.downcast_ref::<f64>().filter(|number| !number.is_finite()) {
            Some(number) => Response::Unserializable(format!("JSON cannot hold {number}")),
            None => Response::json(self),
        }
    }

    fn output_schema() -> Option<Value> {
        let schema = schema_of::<Self>(SchemaSettings::draft2020_12().for_serialize());
        schema["type"].as_str().is_some_and(|it| it != "string" && it != "null").then_some(schema)
    }
}

impl Question {
    /// Shows the user a form with the fields of `Form`: strings, numbers, booleans and enums.
    pub fn elicit<Form: JsonSchema>(message: &str) -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| settings.inline_subschemas = true)
            .with_transform(RecursiveTransform(fit_form_field));
        let mut question = Self::form(message, schema_of::<Form>(settings));
        question.0["generated"] = true.into();
        question
    }
}

impl Context {
    /// Asks the user, as [`Question::elicit`].
    pub fn elicit<Form: Arguments>(&self, message: &str) -> Pending<Elicited<Form>> {
        self.ask(Question::elicit::<Form>(message))
    }
}

pub(super) fn input_schema<Input: Arguments>() -> Option<Value> {
    let is_open = [TypeId::of::<()>(), TypeId::of::<Value>()].contains(&TypeId::of::<Input>());
    (!is_open).then(|| schema_of::<Input>(SchemaSettings::draft2020_12()))
}

/// Fails with `[{ path, message }]`: a type can be stricter than its schema.
pub(super) fn read<Input: Arguments>(arguments: &str) -> Result<Input, String> {
    let arguments = if TypeId::of::<Input>() == TypeId::of::<()>() { "null" } else { arguments };
    serde_json::from_str(arguments).map_err(|cause| {
        // Tracking the path takes time, so that is left for a second pass.
        let tracked = serde_path_to_error::deserialize(&mut Deserializer::from_str(arguments));
        let path = tracked.map(|_: Input| ()).err().map(|error| error.path().to_string());
        let path = path.filter(|path| path != ".").unwrap_or_default();
        json!([{ "path": path, "message": cause.to_string() }]).to_string()
    })
}

/// A URI's variables are text. This reads those that `schema` has as numbers or booleans.
pub(super) fn unquote(variables: &str, schema: &Value) -> Option<String> {
    let mut variables = serde_json::from_str(variables).ok()?;
    unquote_within(&mut variables, schema, schema);
    Some(variables.to_string())
}

fn unquote_within(value: &mut Value, schema: &Value, root: &Value) {
    // A newtype is a reference, and an `Option` of one is that or null.
    let reference = schema["$ref"].as_str().or(schema["anyOf"][0]["$ref"].as_str());
    let schema = reference.and_then(|it| root.pointer(it.strip_prefix('#')?)).unwrap_or(schema);
    let kind = schema["type"].as_str().or(schema["type"][0].as_str());
    match value {
        Value::Object(members) => (members.iter_mut())
            .for_each(|(name, member)| unquote_within(member, &schema["properties"][name], root)),
        Value::Array(items) => {
            items.iter_mut().for_each(|item| unquote_within(item, &schema["items"], root));
        }
        Value::String(text) if matches!(kind, Some("integer" | "number" | "boolean")) => {
            if let Ok(plain @ (Value::Number(_) | Value::Bool(_))) = text.parse() {
                *value = plain;
            }
        }
        _ => {}
    }
}

fn schema_of<Described: JsonSchema>(settings: SchemaSettings) -> Value {
    // Validators in clients warn of formats such as `uint32`.
    let generator = settings.with_transform(RestrictFormats::default()).into_generator();
    let mut schema = generator.into_root_schema_for::<Described>();
    if schema.get("title").is_some_and(|title| *title == *Described::schema_name()) {
        schema.remove("title");
    }
    schema.into()
}

/// In a form an `Option` is a field that may be left out, never a null, and a choice is a string.
fn fit_form_field(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get("type")
        && let [only] = &types.iter().filter(|it| *it != "null").collect::<Vec<_>>()[..]
    {
        schema.insert("type".into(), (*only).clone());
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
}
