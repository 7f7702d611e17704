//! HTTP, through ureq.

use std::collections::HashMap;
use std::io::Read;
use std::sync::mpsc::SyncSender;
use std::sync::{Arc, Weak};
use std::time::Duration;

use chainlesschain_mcp_core::client::ExchangeId;
use http::{Request, Response};
use serde_json::Value;
pub use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

use super::Input;
use crate::{Error, Result};

const FETCH_LIMIT: Duration = Duration::from_secs(30);
/// The engine keeps its own, shorter, deadlines. This one ends a thread that it has given up on.
const EXCHANGE_LIMIT: Duration = Duration::from_secs(60 * 60);

/// Trusts the system's certificates, follows no redirect, and takes any status for an answer.
#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it builds anywhere")]
pub fn agent() -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(concat!("mcp-sdk/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(Some(FETCH_LIMIT))
        .build()
        .new_agent()
}

/// A public document of at most 10 MB.
pub fn get_json(agent: &Agent, url: &str) -> Result<Value> {
    let fail = |cause: &dyn std::fmt::Display| Error::failed(format!("GET {url}: {cause}"));
    let request = agent.get(url).header("accept", "application/json");
    // A redirect must not lead from a checked https address to a plain one, such as on loopback.
    let is_secure = url.get(..6).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https:"));
    let request = request.config().max_redirects(5).https_only(is_secure).build();
    let mut response = request.call().map_err(|e| fail(&e))?;
    if !response.status().is_success() {
        return Err(fail(&response.status()));
    }
    let body = response.body_mut().read_to_vec().map_err(|cause| fail(&cause))?;
    serde_json::from_slice(&body).map_err(|cause| fail(&format!("not JSON ({cause})")))
}

/// The engine's requests in flight, each on a thread. A thread stops at its next read once its
/// token is gone.
#[derive(Default)]
pub(super) struct Exchanges {
    agent: Option<Agent>,
    tokens: HashMap<ExchangeId, Arc<()>>,
}

impl Exchanges {
    pub fn start(&mut self, id: ExchangeId, request: Request<Vec<u8>>, inputs: SyncSender<Input>) {
        let agent = self.agent.get_or_insert_with(agent).clone();
        self.tokens.retain(|_, token| Arc::weak_count(token) > 0);
        let token = Arc::downgrade(self.tokens.entry(id).or_default());
        std::thread::spawn(move || {
            let error = exchange(&agent, id, request, &inputs, &token).err();
            let _ = inputs.send(Input::BodyEnded(id, error.map(|error| error.to_string())));
        });
    }

    pub fn abort(&mut self, id: ExchangeId) {
        self.tokens.remove(&id);
    }
}

fn exchange(
    agent: &Agent,
    id: ExchangeId,
    request: Request<Vec<u8>>,
    inputs: &SyncSender<Input>,
    token: &Weak<()>,
) -> std::result::Result<(), Box<dyn std::error::Error>> {
    let request = agent.configure_request(request).timeout_global(Some(EXCHANGE_LIMIT)).build();
    let response =
        if request.body().is_empty() { agent.run(request.map(drop)) } else { agent.run(request) };
    let (head, body) = response?.into_parts();
    inputs.send(Input::Head(id, Box::new(Response::from_parts(head, ()))))?;
    let (mut body, mut buffer) = (body.into_reader(), vec![0; 64 << 10]);
    while token.strong_count() > 0 {
        match body.read(&mut buffer)? {
            0 => break,
            length => inputs.send(Input::Body(id, buffer[..length].into()))?,
        }
    }
    Ok(())
}
