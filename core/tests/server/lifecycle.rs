use chainlesschain_mcp_core::{Event, Outcome};
use serde_json::json;

use crate::support::*;

#[test]
fn end_of_input_gives_calls_a_grace_period() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    (1..=2).for_each(|id| pair.send(stream, work(id)));
    pair.engine.receive_end(stream);
    let calls = pair.calls();
    pair.advance(4999);
    pair.engine.complete(calls[0].id, Outcome::Empty);
    assert!(!pair.wire(stream).is_ended);
    pair.advance(1);
    assert!(
        matches!(pair.events()[..], [Event::Cancel { call, .. }, Event::Disconnected(_)] if call == calls[1].id)
    );
    let rest = pair.wire(stream);
    assert_error(&rest.message(), -32603, "connection ended");
    assert!(rest.is_ended && pair.engine.is_idle());
}

#[test]
fn a_shutdown_drains_calls_and_ends_every_stream() {
    let mut pair = Pair::new(json!({}));
    let session = pair.session(LEGACY, &[]);
    let listen =
        pair.post(&[], modern(request(7, "subscriptions/listen", json!({ "notifications": {} }))));
    let streams = [
        pair.open("GET", "/mcp/v1/sse", &[]),
        pair.open("GET", "/mcp", &[("mcp-session-id", &session)]),
        pair.engine.open_stream(),
    ];
    let [quick, stuck] = [1, 2].map(|id| pair.post(&[], modern(work(id))));
    let unfinished = pair.open("POST", "/mcp", &[]);
    let events = pair.events();
    let connected = events.iter().filter(|event| matches!(event, Event::Connected(_))).count();
    let Some(Event::Call(call)) = events.iter().find(|event| matches!(event, Event::Call(_)))
    else {
        panic!()
    };

    pair.engine.shutdown();
    assert_eq!(pair.wire(listen).messages()[1]["result"]["resultType"], "complete");
    assert_eq!(pair.fetch("GET", "/mcp/v1/health", &[]).status, 503);
    assert_eq!(pair.response(&[], modern(work(3))).status, 503);
    pair.engine.complete(call.id, Outcome::Empty);
    assert_eq!(pair.wire(quick).message()["result"]["content"], json!([]));

    pair.advance(5000);
    assert_error(&pair.wire(stuck).message(), -32603, "shutting down");
    assert_eq!(pair.wire(unfinished).status, 503);
    assert!(streams.into_iter().all(|io| pair.wire(io).is_ended));
    let events = pair.events();
    assert_eq!(
        (connected, events.iter().filter(|event| matches!(event, Event::Disconnected(_))).count()),
        (4, 4)
    );
    assert!(matches!(events.last(), Some(Event::Drained)));
    assert_eq!((pair.engine.is_idle(), pair.engine.next_deadline()), (true, None));
}

#[test]
fn no_request_is_read_from_a_stream_that_cannot_be_written() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    pair.engine.set_writable(stream, false);
    pair.send(stream, ping());
    assert_eq!((pair.wire(stream).text.len(), pair.engine.wants_input(stream)), (0, false));
    pair.engine.set_writable(stream, true);
    assert_eq!(pair.wire(stream).message()["id"], 99);
}

#[test]
fn notifications_for_a_client_that_stopped_reading_are_bounded() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    pair.send(stream, with_progress(work(1)));
    let on_stream = pair.call().id;
    let exchange = pair.post(&[], with_progress(modern(work(1))));
    let on_http = pair.call().id;
    let megabyte = "x".repeat(1 << 20);
    for (io, call) in [(stream, on_stream), (exchange, on_http)] {
        pair.engine.set_writable(io, false);
        (1..=30).for_each(|done| pair.engine.progress(call, done.into(), None, Some(&megabyte)));
        pair.engine.complete(call, Outcome::Empty);
    }
    let (on_stream, aborted) = (pair.wire(stream), pair.wire(exchange));
    assert_eq!(on_stream.text.lines().count(), 17);
    assert!(on_stream.text.ends_with("\"result\":{\"content\":[]}}\n") && aborted.is_aborted);
    assert_eq!(pair.cancelled(), [on_http]);
}

#[test]
fn so_are_those_for_many_such_clients_together() {
    let mut pair = Pair::new(json!({}));
    let megabyte = "x".repeat(1 << 20);
    let mut written = 0;
    for _ in 0..100 {
        let stream = pair.engine.open_stream();
        pair.send(stream, with_progress(work(1)));
        let call = pair.call().id;
        pair.engine.set_writable(stream, false);
        (1..=4).for_each(|done| pair.engine.progress(call, done.into(), None, Some(&megabyte)));
        written += pair.wire(stream).text.len();
    }
    assert_eq!(written >> 20, 256);
}
