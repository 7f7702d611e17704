//! Seals `requestState`. It passes through the client, which must neither read nor change it, nor
//! use it for another request or as another principal.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use rand_chacha::rand_core::Rng;
use sha2::{Digest, Sha256};

use crate::server::{Engine, Principal, Request};
use crate::{Millis, RpcError, json, schema};

pub(super) struct Key(XChaCha20Poly1305);

impl Key {
    pub fn new(random: &mut impl Rng) -> Self {
        let mut key = [0; 32];
        random.fill_bytes(&mut key);
        Self(XChaCha20Poly1305::new(&key.into()))
    }
}

impl Engine {
    /// `instance.base64(nonce ‖ encrypted(expiry ‖ contents))`.
    pub(super) fn seal(&mut self, request: &Request, contents: &str) -> String {
        let mut nonce = XNonce::default();
        self.random.fill_bytes(&mut nonce);
        let expiry = self.after(self.options.limits.question_timeout);
        let plain = [&expiry.to_be_bytes(), contents.as_bytes()].concat();
        let payload = Payload { msg: &plain, aad: &binding(request) };
        let encrypted = self
            .questions
            .key
            .0
            .encrypt(&nonce, payload)
            .expect("far below the cipher's size limit");
        format!(
            "{}.{}",
            self.instance,
            BASE64_URL_SAFE_NO_PAD.encode([&nonce[..], &encrypted].concat())
        )
    }

    pub(super) fn unseal(&self, request: &Request) -> Result<String, RpcError> {
        let open = || {
            let state = json::as_str(request.request_state()?)?;
            let encoded = state.strip_prefix(&self.instance)?.strip_prefix('.')?;
            let bytes = BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?;
            let (nonce, encrypted) = bytes.split_first_chunk::<24>()?;
            let payload = Payload { msg: encrypted, aad: &binding(request) };
            let plain = self.questions.key.0.decrypt(&XNonce::from(*nonce), payload).ok()?;
            let (expiry, contents) = plain.split_first_chunk()?;
            Some((Millis::from_be_bytes(*expiry), String::from_utf8(contents.to_vec()).ok()?))
        };
        match open() {
            Some((expiry, contents)) if self.now < expiry => Ok(contents),
            Some(_) => {
                Err(RpcError::invalid_params("requestState has expired: send the request afresh"))
            }
            None => Err(RpcError::invalid_params(
                "requestState was not issued by this server process, for this request and principal",
            )),
        }
    }
}

/// What a retry must have in common with the request that it continues.
fn binding(request: &Request) -> [u8; 32] {
    let mut digest = Sha256::new();
    for part in [
        request.principal().map_or("", Principal::id),
        &request.method(),
        &request.target().unwrap_or_default(),
        &schema::canonical(request.arguments()),
    ] {
        digest.update((part.len() as u64).to_be_bytes());
        digest.update(part);
    }
    digest.finalize().into()
}
