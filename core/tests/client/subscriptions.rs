use serde_json::{Value, json};

use crate::support::*;

fn on(listen: &Sent, method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({ "io.modelcontextprotocol/subscriptionId": listen.body["id"] });
    notification(method, params)
}

/// Expects a listener with this filter, and agrees to it.
#[track_caller]
fn acknowledge(client: &mut Client, filter: Value) -> Sent {
    let listen = client.expect("subscriptions/listen");
    assert_eq!(listen.body["params"]["notifications"], filter);
    let params = json!({ "notifications": filter });
    client.line(on(&listen, "notifications/subscriptions/acknowledged", params));
    listen
}

#[test]
fn one_listener_carries_everything_and_is_replaced_without_a_gap() {
    let mut client = Client::modern(json!({ "onNotification": true }));
    assert_eq!(client.verdict(), "undecided");
    let first = acknowledge(&mut client, json!({ "toolsListChanged": true }));
    assert_eq!(client.verdict(), "2026-07-28 stream");

    let calls =
        ["a:1", "a:2"].map(|uri| client.request("resources/subscribe", json!({ "uri": uri })));
    assert_eq!(client.outcome(calls[0]), None);
    let filter = json!({ "toolsListChanged": true, "resourceSubscriptions": ["a:1", "a:2"] });
    let second = acknowledge(&mut client, filter);
    let cancelled = client.expect("notifications/cancelled");
    assert_eq!(cancelled.body["params"]["requestId"], first.body["id"]);
    assert_eq!(calls.map(|call| client.result(call)), [json!({}), json!({})]);

    for listen in [&first, &second] {
        client.line(on(listen, "notifications/tools/list_changed", json!({})));
    }
    assert_eq!(client.notifications(), ["notifications/tools/list_changed"]);
    assert_eq!(client.engine.next_deadline(), None);
}

#[test]
fn a_listener_that_ends_is_opened_again_until_nothing_is_wanted() {
    let mut client = Client::modern(json!({}));
    client.request("resources/subscribe", json!({ "uri": "a:1" }));
    let filter = json!({ "resourceSubscriptions": ["a:1"] });
    let listen = acknowledge(&mut client, filter.clone());
    client.line(notification("notifications/cancelled", json!({ "requestId": listen.body["id"] })));
    client.expect_silence();
    client.wait(1000);
    acknowledge(&mut client, filter);

    let call = client.request("resources/unsubscribe", json!({ "uri": "a:1" }));
    client.expect("notifications/cancelled");
    assert_eq!(client.result(call), json!({}));
    assert_eq!(client.engine.next_deadline(), None);
}

#[test]
fn a_subscription_that_the_server_will_not_honour_fails() {
    let mut client = Client::modern(json!({}));
    let refused = client.request("resources/subscribe", json!({ "uri": "a:1" }));
    client.refuse("subscriptions/listen", -32601, Value::Null);
    assert_eq!(client.failure(refused), "No (-32601)");

    let ignored = client.request("resources/subscribe", json!({ "uri": "a:2" }));
    let listen = client.expect("subscriptions/listen");
    client.line(on(&listen, "notifications/subscriptions/acknowledged", json!({})));
    assert_eq!(client.failure(ignored), r#"The server does not report updates of "a:2""#);
}

#[test]
fn ping_and_the_log_level_work_on_a_modern_server() {
    let mut client = Client::modern(json!({}));
    let [bad, good] = ["loud", "alert"]
        .map(|level| client.request("logging/setLevel", json!({ "level": level })));
    assert!(client.failure(bad).contains("loud"));
    assert_eq!(client.result(good), json!({}));
    let ping = client.request("ping", json!({}));
    let sent = client.answer("server/discover", json!({ "supportedVersions": [MODERN] }));
    assert_eq!(sent.body["params"]["_meta"]["io.modelcontextprotocol/logLevel"], "alert");
    assert_eq!(client.result(ping), json!({}));
}
