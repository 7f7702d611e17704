use chainlesschain_mcp_core::{Kind, Outcome, fault_record};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn metrics_count_by_method_and_tool_under_names_that_the_server_chose() {
    let mut pair = Pair::new(json!({ "metrics": true }));
    pair.register(Kind::Tool, json!({ "name": "a\"\nb", "inputSchema": { "required": ["x"] } }));
    let stream = pair.engine.open_stream();
    (1..=3).for_each(|id| pair.send(stream, work(id)));
    let calls = pair.calls();
    pair.advance(30);
    pair.engine.complete(calls[0].id, Outcome::Empty);
    pair.engine.complete(calls[1].id, Outcome::ToolError(""));
    for message in [
        cancel(3),
        call_tool(4, "a\"\nb", json!({})),
        call_tool(5, "made up", json!({})),
        request(6, "made/up", json!({})),
    ] {
        pair.send(stream, message);
    }
    pair.fetch("GET", "/", &[]);

    let metrics: Value = serde_json::from_str(&pair.engine.metrics()).unwrap();
    assert!(!metrics.to_string().contains("made"));
    let work = &metrics["tools"]["work"];
    assert_eq!(
        ["ok", "error", "cancelled", "totalMs", "maxMs"].map(|key| work[key].clone()),
        [1, 1, 1, 90, 30]
    );
    assert_eq!(
        (&metrics["methods"]["tools/call"]["error"], &metrics["refusals"]["404"]),
        (&json!(3), &json!(1))
    );

    let text = pair.fetch("GET", "/mcp/v1/metrics", &[]).text;
    for line in [
        r#"mcp_tool_calls_total{tool="a\"\nb",outcome="error"} 1"#,
        r#"mcp_tool_call_duration_seconds_bucket{tool="work",le="0.025"} 0"#,
        r#"mcp_tool_call_duration_seconds_bucket{tool="work",le="0.05"} 3"#,
        r#"mcp_request_duration_seconds_count{method="tools/call"} 5"#,
        "mcp_open_sessions 1",
    ] {
        assert!(text.lines().any(|found| found == line), "{line} is not in {text}");
    }
}

#[test]
fn the_metrics_route_is_off_by_default_and_behind_auth() {
    assert_eq!(Pair::new(json!({})).fetch("GET", "/mcp/v1/metrics", &[]).status, 404);
    let mut guarded =
        Pair::new(json!({ "metrics": true, "auth": { "type": "bearer", "token": "t" } }));
    assert_eq!(guarded.fetch("GET", "/mcp/v1/metrics", &[]).status, 401);
}

#[test]
fn the_log_holds_no_secret_or_argument_and_refusals_cannot_flood_it() {
    let mut pair =
        Pair::new(json!({ "logLevel": "info", "auth": { "type": "bearer", "token": "hunter2" } }));
    pair.response(
        &[("authorization", "Bearer hunter2")],
        modern(request(1, "tools/list", json!({ "a": "hunter3" }))),
    );
    for _ in 0..50 {
        pair.fetch("POST", "/mcp", &[("authorization", "Bearer hunter4")]);
    }
    pair.advance(1000);
    pair.fetch("POST", "/mcp", &[]);
    assert!(!json!(pair.log).to_string().contains("hunter"));
    assert_eq!(
        (&pair.log[0]["method"], &pair.log[1]["peer"]),
        (&json!("tools/list"), &json!("127.0.0.1"))
    );
    assert_eq!((pair.log.len(), &pair.log[11]["leftOut"]), (12, &json!(40)));
}

#[test]
fn a_fault_that_quotes_a_client_cannot_forge_a_record() {
    let record = |for_terminal| {
        fault_record(0, "failed", Some("1"), Some("a\n[mcp] \u{1b}[2J\u{2028}"), for_terminal)
    };
    assert!(!record(false).contains(['\n', '\u{1b}', '\u{2028}']));
    assert_eq!(record(true), "[mcp] failed\n    a\n    [mcp] \\u{1b}[2J\u{2028}");
}

#[test]
fn rotating_a_key_out_ends_its_streams() {
    let mut pair = Pair::new(json!({ "auth": { "type": "api-key", "keys": ["old", "kept"] } }));
    let listen = modern(request(1, "subscriptions/listen", json!({ "notifications": {} })));
    let streams = ["old", "kept"].map(|key| {
        [
            pair.open("GET", "/mcp/v1/sse", &[("x-api-key", key)]),
            pair.post(&[("x-api-key", key)], listen.clone()),
        ]
    });
    pair.engine.set_auth(r#"{"type":"api-key","key":"kept"}"#).unwrap();
    assert_eq!(
        streams.map(|both| both.map(|io| pair.wire(io).is_ended)),
        [[true, true], [false, false]]
    );
}

#[test]
fn large_bodies_that_never_end_cannot_crowd_out_small_requests() {
    let mut pair = Pair::new(json!({}));
    let body = vec![b' '; 8 << 20];
    let uploads = [(); 33].map(|()| {
        let io = pair.open("POST", "/mcp", &[]);
        pair.engine.receive(io, &body);
        io
    });
    assert_eq!([uploads[31], uploads[32]].map(|io| pair.wire(io).status), [0, 503]);
    assert_eq!(pair.response(&[], initialize(LEGACY)).status, 200);
    pair.engine.closed(uploads[0]);
    let again = pair.open("POST", "/mcp", &[]);
    pair.engine.receive(again, &body);
    assert_eq!(pair.wire(again).status, 0);
}
