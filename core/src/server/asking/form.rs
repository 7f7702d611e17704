//! Elicitation by form.

use serde_json::Value;

use super::question::{bad_question, declares, missing};
use crate::RpcError;
use crate::json::Object;
use crate::revision::Feature;
use crate::schema::{Schema, rewrite};
use crate::server::Request;

/// Fits a form's params to the client, and gives the schema that its answer must match.
pub(super) fn fit(
    params: &mut Object,
    request: &Request,
    is_generated: bool,
) -> Result<Schema, RpcError> {
    if !request.revision.has(Feature::Elicitation) || !declares(request, &["elicitation"]) {
        return Err(missing(&["elicitation"]));
    }
    // A client that names no mode takes forms.
    if declares(request, &["elicitation", "url"]) && !declares(request, &["elicitation", "form"]) {
        return Err(missing(&["elicitation", "form"]));
    }
    let mut form: Value = serde_json::from_str(params.get("requestedSchema").unwrap_or("{}"))
        .map_err(bad_question)?;
    if is_generated {
        rewrite::tidy(&mut form);
    }
    let Some(root) = form.as_object_mut() else {
        return Err(bad_question("a form must be a schema"));
    };
    root.entry("type").or_insert("object".into());
    root.entry("properties").or_insert(Value::Object(Default::default()));
    if form["type"] != "object" {
        return Err(bad_question("a form must describe an object"));
    }
    let mut checked = form.clone();
    // A person fills it in, and the client that shows it most likely has doubles.
    rewrite::bound_integers(&mut checked);
    let schema = Schema::compile(&checked).map_err(bad_question)?;

    let is_rich = request.revision.has(Feature::RichElicitation);
    for (name, field) in form["properties"].as_object_mut().into_iter().flatten() {
        match field["type"].as_str() {
            Some("string") if !is_rich => name_choices_the_old_way(field),
            Some("string" | "number" | "integer" | "boolean") => {}
            Some("array")
                if field["items"].get("enum").or(field["items"].get("anyOf")).is_some() =>
            {
                if !is_rich {
                    return Err(missing(&["elicitation", "form"]));
                }
            }
            _ => {
                return Err(bad_question(format!(
                    "form field {name:?} must be a string, number, boolean or choice"
                )));
            }
        }
        // Clients refuse a whole form over a format that the protocol does not list.
        if field["format"]
            .as_str()
            .is_some_and(|format| !matches!(format, "email" | "uri" | "date" | "date-time"))
        {
            field.as_object_mut().map(|field| field.shift_remove("format"));
        }
    }
    if !is_rich {
        params.remove("mode");
    }
    params.set("requestedSchema", form.to_string());
    Ok(schema)
}

/// `oneOf: [{ const, title }]` becomes `enum` and `enumNames`.
fn name_choices_the_old_way(field: &mut Value) {
    let Some(Value::Array(choices)) =
        field.as_object_mut().and_then(|field| field.shift_remove("oneOf"))
    else {
        return;
    };
    field["enum"] = choices.iter().map(|choice| choice["const"].clone()).collect();
    field["enumNames"] = choices
        .iter()
        .map(|choice| choice.get("title").unwrap_or(&choice["const"]).clone())
        .collect();
}
