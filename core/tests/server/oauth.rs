use chainlesschain_mcp_core::{Event, Kind, Options};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use crate::support::*;

const KEYS_URL: &str = "https://issuer.example/keys";
const METADATA: &str = "http://localhost:3000/.well-known/oauth-protected-resource/mcp";

fn auth() -> Value {
    let implied = json!({ "admin": ["write"], "write": ["read", "admin"] });
    let jwt = json!({ "issuer": "https://issuer.example", "audience": "api", "jwksUri": KEYS_URL, "impliedScopes": implied });
    json!({ "type": "bearer", "jwt": jwt })
}

fn server() -> Pair {
    Pair::new(json!({ "auth": auth() }))
}

/// An Ed25519 key in PKCS#8, made of one repeated byte.
fn key(id: u8) -> EncodingKey {
    let prefix = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
    EncodingKey::from_ed_der(&[&prefix[..], &[id; 32]].concat())
}

fn key_set(ids: &[u8]) -> String {
    let public = |id: &u8| {
        let mut jwk = Jwk::from_encoding_key(&key(*id), Algorithm::EdDSA).unwrap();
        jwk.common.key_id = Some(id.to_string());
        json!(jwk)
    };
    let unusable =
        [json!({ "kty": "future" }), json!({ "kty": "oct", "kid": "1", "k": "c2VjcmV0" })];
    json!({ "keys": unusable.into_iter().chain(ids.iter().map(public)).collect::<Vec<_>>() })
        .to_string()
}

fn claims(pair: &Pair, changes: Value) -> Value {
    let mut claims = json!({ "iss": "https://issuer.example", "aud": ["other", "api"], "sub": "ann", "exp": pair.now / 1000 + 3600 });
    claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    claims
}

fn bearer(signed_by: u8, named: u8, claims: &Value) -> String {
    let header = Header { kid: Some(named.to_string()), ..Header::new(Algorithm::EdDSA) };
    format!("Bearer {}", jsonwebtoken::encode(&header, claims, &key(signed_by)).unwrap())
}

fn fetches(pair: &mut Pair) -> usize {
    pair.events()
        .iter()
        .filter(|event| matches!(event, Event::FetchKeys { url } if url == KEYS_URL))
        .count()
}

/// A server that has the key 1.
fn ready_server() -> Pair {
    let mut pair = server();
    pair.engine.keys_fetched(KEYS_URL, Ok(&key_set(&[1])));
    pair
}

fn info(pair: &mut Pair, authorization: &str) -> Wire {
    pair.fetch("GET", "/mcp/v1/info", &[("authorization", authorization)])
}

#[test]
fn a_client_without_a_token_is_led_to_the_issuer() {
    let mut pair = server();
    pair.register(Kind::Tool, json!({ "name": "t", "scopes": ["b", "a"] }));
    let refused = pair.response(&[], modern(work(1)));
    assert_eq!(
        refused.header("www-authenticate"),
        format!(r#"Bearer scope="a b", resource_metadata="{METADATA}""#)
    );
    for target in [METADATA, "/.well-known/oauth-protected-resource"] {
        let metadata = pair.fetch("GET", target, &[]).message();
        assert_eq!(metadata["resource"], "http://localhost:3000/mcp");
        assert_eq!(metadata["authorization_servers"], json!(["https://issuer.example"]));
        assert_eq!(metadata["scopes_supported"], json!(["a", "b"]));
    }
    assert_eq!(Pair::new(json!({})).fetch("GET", METADATA, &[]).status, 404);
}

#[test]
fn each_fault_in_a_token_is_named() {
    let mut pair = ready_server();
    let (now, good) = (pair.now / 1000, claims(&pair, json!({})));
    let with = |changes| bearer(1, 1, &claims(&pair, changes));
    let shared_secret = jsonwebtoken::encode(
        &Header::default(),
        &good,
        &EncodingKey::from_secret(b"secret").unwrap(),
    )
    .unwrap();
    let unsigned =
        format!("Bearer eyJhbGciOiJub25lIn0.{}.", shared_secret.split('.').nth(1).unwrap());
    for (token, cause) in [
        (with(json!({ "aud": "other" })), "another audience"),
        (with(json!({ "aud": null })), "another audience"),
        (with(json!({ "iss": "https://issuer.example/" })), "another issuer"),
        (with(json!({ "exp": now - 6 })), "expired"),
        (with(json!({ "exp": null })), "no expiry"),
        (with(json!({ "nbf": now + 6 })), "not valid yet"),
        (with(json!({ "nbf": "soon" })), "malformed"),
        (with(json!({ "sub": null })), "no subject"),
        (bearer(2, 1, &good), "signature"),
        (format!("Bearer {shared_secret}"), "algorithm"),
        (unsigned, "not a signed JWT"),
    ] {
        let refused = info(&mut pair, &token);
        assert_error(&refused.message(), -32600, cause);
        assert!(
            refused.status == 401 && refused.header("www-authenticate").contains("invalid_token")
        );
    }
    assert_eq!((info(&mut pair, &bearer(1, 1, &good)).status, fetches(&mut pair)), (200, 0));
}

#[test]
fn keys_are_fetched_once_and_follow_a_rotation() {
    let mut pair = server();
    let good = claims(&pair, json!({}));
    let open = |pair: &mut Pair, id| {
        pair.open("GET", "/mcp/v1/info", &[("authorization", &bearer(id, id, &good))])
    };
    let waiting = [open(&mut pair, 1), open(&mut pair, 1)];
    assert_eq!(fetches(&mut pair), 1);
    pair.engine.keys_fetched("https://stale.example", Ok(&key_set(&[1])));
    assert_eq!(pair.wire(waiting[0]).status, 0);
    pair.engine.keys_fetched(KEYS_URL, Ok(&key_set(&[1])));
    assert_eq!(waiting.map(|io| pair.wire(io).status), [200, 200]);

    let waiting = [open(&mut pair, 2), open(&mut pair, 3)];
    assert_eq!(fetches(&mut pair), 0);
    pair.advance(1000);
    assert_eq!(fetches(&mut pair), 1);
    pair.engine.keys_fetched(KEYS_URL, Ok(&key_set(&[2])));
    assert_eq!(waiting.map(|io| pair.wire(io).status), [200, 401]);
    let withdrawn = open(&mut pair, 1);
    assert_eq!(pair.wire(withdrawn).status, 0);
}

#[test]
fn without_keys_it_fails_closed() {
    let mut pair = ready_server();
    let token = bearer(1, 1, &claims(&pair, json!({})));
    assert_eq!(info(&mut pair, &token).status, 200);
    pair.advance(10 * 60_000);
    for document in [Some(Err("refused")), Some(Ok("<html>")), None] {
        let io = pair.open("GET", "/mcp/v1/info", &[("authorization", &token)]);
        document.into_iter().for_each(|document| pair.engine.keys_fetched(KEYS_URL, document));
        pair.advance(10_000);
        assert_eq!(pair.wire(io).status, 503);
    }
}

#[test]
fn a_remembered_token_still_expires_and_its_streams_end() {
    let mut pair = ready_server();
    let token = bearer(1, 1, &claims(&pair, json!({ "exp": pair.now / 1000 + 40 })));
    let stream = pair.open("GET", "/mcp/v1/sse", &[("authorization", &token)]);
    pair.engine.set_auth(&auth().to_string()).unwrap();
    pair.engine.keys_fetched(KEYS_URL, Ok(&key_set(&[1])));
    assert_eq!(info(&mut pair, &token).status, 200);
    pair.advance(30_000);
    assert!(!pair.wire(stream).is_ended);
    pair.advance(30_000);
    assert!(pair.wire(stream).is_ended);
    assert_error(&info(&mut pair, &token).message(), -32600, "expired");
}

#[test]
fn a_tool_needs_all_its_scopes_on_every_route() {
    let mut pair = ready_server();
    pair.register(Kind::Tool, json!({ "name": "t", "scopes": ["read", "write"] }));
    let call = call_tool(1, "t", json!({}));
    let reader = bearer(1, 1, &claims(&pair, json!({ "scope": "read" })));
    let headers = [("authorization", &*reader)];
    let challenge = format!(
        r#"Bearer error="insufficient_scope", scope="read write", resource_metadata="{METADATA}""#
    );
    for io in [
        pair.post(&headers, modern(call.clone())),
        pair.post_to("/mcp/v1/message", &headers, &call),
    ] {
        let refused = pair.wire(io);
        assert_eq!((refused.status, refused.header("www-authenticate")), (403, &*challenge));
    }
    let session = pair.session("2025-03-26", &headers);
    let batch = pair.response(&[headers[0], ("mcp-session-id", &session)], json!([call]));
    assert_error(&batch.message()[0], -32600, "needs the scopes read write");
    assert!(pair.calls().is_empty());

    let writer = bearer(1, 1, &claims(&pair, json!({ "scp": ["admin"], "team": "a" })));
    pair.post(&[("authorization", &writer)], modern(call));
    let principal: Value =
        serde_json::from_str(pair.call().request.principal().unwrap().as_json()).unwrap();
    assert_eq!((&principal["id"], &principal["claims"]["team"]), (&json!("ann"), &json!("a")));
}

#[test]
fn keys_must_come_over_tls() {
    let jwt = json!({ "issuer": "i", "audience": "a", "jwksUri": "http://issuer.example/keys" });
    let refused = Options::parse(&json!({ "auth": { "type": "bearer", "jwt": jwt } }).to_string());
    assert!(refused.err().unwrap().to_string().contains("auth.jwt.jwksUri must be an https URL"));
}

#[test]
fn a_challenge_stays_small_enough_for_a_proxy() {
    let mut pair = server();
    let scopes: Vec<_> = (0..500).map(|number| format!("scope:{number}")).collect();
    pair.register(Kind::Tool, json!({ "name": "t", "scopes": scopes }));
    let challenge = format!(r#"Bearer resource_metadata="{METADATA}""#);
    assert_eq!(pair.response(&[], ping()).header("www-authenticate"), challenge);

    let mut pair = Pair::new(json!({ "auth": { "type": "bearer", "token": "t" } }));
    assert_eq!(pair.response(&[], ping()).header("www-authenticate"), r#"Bearer realm="mcp""#);
}

#[test]
fn a_key_set_may_fill_a_mebibyte() {
    for (size, status) in [(1 << 20, 200), ((1 << 20) + 1, 503), (100 << 20, 503)] {
        let mut pair = server();
        let token = bearer(1, 1, &claims(&pair, json!({})));
        let io = pair.open("GET", "/mcp/v1/info", &[("authorization", &token)]);
        let keys = key_set(&[1]);
        pair.engine.keys_fetched(KEYS_URL, Ok(&(" ".repeat(size - keys.len()) + &keys)));
        assert_eq!(pair.wire(io).status, status);
    }
}
