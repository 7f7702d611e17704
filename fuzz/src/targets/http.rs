//! Bytes on a connection get well-formed responses, one for each request that a second reader
//! finds in them. None is served without the right host, origin and key, however the bytes are cut.
//!
//! The first byte picks the options, and the second is the size of a piece. `SESSION` stands for
//! the id of the first session.

use std::sync::LazyLock;

use chainlesschain_mcp_core::Options;
use httparse::{EMPTY_HEADER, Header, Status};

use crate::http::converse;
use crate::server;

pub const SEEDS: &[&[u8]] = &[
    b"0\x05GET /mcp/v1/health HTTP/1.0\r\nHost: localhost\r\nConnection: keep-alive\r\n\r\nHEAD /mcp/v1/info HTTP/1.1\r\nHost: [::1]:80\r\n\r\n",
    b"0\x01POST /mcp/v1/message HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n8;a=b\r\n{\"id\":1,\r\n20\r\n\"jsonrpc\":\"2.0\",\"method\":\"ping\"}\r\n0\r\nA: b\r\n\r\n",
    b"0\x40POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 88\r\n\r\n{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"initialize\",\"params\":{\"protocolVersion\":\"2025-11-25\"}}GET /mcp HTTP/1.1\r\nHost: localhost\r\nMcp-Session-Id: SESSION\r\nLast-Event-ID: get-1-0\r\nAccept: text/*;q=0.5\r\n\r\n",
    b"1\x09OPTIONS /mcp/ HTTP/1.1\r\nHost: localhost\r\nOrigin: https://page\r\nAccess-Control-Request-Headers: a, b\r\n\r\nGET http://localhost/mcp/v1/sse HTTP/1.1\r\nHost: localhost\r\nX-API-Key: s3cret\r\n\r\n",
    b"1\xFFPOST /mcp HTTP/1.1\r\nHost: localhost\r\nX-API-Key: s3cret\r\nContent-Type: application/json\r\nMCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: =?base64?d29yaw==?=\r\nContent-Length: 185\r\n\r\n{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"work\",\"_meta\":{\"io.modelcontextprotocol/protocolVersion\":\"2026-07-28\",\"io.modelcontextprotocol/clientCapabilities\":{}}}} ",
    b"2\x20GET /.well-known/oauth-protected-resource/mcp HTTP/1.1\r\nHost: a\r\nX-Forwarded-Host: b:1\r\nX-Forwarded-Prefix: /p/\r\nX-Forwarded-For: 1.1.1.1, ::1\r\n\r\nDELETE /mcp HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer eyJhbGciOiJSUzI1NiJ9.e30.AA\r\n\r\n",
];

const OPTIONS: [&str; 3] = [
    r#"{"maxMessageSize":1000,"metrics":true,"rateLimit":{"maxRequests":5}}"#,
    r#"{"auth":{"type":"api-key","key":"s3cret"},"cors":{"origins":["https://page"]}}"#,
    r#"{"host":"::","trustProxy":true,"auth":{"type":"bearer","token":"s3cret",
        "jwt":{"issuer":"https://i","audience":"a","jwksUri":"https://i/keys"}}}"#,
];

pub fn check(input: &[u8]) {
    static SESSION: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let output = converse(&mut engine(0), &SEEDS[2][2..], usize::MAX);
        let text = String::from_utf8(output).unwrap();
        text.lines().find_map(|line| line.strip_prefix("mcp-session-id: ")).unwrap().into()
    });
    let [options, piece, input @ ..] = input else { return };
    let options = usize::from(*options) % OPTIONS.len();
    let input = match input.windows(7).position(|word| word == b"SESSION") {
        Some(at) => [&input[..at], &SESSION, &input[at + 7..]].concat(),
        None => input.to_vec(),
    };
    let [whole, cut] = [usize::MAX, usize::from(*piece).max(1)].map(|piece| {
        let mut engine = engine(options);
        let output = converse(&mut engine, &input, piece);
        server::assert_forgets(&mut engine);
        let mut bodies = served(&input, &output, options);
        bodies.pop_if(|body| body.is_none());
        bodies
    });
    // One may end sooner: an answer from the head alone closes the connection if the body has not
    // arrived, and is a refusal if it has and is malformed.
    assert!(whole.starts_with(&cut) || cut.starts_with(&whole), "{whole:?}, but cut {cut:?}");
}

fn engine(options: usize) -> chainlesschain_mcp_core::Engine {
    server::engine(Options::parse(OPTIONS[options]).unwrap())
}

/// Reads both sides in step, and gives the body of each request that succeeded.
fn served(mut input: &[u8], mut output: &[u8], options: usize) -> Vec<Option<String>> {
    let mut bodies = Vec::new();
    // After a half-close, the start of a response asks whether the client is still there.
    while !output.is_empty() && output != b"HTTP/1.1 " {
        let (mut ours, mut theirs) = ([EMPTY_HEADER; 32], [EMPTY_HEADER; 256]);
        let mut response = httparse::Response::new(&mut ours);
        output = &output[response.parse(output).unwrap().unwrap()..];
        let status = response.code.unwrap();
        let mut request = httparse::Request::new(&mut theirs);
        let Ok(Status::Complete(length)) = request.parse(input) else {
            assert!(status >= 400, "{status} for what is no request");
            assert!(take_body(&mut output, response.headers).is_some() && output.is_empty());
            break;
        };
        if status == 100 {
            assert_eq!(request.version, Some(1), "HTTP/1.0 has no interim response");
            continue;
        }
        if status < 400 {
            assert_may_be_served(&request, options);
        }
        let challenge = header(response.headers, "www-authenticate").unwrap_or_default();
        assert_eq!(challenge.matches('"').count(), 2 * challenge.matches("=\"").count());
        let is_stream = header(response.headers, "content-type") == Some("text/event-stream");
        let body = match request.method {
            Some("HEAD") => Some(Vec::new()),
            _ if is_stream && request.version == Some(0) => None,
            _ => take_body(&mut output, response.headers),
        };
        let Some(body) = body else {
            assert!(is_stream, "a response was cut short");
            break;
        };
        bodies.push((status < 400).then(|| String::from_utf8(body).unwrap()));
        input = &input[length..];
        if take_body(&mut input, request.headers).is_none() {
            assert!(output.is_empty(), "a response follows a request that has no end");
        }
    }
    bodies
}

fn assert_may_be_served(request: &httparse::Request, options: usize) {
    let (target, headers) = (request.path.unwrap(), &*request.headers);
    let count = |name| headers.iter().filter(|it| it.name.eq_ignore_ascii_case(name)).count();
    assert!(count("host") == 1 || count("host") == 0 && request.version == Some(0));
    assert!(count("content-length") == 0 || count("transfer-encoding") == 0);
    let is_local = |place: &str| {
        ["localhost", "127.", "::", ":1"].iter().any(|it| place.to_lowercase().contains(it))
    };
    let has = |test: &dyn Fn(&str) -> bool| {
        headers.iter().any(|it| test(&String::from_utf8_lossy(it.value)))
    };
    if options < 2 {
        assert!(header(headers, "host").is_none_or(is_local) || is_local(target));
        let is_allowed = |origin: &str| origin.eq_ignore_ascii_case("https://page") && options == 1;
        assert!(header(headers, "origin").is_none_or(|it| is_local(it) || is_allowed(it)));
    }
    let is_public = request.method == Some("OPTIONS")
        || ["/health", "/.well-known/"].iter().any(|route| target.contains(route));
    assert!(options == 0 || is_public || has(&|value| value.contains("s3cret")));
}

fn header<'a>(headers: &[Header<'a>], name: &str) -> Option<&'a str> {
    let found = headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
    Some(str::from_utf8(found.value).unwrap_or("?"))
}

/// RFC 9112, section 6.3. `None` if the body is malformed or has no end.
fn take_body(bytes: &mut &[u8], headers: &[Header]) -> Option<Vec<u8>> {
    if header(headers, "transfer-encoding").is_none() {
        let length = header(headers, "content-length").unwrap_or("0").split(',').next()?;
        return Some(bytes.split_off(..length.trim().parse().ok()?)?.to_vec());
    }
    let mut body = Vec::new();
    loop {
        let size = take_line(bytes)?.split(|byte| *byte == b';').next()?;
        let size = usize::from_str_radix(str::from_utf8(size).ok()?.trim_end(), 16).ok()?;
        if size == 0 {
            while !take_line(bytes)?.is_empty() {}
            return Some(body);
        }
        body.extend(bytes.split_off(..size)?);
        *bytes = bytes.strip_prefix(b"\r\n")?;
    }
}

/// Readers disagree about a line that ends in a bare LF, so nothing may follow one.
fn take_line<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let line = bytes.split_off(..bytes.iter().position(|byte| *byte == b'\n')? + 1)?;
    line.strip_suffix(b"\r\n")
}
