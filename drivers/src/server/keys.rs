//! Fetches a token issuer's keys for the engine, which checks them and decides when.

use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

use super::Server;

const TIMEOUT: Duration = Duration::from_secs(10);

/// It takes a thread of its own, so that the loop goes on serving.
pub(super) fn fetch(server: &Server, url: String) {
    let server = server.clone();
    std::thread::spawn(move || {
        let document = get(&url).map_err(|cause| cause.to_string());
        server.0.post(move |state| {
            state.engine.keys_fetched(&url, document.as_deref().map_err(String::as_str))
        });
    });
}

fn get(url: &str) -> Result<String, ureq::Error> {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(crate::crypto::provider());
    let request = ureq::get(url)
        .config()
        .tls_config(tls.build())
        .max_redirects(0)
        .timeout_global(Some(TIMEOUT));
    let mut response = request.build().call()?;
    match response.status().as_u16() {
        200 => response.body_mut().read_to_string(),
        status => Err(ureq::Error::StatusCode(status)),
    }
}
