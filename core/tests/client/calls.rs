use chainlesschain_mcp_core::RpcError;
use chainlesschain_mcp_core::client::{Callback, Event, RequestOptions};
use serde_json::{Value, json};

use crate::support::*;

fn asking() -> Value {
    json!({ "onRoots": true })
}

fn input_required(keys: &[&str]) -> Value {
    let requests = keys.iter().map(|key| (*key, json!({ "method": "roots/list" })));
    json!({ "resultType": "input_required", "inputRequests": Value::from_iter(requests) })
}

#[test]
fn a_modern_request_describes_the_client_and_keeps_the_hosts_meta() {
    let mut client = Client::modern(json!({ "name": "me", "logLevel": "error", "tasks": false }));
    client.request("tools/call", json!({ "name": "work", "_meta": { "trace": 7 } }));
    let meta = &client.next().body["params"]["_meta"];
    assert_eq!(meta["trace"], 7);
    assert_eq!(meta["io.modelcontextprotocol/protocolVersion"], MODERN);
    assert_eq!(meta["io.modelcontextprotocol/clientInfo"]["name"], "me");
    assert_eq!(meta["io.modelcontextprotocol/clientCapabilities"], json!({}));
    assert_eq!(meta["io.modelcontextprotocol/logLevel"], "error");
    assert!(client.engine.request("ping", "[]", RequestOptions::default()).is_err());
}

#[test]
fn pages_are_joined() {
    let mut client = Client::modern(json!({}));
    let list = client.request("prompts/list", json!({}));
    client.answer("prompts/list", json!({ "prompts": [1, 2], "nextCursor": "" }));
    let second = client.answer("prompts/list", json!({ "prompts": [3], "ttlMs": 0 }));
    assert_eq!(second.body["params"]["cursor"], "");
    assert_eq!(client.result(list), json!({ "prompts": [1, 2, 3], "ttlMs": 0 }));
}

#[test]
fn a_list_that_never_ends_is_an_error() {
    let mut client = Client::legacy(json!({}));
    let list = client.request("tools/list", json!({}));
    for cursor in ["a", "b", "a"] {
        client.answer("tools/list", json!({ "tools": [], "nextCursor": cursor }));
    }
    assert_eq!(client.failure(list), r#"The server repeated the cursor "a""#);

    let list = client.request("tools/list", json!({}));
    for page in 0..10_000 {
        client.answer("tools/list", json!({ "tools": [], "nextCursor": page.to_string() }));
    }
    assert!(client.failure(list).contains("10000 pages"));
}

#[test]
fn each_retry_carries_only_its_own_round() {
    let mut client = Client::modern(asking());
    let call = client.request("tools/call", json!({ "name": "work" }));
    let mut first = input_required(&["a", "b"]);
    first["requestState"] = "sealed".into();
    let original = client.answer("tools/call", first);
    for question in client.questions() {
        client.expect_silence();
        client.wait(600_000);
        client.engine.answer(question, Ok("[]"));
    }
    let retry = client.answer("tools/call", input_required(&["c"])).body;
    assert_ne!(retry["id"], original.body["id"]);
    assert_eq!(retry["params"]["requestState"], "sealed");
    assert_eq!(
        retry["params"]["inputResponses"],
        json!({ "a": { "roots": [] }, "b": { "roots": [] } })
    );

    let question = client.questions()[0];
    client.engine.answer(question, Ok("[]"));
    let retry = client.answer("tools/call", json!({ "content": [] })).body;
    assert_eq!(retry["params"]["requestState"], Value::Null);
    assert_eq!(retry["params"]["inputResponses"], json!({ "c": { "roots": [] } }));
    assert_eq!(client.result(call), json!({ "content": [] }));
}

#[test]
fn a_round_that_cannot_be_answered_fails_its_call() {
    let mut client = Client::modern(asking());
    let call = client.request("tools/call", json!({}));
    client.answer("tools/call", input_required(&["a", "b"]));
    let asked = client.questions();
    client.engine.answer(asked[0], Err(RpcError::new(1, "Busy")));
    assert_eq!(client.failure(call), "A question was not answered: Busy");
    assert_eq!(client.questions(), [asked[1]]);

    let mut client = Client::modern(json!({}));
    let call = client.request("tools/call", json!({}));
    client.answer("tools/call", input_required(&["a"]));
    assert_eq!(client.failure(call), r#"The client does not answer "roots/list""#);
}

#[test]
fn rounds_are_bounded() {
    let mut client = Client::modern(json!({}));
    let call = client.request("tools/call", json!({}));
    for _ in 0..=100 {
        client.answer("tools/call", json!({ "resultType": "input_required", "requestState": "x" }));
    }
    assert!(client.failure(call).contains("more than 100 times"));
}

#[test]
fn a_legacy_servers_requests_are_answered_or_refused() {
    let mut client = Client::legacy(asking());
    let ask = |id, method| json!({ "jsonrpc": "2.0", "id": id, "method": method });
    client.line(json!([
        ask("p", "ping"),
        ask("s", "sampling/createMessage"),
        ask("r", "roots/list")
    ]));
    assert_eq!(client.next().body, json!({ "jsonrpc": "2.0", "id": "p", "result": {} }));
    assert_eq!(client.next().body["error"]["code"], -32601);

    let asked = client.questions();
    client.line(notification("notifications/cancelled", json!({ "requestId": "r" })));
    assert_eq!(client.questions(), asked);
    client.engine.answer(asked[0], Ok("[]"));
    client.expect_silence();
}

#[test]
fn an_open_legacy_question_holds_off_the_timeout() {
    let mut client = Client::legacy(asking());
    let call = client.request("tools/call", json!({}));
    client.line(json!({ "jsonrpc": "2.0", "id": 1, "method": "roots/list" }));
    client.wait(600_000);
    let question = client.questions()[0];
    client.engine.answer(question, Ok("[]"));
    client.wait(59_999);
    assert_eq!(client.outcome(call), None);
    client.wait(1);
    assert_eq!(client.failure(call), "tools/call timed out after 60000 ms");
}

#[test]
fn progress_extends_the_timeout_up_to_the_total() {
    let mut client = Client::legacy(json!({ "timeoutMs": 100, "maxTotalTimeoutMs": 250 }));
    let call = client.request("tools/call", json!({}));
    let sent = client.next();
    for _ in 0..3 {
        assert_eq!(client.outcome(call), None);
        client.line(notification("notifications/progress", sent.body["params"]["_meta"].clone()));
        client.wait(90);
    }
    assert_eq!(client.failure(call), "tools/call timed out after 250 ms");
    let cancelled = client.expect("notifications/cancelled");
    assert_eq!(cancelled.body["params"]["requestId"], sent.body["id"]);
    client.line(sent.response("result", json!({})));
    assert_eq!(client.engine.next_deadline(), None);
}

#[test]
fn a_line_over_the_limit_fails_the_request_and_not_the_connection() {
    let mut client = Client::legacy(json!({ "maxMessageSize": 200 }));
    let large = client.request("resources/read", json!({}));
    client.answer("resources/read", json!({ "text": "x".repeat(200) }));
    assert!(client.failure(large).contains("maxMessageSize (200 bytes)"));
    client.expect("notifications/cancelled");
    let next = client.request("ping", json!({}));
    client.answer("ping", json!({}));
    assert_eq!(client.result(next), json!({}));
}

#[test]
fn an_error_with_no_id_belongs_to_the_only_request() {
    let mut client = Client::legacy(json!({}));
    let call = client.request("tools/call", json!({}));
    client.line(json!({ "jsonrpc": "2.0", "error": { "code": -32600, "message": "Too large" } }));
    assert_eq!(client.failure(call), "Too large (-32600)");
}

#[test]
fn closing_cancels_what_is_open_and_refuses_what_is_new() {
    let mut client = Client::legacy(json!({}));
    let open = client.request("tools/call", json!({}));
    client.next();
    client.engine.close();
    client.expect("notifications/cancelled");
    let late = client.request("ping", json!({}));
    assert_eq!([client.failure(open), client.failure(late)], ["The client is closed"; 2]);
    assert_eq!((client.verdict(), client.engine.next_deadline()), ("closed".into(), None));

    let mut client = Client::new(json!({}));
    client.engine.close();
    assert_eq!(client.verdict(), "The client was closed while it connected");
}

#[test]
fn callbacks_imply_capabilities_and_settings() {
    let capabilities = json!({ "elicitation": { "url": {} } });
    let options =
        json!({ "onElicit": true, "onSample": true, "onLog": true, "capabilities": capabilities });
    let mut declared = json!({ "elicitation": { "url": {} }, "sampling": {} });

    let mut legacy = options.clone();
    legacy["protocolVersion"] = LEGACY.into();
    assert_eq!(Client::new(legacy).next().body["params"]["capabilities"], declared);

    declared["extensions"] = json!({ "io.modelcontextprotocol/tasks": {} });
    let meta = &Client::new(options).next().body["params"]["_meta"];
    assert_eq!(meta["io.modelcontextprotocol/clientCapabilities"], declared);
    assert_eq!(meta["io.modelcontextprotocol/logLevel"], "info");
}

#[test]
fn a_notification_reaches_the_callbacks_that_exist() {
    let mut client = Client::legacy(json!({ "onListChanged": true, "onResourceUpdated": true }));
    for kind in ["message", "prompts/list_changed", "other/list_changed", "resources/updated"] {
        client.line(notification(&format!("notifications/{kind}"), json!({ "uri": "a:b" })));
    }
    let told = client.events(|event| match event {
        Event::Tell { callback, arguments } => Some((callback, arguments)),
        _ => None,
    });
    let expected =
        [(Callback::ListChanged, r#"["prompts"]"#), (Callback::ResourceUpdated, r#"["a:b"]"#)];
    assert_eq!(told, expected.map(|(callback, arguments)| (callback, arguments.to_owned())));
}

#[test]
fn defaults_fill_in_an_accepted_form() {
    let mut client = Client::legacy(json!({ "onElicit": true }));
    let fields = json!({ "a": { "default": 1 }, "b": { "default": true }, "c": {} });
    let params = json!({ "requestedSchema": { "properties": fields } });
    let mut answer = |answer: &str| {
        client.line(
            json!({ "jsonrpc": "2.0", "id": 1, "method": "elicitation/create", "params": params }),
        );
        let question = client.questions()[0];
        client.engine.answer(question, Ok(answer));
        client.next().body["result"]["content"].clone()
    };
    assert_eq!(
        answer(r#"{"action":"accept","content":{"b":false}}"#),
        json!({ "a": 1, "b": false })
    );
    assert_eq!(answer(r#"{"action":"accept"}"#), json!({ "a": 1, "b": true }));
    assert_eq!(answer(r#"{"action":"decline"}"#), Value::Null);
}

fn listing(schema: Value) -> Client {
    let mut client = Client::legacy(json!({}));
    client.request("tools/list", json!({}));
    client.answer("tools/list", json!({ "tools": [{ "name": "sum", "outputSchema": schema }] }));
    client
}

fn problem_with(client: &mut Client, result: Value) -> Option<String> {
    let call = client.request("tools/call", json!({ "name": "sum" }));
    client.answer("tools/call", result);
    client.outcome(call).unwrap().err().map(|failure| failure.to_string())
}

/// For a result that breaks the known schema, when the tool's current one is `schema`.
fn problem_after_listing(client: &mut Client, result: &Value, schema: &Value) -> Option<String> {
    let call = client.request("tools/call", json!({ "name": "sum" }));
    client.answer("tools/call", result.clone());
    client.answer("tools/list", json!({ "tools": [{ "name": "sum", "outputSchema": schema }] }));
    client.outcome(call).unwrap().err().map(|failure| failure.to_string())
}

#[test]
fn a_result_is_checked_against_the_listed_schema() {
    let total = json!({ "total": { "$ref": "#/$defs/n" } });
    let schema = json!({ "properties": total, "$defs": { "n": { "type": "number" } } });
    let client = &mut listing(schema.clone());
    let wrong = json!({ "structuredContent": { "total": "3" } });
    assert_eq!(problem_with(client, json!({ "structuredContent": { "total": 3 } })), None);
    assert_eq!(problem_with(client, json!({ "isError": true })), None);
    assert!(problem_after_listing(client, &wrong, &schema).unwrap().contains("- /total: "));
    let problem = problem_after_listing(client, &json!({}), &schema);
    assert!(problem.unwrap().ends_with("has no structuredContent"));

    let changed = json!({ "properties": { "total": { "type": "string" } } });
    assert_eq!(problem_after_listing(&mut listing(schema), &wrong, &changed), None);

    client.line(notification("notifications/tools/list_changed", json!({})));
    assert_eq!(problem_with(client, wrong), None);
}

#[test]
fn a_schema_that_could_take_for_ever_is_not_used() {
    let doubling = (0..40).map(|level| {
        let next = json!({ "$ref": format!("#/$defs/{}", level + 1) });
        (level.to_string(), json!({ "anyOf": [next, next] }))
    });
    let definitions = Value::from_iter(doubling.chain([("40".into(), json!(false))]));
    for schema in [
        json!({ "$ref": "#/$defs/0", "$defs": definitions }),
        json!({ "$ref": "#" }),
        json!({ "$ref": "https://example.com/schema" }),
        json!({ "type": 7 }),
        json!({ "type": "string", "pattern": "^\\p{L}{200}$" }),
    ] {
        assert_eq!(problem_with(&mut listing(schema), json!({ "structuredContent": {} })), None);
    }
}
