use chainlesschain_mcp_core::Kind;
use serde_json::{Value, json};

use crate::support::*;

const TAG: &str = "io.modelcontextprotocol/subscriptionId";

fn listen(filter: Value) -> Value {
    modern(request(7, "subscriptions/listen", json!({ "notifications": filter })))
}

#[test]
fn one_notify_reaches_each_subscriber_once_in_every_era_and_transport() {
    let mut pair = Pair::new(json!({}));
    let subscribe = request(1, "resources/subscribe", json!({ "uri": "t://a" }));
    let filter = json!({ "resourceSubscriptions": ["t://a", "t://a"] });
    let (legacy, bystander, modern_stream) =
        (pair.legacy_stream("2024-11-05"), pair.legacy_stream(LEGACY), pair.engine.open_stream());
    pair.exchange(legacy, &subscribe);
    assert_eq!(
        pair.exchange(modern_stream, listen(filter.clone()))["method"],
        "notifications/subscriptions/acknowledged"
    );
    let modern_http = pair.post(&[], listen(filter));
    pair.wire(modern_http);
    let session = pair.session(LEGACY, &[]);
    let headers = [("mcp-session-id", &*session)];
    pair.post(&headers, subscribe);
    let (older_get, newer_get) =
        (pair.open("GET", "/mcp", &headers), pair.open("GET", "/mcp", &headers));

    pair.engine.notify_resource_updated("t://a");
    pair.engine.notify_resource_updated("t://b");
    for io in [legacy, newer_get] {
        assert_eq!(pair.wire(io).message()["params"], json!({ "uri": "t://a" }));
    }
    for io in [modern_stream, modern_http] {
        assert_eq!(
            pair.wire(io).message()["params"],
            json!({ "uri": "t://a", "_meta": { TAG: 7 } })
        );
    }
    assert!(
        pair.wire(bystander).messages().is_empty() && pair.wire(older_get).messages().is_empty()
    );

    pair.exchange(legacy, request(2, "resources/unsubscribe", json!({ "uri": "t://a" })));
    pair.send(modern_stream, cancel(7));
    pair.advance(0);
    pair.engine.notify_resource_updated("t://a");
    assert_eq!(pair.wire(legacy).text + &pair.wire(modern_stream).text, "");
}

#[test]
fn a_modern_client_gets_only_what_it_listens_for() {
    let mut pair = Pair::new(json!({}));
    let (legacy, listener) = (pair.legacy_stream(LEGACY), pair.engine.open_stream());
    pair.exchange(listener, listen(json!({ "promptsListChanged": true })));
    for name in ["a", "b"] {
        pair.register(Kind::Tool, json!({ "name": name }));
        pair.register(Kind::Prompt, json!({ "name": name }));
    }
    pair.engine.notify("acme/news", "{}").unwrap();
    assert_eq!(pair.wire(legacy).messages().len(), 3);
    assert_eq!(pair.wire(listener).message()["method"], "notifications/prompts/list_changed");
}

#[test]
fn subscriptions_are_limited() {
    let mut pair = Pair::new(json!({ "limits": { "maxSubscriptions": 2 } }));
    let both = listen(json!({ "resourceSubscriptions": ["t://a", "t://b"] }));
    let first = pair.post(&[], both.clone());
    assert_error(&pair.response(&[], both.clone()).message(), -32603, "limits.maxSubscriptions");
    pair.engine.closed(first);
    assert_eq!(pair.response(&[], both).status, 200);
}
