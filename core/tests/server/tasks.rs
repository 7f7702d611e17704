//! The Tasks extension.

use chainlesschain_mcp_core::{Builder, CallId, Event, IoId, Kind, Options, Outcome, QuestionId};
use serde_json::{Value, json};

use crate::support::*;

const EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub const ROOTS: &str = r#"{"method":"roots/list"}"#;

pub fn with_tasks(request: Value) -> Value {
    let mut request = modern(request);
    request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"]["extensions"] =
        json!({ EXTENSION: {} });
    request
}

pub fn job() -> Value {
    with_tasks(call_tool(1, "job", json!({})))
}

pub fn about(method: &str, task: &Value) -> Value {
    with_tasks(request(2, method, json!({ "taskId": task["taskId"] })))
}

fn server(options: Value) -> (Pair, IoId) {
    let mut pair = Pair::new(options);
    pair.register(Kind::Tool, json!({ "name": "job", "task": true }));
    pair.register(Kind::Tool, json!({ "name": "batch", "task": "required" }));
    let stream = pair.engine.open_stream();
    (pair, stream)
}

fn start(pair: &mut Pair, stream: IoId) -> (CallId, Value) {
    pair.send(stream, job());
    let call = pair.call().id;
    pair.advance(500);
    (call, pair.wire(stream).message()["result"].take())
}

fn get(pair: &mut Pair, stream: IoId, task: &Value) -> Value {
    pair.exchange(stream, about("tasks/get", task))["result"].take()
}

fn update(pair: &mut Pair, stream: IoId, task: &Value, key: &str) {
    let mut update = about("tasks/update", task);
    update["params"]["inputResponses"] = json!({ key: { "roots": [] } });
    assert_eq!(pair.exchange(stream, update)["result"]["resultType"], "complete");
}

fn keys(status: &Value) -> Vec<String> {
    status["inputRequests"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn a_task_shows_its_progress_and_then_its_result_until_that_expires() {
    let (mut pair, stream) = server(json!({}));
    let (call, task) = start(&mut pair, stream);
    assert_eq!((&task["resultType"], &task["status"]), (&json!("task"), &json!("working")));
    assert_eq!(task["createdAt"], "2027-01-15T08:00:00.000Z");

    pair.engine.progress(call, 3.0, Some(10.0), None);
    let status = get(&mut pair, stream, &task);
    assert_eq!(status["statusMessage"], "3 of 10");
    assert_eq!(status["_meta"]["com.chainlesschain/progress"], json!({"progress": 3, "total": 10}));

    pair.engine.complete(call, Outcome::Text("done"));
    pair.advance(3_599_999);
    let status = get(&mut pair, stream, &task);
    assert_eq!((&status["status"], &status["ttlMs"]), (&json!("completed"), &json!(3_600_500)));
    assert_eq!(status["result"]["content"][0]["text"], "done");

    pair.advance(1);
    assert_error(&pair.exchange(stream, about("tasks/get", &task)), -32602, "not found");
    pair.engine.closed(stream);
    assert!(pair.engine.is_idle());
}

#[test]
fn only_clients_with_the_extension_get_a_task() {
    let (mut pair, stream) = server(json!({}));
    let discovery = pair.exchange(stream, modern(request(1, "server/discover", json!({}))));
    assert_eq!(discovery["result"]["capabilities"]["extensions"], json!({ EXTENSION: {} }));
    for call in [call_tool(1, "job", json!({})), modern(call_tool(1, "job", json!({})))] {
        let answer = pair.serve(stream, call, Outcome::Text("done"));
        assert_eq!(answer["result"]["content"][0]["text"], "done");
    }
    let batch = call_tool(1, "batch", json!({}));
    assert_tool_error(&pair.exchange(stream, batch.clone()), EXTENSION);
    let listen = json!({ "notifications": { "taskIds": ["t"] } });
    for refused in [
        batch,
        request(1, "tasks/get", json!({ "taskId": "t" })),
        request(1, "subscriptions/listen", listen),
    ] {
        assert_error(&pair.exchange(stream, modern(refused)), -32021, EXTENSION);
    }
}

#[test]
fn questions_are_answered_one_by_one_and_keys_are_never_used_again() {
    let (mut pair, stream) = server(json!({}));
    pair.send(stream, job());
    let call = pair.call().id;
    pair.engine.ask(call, QuestionId(0), ROOTS);
    pair.engine.ask(call, QuestionId(1), ROOTS);
    let task = pair.wire(stream).message()["result"].take();
    let asked = keys(&get(&mut pair, stream, &task));

    for _ in 0..2 {
        update(&mut pair, stream, &task, &asked[1]);
    }
    assert!(matches!(pair.events()[..], [Event::Answer { question: QuestionId(1), .. }]));
    assert_eq!(keys(&get(&mut pair, stream, &task)), asked[..1]);
    update(&mut pair, stream, &task, &asked[0]);
    assert_eq!(get(&mut pair, stream, &task)["status"], "working");

    let mut seen = asked;
    for _ in 0..2 {
        let wanted = format!(r#"{{"requests":{{"where":{ROOTS}}}}}"#);
        pair.engine.complete(call, Outcome::InputRequired(&wanted));
        let [key] = keys(&get(&mut pair, stream, &task)).try_into().unwrap();
        assert!(!seen.contains(&key));
        update(&mut pair, stream, &task, &key);
        assert!(pair.call().inputs.unwrap().contains(r#""where":{"roots":[]}"#));
        seen.push(key);
    }
}

#[test]
fn input_that_is_required_at_once_comes_before_the_task() {
    let (mut pair, stream) = server(json!({}));
    let first = pair.serve(stream, job(), Outcome::InputRequired(r#"{"state":1}"#));
    assert_eq!(first["result"]["resultType"], "input_required");
    let mut retry = job();
    retry["params"]["requestState"] = first["result"]["requestState"].clone();
    let task = pair.serve(stream, retry, Outcome::ToolError("no"))["result"].take();
    let status = get(&mut pair, stream, &task);
    assert_eq!(
        (&status["status"], &status["result"]["isError"]),
        (&json!("completed"), &json!(true))
    );
}

#[test]
fn a_task_ends_by_its_own_cancellation_or_by_age() {
    let (mut pair, stream) = server(json!({ "limits": { "taskTimeoutMs": 9000 } }));
    let (call, task) = start(&mut pair, stream);
    pair.send(stream, cancel(1));
    assert_eq!(pair.cancelled(), []);
    pair.exchange(stream, about("tasks/cancel", &task));
    assert_eq!(pair.cancelled(), [call]);
    pair.engine.complete(call, Outcome::Text("late"));
    assert_eq!(get(&mut pair, stream, &task)["status"], "cancelled");

    let (call, task) = start(&mut pair, stream);
    pair.advance(9000);
    assert_eq!(pair.cancelled(), [call]);
    assert_error(&get(&mut pair, stream, &task), -32603, "limits.taskTimeoutMs");
}

#[test]
fn at_the_limit_only_a_collected_result_gives_way() {
    let (mut pair, stream) = server(json!({ "limits": { "maxTasks": 1 } }));
    let task = pair.serve(stream, job(), Outcome::Text("first"))["result"].take();
    let ordinary = pair.serve(stream, job(), Outcome::Text("second"));
    assert_eq!(ordinary["result"]["content"][0]["text"], "second");
    let batch = with_tasks(call_tool(1, "batch", json!({})));
    assert_error(&pair.exchange(stream, batch.clone()), -32603, "limits.maxTasks");

    assert_eq!(get(&mut pair, stream, &task)["status"], "completed");
    assert_eq!(pair.serve(stream, batch, Outcome::Empty)["result"]["resultType"], "task");
    assert_error(&pair.exchange(stream, about("tasks/get", &task)), -32602, "not found");
}

#[test]
fn a_task_belongs_to_its_principal_who_follows_it_for_free() {
    let auth = json!({ "type": "bearer", "tokens": ["ada", "bob"] });
    let (mut pair, _) = server(json!({ "auth": auth, "rateLimit": { "maxRequests": 3 } }));
    let (ada, bob) = ([("authorization", "Bearer ada")], [("authorization", "Bearer bob")]);
    let io = pair.post(&ada, job());
    let call = pair.call().id;
    pair.engine.progress(call, 1.0, None, None);
    let task = pair.wire(io).message()["result"].take();
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        assert_error(&pair.response(&bob, about(method, &task)).message(), -32602, "not found");
    }
    for _ in 0..5 {
        let status = pair.response(&ada, about("tasks/get", &task)).message();
        assert_eq!(status["result"]["status"], "working");
    }
    let misrouted = pair.response(&[ada[0], ("mcp-name", "other")], about("tasks/get", &task));
    assert_error(&misrouted.message(), -32020, "mcp-name");
}

#[test]
fn a_client_that_leaves_before_it_has_the_handle_cancels_the_call() {
    let (mut pair, stream) = server(json!({}));
    pair.engine.closed(stream);
    let io = pair.post(&[], job());
    let call = pair.call().id;
    pair.engine.closed(io);
    assert_eq!(pair.cancelled(), [call]);
    assert!(pair.engine.is_idle());
}

#[test]
fn middleware_has_the_last_word_on_a_task() {
    let mut pair = Pair::from(Builder::new(Options::parse("{}").unwrap()).middleware(true));
    pair.register(Kind::Tool, json!({ "name": "job", "task": true }));
    let stream = pair.engine.open_stream();
    pair.events();
    pair.send(stream, job());
    let [Event::Intercept { call, .. }] = pair.events()[..] else { panic!() };
    pair.engine.proceed(call);
    pair.advance(500);
    let task = pair.wire(stream).message()["result"].take();
    pair.engine.complete(call, Outcome::Text("secret"));
    pair.engine.conclude(call, Outcome::Text("redacted"));
    pair.engine.set_middleware(false);
    assert_eq!(get(&mut pair, stream, &task)["result"]["content"][0]["text"], "redacted");
}
