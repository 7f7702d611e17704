use chainlesschain_mcp_core::Outcome;
use serde_json::json;

use crate::support::*;

#[test]
fn bad_lines_get_their_error_and_the_next_request_is_answered() {
    let nested = |depth| {
        format!(
            r#"{{"jsonrpc":"2.0","id":7,"method":"ping","params":{{"a":{}{}}}}}"#,
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    let cases = [
        (b"oops".to_vec(), -32700, json!(null), "Parse error"),
        (br#"{"jsonrpc":"2.0","id":1,"#.to_vec(), -32700, json!(null), "Parse error"),
        (
            b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"\xFF\xFE\"}".to_vec(),
            -32700,
            json!(null),
            "utf-8",
        ),
        (b"42".to_vec(), -32600, json!(null), "object"),
        (b"[]".to_vec(), -32600, json!(null), "object"),
        (json!(vec![0; 1001]).to_string().into_bytes(), -32600, json!(null), "limit of 1000"),
        (br#"{"id":7,"method":"ping"}"#.to_vec(), -32600, json!(7), "jsonrpc"),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#.to_vec(), -32600, json!(null), "id"),
        (
            br#"{"jsonrpc":"2.0","id":7,"method":"ping","params":[1]}"#.to_vec(),
            -32600,
            json!(7),
            "params",
        ),
        (br#"{"jsonrpc":"2.0","id":7,"method":"nothing"}"#.to_vec(), -32601, json!(7), "nothing"),
        (nested(300).into_bytes(), -32600, json!(7), "limit of 120"),
        (nested(100_000).into_bytes(), -32600, json!(7), "limit of 120"),
    ];
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    for (line, code, id, cause) in cases {
        pair.engine.receive(stream, &line);
        let answer = pair.exchange(stream, "");
        assert_error(&answer, code, cause);
        assert_eq!(answer["id"], id);
        assert_eq!(pair.exchange(stream, ping())["result"], json!({}));
    }
    assert_eq!(pair.exchange(stream, nested(118))["result"], json!({}));
}

#[test]
fn an_error_with_no_request_has_a_null_id_only_in_revisions_that_need_one() {
    let mut pair = Pair::new(json!({}));
    for (revision, has_id) in [("2025-06-18", true), (LEGACY, false)] {
        let stream = pair.legacy_stream(revision);
        assert_eq!(pair.exchange(stream, "oops").get("id").is_some(), has_id);
    }
}

#[test]
fn endless_bad_lines_and_stray_responses_go_unanswered() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    pair.send(stream, r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"no"}}"#);
    pair.send(stream, r#"{"jsonrpc":"2.0","id":5,"result":{}}"#);
    assert_eq!(pair.wire(stream).text, "");
    pair.send(stream, "oops\n".repeat(500));
    assert_eq!(pair.wire(stream).messages().len(), 100);
    pair.exchange(stream, ping());
    assert_error(&pair.exchange(stream, "oops"), -32700, "");
}

#[test]
fn chunking_a_bom_crlf_and_blank_lines_change_nothing() {
    let input = format!(
        "\u{FEFF}{}\r\n\r\n  \n{}",
        request(1, "ping", json!(null)),
        request(2, "ping", json!({ "é": "世" }))
    );
    for size in 1..input.len() {
        let mut pair = Pair::new(json!({}));
        let stream = pair.engine.open_stream();
        for chunk in input.as_bytes().chunks(size) {
            pair.engine.receive(stream, chunk);
            pair.advance(0);
        }
        pair.engine.receive_end(stream);
        let answer = |id| json!({ "jsonrpc": "2.0", "id": id, "result": {} });
        assert_eq!(pair.wire(stream).messages(), [answer(1), answer(2)]);
    }
}

#[test]
fn the_size_limit_is_exact_and_an_endless_line_is_reported_once() {
    let mut pair = Pair::new(json!({ "maxMessageSize": 100 }));
    let stream = pair.engine.open_stream();
    assert_eq!(pair.exchange(stream, format!("{:100}\r", ping().to_string()))["id"], 99);
    assert_error(
        &pair.exchange(stream, format!("{:101}", ping().to_string())),
        -32600,
        "maxMessageSize (100",
    );
    for _ in 0..100 {
        pair.engine.receive(stream, &[b'x'; 70]);
        pair.advance(0);
    }
    assert_error(&pair.wire(stream).message(), -32600, "maxMessageSize");
    assert_eq!(pair.exchange(stream, format!("xx\n{}", ping()))["id"], 99);
}

#[test]
fn ids_are_echoed_exactly() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    for id in ["1800000000000", "-1", "9223372036854775808000", r#""7""#, r#""""#] {
        pair.send(stream, format!(r#"{{"jsonrpc":"2.0","extra":1,"method":"ping","id":{id}}}"#));
        assert_eq!(
            pair.wire(stream).text,
            format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{{}}}}\n")
        );
    }
}

#[test]
fn a_repeated_key_replaces_all_that_its_first_value_held() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    pair.send(stream, r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"x","arguments":{"a":1}},"p\u0061rams":{"name":"work"}}"#);
    assert_eq!(pair.call().arguments(), "{}");
}

#[test]
fn lone_surrogates_are_replaced_in_both_directions() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    let arguments = r#"{"s":"a\ud83d \ud83d\ude00 \\ud83d \ude00"}"#;
    pair.send(stream, format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"work","arguments":{arguments}}}}}"#));
    let call = pair.call();
    assert_eq!(call.arguments(), r#"{"s":"a\ufffd \ud83d\ude00 \\ud83d \ufffd"}"#);
    pair.engine.complete(call.id, Outcome::Json(arguments));
    assert_eq!(
        pair.wire(stream).message()["result"]["structuredContent"]["s"],
        "a\u{FFFD} 😀 \\ud83d \u{FFFD}"
    );
}

#[test]
fn output_never_holds_a_line_break() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.engine.open_stream();
    pair.send(stream, work(1));
    let call = pair.call();
    pair.engine.complete(call.id, Outcome::Json("{\r\n \"s\": \"\u{85}\u{2028}\u{2029}\"\n}"));
    let wire = pair.wire(stream);
    assert!(!wire.text.trim_end().contains(['\r', '\n', '\u{85}', '\u{2028}', '\u{2029}']));
    assert_eq!(wire.message()["result"]["structuredContent"]["s"], "\u{85}\u{2028}\u{2029}");
}

#[test]
fn only_2025_03_26_takes_batches() {
    let mut pair = Pair::new(json!({}));
    let stream = pair.legacy_stream("2025-03-26");
    pair.send(stream, json!([work(1), work(2), cancel(2), ping(), 5]));
    let first = pair.calls().remove(0);
    assert_eq!(pair.wire(stream).text, "");
    pair.engine.complete(first.id, Outcome::Empty);
    let answers = pair.wire(stream).message();
    let ids: Vec<_> =
        answers.as_array().unwrap().iter().map(|answer| answer["id"].clone()).collect();
    assert_eq!(ids, [json!(99), json!(null), json!(1)]);

    let stream = pair.legacy_stream("2025-06-18");
    assert_error(&pair.exchange(stream, json!([ping()])), -32600, "batches");
}
