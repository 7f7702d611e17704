use chainlesschain_mcp_core::{Builder, Event, Kind, LogLevel, Options, Outcome};
use serde_json::json;

use crate::support::*;

#[test]
fn one_stream_serves_both_eras() {
    let mut pair =
        Pair::new(json!({ "name": "s", "title": "S", "description": "d", "instructions": "i" }));
    let stream = pair.engine.open_stream();
    let old = pair.exchange(stream, initialize("2024-11-05"));
    assert_eq!(old["result"]["serverInfo"], json!({ "name": "s", "version": "0.0.0" }));
    assert_eq!(old["result"]["capabilities"].get("completions"), None);

    let discovered =
        &pair.exchange(stream, modern(request(1, "server/discover", json!({}))))["result"];
    assert_eq!(discovered["supportedVersions"].as_array().unwrap().len(), 5);
    assert_eq!(discovered["_meta"]["io.modelcontextprotocol/serverInfo"]["title"], "S");
    assert_eq!(
        (&discovered["resultType"], &discovered["ttlMs"], &discovered["instructions"]),
        (&json!("complete"), &json!(0), &json!("i"))
    );

    assert_error(&pair.exchange(stream, modern(ping())), -32601, "ping");
    assert_eq!(pair.exchange(stream, ping())["result"], json!({}));
}

#[test]
fn an_unknown_revision_is_negotiated_or_refused_by_era() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    for asked in ["1999-01-01", MODERN] {
        assert_eq!(pair.exchange(stream, initialize(asked))["result"]["protocolVersion"], LEGACY);
    }
    let refused = pair.exchange(stream, modern(work(1)).to_string().replace(MODERN, "2099-01-01"));
    assert_error(&refused, -32022, "version");
    assert_eq!(refused["error"]["data"]["requested"], "2099-01-01");
}

#[test]
fn calls_finish_in_any_order() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    (1..=3).for_each(|id| pair.send(stream, work(id)));
    for call in pair.calls().iter().rev() {
        pair.engine.complete(call.id, Outcome::Empty);
        pair.engine.complete(call.id, Outcome::Text("twice"));
    }
    let ids: Vec<_> =
        pair.wire(stream).messages().iter().map(|answer| answer["id"].clone()).collect();
    assert_eq!(ids, [3, 2, 1]);
}

#[test]
fn progress_must_be_asked_for_must_grow_and_stops_with_the_result() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    pair.send(stream, work(1));
    pair.send(stream, with_progress(work(2)));
    for call in pair.calls() {
        for done in [1.0, 1.0, 0.5, f64::NAN, 2.5] {
            pair.engine.progress(call.id, done, Some(4.0), None);
        }
        pair.engine.complete(call.id, Outcome::Empty);
        pair.engine.progress(call.id, 3.0, None, None);
    }
    let sent = pair.wire(stream).messages();
    assert_eq!(sent.len(), 4);
    assert_eq!(sent[1]["params"], json!({ "progressToken": "p", "progress": 1, "total": 4 }));
    assert_eq!(sent[2]["params"]["progress"], 2.5);
}

#[test]
fn log_levels_belong_to_a_session_or_to_a_modern_request() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.legacy_stream(LEGACY);
    pair.exchange(stream, request(1, "logging/setLevel", json!({ "level": "error" })));
    let mut verbose = modern(work(4));
    verbose["params"]["_meta"]["io.modelcontextprotocol/logLevel"] = "debug".into();
    for (request, expected) in [(work(2), 1), (modern(work(3)), 0), (verbose, 2)] {
        pair.send(stream, request);
        let call = pair.call();
        pair.engine.log(call.id, LogLevel::Info, "1").unwrap();
        pair.engine.log(call.id, LogLevel::Error, "2").unwrap();
        assert_eq!(pair.wire(stream).messages().len(), expected);
    }
}

#[test]
fn nothing_follows_a_cancel() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    pair.send(stream, with_progress(work(1)));
    let call = pair.call();
    pair.send(stream, cancel(2));
    pair.send(stream, cancel(1));
    pair.send(stream, cancel(1));
    assert_eq!(pair.cancelled(), [call.id]);
    pair.engine.progress(call.id, 1.0, None, None);
    pair.engine.complete(call.id, Outcome::Text("late"));
    assert_eq!(pair.wire(stream).text, "");
}

#[test]
fn a_timeout_cancels_the_handler_and_tells_the_model() {
    let mut pair = Pair::new(json!({}));
    pair.register(Kind::Tool, json!({ "name": "slow", "timeoutMs": 500 }));
    let stream = pair.engine.open_stream();
    pair.send(stream, call_tool(1, "slow", json!({})));
    let call = pair.call();
    pair.advance(499);
    assert_eq!(pair.cancelled(), []);
    pair.advance(1);
    assert_eq!(pair.cancelled(), [call.id]);
    assert_tool_error(&pair.wire(stream).message(), "500 ms");
}

#[test]
fn calls_in_flight_are_limited() {
    let mut pair = Pair::new(json!({ "limits": { "maxCalls": 1 } }));
    let stream = pair.engine.open_stream();
    pair.send(stream, work(1));
    assert_error(&pair.exchange(stream, work(2)), -32603, "limits.maxCalls");
}

#[test]
fn pages_keep_their_place_while_the_list_changes() {
    let mut pair = Pair::new(json!({ "pageSize": 2 }));
    for name in ["c", "b", "a"] {
        pair.register(Kind::Tool, json!({ "name": name }));
    }
    let stream = pair.engine.open_stream();
    let first = pair.exchange(stream, request(1, "tools/list", json!({})))["result"].take();
    assert_eq!(
        (&first["tools"][0]["name"], &first["tools"][1]["name"]),
        (&json!("work"), &json!("c"))
    );
    pair.engine.unregister(Kind::Tool, "work").unwrap();
    let second = pair.exchange(stream, request(2, "tools/list", json!({ "cursor": first["nextCursor"] })))["result"].take();
    assert_eq!(
        (&second["tools"][0]["name"], &second["tools"][1]["name"]),
        (&json!("b"), &json!("a"))
    );
    assert_eq!(second.get("nextCursor"), None);
    assert_error(
        &pair.exchange(stream, request(3, "tools/list", json!({ "cursor": "x" }))),
        -32602,
        "cursor",
    );
}

#[test]
fn middleware_sees_the_latest_form_of_a_result_and_the_client_its_own() {
    let mut pair = Pair::from(Builder::new(Options::parse("{}").unwrap()).middleware(true));
    let stream = pair.engine.open_stream();
    pair.send(stream, initialize("2024-11-05"));
    pair.send(stream, work(1));
    pair.send(stream, work(2));
    let intercepted: Vec<_> = (pair.events().iter())
        .filter_map(
            |event| if let Event::Intercept { call, .. } = event { Some(*call) } else { None },
        )
        .collect();
    let [_, passed, refused] = intercepted[..] else { panic!("{intercepted:?}") };

    pair.engine.conclude(refused, Outcome::ToolError("not you"));
    assert_tool_error(&pair.wire(stream).message(), "not you");
    pair.engine.proceed(passed);
    assert_eq!(pair.call().id, passed);
    pair.engine.complete(passed, Outcome::Json("[1]"));
    assert!(
        matches!(&pair.events()[..], [Event::Proceeded { result: Ok(seen), .. }] if seen.contains(r#""structuredContent":[1]"#))
    );
    pair.engine.conclude(passed, Outcome::Empty);
    assert_eq!(
        pair.wire(stream).message()["result"],
        json!({ "content": [{ "type": "text", "text": "[1]" }] })
    );
}

#[test]
fn large_requests_that_stay_open_cannot_fill_the_memory() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    let large = work(1).to_string().replace("{}", &format!("{{{}}}", " ".repeat(9 << 20)));
    let open: Vec<_> = (0..58)
        .flat_map(|_| {
            pair.send(stream, &large);
            pair.calls()
        })
        .collect();
    assert_eq!(open.len(), 57);
    assert_error(&pair.wire(stream).message(), -32603, "large requests");
    assert_eq!(pair.exchange(stream, ping())["result"], json!({}));
}
