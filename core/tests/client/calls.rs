use chainlesschain_mcp_core::RpcError;
use chainlesschain_mcp_core::client::{Event, QuestionId, RequestOptions};
use serde_json::{Value, json};

use crate::support::*;

fn asking() -> Value {
    json!({ "capabilities": { "roots": {} } })
}

fn input_required(keys: &[&str]) -> Value {
    let requests = keys.iter().map(|key| (*key, json!({ "method": "roots/list" })));
    json!({ "resultType": "input_required", "inputRequests": Value::from_iter(requests) })
}

fn questions(client: &mut Client) -> Vec<QuestionId> {
    client.events(|event| match event {
        Event::Question { question, .. } | Event::Withdrawn { question } => Some(question),
        _ => None,
    })
}

#[test]
fn a_modern_request_describes_the_client_and_keeps_the_hosts_meta() {
    let mut client = Client::modern(json!({ "name": "me", "logLevel": "error" }));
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
    for question in questions(&mut client) {
        client.expect_silence();
        client.wait(600_000);
        client.engine.answer(question, Ok(r#"{"roots":[]}"#));
    }
    let retry = client.answer("tools/call", input_required(&["c"])).body;
    assert_ne!(retry["id"], original.body["id"]);
    assert_eq!(retry["params"]["requestState"], "sealed");
    assert_eq!(
        retry["params"]["inputResponses"],
        json!({ "a": { "roots": [] }, "b": { "roots": [] } })
    );

    let question = questions(&mut client)[0];
    client.engine.answer(question, Ok("{}"));
    let retry = client.answer("tools/call", json!({ "content": [] })).body;
    assert_eq!(retry["params"]["requestState"], Value::Null);
    assert_eq!(retry["params"]["inputResponses"], json!({ "c": {} }));
    assert_eq!(client.result(call), json!({ "content": [] }));
}

#[test]
fn a_round_that_cannot_be_answered_fails_its_call() {
    let mut client = Client::modern(asking());
    let call = client.request("tools/call", json!({}));
    client.answer("tools/call", input_required(&["a", "b"]));
    let asked = questions(&mut client);
    client.engine.answer(asked[0], Err(RpcError::new(1, "Busy")));
    assert_eq!(client.failure(call), "A question was not answered: Busy");
    assert_eq!(questions(&mut client), [asked[1]]);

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

    let asked = questions(&mut client);
    client.line(notification("notifications/cancelled", json!({ "requestId": "r" })));
    assert_eq!(questions(&mut client), asked);
    client.engine.answer(asked[0], Ok("{}"));
    client.expect_silence();
}

#[test]
fn an_open_legacy_question_holds_off_the_timeout() {
    let mut client = Client::legacy(asking());
    let call = client.request("tools/call", json!({}));
    client.line(json!({ "jsonrpc": "2.0", "id": 1, "method": "roots/list" }));
    client.wait(600_000);
    let question = questions(&mut client)[0];
    client.engine.answer(question, Ok("{}"));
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
}
