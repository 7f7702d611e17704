//! Follows a 401 as a client would: to the resource's metadata (RFC 9728), and on to that of its
//! authorization servers (RFC 8414, OpenID Connect). The user's headers go on none of these.

use std::net::IpAddr;

use chainlesschain_mcp_catalog::connection::http::{Agent, agent, get_json};
use http::{StatusCode, Uri};
use serde_json::Value;

const MAX_ISSUERS: usize = 5;

struct Discovery {
    agent: Agent,
    is_local: bool,
}

/// What is broken. Nothing is, if the server asks for no login.
pub fn check(url: &str, has_credentials: bool) -> Vec<String> {
    let discovery =
        Discovery { agent: agent(), is_local: url.parse().is_ok_and(|it| is_loopback(&it)) };
    let request = discovery.agent.post(url).header("accept", "application/json, text/event-stream");
    let ping = r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;
    let response = request.content_type("application/json").send(ping).ok();
    let Some(response) = response.filter(|it| it.status() == StatusCode::UNAUTHORIZED) else {
        return Vec::new();
    };
    let challenges = response.headers().get_all("www-authenticate");
    let named = challenges.iter().find_map(|challenge| {
        let (_, rest) = challenge.to_str().ok()?.split_once("resource_metadata=")?;
        let end = if rest.starts_with('"') { '"' } else { ',' };
        rest.trim_start_matches('"').split(end).next()
    });
    let (origin, path) = split(url);
    let well_known = format!("{origin}/.well-known/oauth-protected-resource");
    let places =
        named.map_or(vec![format!("{well_known}{path}"), well_known], |at| vec![at.into()]);
    match discovery.first_of(&places) {
        Ok(metadata) => discovery.check_resource(url, &metadata),
        // A server that takes a fixed token owes nobody any metadata.
        Err(_) if named.is_none() && has_credentials => Vec::new(),
        Err(cause) => vec![format!("It answers 401, and has no resource metadata. {cause}")],
    }
}

impl Discovery {
    fn check_resource(&self, url: &str, metadata: &Value) -> Vec<String> {
        let mut problems = Vec::new();
        let resource = &metadata["resource"];
        let folder = |url: &str| format!("{}{}/", split(url).0, split(url).1);
        if !resource.as_str().is_some_and(|resource| folder(url).starts_with(&folder(resource))) {
            problems.push(format!("The metadata's resource is {resource}, which is not {url}"));
        }
        let issuers = metadata["authorization_servers"].as_array().into_iter().flatten();
        let issuers: Vec<_> = issuers.filter_map(Value::as_str).take(MAX_ISSUERS).collect();
        if issuers.is_empty() {
            problems.push("The metadata lists no authorization_servers".into());
        }
        for issuer in issuers {
            problems.extend(self.check_issuer(issuer).iter().map(|it| format!("{issuer} {it}")));
        }
        problems
    }

    fn check_issuer(&self, issuer: &str) -> Vec<String> {
        let (origin, path) = split(issuer);
        let mut places = vec![
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{origin}/.well-known/openid-configuration{path}"),
            format!("{origin}{path}/.well-known/openid-configuration"),
        ];
        places.dedup();
        let metadata = match self.first_of(&places) {
            Ok(metadata) => metadata,
            Err(cause) => return vec![format!("has no metadata. {cause}")],
        };
        let mut problems = Vec::new();
        if metadata["issuer"] != issuer {
            problems.push(format!("calls itself {}; the two must be equal", metadata["issuer"]));
        }
        let endpoints = ["authorization_endpoint", "token_endpoint"].into_iter();
        let absent = endpoints.filter(|key| !metadata[key].is_string());
        problems.extend(absent.map(|key| format!("has no {key}")));
        let methods = metadata["code_challenge_methods_supported"].as_array();
        if !methods.is_some_and(|methods| methods.contains(&"S256".into())) {
            problems.push("lacks S256 in code_challenge_methods_supported".into());
        }
        problems
    }

    fn first_of(&self, urls: &[String]) -> Result<Value, String> {
        let mut causes = Vec::new();
        for url in urls {
            // The server chose this address, so a remote one must not aim us at this machine.
            let is_allowed = url.parse().is_ok_and(|uri: Uri| match is_loopback(&uri) {
                true => self.is_local,
                false => uri.scheme_str() == Some("https"),
            });
            match is_allowed.then(|| get_json(&self.agent, url)) {
                Some(Ok(document)) => return Ok(document),
                Some(Err(error)) => causes.push(error.message),
                None => causes.push(format!("{url} is not a remote https URL")),
            }
        }
        Err(causes.join("; "))
    }
}

/// The origin, and the path without a final slash.
fn split(url: &str) -> (String, String) {
    let uri: Uri = url.parse().unwrap_or_default();
    let authority = uri.authority().map_or("", |authority| authority.as_str());
    let origin = format!("{}://{authority}", uri.scheme_str().unwrap_or_default());
    (origin.to_lowercase(), uri.path().trim_end_matches('/').into())
}

fn is_loopback(uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
