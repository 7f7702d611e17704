//! Sealed state comes back as it was, and only unchanged, in time, and with the same arguments.
//!
//! The lines are the first arguments, those of the retry, and edits to the sealed text: pairs of a
//! position and a byte to put there, where 0 cuts the text short.

use chainlesschain_mcp_core::Outcome;
use serde_json::{Value, json};

use crate::server::{Peer, START};

pub const SEEDS: &[&[u8]] = &[
    b"{\"a\":1,\"b\":[\"\\u0078\"]}\n{ \"b\":[\"x\"], \"a\":1 }\n",
    b"{\"id\":9007199254740993}\n{\"id\":9007199254740992}\n\x09A",
    b"{\"a\":1,\"a\":{\"b\":null}}\n{\"a\":1}\n\x30\x00",
];

pub fn check(input: &[u8]) {
    let lines: Vec<_> = input.splitn(3, |byte| *byte == b'\n').collect();
    let [first, second, edits] = lines[..] else { return };
    let (Some((first, first_value)), Some((second, second_value))) =
        (object(first), object(second))
    else {
        return;
    };
    let mut peer = Peer::new(r#"{"limits":{"questionTimeoutMs":1000}}"#);
    let state = json!({ "hidden from the client": first });
    let wanted = json!({ "state": state }).to_string();
    let answer = peer.request(call(first, None), &Outcome::InputRequired(&wanted));
    let Some(sealed) = answer["result"]["requestState"].as_str() else {
        let is_cause = |cause| answer.to_string().contains(cause);
        return assert!(is_cause("nested deeper") || is_cause("no key may start"), "{answer}");
    };
    assert!(!answer.to_string().contains("hidden from the client"));

    let is_resumed = |peer: &mut Peer, arguments, sealed: &str| {
        peer.calls.clear();
        let answer = peer.request(call(arguments, Some(sealed)), &Outcome::Empty);
        let inputs = peer.calls.pop().map(|call| call.inputs.unwrap().parse::<Value>().unwrap());
        assert_eq!(inputs.is_none(), answer["error"].is_object(), "{answer}");
        inputs.map(|inputs| assert_eq!(inputs["state"], state)).is_some()
    };
    assert!(is_resumed(&mut peer, first, sealed));
    match is_resumed(&mut peer, second, sealed) {
        true => assert_eq!(first_value, second_value),
        // Numbers are compared as text, since two that differ may round to the same double.
        false => assert!(first_value != second_value || first.contains(char::is_numeric)),
    }
    let mut edited = sealed.as_bytes().to_vec();
    for &[position, byte] in edits.as_chunks().0 {
        match usize::from(position) % (edited.len() + 1) {
            at if byte == 0 => edited.truncate(at),
            at if at == edited.len() => edited.push(byte),
            at => edited[at] = byte,
        }
    }
    let edited = String::from_utf8_lossy(&edited);
    assert_eq!(is_resumed(&mut peer, first, &edited), edited == sealed);
    peer.engine.tick(START + 1000);
    assert!(!is_resumed(&mut peer, first, sealed));
    peer.leave();
}

fn object(line: &[u8]) -> Option<(&str, Value)> {
    let text = str::from_utf8(line).ok()?;
    Some((text, text.parse().ok().filter(Value::is_object)?))
}

fn call(arguments: &str, sealed: Option<&str>) -> String {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let rest =
        format!(r#""arguments":{arguments},"requestState":{},"_meta":{meta}"#, json!(sealed));
    format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"work",{rest}}}}}"#)
}
