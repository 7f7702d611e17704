//! A URI gives its handler only what it holds, and no way out of a folder. A template with one
//! variable also reads back whatever was expanded into it.
//!
//! The first line is the template, and the rest the URI.

use chainlesschain_mcp_core::{HandlerId, Kind, Outcome};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Map, Value, json};

use crate::server::Peer;

pub const SEEDS: &[&[u8]] = &[
    b"t://f/{n}\nt://f/..%2Fx",
    b"t://h{/p*}\nt://h/a,a,a,/",
    b"file:///docs/{+path}\nfile:///docs/a/%2e%2e%5Cb",
    b"t://s{?q,tags*}{&page}\nt://s?tags=a&q=%E4%B8%96&tags=b",
    b"t://{a,b}/x{.ext}{;v}{#at:3}\nt://1,2/x.md;v=3#top",
];

pub fn check(input: &[u8]) {
    let Some((template, uri)) = str::from_utf8(input).ok().and_then(|it| it.split_once('\n'))
    else {
        return;
    };
    let mut peer = Peer::new("{}");
    let definition = json!({ "name": "t", "uriTemplate": template }).to_string();
    if peer.engine.register(Kind::Template, &definition, HandlerId(1)).is_err() {
        return;
    }
    let decoded = percent_decode_str(uri).decode_utf8_lossy();
    for (name, values) in read(&mut peer, uri).unwrap_or_default() {
        assert!(template.contains(&name));
        for value in values.as_array().unwrap_or(&vec![values.clone()]) {
            let value = value.as_str().unwrap();
            assert!(!value.contains('\0') && value.split(['/', '\\']).all(|step| step != ".."));
            assert!(!value.starts_with(['/', '\\']) || template.contains(['+', '#', '?', '&']));
            // A match may begin or end inside an escape, which then stays as it is.
            assert!(decoded.contains(value) || uri.contains('%'), "{value:?} is not in the URI");
        }
    }

    let value = format!("value{}", uri.replace(['.', '\0'], ""));
    if let Some((name, uri)) = expand(template, &value) {
        let expected = Map::from_iter([(name.to_owned(), value.into())]);
        assert_eq!(read(&mut peer, &uri), Some(expected), "{uri}");
    }
}

/// The variables, if the handler ran.
fn read(peer: &mut Peer, uri: &str) -> Option<Map<String, Value>> {
    let params = json!({ "uri": uri });
    let request =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": params });
    let answer = peer.request(request, &Outcome::Text(""));
    let call = peer.calls.pop();
    assert_eq!(call.is_some(), answer.get("result").is_some(), "{answer}");
    call.map(|call| serde_json::from_str(call.arguments()).unwrap())
}

/// RFC 6570, for `t://…{name}…` with any operator. Gives the name and the URI.
fn expand<'a>(template: &'a str, value: &str) -> Option<(&'a str, String)> {
    let (before, rest) = template.split_once('{')?;
    let (expression, after) = rest.split_once('}')?;
    let name = expression.trim_start_matches(['+', '#', '.', '/', ';', '?', '&']);
    let lead = match &expression[..expression.len() - name.len()] {
        "+" => String::new(),
        operator @ (";" | "?" | "&") => format!("{operator}{name}="),
        operator => operator.to_owned(),
    };
    let uri = format!("{before}{lead}{}{after}", utf8_percent_encode(value, NON_ALPHANUMERIC));
    let is_plain = before.starts_with("t://")
        && expression.len() - name.len() <= 1
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && !uri.contains(|c: char| c == '{' || c.is_control())
        && uri.len() <= 8 << 10;
    is_plain.then_some((name, uri))
}
