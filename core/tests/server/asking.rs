use chainlesschain_mcp_core::{CallId, Event, IoId, Kind, Outcome, QuestionId, RpcError};
use serde_json::{Value, json};

use crate::support::*;

const TEN_MINUTES: u64 = 600_000;

fn form() -> Value {
    let schema = json!({ "type": "object", "properties": { "n": { "type": "integer" } }, "required": ["n"] });
    json!({ "method": "elicitation/create", "params": { "message": "n?", "requestedSchema": schema } })
}

fn accept(n: impl Into<Value>) -> Value {
    json!({ "action": "accept", "content": { "n": n.into() } })
}

fn retry(mut request: Value, interim: &Value, responses: Value) -> Value {
    request["params"]["requestState"] = interim["result"]["requestState"].clone();
    request["params"]["inputResponses"] = responses;
    request
}

fn respond(question: &Value, result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": question["id"], "result": result })
}

fn answers(pair: &mut Pair) -> Vec<Result<String, RpcError>> {
    let answer = |event| match event {
        Event::Answer { result, .. } => Some(result),
        Event::Call(_) => panic!("the handler ran again"),
        _ => None,
    };
    pair.events().into_iter().filter_map(answer).collect()
}

/// Starts a call that asks one question, and gives what the client is sent.
fn ask(pair: &mut Pair, stream: IoId, request: Value, question: Value) -> (CallId, Vec<Value>) {
    pair.send(stream, request);
    let call = pair.call().id;
    pair.engine.ask(call, QuestionId(1), &question.to_string());
    (call, pair.wire(stream).messages())
}

#[test]
fn a_parked_call_resumes_and_each_handle_works_once() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    let (call, sent) =
        ask(&mut pair, stream, modern(call_tool(1, "work", json!({ "a": 1, "b": 2 }))), form());
    assert_eq!(sent[0]["result"]["inputRequests"], json!({ "q1": form() }));
    // A client may write the same arguments in another order.
    let again = |id| modern(call_tool(id, "work", json!({ "b": 2, "a": 1 })));
    let first_retry = retry(again(2), &sent[0], json!({ "q1": accept(1) }));
    pair.send(stream, &first_retry);
    assert_eq!(answers(&mut pair), [Ok(accept(1).to_string())]);

    pair.engine.ask(call, QuestionId(2), &form().to_string());
    pair.engine.ask(call, QuestionId(3), r#"{"method":"roots/list"}"#);
    let second = pair.wire(stream).message();
    assert_eq!(
        (&second["id"], second["result"]["inputRequests"].as_object().unwrap().len()),
        (&json!(2), 2)
    );
    assert_error(&pair.exchange(stream, first_retry), -32602, "already used");

    let third = pair.exchange(stream, retry(again(3), &second, json!({ "q3": { "roots": [] } })));
    assert_eq!(third["result"]["inputRequests"], json!({ "q2": form() }));
    pair.send(stream, retry(again(4), &third, json!({ "q2": accept("one") })));
    assert!(
        matches!(&answers(&mut pair)[..], [Ok(_), Err(error)] if error.message().contains("/n"))
    );
    pair.engine.complete(call, Outcome::Text("done"));
    assert_eq!(pair.wire(stream).message()["id"], 4);
}

#[test]
fn a_handle_is_bound_to_its_request_and_principal() {
    let mut pair = Pair::new(json!({ "auth": { "type": "bearer", "tokens": ["ann", "bob"] } }));
    pair.register(Kind::Tool, json!({ "name": "other" }));
    let (ann, bob) = ([("authorization", "Bearer ann")], [("authorization", "Bearer bob")]);
    let io = pair.post(&ann, modern(work(1)));
    let call = pair.call().id;
    pair.engine.ask(call, QuestionId(1), &form().to_string());
    let interim = pair.wire(io).message();
    let answered = |request| retry(modern(request), &interim, json!({ "q1": accept(1) }));

    let mut tampered = answered(work(2));
    let state = tampered["params"]["requestState"].as_str().unwrap();
    let flipped = if &state[50..51] == "A" { "B" } else { "A" };
    tampered["params"]["requestState"] = [&state[..50], flipped, &state[51..]].concat().into();
    for (headers, request) in [
        (ann, tampered),
        (bob, answered(work(2))),
        (ann, answered(call_tool(2, "other", json!({})))),
        (ann, answered(call_tool(2, "work", json!({ "more": 1 })))),
    ] {
        assert_error(&pair.response(&headers, request).message(), -32602, "not issued");
    }
    assert_eq!(answers(&mut pair), []);
    pair.post(&ann, answered(work(2)));
    assert_eq!(answers(&mut pair).len(), 1);
}

#[test]
fn parked_calls_are_limited_in_number_and_time() {
    let mut pair = Pair::new(json!({ "limits": { "maxParkedCalls": 1 } }));
    let stream = pair.engine.open_stream();
    let (parked, sent) = ask(&mut pair, stream, modern(work(1)), form());
    ask(&mut pair, stream, modern(work(2)), form());
    assert!(
        matches!(&answers(&mut pair)[..], [Err(error)] if error.message().contains("maxParkedCalls"))
    );
    pair.advance(TEN_MINUTES);
    assert_eq!(pair.cancelled(), [parked]);
    assert_error(
        &pair.exchange(stream, retry(modern(work(3)), &sent[0], json!({}))),
        -32602,
        "expired",
    );
    assert_eq!(
        ask(&mut pair, stream, modern(work(4)), form()).1[0]["result"]["resultType"],
        "input_required"
    );
}

#[test]
fn a_result_that_comes_while_parked_waits_for_the_retry() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    let (call, sent) = ask(&mut pair, stream, modern(work(1)), form());
    pair.engine.complete(call, Outcome::Text("gave up"));
    let answer = pair.exchange(stream, retry(modern(work(2)), &sent[0], json!({})));
    assert_eq!(answer["result"]["content"][0]["text"], "gave up");
}

#[test]
fn waiting_for_the_user_does_not_count_against_a_timeout() {
    let mut pair = Pair::new(json!({}));
    pair.register(Kind::Tool, json!({ "name": "t", "timeoutMs": 1000 }));
    let stream = pair.legacy_stream(LEGACY);
    let (call, sent) = ask(&mut pair, stream, call_tool(1, "t", json!({})), form());
    pair.advance(60_000);
    pair.send(stream, respond(&sent[0], accept(1)));
    pair.advance(999);
    assert_eq!(answers(&mut pair).len(), 1);
    pair.advance(1);
    assert_eq!(pair.cancelled(), [call]);
}

#[test]
fn a_legacy_question_is_its_own_sessions_and_is_withdrawn_with_its_call() {
    let mut pair = Pair::new(json!({}));
    let (stream, stranger) = (pair.legacy_stream(LEGACY), pair.legacy_stream(LEGACY));
    let (_, sent) = ask(&mut pair, stream, work(1), form());
    pair.send(stranger, respond(&sent[0], accept(1)));
    assert_eq!(answers(&mut pair), []);
    assert_eq!(pair.exchange(stream, cancel(1)), cancel(sent[0]["id"].as_u64().unwrap()));
}

#[test]
fn a_question_is_fitted_to_the_client_or_fails_in_the_handler() {
    let url = json!({ "method": "elicitation/create", "params": { "mode": "url", "message": "m", "url": "https://example.com" } });
    let tools =
        json!({ "method": "sampling/createMessage", "params": { "messages": "hi", "tools": [] } });
    let nested = json!({ "method": "elicitation/create", "params": { "message": "m", "requestedSchema": { "properties": { "o": { "type": "object" } } } } });
    let unanswered = json!({ "method": "sampling/createMessage", "params": { "messages": [{ "role": "assistant", "content": { "type": "tool_use", "id": "1" } }] } });
    let mut pair = Pair::new(json!({}));
    for (revision, question, code) in [
        ("2025-03-26", form(), -32021),
        ("2025-06-18", url.clone(), -32021),
        (LEGACY, tools, -32021),
        (LEGACY, nested, -32603),
        (LEGACY, unanswered, -32603),
    ] {
        let stream = pair.legacy_stream(revision);
        assert!(ask(&mut pair, stream, work(1), question).1.is_empty());
        assert_eq!(answers(&mut pair)[0].as_ref().unwrap_err().code(), code);
    }
    let stream = pair.legacy_stream(LEGACY);
    assert!(
        ask(&mut pair, stream, work(1), url.clone()).1[0]["params"]["elicitationId"].is_string()
    );
    assert_eq!(
        ask(&mut pair, stream, modern(work(2)), url.clone()).1[0]["result"]["inputRequests"]["q1"],
        url
    );
}

#[test]
fn input_required_runs_the_handler_again_in_both_eras() {
    let wanted =
        json!({ "requests": { "a": form(), "b": form() }, "state": "private" }).to_string();
    let expected =
        json!({ "inputResponses": { "a": accept(1), "b": accept(2) }, "state": "private" })
            .to_string();
    let mut pair = Pair::new(json!({}));

    let stream = pair.legacy_stream(LEGACY);
    pair.send(stream, work(1));
    let call = pair.call().id;
    pair.engine.complete(call, Outcome::InputRequired(&wanted));
    for (n, question) in pair.wire(stream).messages().iter().enumerate() {
        pair.send(stream, respond(question, accept(n + 1)));
    }
    assert_eq!(pair.call().inputs.unwrap(), expected);
    pair.engine.closed(stream);

    let io = pair.post(&[], modern(work(1)));
    let call = pair.call().id;
    pair.engine.complete(call, Outcome::InputRequired(&wanted));
    let first = pair.wire(io).message();
    assert!(pair.engine.is_idle() && !first.to_string().contains("private"));
    assert_error(
        &pair.response(&[], retry(modern(work(2)), &first, json!({ "a": accept("x") }))).message(),
        -32602,
        "/n",
    );
    let second =
        pair.response(&[], retry(modern(work(3)), &first, json!({ "a": accept(1) }))).message();
    pair.post(&[], retry(modern(work(4)), &second, json!({ "b": accept(2), "unasked": 1 })));
    assert_eq!(pair.call().inputs.unwrap(), expected);
}

#[test]
fn answers_without_state_reach_a_handler_only_once_they_are_checked() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    let wanted = json!({ "requests": { "a": form() } }).to_string();
    for (answer, runs_again) in [(accept("x"), false), (accept(1), true)] {
        pair.send(stream, retry(modern(work(1)), &json!(null), json!({ "a": answer })));
        let call = pair.call();
        assert_eq!(call.inputs, None);
        pair.engine.complete(call.id, Outcome::InputRequired(&wanted));
        assert_eq!(pair.calls().len(), usize::from(runs_again));
    }
}

#[test]
fn a_handler_that_always_requires_input_is_stopped() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.legacy_stream(LEGACY);
    pair.send(stream, work(1));
    while let Some(call) = pair.calls().pop() {
        pair.engine.complete(call.id, Outcome::InputRequired(r#"{"state":1}"#));
    }
    assert_error(&pair.wire(stream).message(), -32603, "over 32 times");
}

#[test]
fn a_call_may_have_a_thousand_questions_open() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.legacy_stream(LEGACY);
    pair.send(stream, work(1));
    let call = pair.call().id;
    for number in 0..5000 {
        pair.engine.ask(call, QuestionId(number), r#"{"method":"roots/list"}"#);
    }
    let refusals = answers(&mut pair).into_iter().filter_map(Result::err);
    assert_eq!(refusals.filter(|error| error.message().contains("at most 1000")).count(), 4000);
    assert_eq!(pair.wire(stream).messages().len(), 1000);
}

#[test]
fn a_question_may_be_answered_until_its_last_millisecond() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    let (_, sent) = ask(&mut pair, stream, modern(work(1)), form());
    pair.advance(TEN_MINUTES - 1);
    let key = sent[0]["result"]["inputRequests"].as_object().unwrap().keys().next().unwrap();
    pair.send(stream, retry(modern(work(2)), &sent[0], json!({ key: accept(1) })));
    assert!(matches!(answers(&mut pair)[..], [Ok(_)]));
}
