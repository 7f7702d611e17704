//! Options are refused without quoting a secret, or give a server that is safe and that answers.

use chainlesschain_mcp_core::{Event, HttpRequest, Options, Outcome};
use serde_json::Value;

use crate::server::{self, PING, START};

pub const SEEDS: &[&[u8]] = &[
    br#"{"name":"n","version":"1","icons":[{"src":"a:b"}],"extensions":{"a/b":{}},"pageSize":1,"logLevel":"debug"}"#,
    br#"{"transport":{"type":"http","host":"[::]","port":0},"auth":{"type":"api-key","keys":["s3cret"]}}"#,
    br#"{"host":"0.0.0.0","trustProxy":2,"auth":{"type":"basic","username":"u","password":"s3cret"}}"#,
    br#"{"auth":{"type":"bearer","token":"s3cret","jwt":{"issuer":"https://i","audience":["a"],"jwksUri":"https://i/k","impliedScopes":{"a":["b"]}}}}"#,
    br#"{"cors":{"origins":["*"],"methods":["GET"],"headers":["x"]},"allowedHosts":["localhost"],"metrics":true}"#,
    br#"{"rateLimit":{"maxRequests":1,"windowMs":18446744073709551615},"sse":{"heartbeatInterval":1,"maxConnections":1}}"#,
    br#"{"limits":{"maxCalls":1,"sessionIdleMs":1,"shutdownGraceMs":0},"maxMessageSize":18446744073709551615,"cache":{"ttlMs":1}}"#,
    br#"{"tls":{"cert":"-----BEGIN X","key":"s3cret"},"encoding":"utf-8","allowUnauthenticated":true}"#,
];

const SECRET: &str = "s3cret";

pub fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let mut given: Value = text.parse().unwrap_or_default();
    let options = match Options::parse(text) {
        Ok(options) => options,
        Err(error) => {
            let places = ["/auth/token", "/auth/key", "/auth/keys/0", "/auth/password", "/tls/key"];
            let is_secret = |place| given.pointer(place).is_some_and(|value| value == SECRET);
            let is_only_there = text.matches(SECRET).count() == 1 && !text.contains('\\');
            let is_quoted = error.to_string().contains(SECRET);
            return assert!(!(is_quoted && is_only_there && places.into_iter().any(is_secret)));
        }
    };
    if !given.is_object() {
        return;
    }
    let option = |key| given["transport"].get(key).unwrap_or(&given[key]);
    let has_auth = !option("auth").is_null();
    let is_local = options.host.eq_ignore_ascii_case("localhost")
        || options.host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback());
    assert!(is_local || has_auth || option("allowUnauthenticated") == true);

    let status = status_of_ping(options);
    assert!(!has_auth || status != 200, "it was served without credentials");
    given["noSuchOption"] = true.into();
    assert!(Options::parse(&given.to_string()).is_err());
}

/// Also takes the server through its timers and a shutdown, where extreme numbers would overflow.
fn status_of_ping(options: Options) -> u16 {
    let mut engine = server::engine(options);
    let head = http::Request::post("/mcp/v1/message")
        .header("host", "localhost")
        .header("content-type", "application/json");
    let io = engine.open_http(HttpRequest { head: head.body(()).unwrap(), ..Default::default() });
    engine.receive(io, PING.as_bytes());
    engine.receive_end(io);
    let stream = engine.open_stream();
    engine.receive(stream, b"{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/list\"}\n");
    let (mut status, mut is_drained) = (None, false);
    for step in 1..=3 {
        while let Some(event) = engine.poll() {
            match event {
                Event::Head { head, .. } => status = Some(head.status().as_u16()),
                Event::Authenticate { io, .. } => engine.authenticated(io, "false").unwrap(),
                Event::Call(call) => engine.complete(call.id, Outcome::Empty),
                Event::Drained => is_drained = true,
                _ => {}
            }
        }
        engine.tick(START + step * 60_000);
        engine.shutdown();
    }
    assert!(is_drained);
    status.expect("an answer")
}
