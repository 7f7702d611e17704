//! Tool definitions that make some client, or the model API behind it, drop a tool or all of them.

use std::collections::HashSet;

use chainlesschain_mcp_catalog::Finding;
use chainlesschain_mcp_core::{Builder, HandlerId, Kind, Options};
use serde_json::{Value, json};

pub fn check(tools: &[Value]) -> Vec<Finding> {
    let mut names = HashSet::new();
    let mut findings = Vec::new();
    for tool in tools {
        let name = tool["name"].as_str().unwrap_or_default();
        let mut report = |detail: &str| findings.push(Finding::new("schema", Some(name), detail));
        let is_plain = name.chars().all(|each| each.is_ascii_alphanumeric() || "_-".contains(each));
        if !is_plain || !(1..=64).contains(&name.len()) {
            report("model APIs want a name of 1 to 64 letters, digits, _ and -");
        }
        if !names.insert(name) {
            report("two tools have this name");
        }
        let input = &tool["inputSchema"];
        if input["type"] != "object" {
            report(r#"inputSchema needs "type": "object""#);
        } else if let Err(error) = compile(tool) {
            report(&error.to_string());
        }
        for key in ["anyOf", "oneOf", "allOf"].into_iter().filter(|key| input.get(key).is_some()) {
            report(&format!("model APIs refuse {key} at the top of inputSchema"));
        }
        walk(input, "inputSchema", &mut report);
    }
    findings
}

/// The server engine refuses a schema that is not valid, or whose `$ref`s lead nowhere.
fn compile(tool: &Value) -> Result<(), chainlesschain_mcp_core::Error> {
    let mut definition = json!({ "name": "tool", "inputSchema": tool["inputSchema"] });
    if let Some(output) = tool.get("outputSchema") {
        definition["outputSchema"] = output.clone();
    }
    let builder = Builder::new(Options::parse("{}")?);
    builder.register(Kind::Tool, &definition.to_string(), HandlerId(0)).build([0; 32], 0).map(drop)
}

fn walk(schema: &Value, path: &str, report: &mut impl FnMut(&str)) {
    if schema.is_boolean() {
        report(&format!("{path} is {schema}; some clients take only an object there"));
    }
    if schema["type"] == "array" && schema.get("items").is_none() {
        report(&format!("{path} is an array without items, which some clients refuse"));
    }
    for key in ["properties", "$defs", "definitions"] {
        for (name, inner) in schema[key].as_object().into_iter().flatten() {
            walk(inner, &format!("{path}/{key}/{name}"), report);
        }
    }
    for key in ["anyOf", "oneOf", "allOf", "prefixItems"] {
        for (index, inner) in schema[key].as_array().into_iter().flatten().enumerate() {
            walk(inner, &format!("{path}/{key}/{index}"), report);
        }
    }
    for key in ["items", "additionalProperties"].into_iter().filter(|key| schema[key].is_object()) {
        walk(&schema[key], &format!("{path}/{key}"), report);
    }
}
