//! What an OAuth client is told: the challenges of RFC 6750, and the metadata of RFC 9728.

use std::collections::BTreeSet;

use http::{StatusCode, header};
use serde_json::json;

use super::schemes::{Auth, Scheme};
use crate::message::Message;
use crate::server::definition::Definition;
use crate::server::http::site::METADATA_PATH;
use crate::server::http::{Arrival, HttpRequest};
use crate::server::{Engine, IoId, Kind, Principal};
use crate::{RpcError, json};

/// Proxies fail a response whose head is over 4 KiB. Without it a client reads the metadata.
const MAX_SCOPE_PARAMETER: usize = 1024;

impl Engine {
    fn scopes_of_tools(&self) -> BTreeSet<&str> {
        self.catalog.all(Kind::Tool).flat_map(|tool| &tool.scopes).map(String::as_str).collect()
    }

    /// The challenge of a 401. Its body is unread, so it asks for the scopes of every tool.
    pub(super) fn challenge_to_sign_in(
        &self,
        request: &HttpRequest,
        reason: Option<&str>,
    ) -> String {
        let mut parameters = Vec::new();
        if let Some(reason) = reason {
            parameters.extend([("error", "invalid_token"), ("error_description", reason)]);
        }
        let scopes = Vec::from_iter(self.scopes_of_tools()).join(" ");
        let has_issuer = self.options.auth.as_ref().is_some_and(Auth::has_issuer);
        if has_issuer && (1..=MAX_SCOPE_PARAMETER).contains(&scopes.len()) {
            parameters.push(("scope", &scopes));
        }
        self.challenge(request, &parameters)
    }

    /// The `WWW-Authenticate` value for a refusal; `parameters` are those of a bearer challenge.
    fn challenge(&self, request: &HttpRequest, parameters: &[(&str, &str)]) -> String {
        let Some(auth) = &self.options.auth else { return String::new() };
        match auth.scheme {
            Scheme::ApiKey => "ApiKey".into(),
            Scheme::Basic => r#"Basic realm="mcp", charset="UTF-8""#.into(),
            Scheme::Bearer | Scheme::Custom => {
                let metadata = auth
                    .issuer
                    .as_ref()
                    .map(|_| format!("{}{METADATA_PATH}/mcp", self.base_url(request)));
                let metadata = metadata.as_deref().map(|url| ("resource_metadata", url));
                let all: Vec<_> = parameters
                    .iter()
                    .chain(&metadata)
                    .map(|(name, value)| format!(r#" {name}="{value}""#))
                    .collect();
                // RFC 6750 wants at least one parameter.
                if all.is_empty() {
                    r#"Bearer realm="mcp""#.into()
                } else {
                    format!("Bearer{}", all.join(","))
                }
            }
        }
    }

    /// `None` unless the server takes tokens from an issuer. `path` is the resource's.
    pub(in crate::server::http) fn resource_metadata(
        &self,
        request: &HttpRequest,
        path: &str,
    ) -> Option<String> {
        let issuer = self.options.auth.as_ref()?.issuer.as_ref()?;
        let scopes = self.scopes_of_tools();
        let mut metadata = json!({
            "resource": self.base_url(request) + path,
            "resource_name": self.options.info["name"],
            "authorization_servers": [issuer.name],
            "bearer_methods_supported": ["header"],
        });
        if !scopes.is_empty() {
            metadata["scopes_supported"] = json!(scopes);
        }
        Some(metadata.to_string())
    }

    /// Where auth is set, a tool's scopes need a principal that has them all. The host's own
    /// messages and stdio have no auth: whoever sends them runs the process.
    pub(in crate::server) fn check_scopes(
        tool: &Definition,
        principal: Option<&Principal>,
    ) -> Result<(), RpcError> {
        if tool
            .scopes
            .iter()
            .all(|scope| principal.is_some_and(|principal| principal.has_scope(scope)))
        {
            return Ok(());
        }
        let message = format!(
            "Forbidden: tool {} needs the scopes {}",
            json::quote(&tool.key),
            tool.scopes.join(" ")
        );
        Err(RpcError::refusal(StatusCode::FORBIDDEN, message))
    }

    /// Refuses a call while its response can still carry the challenge that starts a step-up.
    pub(in crate::server::http) fn challenge_for_scopes(
        &mut self,
        io: IoId,
        arrival: &Arrival,
        message: &Message,
    ) -> Result<(), RpcError> {
        let (Some(_), Message::Request { envelope, .. }) = (&self.options.auth, message) else {
            return Ok(());
        };
        let name = envelope.name.and_then(json::as_str).filter(|_| envelope.method == "tools/call");
        let Some(tool) = name.and_then(|name| self.catalog.get(Kind::Tool, &name)) else {
            return Ok(());
        };
        let Err(refusal) = Self::check_scopes(tool, arrival.principal.as_ref()) else {
            return Ok(());
        };
        let challenge = self.challenge(
            &arrival.request,
            &[("error", "insufficient_scope"), ("scope", &tool.scopes.join(" "))],
        );
        self.add_header(io, header::WWW_AUTHENTICATE, challenge);
        Err(refusal)
    }
}
