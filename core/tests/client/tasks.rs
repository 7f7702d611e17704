use chainlesschain_mcp_core::RpcError;
use chainlesschain_mcp_core::client::{Event, RequestId};
use serde_json::{Value, json};

use crate::support::*;

fn task(status: &str, mut rest: Value) -> Value {
    rest["taskId"] = "t1".into();
    rest["status"] = status.into();
    rest
}

fn created() -> Value {
    task("working", json!({ "resultType": "task", "pollIntervalMs": 500 }))
}

fn asking(keys: &[&str]) -> Value {
    let requests = keys.iter().map(|key| (*key, json!({ "method": "roots/list" })));
    task("input_required", json!({ "inputRequests": Value::from_iter(requests) }))
}

fn begin(options: Value) -> (Client, RequestId) {
    let mut client = Client::modern(options);
    let call = client.request("tools/call", json!({ "name": "work" }));
    client.answer("tools/call", created());
    (client, call)
}

#[track_caller]
fn poll(client: &mut Client, after: u64, state: Value) -> Sent {
    client.wait(after - 1);
    client.expect_silence();
    client.wait(1);
    client.answer("tasks/get", state)
}

#[test]
fn a_task_is_polled_at_its_interval_until_it_has_a_result() {
    let (mut client, call) = begin(json!({ "url": URL }));
    let sent = poll(&mut client, 500, task("working", json!({ "pollIntervalMs": 90_000 })));
    assert_eq!(sent.body["params"]["taskId"], "t1");
    assert_eq!(
        [sent.header("mcp-method"), sent.header("mcp-name")],
        [Some("tasks/get"), Some("t1")]
    );
    poll(&mut client, 90_000, task("working", json!({ "pollIntervalMs": 0 })));
    poll(&mut client, 20, task("completed", json!({ "result": { "isError": true } })));
    assert_eq!(client.result(call), json!({ "isError": true }));
    client.expect_silence();
    assert_eq!(client.engine.next_deadline(), None);
}

#[test]
fn news_is_reported_once() {
    let (mut client, _) = begin(json!({}));
    let numbers = json!({ "com.chainlesschain/progress": { "progress": 5, "total": 8 } });
    for news in [json!({ "statusMessage": "a" }), json!({ "_meta": numbers })] {
        poll(&mut client, 500, task("working", news.clone()));
        poll(&mut client, 500, task("working", news));
    }
    let told = client.events(|event| match event {
        Event::Progress { params: json, .. } | Event::Task { task: json, .. } => Some(json),
        _ => None,
    });
    let expected = [
        r#"{"taskId":"t1","status":"working"}"#,
        r#"{"progress":1,"message":"a"}"#,
        r#"{"taskId":"t1","status":"working","statusMessage":"a"}"#,
        r#"{"progress":5,"total":8}"#,
        r#"{"taskId":"t1","status":"working"}"#,
    ];
    assert_eq!(told, expected);
}

#[test]
fn each_question_is_asked_once_and_withdrawn_when_it_is_gone() {
    let (mut client, _) = begin(json!({ "onRoots": true }));
    poll(&mut client, 500, asking(&["a", "b", "c"]));
    let asked = client.questions();
    client.engine.answer(asked[0], Ok("[]"));
    client.engine.answer(asked[1], Ok("[]"));
    for key in ["a", "b"] {
        let update = client.answer("tasks/update", json!({})).body;
        assert_eq!(update["params"]["inputResponses"], json!({ key: { "roots": [] } }));
    }
    poll(&mut client, 500, asking(&["a", "b", "c"]));
    assert_eq!(client.questions(), []);
    poll(&mut client, 500, task("working", json!({})));
    assert_eq!(client.questions(), [asked[2]]);
}

#[test]
fn a_task_that_ends_badly_fails_its_call() {
    for (state, message) in [
        (task("failed", json!({ "error": { "code": 7, "message": "No" } })), "No (7)"),
        (task("cancelled", json!({ "statusMessage": "Old" })), r#"The task was cancelled: "Old""#),
        (
            task("completed", json!({})),
            r#"The server's task is "completed", with no result or error"#,
        ),
    ] {
        let (mut client, call) = begin(json!({}));
        poll(&mut client, 500, state);
        assert_eq!(client.failure(call), message);
        client.expect_silence();
    }

    let mut client = Client::modern(json!({}));
    let read = client.request("resources/read", json!({}));
    client.answer("resources/read", created());
    assert_eq!(client.failure(read), "The server made a task of resources/read");
}

#[test]
fn giving_up_cancels_the_task_in_any_way() {
    let ways: [fn(&mut Client, RequestId); 5] = [
        |client, call| client.engine.cancel(call),
        |client, _| client.engine.close(),
        |client, _| {
            client.wait(500);
            client.expect("tasks/get");
            client.wait(60_000);
        },
        |client, _| {
            poll(client, 500, asking(&["a"]));
            let question = client.questions()[0];
            client.engine.answer(question, Err(RpcError::new(1, "Busy")));
        },
        |client, _| {
            let requests = json!({ "a": { "method": "elicitation/create" } });
            poll(client, 500, task("input_required", json!({ "inputRequests": requests })));
        },
    ];
    for give_up in ways {
        let (mut client, call) = begin(json!({ "onRoots": true }));
        give_up(&mut client, call);
        assert_eq!(client.expect("tasks/cancel").body["params"]["taskId"], "t1");
        client.failure(call);
        client.expect_silence();
        assert_eq!(client.engine.next_deadline(), None);
    }
}

#[test]
fn a_task_that_crosses_its_cancellation_is_cancelled() {
    let mut client = Client::modern(json!({}));
    let call = client.request("tools/call", json!({}));
    let sent = client.next();
    client.engine.cancel(call);
    client.expect("notifications/cancelled");
    client.line(sent.response("result", created()));
    client.expect("tasks/cancel");
}

#[test]
fn closing_waits_for_a_cancellation_to_arrive() {
    let (mut client, call) = begin(json!({ "url": URL }));
    client.engine.cancel(call);
    client.engine.close();
    assert_ne!(client.verdict(), "closed");
    assert_eq!(client.answer("tasks/cancel", json!({})).header("mcp-name"), Some("t1"));
    assert_eq!(client.verdict(), "closed");
}

#[test]
fn a_task_outlives_a_broken_connection_and_a_rate_limit() {
    let (mut client, call) = begin(json!({ "url": URL, "onRoots": true }));
    poll(&mut client, 500, asking(&["a"]));
    let question = client.questions()[0];
    client.engine.answer(question, Ok("[]"));
    let lost = client.expect("tasks/update");
    client.engine.http_end(lost.exchange, Some("reset"));
    for _ in 0..4 {
        client.wait(30_000);
        let again = client.expect("tasks/update");
        assert_eq!(again.body["params"], lost.body["params"]);
        client.respond(&again, 429, &[], "");
    }
    client.wait(30_000);
    client.answer("tasks/update", json!({}));
    poll(&mut client, 500, task("completed", json!({ "result": {} })));
    assert_eq!(client.result(call), json!({}));
}

#[test]
fn an_outage_is_waited_out_up_to_the_timeout() {
    for (outage, survives) in [(50, true), (70, false)] {
        let (mut client, call) = begin(json!({ "url": URL }));
        let mut elapsed = 0;
        while client.outcome(call).is_none() {
            client.wait(5000);
            elapsed += 5;
            let sent = client.next();
            let done = sent.response("result", task("completed", json!({ "result": {} })));
            client.respond(&sent, if elapsed < outage { 503 } else { 200 }, &[], &done.to_string());
        }
        assert_eq!(client.outcome(call).unwrap().is_ok(), survives);
    }
}

#[test]
fn a_task_is_taken_up_by_its_id() {
    let mut client = Client::modern(json!({}));
    let call = client.request("tasks/result", json!({ "taskId": "t1" }));
    client.answer("tasks/get", task("working", json!({})));
    poll(&mut client, 1000, task("completed", json!({ "result": { "content": [] } })));
    assert_eq!(client.result(call), json!({ "content": [] }));

    let nameless = client.request("tasks/result", json!({}));
    assert_eq!(client.failure(nameless), "A task needs a taskId that is a string");
}
