//! The server's address, and the rule that the client never leaves its origin.

use fluent_uri::{Uri, UriRef};

use crate::error::excerpt;

/// An absolute `http` or `https` URL with no credentials or fragment.
#[derive(Clone)]
pub(in crate::client) struct Url(pub(super) http::Uri);

impl Url {
    pub fn parse(text: &str) -> Result<Self, String> {
        let uri = (text.parse::<http::Uri>().ok())
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")))
            .filter(|uri| uri.host().is_some_and(|host| !host.is_empty()))
            .ok_or("must be an http or https URL")?;
        if uri.authority().is_some_and(|authority| authority.as_str().contains('@')) {
            return Err("must hold no credentials: put them in headers".into());
        }
        Ok(Self(uri))
    }

    /// Resolves an address that the server gave. Another origin is refused, since it would be sent
    /// the host's credentials and requests.
    pub(super) fn follow(&self, reference: &str) -> Result<Self, String> {
        let resolved = (Uri::parse(self.0.to_string()).ok())
            .and_then(|base| UriRef::parse(reference).ok()?.resolve_against(&base).ok())
            .and_then(|resolved| Self::parse(resolved.as_str()).ok())
            .ok_or_else(|| format!("{}, which is not a usable URL", excerpt(reference)))?;
        if resolved.origin() != self.origin() {
            return Err(format!("another origin, {}", excerpt(&resolved.origin())));
        }
        Ok(resolved)
    }

    /// Also how an error names the server: a path or query may hold a secret.
    pub(super) fn origin(&self) -> String {
        let scheme = self.0.scheme_str().unwrap_or_default();
        let port = self.0.port_u16().unwrap_or(if scheme == "https" { 443 } else { 80 });
        format!("{scheme}://{}:{port}", self.0.host().unwrap_or_default().to_ascii_lowercase())
    }
}
