//! Where a request came from and what it was addressed to, through proxies and mounts.

use std::net::{IpAddr, Ipv6Addr, SocketAddr};

use http::header::{self, HeaderMap};
use http::uri::Authority;

use super::HttpRequest;
use super::guard::{host_name, only};
use super::routes::Endpoint;
use crate::server::Engine;

pub(super) const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

/// A request's path, taken apart.
pub(super) struct Path<'a> {
    /// Where the host's own app has mounted the server.
    pub prefix: &'a str,
    pub endpoint: Endpoint,
    /// For metadata: the path of the resource that it describes.
    pub resource: &'a str,
}

impl<'a> Path<'a> {
    /// Only a mounted server has a prefix.
    pub fn of(request: &'a HttpRequest) -> Option<Self> {
        Self::parse(
            request.head.uri().path(),
            request.mount.map_or(Some(0), |mount| mount.prefix_length),
        )
    }

    fn parse(path: &'a str, longest_prefix: Option<usize>) -> Option<Self> {
        let path = path.strip_suffix('/').unwrap_or(path);
        // Unlike `split_once`, this builds no searcher.
        let mut windows = path.as_bytes().windows(METADATA_PATH.len());
        let at = windows.position(|window| window == METADATA_PATH.as_bytes());
        let found = match at.map(|at| (&path[..at], &path[at + METADATA_PATH.len()..])) {
            Some((prefix, "")) => Self { prefix, endpoint: Endpoint::Metadata, resource: "/mcp" },
            Some((prefix, resource)) => {
                Endpoint::ending(resource).filter(|_| is_plain_path(resource))?;
                Self { prefix, endpoint: Endpoint::Metadata, resource }
            }
            None => Endpoint::ending(path).map(|(prefix, endpoint)| Self {
                prefix,
                endpoint,
                resource: "",
            })?,
        };
        let fits = longest_prefix.is_none_or(|longest| found.prefix.len() <= longest);
        (found.prefix.is_empty() || fits && is_plain_path(found.prefix)).then_some(found)
    }
}

/// Safe to repeat in a URL, a quoted header value and an event.
fn is_plain_path(path: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~%!$&'()*+;=:@".contains(&byte);
    path.starts_with('/') && !path.starts_with("//") && path.bytes().all(is_plain)
}

/// `host[:port]`, which is then safe to repeat in a URL and a quoted header value.
fn is_authority(text: &str) -> bool {
    let name = host_name(text);
    let is_plain =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~' | b'%');
    match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, port)) => {
            address == name && !port.contains(']') && address.parse::<Ipv6Addr>().is_ok()
        }
        None => !name.is_empty() && name.bytes().all(is_plain) && !text.contains(['[', ']']),
    }
}

impl Engine {
    /// Whether a mounted server would serve this path, or the host's app should.
    pub fn serves_path(&self, path: &str, prefix_length: Option<usize>) -> bool {
        Path::parse(path, prefix_length).is_some_and(|path| self.has_endpoint(path.endpoint))
    }

    /// What the outermost trusted proxy wrote. Anything before that, the client could have.
    fn forwarded<'a>(&self, headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
        let hops = Some(self.options.trusted_proxies).filter(|hops| *hops > 0)?;
        let lines =
            headers.get_all(name).iter().rev().map(|line| line.to_str().unwrap_or_default());
        lines.flat_map(|line| line.rsplit(',')).take(hops).last().map(str::trim_ascii)
    }

    pub(super) fn client_address(&self, request: &HttpRequest) -> Option<IpAddr> {
        let parse = |text: &str| {
            text.parse().or_else(|_| text.parse().map(|with_port: SocketAddr| with_port.ip())).ok()
        };
        self.forwarded(request.head.headers(), "x-forwarded-for").and_then(parse).or(request.peer)
    }

    /// The host and port that the client used. `None` if `Host` is repeated or malformed, even
    /// where something else overrides it: a proxy may have gone by another reading.
    pub(super) fn authority<'a>(&self, head: &'a http::Request<()>) -> Option<&'a str> {
        let host = match only(head.headers(), &header::HOST) {
            Some(host) if is_authority(host) => Some(host),
            _ if head.headers().contains_key(header::HOST) => return None,
            // HTTP/1.0 needs none. Health checks leave it out, and no browser does.
            _ => (head.version() == http::Version::HTTP_10).then_some("localhost"),
        };
        let overriding = (self.forwarded(head.headers(), "x-forwarded-host"))
            .or(head.uri().authority().map(Authority::as_str));
        overriding.map_or(host, |authority| Some(authority).filter(|it| is_authority(it)))
    }

    fn forwarded_prefix<'a>(&self, headers: &'a HeaderMap) -> Option<&'a str> {
        self.forwarded(headers, "x-forwarded-prefix")
            .filter(|prefix| is_plain_path(prefix))
            .map(|prefix| prefix.trim_end_matches('/'))
    }

    /// What the client puts before `/mcp`.
    pub(super) fn base_url(&self, request: &HttpRequest) -> String {
        let headers = request.head.headers();
        let is_secure = match (self.forwarded(headers, "x-forwarded-proto"), request.mount) {
            (Some(scheme), _) => scheme.eq_ignore_ascii_case("https"),
            (None, Some(mount)) => mount.is_secure,
            (None, None) => self.options.tls.is_some(),
        };
        let scheme = if is_secure { "https" } else { "http" };
        let authority = self.authority(&request.head).unwrap_or("localhost");
        format!(
            "{scheme}://{authority}{}{}",
            self.forwarded_prefix(headers).unwrap_or_default(),
            mount_prefix(request)
        )
    }

    /// Where the client of a 2024-11-05 stream must post. The reference is relative wherever a
    /// proxy or a router may have taken a prefix off the path without saying so.
    pub(super) fn message_path(&self, request: &HttpRequest) -> String {
        let head = &request.head;
        let stated = self.forwarded_prefix(head.headers());
        let is_proxied = head.version() == http::Version::HTTP_10
            || ["forwarded", "via", "x-forwarded-for", "x-real-ip"]
                .iter()
                .any(|name| head.headers().contains_key(*name));
        let prefix = mount_prefix(request);
        if stated.is_none() && (is_proxied || request.mount.is_some() && prefix.is_empty()) {
            return if head.uri().path().ends_with('/') { "../message" } else { "message" }.into();
        }
        format!("{}{prefix}/mcp/v1/message", stated.unwrap_or_default())
    }
}

fn mount_prefix(request: &HttpRequest) -> &str {
    Path::of(request).map_or("", |path| path.prefix)
}
