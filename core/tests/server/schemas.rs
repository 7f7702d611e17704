use chainlesschain_mcp_core::{Builder, Kind, Options};
use serde_json::{Value, json};

use crate::support::*;

/// The arguments that the handler gets, or what the model is told.
fn check_in(mut pair: Pair, schema: Value, arguments: &str) -> Result<String, String> {
    pair.register(Kind::Tool, json!({ "name": "t", "inputSchema": schema }));
    let stream = pair.engine.open_stream();
    pair.send(stream, format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"t","arguments":{arguments}}}}}"#));
    match pair.calls().first() {
        Some(call) => Ok(call.arguments().to_owned()),
        None => Err(pair.wire(stream).message()["result"]["content"][0]["text"]
            .as_str()
            .unwrap()
            .to_owned()),
    }
}

fn check(properties: Value, arguments: &str) -> Result<String, String> {
    check_in(Pair::new(json!({})), json!({ "properties": properties }), arguments)
}

#[test]
fn each_violation_has_its_path_and_rule() {
    let properties = json!({ "n": { "maximum": 5 }, "xs": { "items": { "type": "string" } } });
    let told = check(properties, r#"{"n":6,"xs":["a",1]}"#).unwrap_err();
    assert!(
        told.contains("/n: ")
            && told.contains("(maximum)")
            && told.contains("/xs/1: ")
            && told.contains("(type)"),
        "{told}"
    );
}

#[test]
fn a_string_of_json_is_decoded_only_where_the_string_is_invalid() {
    let properties = json!({ "xs": { "type": "array" }, "s": { "type": "string" } });
    assert_eq!(
        check(properties.clone(), r#"{"xs":"[1,2]","s":"{}"}"#).unwrap(),
        r#"{"xs":[1,2],"s":"{}"}"#
    );
    assert!(check(properties, r#"{"xs":"{}"}"#).unwrap_err().contains("/xs"));
}

#[test]
fn large_integers_are_exact_or_refused() {
    let (schema, arguments) =
        (json!({ "properties": { "n": { "type": "integer" } } }), r#"{"n":9007199254740993}"#);
    assert_eq!(check_in(Pair::new(json!({})), schema.clone(), arguments).unwrap(), arguments);
    let rounding_host =
        Pair::from(Builder::new(Options::parse("{}").unwrap()).safe_integers_only());
    assert!(check_in(rounding_host, schema, arguments).unwrap_err().contains("9007199254740991"));
}

#[test]
fn a_draft_07_schema_is_read_as_one() {
    let schema = json!({ "$schema": "http://json-schema.org/draft-07/schema#", "properties": { "pair": { "items": [{ "type": "string" }] } } });
    assert!(check_in(Pair::new(json!({})), schema.clone(), r#"{"pair":["a",1]}"#).is_ok());
    assert!(check_in(Pair::new(json!({})), schema, r#"{"pair":[1]}"#).is_err());
}

#[test]
fn patterns_may_look_around_and_never_run_away() {
    let hostile = format!(r#"{{"s":"{}!"}}"#, "a".repeat(200));
    assert!(check(json!({ "s": { "pattern": "^(a+)+$" } }), &hostile).is_err());
    assert!(check(json!({ "s": { "pattern": "^(?!b)(a+)+\\1$" } }), &hostile).is_err());
    assert!(check(json!({ "s": { "pattern": "^(?!b)a" } }), &hostile).is_ok());
}

#[test]
fn the_private_key_of_serde_json_cannot_crash_the_validator() {
    let either = json!({ "v": { "anyOf": [{ "type": "string" }, { "type": "array" }] } });
    assert!(check(either, r#"{"v":{"$serde_json::private::RawValue":5}}"#).is_err());
    let fixed = json!({ "v": { "enum": [[1], { "a": 1 }] }, "u": { "uniqueItems": true } });
    assert!(check(fixed.clone(), r#"{"v":{"$serde_json::private::RawValue":"[1]"}}"#).is_err());
    let many = vec![r#"{"\u0024serde_json::private::RawValue":5}"#; 40].join(",");
    assert!(check(fixed, &format!(r#"{{"u":[{many}]}}"#)).is_err());
}

#[test]
fn generated_schemas_are_tidied_for_clients() {
    let mut pair = Pair::new(json!({}));
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "properties": { "a": { "$ref": "#/$defs/name", "description": "d" }, "b": true, "$ref": { "const": true } },
        "$defs": { "name": { "type": "string" } },
    });
    let tree = json!({ "type": "object", "properties": { "t": { "$ref": "#/$defs/t" } }, "$defs": { "t": { "items": { "$ref": "#/$defs/t" } } } });
    pair.register(Kind::Tool, json!({ "name": "t", "inputSchema": schema, "outputSchema": tree, "generated": ["inputSchema", "outputSchema"] }));
    let stream = pair.engine.open_stream();
    let tool =
        pair.exchange(stream, request(1, "tools/list", json!({})))["result"]["tools"][1].take();
    let properties = json!({ "a": { "type": "string", "description": "d" }, "b": {}, "$ref": { "const": true } });
    assert_eq!(tool["inputSchema"], json!({ "type": "object", "properties": properties }));
    assert_eq!(tool["outputSchema"]["$defs"], tree["$defs"]);
}

#[test]
fn a_bad_leaf_deep_in_a_recursive_union_is_refused_without_trying_every_branch() {
    let branch = |op| json!({ "properties": { "op": { "const": op }, "args": { "items": { "$ref": "#/$defs/f" } } }, "type": "object" });
    let schema = json!({ "$ref": "#/$defs/f", "$defs": { "f": { "anyOf": [branch("and"), branch("or")] } } });
    let deep = format!("{}1{}", r#"{"op":"or","args":["#.repeat(50), "]}".repeat(50));
    assert!(check_in(Pair::new(json!({})), schema, &deep).unwrap_err().contains("nesting"));
}

#[test]
fn large_arguments_have_each_of_their_strings_decoded() {
    let (array, long) = (json!({ "type": "array" }), json!(vec![0; 40_000]));
    let arguments = json!({ "a": long.to_string(), "b": "[1]" }).to_string();
    assert_eq!(
        check(json!({ "a": array, "b": array }), &arguments).unwrap(),
        json!({ "a": long, "b": [1] }).to_string()
    );
}

#[test]
fn violations_are_reported_up_to_a_limit() {
    for (count, lines) in [(20, 20), (21, 21), (10_000, 21), (500_000, 1)] {
        let arguments = json!({ "xs": vec![0; count] }).to_string();
        let told = check(json!({ "xs": { "items": { "type": "string" } } }), &arguments);
        assert_eq!(told.unwrap_err().matches("\n- ").count(), lines, "of {count}");
    }
}
