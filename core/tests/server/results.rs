use chainlesschain_mcp_core::{Event, Kind, Outcome};
use serde_json::{Value, json};

use crate::support::*;

fn result_of(revision: &str, tool: Value, outcome: Outcome) -> Value {
    let mut pair = Pair::new(json!({}));
    pair.register(Kind::Tool, tool);
    let stream = pair.legacy_stream(revision);
    pair.serve(stream, call_tool(1, "t", json!({})), outcome)["result"].take()
}

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

#[test]
fn a_value_is_a_full_result_only_if_its_content_is_blocks() {
    let shape = |outcome| result_of(LEGACY, json!({ "name": "t" }), outcome);
    assert_eq!(shape(Outcome::Empty), json!({ "content": [] }));
    assert_eq!(shape(Outcome::Text("a")), json!({ "content": [text("a")] }));
    let full = json!({ "content": [text("a")], "isError": true, "_meta": { "k": 1 } });
    assert_eq!(result_of(LEGACY, json!({ "name": "t" }), Outcome::Json(&full.to_string())), full);
    for plain in [
        r#"{"title":"t","content":"a string"}"#,
        r#"{"content":["a"]}"#,
        r#"{"content":[],"title":"t"}"#,
    ] {
        let value: Value = serde_json::from_str(plain).unwrap();
        assert_eq!(
            shape(Outcome::Json(plain)),
            json!({ "content": [text(plain)], "structuredContent": value })
        );
    }
    let malformed = shape(Outcome::Json(r#"{"content":[{"type":"text","text":5}]}"#));
    assert_tool_error(&json!({ "result": malformed }), "needs a string text");
}

#[test]
fn content_that_a_revision_lacks_is_downgraded() {
    let link = json!({ "type": "resource_link", "uri": "t://a", "name": "a" });
    let audio = json!({ "type": "audio", "data": "AA==", "mimeType": "audio/wav", "_meta": {} });
    let full = json!({ "content": [text("hi"), audio, link], "structuredContent": { "n": 1 } });
    assert_eq!(
        result_of("2025-06-18", json!({ "name": "t" }), Outcome::Json(&full.to_string())),
        full
    );
    let embedded = json!({ "type": "resource", "resource": { "uri": "audio:inline", "mimeType": "audio/wav", "blob": "AA==" } });
    assert_eq!(
        result_of("2024-11-05", json!({ "name": "t" }), Outcome::Json(&full.to_string())),
        json!({ "content": [text("hi"), embedded, text(&link.to_string()), text(r#"{"n":1}"#)] })
    );
}

#[test]
fn output_that_is_not_an_object_is_wrapped_with_its_schema_for_legacy_clients() {
    let mut pair = Pair::new(json!({}));
    let schema = json!({ "type": "array", "items": { "$ref": "#/$defs/n" }, "$defs": { "n": { "type": "number" } } });
    pair.register(Kind::Tool, json!({ "name": "t", "outputSchema": schema }));
    let stream = pair.legacy_stream(LEGACY);
    let (list, call) = (request(1, "tools/list", json!({})), call_tool(2, "t", json!({})));

    let listed = pair.exchange(stream, &list)["result"]["tools"][1]["outputSchema"].take();
    assert_eq!(listed["properties"]["result"]["items"]["$ref"], "#/properties/result/$defs/n");
    assert_eq!(
        pair.serve(stream, call.clone(), Outcome::Json("[1]"))["result"]["structuredContent"],
        json!({ "result": [1] })
    );
    assert_eq!(pair.exchange(stream, modern(list))["result"]["tools"][1]["outputSchema"], schema);
    assert_eq!(
        pair.serve(stream, modern(call), Outcome::Json("[1]"))["result"]["structuredContent"],
        json!([1])
    );
}

#[test]
fn output_that_breaks_its_schema_is_never_sent() {
    let tool = json!({ "name": "t", "outputSchema": { "type": "object", "properties": { "n": { "type": "number" } } } });
    for (outcome, cause) in [
        (Outcome::Json(r#"{"n":"private"}"#), "/n"),
        (Outcome::Json(r#"{"content":[],"structuredContent":{"n":null}}"#), "/n"),
        (
            Outcome::Json(r#"{"content":[{"type":"text","text":"private"}]}"#),
            "no structuredContent",
        ),
        (Outcome::Json("{private"), "invalid result"),
        (Outcome::Empty, "empty"),
    ] {
        let result = result_of(LEGACY, tool.clone(), outcome);
        assert!(!result.to_string().contains("private"), "{result}");
        assert_tool_error(&json!({ "result": result }), cause);
    }
}

#[test]
fn a_structured_value_may_have_an_empty_field_named_content() {
    let tool = json!({ "name": "t", "outputSchema": { "type": "object" } });
    let result = result_of(LEGACY, tool, Outcome::Json(r#"{"content":[]}"#));
    assert_eq!(result["structuredContent"], json!({ "content": [] }));
}

#[test]
fn nothing_is_null_where_the_output_schema_allows_it() {
    let tool = json!({ "name": "t", "outputSchema": { "type": ["object", "null"] } });
    assert_eq!(
        result_of(LEGACY, tool, Outcome::Empty)["structuredContent"],
        json!({ "result": null })
    );
}

#[test]
fn an_exception_reaches_the_client_as_a_reference() {
    for expose in [false, true] {
        let mut pair = Pair::new(json!({ "exposeErrors": expose }));
        let stream = pair.engine.open_stream();
        let answer = pair.serve(stream, work(1), Outcome::Exception("password=1"));
        let [Event::Diagnostic { thrown_by: Some((_, reference)), .. }] = &pair.events()[..] else {
            panic!()
        };
        assert_tool_error(&answer, reference);
        assert_eq!(answer.to_string().contains("password"), expose);
    }
}

#[test]
fn a_listing_has_only_what_its_revision_defines() {
    let mut pair = Pair::new(json!({}));
    let extras = json!({ "name": "t", "title": "T", "icons": [], "_meta": {}, "annotations": {}, "outputSchema": { "type": "object" } });
    pair.register(Kind::Tool, extras);
    for (revision, members) in
        [("2024-11-05", 2), ("2025-03-26", 3), ("2025-06-18", 6), (LEGACY, 7)]
    {
        let stream = pair.legacy_stream(revision);
        let list = pair.exchange(stream, request(1, "tools/list", json!({})));
        assert_eq!(list["result"]["tools"][1].as_object().unwrap().len(), members, "{list}");
        assert_eq!(list["result"].as_object().unwrap().len(), 1);
    }
}

#[test]
fn prompts_check_their_arguments_and_complete_them() {
    let mut pair = Pair::new(json!({}));
    pair.register(
        Kind::Prompt,
        json!({ "name": "p", "arguments": [{ "name": "a", "required": true }], "complete": ["a"] }),
    );
    let stream = pair.engine.open_stream();
    let get = |arguments| request(1, "prompts/get", json!({ "name": "p", "arguments": arguments }));
    assert_error(&pair.exchange(stream, get(json!({}))), -32602, r#""a" is a required"#);
    let got = pair.serve(stream, get(json!({ "a": "x" })), Outcome::Text("hi"));
    assert_eq!(got["result"], json!({ "messages": [{ "role": "user", "content": text("hi") }] }));

    let params = json!({ "ref": { "type": "ref/prompt", "name": "p" }, "argument": { "name": "a", "value": "" } });
    let many = json!(vec!["v"; 150]).to_string();
    let completion =
        pair.serve(stream, request(2, "completion/complete", params), Outcome::Json(&many));
    assert_eq!(
        completion["result"]["completion"],
        json!({ "values": vec!["v"; 100], "total": 150, "hasMore": true })
    );
}

#[test]
fn a_null_is_left_out_where_the_protocol_wants_a_member_absent() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.legacy_stream(LEGACY);
    let resource = json!({ "uri": "t:", "text": "", "mimeType": null });
    let block = json!({ "type": "resource", "resource": resource, "annotations": null });
    let result = json!({ "content": [block], "isError": null }).to_string();
    assert_eq!(
        pair.serve(stream, work(1), Outcome::Json(&result))["result"],
        json!({ "content": [{ "type": "resource", "resource": { "uri": "t:", "text": "" } }] })
    );
}

#[test]
fn a_code_that_the_modern_revision_forbids_is_replaced() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.legacy_stream(LEGACY);
    for (old, new) in [(-32002, -32602), (-32042, -32603)] {
        let error = json!({ "code": old, "message": "why", "data": [1] }).to_string();
        for (request, code) in [(work(1), old), (modern(work(1)), new)] {
            let outcome = Outcome::Error(chainlesschain_mcp_core::RpcError::from_json(&error));
            let expected = json!({ "code": code, "message": "why", "data": [1] });
            assert_eq!(pair.serve(stream, request, outcome)["error"], expected);
        }
    }
}
