use chainlesschain_mcp_core::Outcome;
use serde_json::json;

use crate::support::*;

const HOUR: u64 = 3_600_000;

#[test]
fn the_first_output_picks_json_or_events_among_what_the_client_accepts() {
    let mut pair = Pair::new(json!({}));
    for (accept, reports_progress, content_type, messages) in [
        ("application/json, text/event-stream", false, "application/json", 1),
        ("*/*", true, "text/event-stream", 2),
        ("application/json", true, "application/json", 1),
        ("*/*, text/event-stream;q=0", true, "application/json", 1),
        ("text/event-stream", false, "text/event-stream", 1),
    ] {
        let io = pair.post(&[("accept", accept)], with_progress(modern(work(1))));
        let call = pair.call().id;
        assert_eq!(pair.wire(io).status, 0);
        if reports_progress {
            pair.engine.progress(call, 1.0, None, None);
        }
        pair.engine.complete(call, Outcome::Empty);
        let response = pair.wire(io);
        assert_eq!(
            (response.header("content-type"), response.messages().len(), response.is_ended),
            (content_type, messages, true)
        );
    }
    assert_eq!(pair.response(&[("accept", "text/html")], modern(work(1))).status, 406);
}

#[test]
fn routes_and_methods_get_their_statuses() {
    let mut pair = Pair::new(json!({ "name": "s" }));
    for (method, path, status) in [
        ("GET", "/", 404),
        ("GET", "/mcp", 405),
        ("PUT", "/mcp/", 405),
        ("GET", "/mcp/v1/message", 405),
    ] {
        assert_eq!(pair.fetch(method, path, &[]).status, status);
    }
    let info = pair.fetch("GET", "/mcp/v1/info", &[]).message();
    assert_eq!((&info["name"], &info["protocolVersions"][0]), (&json!("s"), &json!(MODERN)));
    assert_eq!(pair.response(&[], modern(ping())).status, 404);
    assert_eq!(pair.response(&[], ping()).status, 400);
    let malformed = pair.post_to("/mcp", &[], "{");
    assert_eq!(pair.wire(malformed).status, 400);
    let bare = pair.post_to("/mcp/v1/message", &[], ping());
    assert_eq!(pair.wire(bare).message()["result"], json!({}));
}

#[test]
fn a_disconnection_cancels_a_modern_call_but_not_one_in_a_session() {
    let mut pair = Pair::new(json!({}));
    let session = pair.session(LEGACY, &[]);
    let connections =
        [pair.post(&[], modern(work(1))), pair.post(&[("mcp-session-id", &session)], work(1))];
    let calls = pair.calls();
    connections.into_iter().for_each(|io| pair.engine.closed(io));
    assert_eq!(pair.cancelled(), [calls[0].id]);
}

#[test]
fn overlapping_posts_with_one_id_get_their_own_answers() {
    let mut pair = Pair::new(json!({}));
    let session = pair.session(LEGACY, &[]);
    let headers = [("mcp-session-id", &*session)];
    let connections = [pair.post(&headers, work(1)), pair.post(&headers, work(1))];
    pair.post(&headers, cancel(1));
    for (call, text) in pair.calls().iter().zip(["first", "second"]) {
        pair.engine.complete(call.id, Outcome::Text(text));
    }
    let texts =
        connections.map(|io| pair.wire(io).message()["result"]["content"][0]["text"].take());
    assert_eq!(texts, ["first", "second"]);
}

#[test]
fn idle_sessions_expire_and_busy_ones_do_not() {
    let mut pair = Pair::new(json!({}));
    let [idle, deleted, calling, listening] = [(); 4].map(|()| pair.session(LEGACY, &[]));
    assert_eq!(pair.fetch("DELETE", "/mcp", &[("mcp-session-id", &deleted)]).status, 204);
    pair.post(&[("mcp-session-id", &calling)], work(1));
    pair.open("GET", "/mcp", &[("mcp-session-id", &listening)]);
    pair.advance(3 * HOUR);
    for (session, status) in [(idle, 404), (deleted, 404), (calling, 200), (listening, 200)] {
        assert_eq!(pair.response(&[("mcp-session-id", &session)], ping()).status, status);
    }
}

#[test]
fn streams_and_slow_calls_get_heartbeats() {
    let mut pair = Pair::new(json!({}));
    let (stream, slow) = (pair.open("GET", "/mcp/v1/sse", &[]), pair.post(&[], modern(work(1))));
    assert_eq!(pair.wire(stream).header("x-accel-buffering"), "no");
    pair.advance(60_000);
    assert_eq!(
        (pair.wire(stream).text, pair.wire(slow).text),
        (":\n\n:\n\n".into(), ":\n\n".into())
    );
    [stream, slow].into_iter().for_each(|io| pair.engine.closed(io));
    pair.advance(30_000);
    assert_eq!((pair.engine.is_idle(), pair.engine.next_deadline()), (true, None));
}

#[test]
fn the_2024_transport_answers_on_its_stream() {
    let mut pair = Pair::new(json!({ "sse": { "maxConnections": 1 } }));
    let stream = pair.open("GET", "/mcp/v1/sse", &[]);
    let endpoint =
        pair.wire(stream).text.strip_prefix("event: endpoint\ndata: ").unwrap().trim().to_owned();
    assert_error(&pair.fetch("GET", "/mcp/v1/sse", &[]).message(), -32603, "sse.maxConnections");
    let posted = pair.post_to(&endpoint, &[], ping());
    assert_eq!(
        (pair.wire(posted).status, pair.wire(stream).message()["id"].take()),
        (202, json!(99))
    );

    assert_eq!(pair.engine.send_sse_event(None, "note", "a\r\nb\n"), Ok(1));
    assert_eq!(pair.wire(stream).text, "event: note\ndata: a\ndata: b\ndata: \n\n");
    assert!(pair.engine.send_sse_event(None, "x\ndata: forged", "").is_err());

    pair.engine.closed(stream);
    let late = pair.post_to(&endpoint, &[], ping());
    assert_eq!(pair.wire(late).status, 404);
}

#[test]
fn a_broken_stream_resumes_in_its_own_session_only() {
    let mut pair = Pair::new(json!({}));
    for (revision, priming_events) in [("2025-06-18", 0), (LEGACY, 1)] {
        let (session, stranger) = (pair.session(revision, &[]), pair.session(revision, &[]));
        let io = pair.post(&[("mcp-session-id", &session)], with_progress(work(1)));
        let call = pair.call().id;
        pair.engine.progress(call, 1.0, None, None);
        let mut ids = pair.wire(io).event_ids();
        assert_eq!(ids.len(), priming_events + 1);
        let last = ids.pop().unwrap();
        pair.engine.closed(io);
        pair.engine.progress(call, 2.0, None, None);

        let resume = |session| [("mcp-session-id", session), ("last-event-id", &*last)];
        assert_eq!(pair.fetch("GET", "/mcp", &resume(&stranger)).status, 204);
        let resumed = pair.open("GET", "/mcp", &resume(&session));
        assert_eq!(pair.wire(resumed).message()["params"]["progress"], 2);
        pair.engine.complete(call, Outcome::Empty);
        let rest = pair.wire(resumed);
        assert_eq!((&rest.message()["id"], rest.is_ended), (&json!(1), true));

        assert_eq!(pair.fetch("GET", "/mcp", &resume(&session)).messages().len(), 2);
        pair.advance(6 * 60_000);
        assert_eq!(pair.fetch("GET", "/mcp", &resume(&session)).status, 204);
    }
}

#[test]
fn the_replay_buffer_drops_old_events_before_the_answer() {
    let mut pair = Pair::new(json!({}));
    let session = pair.session(LEGACY, &[]);
    let io = pair.post(&[("mcp-session-id", &session)], with_progress(work(1)));
    let call = pair.call().id;
    pair.engine.close_stream(call);
    let closed = pair.wire(io);
    assert!(closed.is_ended && closed.text.contains("retry: "));
    let megabyte = "x".repeat(1 << 20);
    (1..=40).for_each(|done| pair.engine.progress(call, done.into(), None, Some(&megabyte)));
    pair.engine.complete(call, Outcome::Empty);
    let replayed = pair.fetch(
        "GET",
        "/mcp",
        &[("mcp-session-id", &session), ("last-event-id", &closed.event_ids()[0])],
    );
    assert_eq!(replayed.event_ids().len(), 32);
    assert!(replayed.text.ends_with("\"result\":{\"content\":[]}}\n\n"));
}

#[test]
fn a_session_lasts_an_hour_and_its_events_five_minutes() {
    let mut pair = Pair::new(json!({}));
    let session = pair.session(LEGACY, &[]);
    let in_session = ("mcp-session-id", &*session);
    let io = pair.post(&[in_session], work(1));
    let call = pair.call().id;
    pair.engine.close_stream(call);
    pair.engine.complete(call, Outcome::Empty);
    let last = pair.wire(io).event_ids().remove(0);
    // Events go at a heartbeat.
    for (wait, status) in [(5 * 60_000 - 1, 200), (30_000, 204), (HOUR - 1, 204), (HOUR, 404)] {
        pair.advance(wait);
        let resumed = pair.fetch("GET", "/mcp", &[in_session, ("last-event-id", &last)]);
        assert_eq!(resumed.status, status, "after {wait} ms more");
    }
}
