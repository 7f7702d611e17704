use chainlesschain_mcp_core::{Event, Kind};
use serde_json::{Value, json};

use crate::support::*;

fn list() -> Value {
    modern(request(1, "tools/list", json!({})))
}

fn bearer() -> Value {
    json!({ "type": "bearer", "token": "secret" })
}

#[test]
fn heads_are_judged_before_the_body_arrives() {
    let mut pair = Pair::new(json!({ "maxMessageSize": 1000 }));
    for (header, status, cause) in [
        (("host", "evil.example"), 403, "allowedHosts"),
        (("host", "localhost.evil.example:3000"), 403, "allowedHosts"),
        (("origin", "http://evil.example"), 403, "cors.origins"),
        (("origin", "http://localhost:9999"), 403, "cors.origins"),
        (("origin", "null"), 403, "cors.origins"),
        (("sec-fetch-site", "cross-site"), 403, "another site"),
        (("content-type", "text/plain"), 415, "application/json"),
        (("content-length", "1001"), 413, "maxMessageSize"),
    ] {
        let response = pair.fetch("POST", "/mcp", &[header]);
        assert_eq!(response.status, status);
        assert_error(&response.message(), -32600, cause);
    }
    for header in [
        ("host", "[::1]:3000"),
        ("origin", "http://localhost:3000"),
        ("content-type", "Application/JSON; charset=utf-8"),
    ] {
        assert_eq!(pair.response(&[header], list()).status, 200);
    }
    let unannounced = pair.post_to("/mcp", &[], " ".repeat(1001));
    assert_eq!(pair.wire(unannounced).status, 413);
    assert!(pair.engine.is_idle());
}

#[test]
fn a_public_bind_trusts_no_origin_just_for_matching_its_host() {
    let mut pair = Pair::new(json!({ "host": "0.0.0.0", "allowUnauthenticated": true }));
    assert_eq!(pair.response(&[("host", "a.example")], list()).status, 200);
    assert_eq!(
        pair.response(&[("host", "a.example"), ("origin", "http://a.example")], list()).status,
        403
    );
}

#[test]
fn cors_allows_any_origin_only_with_auth() {
    let preflight = |options, origin| {
        let headers = [("origin", origin), ("access-control-request-headers", "mcp-param-region")];
        Pair::new(options).fetch("OPTIONS", "/mcp", &headers)
    };
    assert_eq!(preflight(json!({ "cors": true }), "https://a.example").status, 403);
    assert_eq!(preflight(json!({ "cors": true }), "http://localhost:5173").status, 204);
    assert_eq!(
        preflight(json!({ "cors": true, "auth": bearer() }), "https://a.example").status,
        204
    );
    assert_eq!(
        preflight(json!({ "cors": { "enabled": false, "origins": ["*"] } }), "https://a.example")
            .status,
        403
    );
    let written = json!({ "cors": { "origins": ["https://a.example"], "methods": ["POST"], "headers": ["X-Own"] } });
    assert_eq!(preflight(written.clone(), "http://localhost:5173").status, 403);
    let allowed = preflight(written, "https://a.example");
    assert_eq!(allowed.header("access-control-allow-origin"), "https://a.example");
    assert_eq!(allowed.header("access-control-allow-methods"), "POST, DELETE");
    assert!(
        allowed
            .header("access-control-allow-headers")
            .ends_with("x-api-key, X-Own, mcp-param-region")
    );
}

#[test]
fn each_scheme_guards_every_route_but_health() {
    for (auth, name, right, wrong) in [
        (bearer(), "authorization", "bearer secret", "Bearer secre"),
        (json!({ "type": "api-key", "keys": ["a", "b"] }), "x-api-key", "b", "ab"),
        (
            json!({ "type": "basic", "username": "u", "password": "p" }),
            "authorization",
            "Basic dTpw",
            "Basic dTpx",
        ),
    ] {
        let mut pair = Pair::new(json!({ "auth": auth }));
        for (method, path) in [
            ("POST", "/mcp"),
            ("DELETE", "/mcp"),
            ("GET", "/mcp/v1/sse"),
            ("POST", "/mcp/v1/message"),
            ("GET", "/mcp/v1/info"),
        ] {
            for headers in [&[][..], &[(name, wrong)]] {
                let refused = pair.fetch(method, path, headers);
                assert_eq!(
                    (refused.status, refused.header("www-authenticate").is_empty()),
                    (401, false)
                );
            }
        }
        assert_eq!(pair.fetch("GET", "/mcp/v1/health", &[]).message(), json!({ "status": "ok" }));
        assert_eq!(
            pair.response(&[(name, right)], list()).message()["result"]["cacheScope"],
            "private"
        );
    }
}

#[test]
fn a_session_stays_with_its_principal_when_keys_rotate() {
    let mut pair = Pair::new(json!({ "auth": { "type": "api-key", "keys": ["old", "kept"] } }));
    let (retired, kept) = (
        pair.session(LEGACY, &[("x-api-key", "old")]),
        pair.session(LEGACY, &[("x-api-key", "kept")]),
    );
    pair.engine.set_auth(r#"{"type":"api-key","keys":["new","kept"]}"#).unwrap();
    for (key, session, status) in
        [("old", &retired, 401), ("new", &retired, 404), ("new", &kept, 404), ("kept", &kept, 200)]
    {
        assert_eq!(
            pair.response(&[("x-api-key", key), ("mcp-session-id", session)], ping()).status,
            status
        );
    }
}

#[test]
fn custom_auth_decides_before_anything_runs() {
    let mut pair = Pair::new(json!({ "auth": { "type": "custom" } }));
    for (verdict, is_valid, admits) in [
        ("false", true, false),
        (r#"{"name":"x"}"#, false, false),
        (r#"{"id":"ann","role":1}"#, true, true),
    ] {
        let io = pair.post(&[], modern(work(1)));
        assert!(matches!(pair.events()[..], [Event::Authenticate { .. }]));
        assert_eq!(pair.engine.authenticated(io, verdict).is_ok(), is_valid);
        match admits {
            true => assert_eq!(pair.call().request.principal().unwrap().as_json(), verdict),
            false => assert_eq!(pair.wire(io).status, 401),
        }
    }
}

#[test]
fn the_101st_request_in_a_minute_waits() {
    let mut pair = Pair::new(json!({}));
    let session = pair.session(LEGACY, &[]);
    for _ in 0..99 {
        assert_eq!(pair.response(&[], list()).status, 200);
    }
    pair.advance(20_500);
    let refused = pair.response(&[], list());
    assert_eq!(
        (refused.status, refused.header("retry-after"), &refused.message()["id"]),
        (429, "40", &json!(1))
    );
    assert_eq!(pair.response(&[("mcp-session-id", &session)], cancel(1)).status, 202);
    assert_eq!(pair.fetch("GET", "/mcp/v1/health", &[]).status, 200);
    pair.advance(39_500);
    assert_eq!(pair.response(&[], list()).status, 200);
}

#[test]
fn an_address_that_guesses_too_often_cannot_tell_a_right_guess() {
    let mut pair = Pair::new(json!({ "auth": bearer(), "rateLimit": { "maxRequests": 2 } }));
    for (token, status) in
        [("Bearer a", 401), ("Bearer secret", 200), ("Bearer b", 401), ("Bearer secret", 429)]
    {
        assert_eq!(pair.response(&[("authorization", token)], list()).status, status);
    }
}

#[test]
fn modern_headers_must_say_what_the_body_says() {
    let mut pair = Pair::new(json!({}));
    let properties = json!({ "r": { "type": "string", "x-mcp-header": "Region" }, "n": { "type": "integer", "x-mcp-header": "N" } });
    pair.register(Kind::Tool, json!({ "name": "t", "inputSchema": { "properties": properties } }));
    let call = modern(call_tool(1, "t", json!({ "r": "é", "n": 42 })));
    let right = [("mcp-param-region", "=?base64?w6k=?="), ("mcp-param-n", "42.0")];
    for wrong in [
        ("mcp-method", "ping"),
        ("mcp-name", "work"),
        ("mcp-protocol-version", LEGACY),
        ("mcp-param-n", "43"),
        ("mcp-param-region", "=?base64?w6k?="),
    ] {
        let refused = pair.response(&[right[0], right[1], wrong], call.clone());
        assert_eq!(refused.status, 400);
        assert_error(&refused.message(), -32020, wrong.0);
    }
    assert_eq!(pair.response(&right[..1], call.clone()).status, 400);
    pair.post(&right, call);
    assert_eq!(pair.calls().len(), 1);
}

#[test]
fn guesses_that_wait_for_custom_auth_together_are_limited_too() {
    let mut pair =
        Pair::new(json!({ "auth": { "type": "custom" }, "rateLimit": { "maxRequests": 2 } }));
    let guesses = ["false", "false", "true"].map(|verdict| (pair.post(&[], list()), verdict));
    let forgotten = pair.post(&[], list());
    let statuses = guesses.map(|(io, verdict)| {
        pair.engine.authenticated(io, verdict).unwrap();
        pair.wire(io).status
    });
    assert_eq!(statuses, [401, 401, 429]);
    pair.advance(30_000);
    assert_eq!(pair.wire(forgotten).status, 503);
}

#[test]
fn a_key_that_is_withdrawn_while_its_body_arrives_is_refused() {
    let mut pair = Pair::new(json!({ "auth": bearer() }));
    let io = pair.open("POST", "/mcp", &[("authorization", "Bearer secret")]);
    pair.engine.set_auth(r#"{"type":"bearer","token":"new"}"#).unwrap();
    assert_eq!(pair.wire(io).status, 401);
}

#[test]
fn custom_auth_that_never_decides_is_given_up() {
    let mut pair = Pair::new(json!({ "auth": { "type": "custom" } }));
    let io = pair.post(&[], modern(work(1)));
    pair.advance(29_999);
    assert_eq!(pair.wire(io).status, 0);
    pair.advance(1);
    assert_eq!(pair.wire(io).status, 503);
    pair.engine.authenticated(io, "true").unwrap();
    assert!(pair.calls().is_empty() && pair.engine.is_idle());
}

#[test]
fn a_header_that_could_be_read_two_ways_is_a_mismatch() {
    let mut pair = Pair::new(json!({}));
    let properties = json!({ "n": { "type": "integer", "x-mcp-header": "N" } });
    let tool = json!({ "name": "t", "inputSchema": { "properties": properties } });
    pair.register(chainlesschain_mcp_core::Kind::Tool, tool);
    let call = modern(call_tool(1, "t", json!({ "n": 9007199254740993_u64 })));
    let rounded = pair.response(&[("mcp-param-n", "9007199254740992")], call);
    assert_error(&rounded.message(), -32020, "mcp-param-n");

    let head = chainlesschain_mcp_core::http::Request::post("/mcp")
        .header("host", "localhost")
        .header("content-type", "application/json")
        .header("mcp-method", "tools/list")
        .header("mcp-protocol-version", MODERN)
        .header("mcp-protocol-version", LEGACY);
    let head = head.body(()).unwrap();
    let io =
        pair.engine.open_http(chainlesschain_mcp_core::HttpRequest { head, ..Default::default() });
    pair.engine.receive(io, modern(request(1, "tools/list", json!({}))).to_string().as_bytes());
    pair.engine.receive_end(io);
    assert_error(&pair.wire(io).message(), -32020, "mcp-protocol-version");
}
