use serde_json::{Value, json};

use crate::support::*;

fn tool(name: &str, kind: &str) -> Value {
    let properties = json!({ "region": { "type": kind, "x-mcp-header": "Region" } });
    json!({ "name": name, "inputSchema": { "properties": properties } })
}

#[test]
fn a_name_that_a_header_cannot_carry_is_wrapped() {
    let mut client = Client::modern(json!({ "url": URL }));
    for (name, header) in [
        ("plain name", "plain name"),
        ("é", "=?base64?w6k=?="),
        (" a", "=?base64?IGE=?="),
        ("a\r\n", "=?base64?YQ0K?="),
        ("=?base64??=", "=?base64?PT9iYXNlNjQ/Pz0=?="),
    ] {
        client.request("prompts/get", json!({ "name": name }));
        let sent = client.next();
        assert_eq!(sent.header("mcp-name"), Some(header));
        assert_eq!(sent.header("mcp-method"), Some("prompts/get"));
        assert_eq!(sent.header("mcp-protocol-version"), Some(MODERN));
    }
}

#[test]
fn mirrored_arguments_are_learnt_after_one_mismatch() {
    let mut client = Client::modern(json!({ "url": URL }));
    let call = client.request("tools/call", json!({ "name": "a", "arguments": { "region": 7 } }));
    client.refuse("tools/call", -32020, Value::Null);
    client.answer("tools/list", json!({ "tools": [tool("a", "integer")] }));
    let retry = client.expect("tools/call");
    assert_eq!(retry.header("mcp-param-region"), Some("7"));
    let error = retry.response("error", json!({ "code": -32020, "message": "Still" }));
    client.respond(&retry, 400, &[], &error.to_string());
    assert_eq!(client.failure(call), "Still (-32020)");
}

#[test]
fn a_tool_with_a_bad_header_is_left_out() {
    let mut client = Client::modern(json!({ "url": URL }));
    let list = client.request("tools/list", json!({}));
    client
        .answer("tools/list", json!({ "tools": [tool("bad", "number"), tool("good", "string")] }));
    assert_eq!(client.result(list), json!({ "tools": [tool("good", "string")] }));
}

#[test]
fn a_modern_call_is_cancelled_by_closing_its_stream() {
    let mut client = Client::modern(json!({ "url": URL }));
    let call = client.request("tools/call", json!({}));
    let sent = client.next();
    client.engine.cancel(call);
    assert_eq!(client.aborted(), [sent.exchange]);
    client.expect_silence();
}

#[test]
fn events_are_read_whatever_their_line_ends_and_chunks() {
    for (end, chunk) in [("\n", 1), ("\r\n", 1), ("\r", 1), ("\r\n", 1000)] {
        let mut client = Client::modern(json!({ "url": URL }));
        let call = client.request("tools/call", json!({}));
        let sent = client.next();
        client.head(&sent, 200, &[("content-type", "Text/Event-Stream; charset=utf-8")]);
        let id = format!(r#"data:"id":{},"result":{{"text":"雪"}}}}"#, sent.body["id"]);
        let other = format!("data: {}", sent.response("result", json!({})));
        let lines =
            ["\u{FEFF}event: other", &other, "", ": hi", r#"data: {"jsonrpc":"2.0","#, &id, "", ""];
        for bytes in lines.join(end).as_bytes().chunks(chunk) {
            client.engine.http_body(sent.exchange, bytes);
        }
        assert_eq!(client.result(call), json!({ "text": "雪" }));
    }
}

#[test]
fn a_body_or_an_event_over_the_limit_is_cut_off() {
    for headers in [&[][..], &[EVENTS]] {
        let mut client = Client::modern(json!({ "url": URL, "maxMessageSize": 300 }));
        let call = client.request("tools/call", json!({}));
        let sent = client.next();
        client.head(&sent, 200, headers);
        client.engine.http_body(sent.exchange, "data: 123456789\n".repeat(40).as_bytes());
        assert!(client.failure(call).contains("maxMessageSize (300 bytes)"));
        assert_eq!(client.aborted(), [sent.exchange]);
    }
}

#[test]
fn an_answer_without_the_response_fails_at_once() {
    let mut client = Client::modern(json!({ "url": URL }));
    for (headers, body, expected) in [
        (&[][..], "<html>", r#"The server's answer is not a response: "<html>""#),
        (&[EVENTS], "id: 1\ndata:\n\n", "The server ended the stream"),
    ] {
        let call = client.request("tools/call", json!({}));
        let sent = client.next();
        client.respond(&sent, 200, headers, body);
        assert_eq!(client.failure(call), expected);
    }
}

#[test]
fn redirects_within_the_origin_are_followed_five_times() {
    let mut client = Client::modern(json!({ "url": URL }));
    let call = client.request("tools/call", json!({}));
    for hop in 0..=5 {
        let sent = client.expect("tools/call");
        assert_eq!(sent.head.uri().path().ends_with('/'), hop > 0);
        client.respond(&sent, 307, &[("location", "https://MCP.example:443/v1/mcp/")], "");
    }
    assert_eq!(client.failure(call), "The server redirects more than 5 times");
}

#[test]
fn a_broken_stream_is_resumed_after_the_wait_that_it_named() {
    let (mut client, _) = Client::in_session();
    let call = client.request("tools/call", json!({}));
    let sent = client.next();
    client.respond(&sent, 200, &[EVENTS], "id: e1\nretry: 500\ndata:\n\nid: e2\ndata: {\"cut");
    client.wait(499);
    client.expect_silence();
    client.wait(1);
    let resumed = client.expect("GET");
    assert_eq!(resumed.header("last-event-id"), Some("e1"));
    assert_eq!(resumed.header("mcp-session-id"), Some("one"));
    let event = format!("data: {}\n\n", sent.response("result", json!({})));
    client.respond(&resumed, 200, &[EVENTS], &event);
    assert_eq!(client.result(call), json!({}));
    assert_eq!(client.engine.next_deadline(), None);
}

#[test]
fn a_malformed_id_or_retry_is_ignored() {
    let (mut client, _) = Client::in_session();
    client.request("tools/call", json!({}));
    let sent = client.next();
    client.respond(&sent, 200, &[EVENTS], "id: e1\nretry: 200\n\nid: e\0\nretry: +9000\n\n");
    client.wait(200);
    assert_eq!(client.expect("GET").header("last-event-id"), Some("e1"));
}

#[test]
fn a_call_that_began_is_never_sent_again() {
    for (status, tries) in [(404, 1), (503, 3)] {
        let (mut client, _) = Client::in_session();
        let call = client.request("tools/call", json!({}));
        let sent = client.next();
        client.respond(&sent, 200, &[EVENTS], "id: e1\ndata:\n\n");
        for _ in 0..tries {
            client.wait(10_000);
            let resumed = client.expect("GET");
            client.respond(&resumed, status, &[], "");
        }
        assert!(client.failure(call).contains(&status.to_string()));
        client.expect_silence();
    }
}

#[test]
fn an_expired_session_is_replaced_once_with_its_settings() {
    let (mut client, stream) = Client::in_session();
    client.request("resources/subscribe", json!({ "uri": "a:1" }));
    client.answer("resources/subscribe", json!({}));
    client.request("logging/setLevel", json!({ "level": "debug" }));
    client.answer("logging/setLevel", json!({}));

    let calls = [(); 2].map(|()| client.request("tools/call", json!({})));
    for sent in [client.next(), client.next()] {
        client.respond(&sent, 404, &[], "");
    }
    assert_eq!(client.aborted(), [stream.exchange]);
    client.grant_session("two");
    assert_eq!(client.answer("logging/setLevel", json!({})).body["params"]["level"], "debug");
    assert_eq!(client.answer("resources/subscribe", json!({})).body["params"]["uri"], "a:1");
    assert_eq!(client.answer("tools/call", json!({})).header("mcp-session-id"), Some("two"));
    assert_eq!(client.result(calls[0]), json!({}));

    let again = client.expect("tools/call");
    client.respond(&again, 404, &[], "");
    assert!(client.failure(calls[1]).contains("404"));
}

#[test]
fn the_get_stream_is_reopened_until_the_server_declines() {
    let (mut client, stream) = Client::in_session();
    let event = format!("id: 9\ndata: {}\n\n", notification("notifications/x", json!({})));
    client.engine.http_body(stream.exchange, event.as_bytes());
    assert_eq!(client.notifications(), ["notifications/x"]);
    client.engine.http_end(stream.exchange, Some("reset"));
    for last_id in [Some("9"), None] {
        client.wait(30_000);
        let again = client.expect("GET");
        assert_eq!(again.header("last-event-id"), last_id);
        client.respond(&again, 405, &[], "");
    }
    assert_eq!(client.engine.next_deadline(), None);
}

#[test]
fn closing_deletes_the_session_but_does_not_wait_for_ever() {
    let (mut client, stream) = Client::in_session();
    client.engine.close();
    let delete = client.expect("DELETE");
    assert_eq!(delete.header("mcp-session-id"), Some("one"));
    assert_eq!(delete.header("mcp-protocol-version"), Some(LEGACY));
    assert_eq!(client.aborted(), [stream.exchange]);
    client.wait(2000);
    assert_eq!(client.verdict(), "closed");
}

#[test]
fn answers_that_the_server_does_not_take_are_bounded() {
    let (mut client, stream) = Client::in_session();
    let ping = r#"data: {"jsonrpc":"2.0","id":1,"method":"ping"}"#;
    client.engine.http_body(stream.exchange, format!("{ping}\n\n").repeat(1100).as_bytes());
    for _ in 0..1000 {
        client.expect("POST");
    }
    client.expect_silence();
}
