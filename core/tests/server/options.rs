use chainlesschain_mcp_core::{HandlerId, Kind, Options, Transport};
use serde_json::json;

use crate::support::Pair;

#[test]
fn both_spellings_of_a_transport_are_read() {
    for options in [
        json!({ "transport": "http", "port": 1 }),
        json!({ "transport": { "type": "http", "port": 1 } }),
    ] {
        let options = Options::parse(&options.to_string()).unwrap();
        assert_eq!(
            (options.transport, options.port, &*options.host),
            (Transport::Http, 1, "127.0.0.1")
        );
    }
}

#[test]
fn a_bad_option_is_named() {
    for (options, cause) in [
        (
            json!({ "ratelimit": false }),
            "option ratelimit is unknown; the nearest known key is rateLimit",
        ),
        (
            json!({ "cors": { "origin": [] } }),
            "cors.origin is unknown; the nearest known key is origins",
        ),
        (json!({ "cors": { "origins": ["example.com"] } }), "no page would match"),
        (json!({ "cors": { "origins": ["https://*.example.com"] } }), "no page would match"),
        (json!({ "cors": { "origins": ["https://example.com/app"] } }), "no page would match"),
        (json!({ "cors": { "headers": ["a\nb"] } }), r#"cors.headers has "a\nb""#),
        (json!({ "port": "80" }), "option port has an invalid type"),
        (json!({ "transport": "tcp" }), "option transport"),
        (json!({ "pageSize": 0 }), "pageSize must be more than 0"),
        (json!({ "encoding": "latin1" }), "utf-8"),
        (json!({ "host": "0.0.0.0" }), "allowUnauthenticated"),
        (json!({ "auth": { "type": "bearer" } }), "auth.token must be a string that is not empty"),
        (json!({ "auth": { "type": "bearer", "tokens": ["a", null] } }), "auth.tokens must be"),
        (
            json!({ "auth": { "type": "bearer", "tokens": "hunter2" } }),
            "auth.tokens must be an array",
        ),
        (json!({ "auth": "hunter2" }), "option auth"),
        (
            json!({ "tls": { "cert": "cert.pem", "key": "hunter2" } }),
            "tls.cert must be the contents",
        ),
        (json!({ "trustProxy": "yes" }), "trustProxy must be"),
        (json!({ "auth": { "type": "api-key", "apiKey": "" } }), "auth.apiKey must be"),
        (
            json!({ "host": "0.0.0.0", "auth": { "type": "basic", "username": "u", "password": "p" } }),
            "loopback",
        ),
    ] {
        let error = Options::parse(&options.to_string()).err().unwrap().to_string();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_bad_definition_is_named() {
    let mut pair = Pair::new(json!({}));
    let tool = |schema| (Kind::Tool, json!({ "name": "t", "inputSchema": schema }));
    for ((kind, definition), cause) in [
        ((Kind::Tool, json!({ "name": "work" })), "already registered"),
        ((Kind::Tool, json!({})), "name is required"),
        (
            (Kind::Tool, json!({ "name": "t", "input_schema": {} })),
            "the nearest known key is inputSchema",
        ),
        (tool(json!({ "type": "array" })), "must describe an object"),
        (tool(json!({ "properties": { "a": { "type": "text" } } })), "/properties/a/type"),
        (tool(json!({ "properties": { "a": true, "b": 5 } })), "/properties/b"),
        (tool(json!({ "$ref": "https://example.com/schema" })), "example.com"),
        (tool(json!({ "$schema": "https://example.com/dialect" })), "example.com"),
        (tool(json!({ "items": { "type": "string", "x-mcp-header": "A" } })), "x-mcp-header"),
        ((Kind::Resource, json!({ "uri": "no scheme" })), "not a URI"),
        ((Kind::Template, json!({ "uriTemplate": "t://{a" })), "not closed"),
        (
            (Kind::Template, json!({ "uriTemplate": "t://{a}", "complete": ["b"] })),
            "not an argument",
        ),
        ((Kind::Method, json!({ "name": "tools/list" })), "belongs to the protocol"),
    ] {
        let error = pair
            .engine
            .register(kind, &definition.to_string(), HandlerId(0))
            .unwrap_err()
            .to_string();
        assert!(error.contains(cause), "{error}");
    }
}
