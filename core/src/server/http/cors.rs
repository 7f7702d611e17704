//! Which web pages may call the server.

use http::StatusCode;
use http::header::{self, HeaderMap, HeaderName};

use super::guard::{host_name, only, parts};
use super::routes::Endpoint;
use crate::error::excerpt;
use crate::fields::Fields;
use crate::server::options::is_loopback;
use crate::server::{Engine, IoId};
use crate::{Error, RpcError};

const PROTOCOL_HEADERS: [&str; 9] = [
    "accept",
    "authorization",
    "content-type",
    "last-event-id",
    "mcp-method",
    "mcp-name",
    "mcp-protocol-version",
    "mcp-session-id",
    "x-api-key",
];

pub(crate) struct Cors {
    origins: Option<Vec<String>>,
    methods: Vec<String>,
    /// `None` allows whichever a page asks for.
    headers: Option<Vec<String>>,
}

impl Cors {
    pub fn read(options: &mut Fields) -> Result<Option<Self>, Error> {
        let (enabled, mut fields) = options.switch("cors", false)?;
        let mut cors = Self {
            origins: fields.optional("origins")?,
            methods: fields
                .optional("methods")?
                .unwrap_or_else(|| vec!["GET".into(), "POST".into()]),
            headers: fields.optional("headers")?,
        };
        fields.finish()?;
        if let Some(origin) = cors.origins.iter().flatten().find(|origin| !is_origin(origin)) {
            let problem = "which no page would match: write it as https://example.com";
            return Err(fields.error("origins", format!("has {origin:?}, {problem}")));
        }
        for (key, names) in [("methods", Some(&cors.methods)), ("headers", cors.headers.as_ref())] {
            let is_name = |name: &&String| HeaderName::try_from(*name).is_ok();
            if let Some(name) = names.into_iter().flatten().find(|name| !is_name(name)) {
                return Err(fields.error(key, format!("has {name:?}, which is not one name")));
            }
        }
        if !cors.methods.iter().any(|method| method == "DELETE") {
            cors.methods.push("DELETE".into());
        }
        Ok(enabled.then_some(cors))
    }

    /// Without auth, any page that the user visits could call the tools, so only local ones may.
    fn allows(&self, origin: &str, has_auth: bool) -> bool {
        match &self.origins {
            Some(written) => written
                .iter()
                .any(|it| it == "*" || it.trim_end_matches('/').eq_ignore_ascii_case(origin)),
            None => {
                has_auth
                    || authority_of(origin)
                        .is_some_and(|authority| is_loopback(host_name(authority)))
            }
        }
    }
}

/// Origins are compared whole, so one with a path or a wildcard in it would never match.
fn is_origin(written: &str) -> bool {
    let host = written.trim_end_matches('/').split_once("://").map(|(_, host)| host);
    matches!(written, "*" | "null") || host.is_some_and(|host| !host.contains(['/', '*', ' ']))
}

fn authority_of(origin: &str) -> Option<&str> {
    origin.strip_prefix("http://").or(origin.strip_prefix("https://"))
}

impl Engine {
    /// A page from the server's own origin is allowed only if its host is vouched for: DNS
    /// rebinding makes any page look like one.
    pub(super) fn check_origin(
        &mut self,
        io: IoId,
        headers: &HeaderMap,
        vouched_host: Option<&str>,
    ) -> Result<(), RpcError> {
        if !headers.contains_key(header::ORIGIN) {
            return Ok(());
        }
        let origin = only(headers, &header::ORIGIN).unwrap_or_default();
        if self
            .options
            .cors
            .as_ref()
            .is_some_and(|cors| cors.allows(origin, self.options.auth.is_some()))
        {
            self.add_header(io, header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            self.add_header(
                io,
                header::ACCESS_CONTROL_EXPOSE_HEADERS,
                "mcp-session-id, retry-after, www-authenticate",
            );
            self.add_header(io, header::VARY, "origin");
        } else if !authority_of(origin)
            .zip(vouched_host)
            .is_some_and(|(page, own)| page.eq_ignore_ascii_case(own))
        {
            let message =
                format!("Origin {} is not allowed: add it to cors.origins", excerpt(origin));
            return Err(RpcError::refusal(StatusCode::FORBIDDEN, message));
        }
        Ok(())
    }

    pub(super) fn answer_preflight(&mut self, io: IoId, headers: &HeaderMap, endpoint: Endpoint) {
        if let Some(cors) =
            self.options.cors.as_ref().filter(|_| headers.contains_key(header::ORIGIN))
        {
            let asked = only(headers, &header::ACCESS_CONTROL_REQUEST_HEADERS).unwrap_or_default();
            let asked = parts(asked, b',')
                .filter(|name| cors.headers.is_none() || name.starts_with("mcp-param-"))
                .filter(|name| !name.is_empty() && !PROTOCOL_HEADERS.contains(name));
            let written = cors.headers.iter().flatten().map(String::as_str);
            let allowed: Vec<_> =
                PROTOCOL_HEADERS.into_iter().chain(written).chain(asked).collect();
            let (allowed, methods) = (allowed.join(", "), cors.methods.join(", "));
            self.add_header(io, header::ACCESS_CONTROL_ALLOW_HEADERS, allowed);
            self.add_header(io, header::ACCESS_CONTROL_ALLOW_METHODS, methods);
            self.add_header(io, header::ACCESS_CONTROL_MAX_AGE, "600");
        }
        self.add_header(io, header::ALLOW, endpoint.methods());
        self.respond(io, StatusCode::NO_CONTENT, None);
    }
}
