use chainlesschain_mcp_core::{Kind, Outcome};
use serde_json::{Value, json};

use crate::support::*;

fn read(uri: &str) -> Value {
    request(1, "resources/read", json!({ "uri": uri }))
}

/// The handler's variables, or the error's code.
fn variables(template: Value, uri: &str) -> Value {
    let mut pair = Pair::new(json!({}));
    pair.register(Kind::Template, template);
    let stream = pair.engine.open_stream();
    pair.send(stream, read(uri));
    match pair.calls().first() {
        Some(call) => serde_json::from_str(call.arguments()).unwrap(),
        None => pair.wire(stream).message()["error"]["code"].take(),
    }
}

#[test]
fn templates_match_each_operator() {
    let commas = format!("t://h/{}/?", "a,".repeat(40));
    for (template, uri, expected) in [
        ("t://{a}/x/{b}", "t://1/x/caf%C3%A9%20%2F", json!({ "a": "1", "b": "café /" })),
        ("t://{a}", "t://1/2", json!(-32002)),
        ("t://{a}", "t://%FF", json!(-32002)),
        ("t://{a,b}", "t://1,2", json!({ "a": "1", "b": "2" })),
        ("t://d/{+path}", "t://d/a/b.c", json!({ "path": "a/b.c" })),
        ("file://{+path}", "file:///a/b", json!({ "path": "/a/b" })),
        ("t://h{/p*}", "t://h/a/b", json!({ "p": ["a", "b"] })),
        ("t://h{/p*}", &commas, json!(-32002)),
        (
            "t://{name}{.ext}{#part}",
            "t://a.b.md#top",
            json!({ "name": "a.b", "ext": "md", "part": "top" }),
        ),
        (
            "t://s{?q,tag*}",
            "t://s?tag=a&other=1&q=/x&tag=b",
            json!({ "q": "/x", "tag": ["a", "b"] }),
        ),
        ("t://s{?q}", "t://s", json!({})),
        ("t://m{;x}", "t://m;x=1", json!({ "x": "1" })),
    ] {
        assert_eq!(
            variables(json!({ "uriTemplate": template }), uri),
            expected,
            "{template} against {uri}"
        );
    }
}

#[test]
fn a_variable_cannot_leave_its_folder_unless_the_template_allows_it() {
    for (template, uri) in [
        ("t://f/{n}", "t://f/..%2Fx"),
        ("t://f/{n}", "t://f/%2e%2e"),
        ("t://f/{n}", "t://f/..%5Cx"),
        ("t://f/{n}", "t://f/%2Fetc"),
        ("t://f/{n}", "t://f/C:%5Cx"),
        ("t://f/{n}", "t://f/a%00"),
        ("t://f/{+n}", "t://f/a/../../x"),
        ("t://f/{+n}", "t://f//etc"),
        ("t://f{/n*}", "t://f//etc/x"),
    ] {
        assert_eq!(variables(json!({ "uriTemplate": template }), uri), -32602, "{uri}");
        assert!(
            variables(json!({ "uriTemplate": template, "allowTraversal": true }), uri).is_object()
        );
    }
}

#[test]
fn text_bytes_and_values_become_contents() {
    let mut pair = Pair::new(json!({}));
    pair.register(Kind::Resource, json!({ "uri": "t://a" }));
    let stream = pair.engine.open_stream();
    for (outcome, expected) in [
        (Outcome::Text("a"), json!({ "uri": "t://a", "mimeType": "text/plain", "text": "a" })),
        (
            Outcome::Bytes(&[0, 255]),
            json!({ "uri": "t://a", "mimeType": "application/octet-stream", "blob": "AP8=" }),
        ),
        (
            Outcome::Json("[1]"),
            json!({ "uri": "t://a", "mimeType": "application/json", "text": "[1]" }),
        ),
    ] {
        assert_eq!(
            pair.serve(stream, read("t://a"), outcome)["result"],
            json!({ "contents": [expected] })
        );
    }
    assert_error(&pair.serve(stream, read("t://a"), Outcome::Empty), -32002, "not found");
    assert_error(&pair.serve(stream, modern(read("t://a")), Outcome::Empty), -32602, "not found");
    assert_error(&pair.exchange(stream, read("no scheme")), -32602, "Not a URI");
}

#[test]
fn cache_hints_come_from_the_result_the_definition_the_options_and_auth_in_turn() {
    let mut pair =
        Pair::new(json!({ "cache": { "ttlMs": 1 }, "auth": { "type": "bearer", "token": "t" } }));
    pair.register(Kind::Resource, json!({ "uri": "t://a", "cache": { "ttlMs": 2 } }));
    let stream = pair.engine.open_stream();
    let hints =
        |answer: Value| (answer["result"]["ttlMs"].clone(), answer["result"]["cacheScope"].clone());
    assert_eq!(
        hints(pair.exchange(stream, modern(request(1, "resources/list", json!({}))))),
        (json!(1), json!("private"))
    );
    assert_eq!(
        hints(pair.serve(stream, modern(read("t://a")), Outcome::Text(""))),
        (json!(2), json!("private"))
    );
    let own = r#"{"contents":[{"uri":"t://a","text":""}],"ttlMs":3,"cacheScope":"public"}"#;
    assert_eq!(
        hints(pair.serve(stream, modern(read("t://a")), Outcome::Json(own))),
        (json!(3), json!("public"))
    );
    assert_eq!(
        hints(pair.serve(stream, read("t://a"), Outcome::Json(own))),
        (json!(null), json!(null))
    );
}
