//! What an OAuth client is told: the challenges of RFC 6750, and the metadata of RFC 9728.

use std::collections::BTreeSet;

use http::{StatusCode, header};
use serde_json::json;

use super::schemes::Scheme;
use crate::message::Message;
use crate::server::definition::Definition;
use crate::server::http::site::METADATA_PATH;
use crate::server::http::{Arrival, HttpRequest};
use crate::server::{Engine, IoId, Kind, Principal};
use crate::{RpcError, json};

impl Engine {
    /// The `WWW-Authenticate` value for a refusal; `parameters` are those of a bearer challenge.
    pub(super) fn challenge(&self, request: &HttpRequest, parameters: &[(&str, &str)]) -> String {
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
                format!("Bearer{}", all.join(","))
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
        let scopes: BTreeSet<_> =
            self.catalog.all(Kind::Tool).flat_map(|tool| &tool.scopes).collect();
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
