//! Recognises the simple schemas that most tools have, which cannot fail to compile.

use std::collections::HashSet;

use serde_json::Value;

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

/// `false` says nothing about a schema: it is then compiled, and judged, at once.
pub(super) fn is_plain(schema: &Value) -> bool {
    let is_type = |name: &Value| TYPES.iter().any(|known| name == known);
    let Value::Object(members) = schema else { return schema.is_boolean() };
    members.iter().all(|(keyword, value)| match (keyword.as_str(), value) {
        ("type", Value::Array(names)) => {
            !names.is_empty() && names.iter().all(is_type) && are_distinct_strings(names)
        }
        ("type", name) => is_type(name),
        ("required", Value::Array(names)) => are_distinct_strings(names),
        ("properties", Value::Object(properties)) => properties.values().all(is_plain),
        ("items" | "additionalProperties", inner) => is_plain(inner),
        ("anyOf", Value::Array(branches)) => !branches.is_empty() && branches.iter().all(is_plain),
        ("minLength" | "maxLength" | "minItems" | "maxItems", count) => count.is_u64(),
        ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", Value::Number(_))
        | ("title" | "description" | "format", Value::String(_))
        | ("enum", Value::Array(_))
        | ("default" | "const", _) => true,
        _ => false,
    })
}

fn are_distinct_strings(values: &[Value]) -> bool {
    values.iter().filter_map(Value::as_str).collect::<HashSet<_>>().len() == values.len()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::{JsonText, build, build_plain};
    use super::*;

    #[test]
    fn a_plain_schema_is_valid_and_judges_as_it_would_under_2020_12() {
        let keywords = "type required properties items additionalProperties anyOf minLength \
            maxLength minItems maxItems minimum maximum exclusiveMinimum exclusiveMaximum title \
            description format enum default const pattern $ref";
        let values = json!([
            null, true, 0, -1, 1.0, 1.5, u64::MAX, "", "string", "(", "email", [], [1], ["a"], ["a", "a"],
            ["null", "string"], ["null", "null"], [{}], [true], {}, { "a": 1 }, { "a": {} },
            { "$ref": "#/none" }, { "a": { "$ref": "#/none" } }, { "$id": 1 }, { "type": "none" }
        ]);
        for keyword in keywords.split_whitespace() {
            let schemas = values.as_array().unwrap().iter().map(|value| json!({ keyword: value }));
            let plain: Vec<_> = schemas.filter(is_plain).collect();
            assert_eq!(plain.is_empty(), matches!(keyword, "pattern" | "$ref"));
            for schema in plain {
                let validators =
                    [build(&schema), build_plain(&schema.to_string())].map(Result::unwrap);
                for value in values.as_array().unwrap().iter().map(Value::to_string) {
                    let document = JsonText::parse(value.as_bytes()).unwrap();
                    let [full, plain] =
                        validators.each_ref().map(|it| it.is_valid(document.root()));
                    assert_eq!(full, plain, "{value} under {schema}");
                }
            }
        }
    }
}
