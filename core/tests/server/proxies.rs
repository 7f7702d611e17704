use chainlesschain_mcp_core::http::{self, Version};
use chainlesschain_mcp_core::{HttpRequest, Mount};
use serde_json::json;

use crate::support::*;

fn endpoint(pair: &mut Pair, path: &str, headers: &[(&str, &str)]) -> String {
    let stream = pair.fetch("GET", path, headers).text;
    stream.trim_start_matches("event: endpoint\ndata: ").split('?').next().unwrap().to_owned()
}

#[test]
fn forwarded_addresses_count_only_as_far_as_proxies_are_trusted() {
    for (trust, second_status) in [(json!(false), 429), (json!(true), 429), (json!(2), 200)] {
        let mut pair = Pair::new(json!({ "trustProxy": trust, "rateLimit": { "maxRequests": 1 } }));
        let mut status =
            |chain| pair.fetch("GET", "/mcp/v1/info", &[("x-forwarded-for", chain)]).status;
        assert_eq!(
            [status("192.0.2.1, 192.0.2.9"), status("192.0.2.2, 192.0.2.9")],
            [200, second_status]
        );
    }
    let mut pair = Pair::new(json!({ "trustProxy": true, "rateLimit": { "maxRequests": 1 } }));
    let statuses = ["2001:db8::1", "[2001:db8::2]:80", "2001:db8:1::1"]
        .map(|address| pair.fetch("GET", "/mcp/v1/info", &[("x-forwarded-for", address)]).status);
    assert_eq!(statuses, [200, 429, 200]);
}

#[test]
fn the_endpoint_event_resolves_behind_any_prefix() {
    let prefixed = [("x-forwarded-for", "192.0.2.1"), ("x-forwarded-prefix", "/edge/")];
    assert_eq!(endpoint(&mut Pair::new(json!({})), "/mcp/v1/sse", &prefixed), "message");
    let mut pair = Pair::new(json!({ "trustProxy": true }));
    assert_eq!(endpoint(&mut pair, "/mcp/v1/sse", &prefixed), "/edge/mcp/v1/message");
    assert_eq!(
        endpoint(&mut pair, "/mcp/v1/sse", &[("x-forwarded-prefix", "//evil.example")]),
        "/mcp/v1/message"
    );
    assert_eq!(pair.fetch("GET", "/api/mcp/v1/sse", &[]).status, 404);

    pair.mount = Some(Mount {
        local: Some([127, 0, 0, 1].into()),
        prefix_length: Some(4),
        is_secure: false,
    });
    assert_eq!(endpoint(&mut pair, "/api/mcp/v1/sse", &[]), "/api/mcp/v1/message");
    assert_eq!(endpoint(&mut pair, "/api/mcp/v1/sse", &prefixed), "/edge/api/mcp/v1/message");
    assert_eq!(endpoint(&mut pair, "/mcp/v1/sse/", &[]), "../message");
    assert!(
        pair.engine.serves_path("/api/mcp/", None) && !pair.engine.serves_path("/api/xmcp", None)
    );
    assert_eq!(pair.fetch("GET", "/api/x/mcp/v1/sse", &[]).status, 404);
}

#[test]
fn a_mounted_server_checks_the_host_on_loopback_and_the_origin_always() {
    let mut pair = Pair::new(json!({}));
    let (host, origin) = (("host", "app.example"), ("origin", "http://app.example"));
    for (local, expected) in [("::ffff:127.0.0.1", [403, 403]), ("10.0.0.1", [200, 403])] {
        pair.mount =
            Some(Mount { local: local.parse().ok(), prefix_length: Some(4), is_secure: false });
        assert_eq!(
            [&[host][..], &[host, origin]]
                .map(|headers| pair.fetch("GET", "/mcp/v1/info", headers).status),
            expected
        );
    }
}

#[cfg(feature = "jwt")]
#[test]
fn oauth_metadata_names_the_url_that_the_client_used() {
    let jwt = json!({ "issuer": "i", "audience": "a", "jwksUri": "https://issuer.example" });
    let mut pair = Pair::new(
        json!({ "auth": { "type": "bearer", "jwt": jwt }, "trustProxy": true, "allowedHosts": ["app.example"] }),
    );
    pair.mount = Some(Mount {
        local: Some([127, 0, 0, 1].into()),
        prefix_length: Some(4),
        is_secure: false,
    });
    let proxy = [
        ("x-forwarded-proto", "https"),
        ("x-forwarded-host", "app.example"),
        ("x-forwarded-prefix", "/edge"),
    ];
    let challenge = pair.fetch("POST", "/api/mcp", &proxy);
    assert!(
        challenge
            .header("www-authenticate")
            .contains("https://app.example/edge/api/.well-known/oauth-protected-resource/mcp")
    );
    for path in [
        "/api/.well-known/oauth-protected-resource/mcp",
        "/.well-known/oauth-protected-resource/api/mcp",
    ] {
        assert_eq!(
            pair.fetch("GET", path, &proxy).message()["resource"],
            "https://app.example/edge/api/mcp"
        );
    }
}

#[test]
fn a_malformed_or_repeated_host_is_refused_whatever_overrides_it() {
    let options = json!({ "host": "::", "allowUnauthenticated": true, "trustProxy": true });
    let mut pair = Pair::new(options);
    let mut status = |target, version, headers: &[(&str, &str)]| {
        let head = http::Request::get(target).version(version);
        let head = headers.iter().fold(head, |head, (name, value)| head.header(*name, *value));
        let request = HttpRequest { head: head.body(()).unwrap(), ..HttpRequest::default() };
        let io = pair.engine.open_http(request);
        pair.wire(io).status
    };
    let (path, url) = ("/mcp/v1/health", "http://a/mcp/v1/health");
    for host in ["a_b.example:80", "a:", "[::1]", "[::1]:80"] {
        assert_eq!(status(path, Version::HTTP_11, &[("host", host)]), 200, "{host}");
    }
    for host in ["", "[[localhost", "[::1]]", "[::1]x", "::1", "a:b", "user@a", "a/b", "a\"b"] {
        assert_eq!(status(url, Version::HTTP_11, &[("host", host)]), 400, "{host}");
        let forwarded = [("host", "a"), ("x-forwarded-host", host)];
        assert_eq!(status(path, Version::HTTP_11, &forwarded), 400, "{host}");
    }
    assert_eq!(status(url, Version::HTTP_11, &[("host", "a"), ("host", "b")]), 400);
    assert_eq!([Version::HTTP_11, Version::HTTP_10].map(|it| status(path, it, &[])), [400, 200]);
}
