use chainlesschain_mcp_core::client::Event;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn any_unknown_error_means_a_legacy_server() {
    for (options, code) in [(json!({}), -32601), (json!({}), 7), (json!({ "url": URL }), -32000)] {
        let mut client = Client::new(options);
        client.refuse("server/discover", code, Value::Null);
        let sent = client.expect("initialize");
        assert_eq!(sent.body["params"]["protocolVersion"], LEGACY);
        assert_eq!(sent.body["params"]["_meta"], Value::Null);
        assert_eq!(sent.header("mcp-protocol-version"), None);
    }
}

#[test]
fn a_modern_server_names_the_revisions_that_it_has() {
    let mut client = Client::new(json!({}));
    client.refuse("server/discover", -32022, json!({ "supported": ["2099-01-01", "2025-06-18"] }));
    assert_eq!(client.expect("initialize").body["params"]["protocolVersion"], "2025-06-18");

    let mut client = Client::new(json!({ "url": URL }));
    client.refuse("server/discover", -32022, json!({ "supported": ["2099-01-01"] }));
    client.expect_silence();
    assert!(client.verdict().contains("2099-01-01"));
}

#[test]
fn a_refused_revision_that_is_also_listed_is_tried_once_more() {
    let mut client = Client::new(json!({ "url": URL }));
    for _ in 0..2 {
        client.refuse("server/discover", -32022, json!({ "supported": [MODERN] }));
    }
    assert_eq!(client.verdict(), "No (-32022)");
}

#[test]
fn a_modern_server_that_is_slow_to_start_is_asked_again() {
    let mut client = Client::new(json!({}));
    let early = client.request("tools/list", json!({}));
    client.expect("server/discover");
    client.wait(5000);
    client.refuse("initialize", -32601, Value::Null);
    client.answer("server/discover", json!({ "supportedVersions": [MODERN] }));
    assert_eq!(client.verdict(), "2026-07-28 stream");
    client.answer("tools/list", json!({ "tools": [] }));
    assert_eq!(client.result(early), json!({ "tools": [] }));
}

#[test]
fn detection_does_not_go_round_for_ever() {
    let mut client = Client::new(json!({}));
    client.expect("server/discover");
    client.wait(5000);
    client.refuse("initialize", -32601, Value::Null);
    client.answer("server/discover", json!({ "supportedVersions": [LEGACY] }));
    client.refuse("initialize", -32601, Value::Null);
    assert_eq!(client.verdict(), "No (-32601)");
}

#[test]
fn a_server_that_exits_on_the_probe_is_restarted_once() {
    let mut client = Client::new(json!({ "restartable": true }));
    client.expect("server/discover");
    client.engine.receive_end("It exited");
    assert_eq!(client.events(|event| matches!(event, Event::Restart).then_some(())).len(), 1);
    client.expect("initialize");
    client.engine.receive_end("It exited again");
    assert_eq!(client.verdict(), "It exited again");
}

#[test]
fn only_a_pinned_revision_refuses_an_older_offer() {
    let mut client = Client::new(json!({}));
    client.refuse("server/discover", -32601, Value::Null);
    client.answer("initialize", initialize_result("2024-11-05"));
    assert_eq!(client.verdict(), "2024-11-05 stream");

    let mut client = Client::new(json!({ "protocolVersion": LEGACY }));
    client.answer("initialize", initialize_result("2024-11-05"));
    assert_eq!(client.verdict(), r#"The server speaks "2024-11-05", and this client "2025-11-25""#);
}

#[test]
fn a_refused_login_is_not_taken_for_an_era() {
    let mut client = Client::new(json!({ "url": URL }));
    let sent = client.next();
    client.respond(&sent, 401, &[], "Who are you?");
    client.expect_silence();
    assert_eq!(client.verdict(), r#"The server answered 401 Unauthorized: "Who are you?""#);
}

fn falling_back_to_sse() -> (Client, Sent) {
    let mut client = Client::new(json!({ "url": URL, "headers": { "authorization": "key" } }));
    for method in ["server/discover", "initialize"] {
        let sent = client.expect(method);
        client.respond(&sent, 405, &[], "");
    }
    let stream = client.expect("GET");
    (client, stream)
}

#[test]
fn the_old_transport_is_the_last_resort() {
    let (mut client, stream) = falling_back_to_sse();
    client.head(&stream, 200, &[EVENTS]);
    client.engine.http_body(stream.exchange, b"event: endpoint\ndata: ../post?id=1\n\n");
    let sent = client.expect("initialize");
    assert_eq!(sent.head.uri(), "https://mcp.example/post?id=1");
    assert_eq!(sent.header("authorization"), Some("key"));
    client.respond(&sent, 202, &[], "Accepted");
    let event = format!("data: {}\n\n", sent.response("result", initialize_result("2024-11-05")));
    client.engine.http_body(stream.exchange, event.as_bytes());
    let initialized = client.expect("notifications/initialized");
    client.respond(&initialized, 202, &[], "");
    assert_eq!(client.verdict(), "2024-11-05 sse");
    client.wait(600_000);
    assert_eq!(client.verdict(), "undecided");
}

#[test]
fn the_first_refusal_is_reported_when_no_transport_works() {
    let (mut client, stream) = falling_back_to_sse();
    client.respond(&stream, 200, &[], "<html>");
    assert_eq!(client.verdict(), "The server answered 405 Method Not Allowed");
}

#[test]
fn credentials_never_follow_an_endpoint_or_a_redirect_to_another_origin() {
    for elsewhere in [
        "https://other.example/mcp",
        "//other.example/mcp",
        "http://mcp.example/mcp",
        "https://mcp.example:8443/mcp",
        "https://mcp.example@other.example/mcp",
    ] {
        let (mut client, stream) = falling_back_to_sse();
        client.respond(&stream, 200, &[EVENTS], &format!("event: endpoint\ndata: {elsewhere}\n\n"));
        client.expect_silence();
        assert!(client.verdict().starts_with("The server's endpoint event names"));

        let mut client = Client::new(json!({ "url": URL }));
        let sent = client.next();
        client.respond(&sent, 307, &[("location", elsewhere)], "");
        client.expect_silence();
        assert!(client.verdict().starts_with("The server redirects to"), "{elsewhere}");
    }
}
