//! The engine, which never builds a tree, reads a message as a parser that does.
//!
//! The first byte picks the revision of the handshake.

use chainlesschain_mcp_core::{Call, HandlerId, Kind, Outcome, Revision};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::server::{PING, Peer};

pub const SEEDS: &[&[u8]] = &[
    br#"0{"jsonrpc":"2.0","id":-1,"method":"tools/call","params":{"name":"work","arguments":{"a":"\ud83d"}}}"#,
    br#"1{"jsonrpc":"2.0","id":"7","method":"tools/call","params":{"name":"typed","arguments":{"n":11,"n":1,"xs":"[1]"}}}"#,
    br#"2{"jsonrpc":"2.0","id":1,"params":{"name":"typed"},"method":"tools/call","params":{"n\u0061me":"work"}}"#,
    br#"0[{"jsonrpc":"2.0","id":1,"method":"tools/list","params":null},{"jsonrpc":"2.0","id":2,"result":{}},[]]"#,
    br#"4{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#,
    br#"4{"jsonrpc":"2.0","id":1,"method":"resources/subscribe","params":{"uri":"t://a"}}"#,
    br#"4{"jsonrpc":"2.0","id":1,"method":"completion/complete","params":{"ref":{"type":"ref/prompt","name":"p"},"argument":{"name":"a","value":""}}}"#,
    br#"3{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}"#,
];

const TYPED: HandlerId = HandlerId(1);

pub fn check(input: &[u8]) {
    let [revision, line @ ..] = input else { return };
    if line.contains(&b'\n') {
        return;
    }
    let mut peer = Peer::new("{}");
    let properties =
        json!({ "n": { "type": "integer", "maximum": 10 }, "xs": { "type": "array" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["n"] });
    let typed = json!({ "name": "typed", "inputSchema": schema });
    peer.engine.register(Kind::Tool, &typed.to_string(), TYPED).unwrap();
    let revision = Revision::ALL[usize::from(*revision) % Revision::ALL.len()].as_str();
    let params = json!({ "protocolVersion": revision });
    let handshake = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params });
    peer.request(handshake, &Outcome::Empty);

    let mut lines = peer.send(&[line, b"\n"].concat(), &Outcome::Empty);
    assert_eq!(peer.request(PING, &Outcome::Empty)["result"], json!({}));
    lines.extend(peer.leave());
    peer.calls.iter().filter(|call| call.handler == TYPED).for_each(assert_fits_schema);

    let text = str::from_utf8(line).map(|text| text.trim_start_matches('\u{FEFF}').trim_ascii());
    let is_json = |text: &&str| text.is_empty() || serde_json::from_str::<IgnoredAny>(text).is_ok();
    let Some(text) = text.ok().filter(is_json) else {
        assert!(matches!(&lines[..], [line] if line.contains("-32700")), "{lines:?}");
        return assert!(peer.calls.is_empty());
    };
    let is_parse_error = |line: &String| line.contains(r#""code":-32700"#);
    assert!(!lines.iter().any(is_parse_error), "JSON was refused: {lines:?}");
    // A tree cannot hold a lone surrogate, a huge number or deep nesting.
    if let Ok(Value::Object(message)) = serde_json::from_str(text) {
        let answers = lines.iter().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let answers: Vec<_> = answers.filter(|it| it.get("method").is_none()).collect();
        assert_answers(&message.into(), &answers, &peer.calls);
    }
}

fn assert_fits_schema(call: &Call) {
    let Ok(arguments) = serde_json::from_str::<Value>(call.arguments()) else { return };
    assert!(arguments["n"].as_f64().is_some_and(|n| n <= 10.0 && n.fract() == 0.0), "{arguments}");
    assert!(arguments.get("xs").is_none_or(Value::is_array), "{arguments}");
}

fn assert_answers(message: &Value, answers: &[Value], calls: &[Call]) {
    let has = |key| message.get(key).is_some();
    let is_well_formed = message["jsonrpc"] == "2.0" && message["method"].is_string();
    if !has("method") && (has("result") || has("error")) {
        assert!(answers.is_empty(), "a response was answered: {answers:?}");
    } else if message["id"].is_string() || message["id"].is_number() {
        let [answer] = answers else { panic!("not one answer: {answers:?}") };
        assert_eq!(answer["id"], message["id"]);
        assert_ne!(answer.get("result").is_some(), answer.get("error").is_some(), "{answer}");
        assert!(is_well_formed || answer["error"]["code"] == -32600, "{answer}");
    } else if is_well_formed && !has("id") {
        assert!(answers.is_empty(), "a notification was answered: {answers:?}");
    } else {
        assert!(matches!(answers, [it] if it["error"]["code"] == -32600), "{answers:?}");
    }
    for call in calls {
        assert!(is_well_formed && has("id") && message["method"] == "tools/call");
        assert_eq!(message["params"]["name"], if call.handler == TYPED { "typed" } else { "work" });
        let (seen, sent) = (call.arguments().parse::<Value>(), &message["params"]["arguments"]);
        assert!(call.handler == TYPED || sent.is_null() || seen.unwrap() == *sent);
    }
}
