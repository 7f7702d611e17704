//! Authenticated encryption, for what leaves the engine and must come back unread and unchanged.

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use rand_chacha::rand_core::Rng;
use sha2::{Digest, Sha256};

use super::Engine;

pub(super) struct Cipher(XChaCha20Poly1305);

impl Cipher {
    pub fn new(key: [u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(&key.into()))
    }
}

/// A digest in which no part can pass for the end of another.
pub(super) fn digest(parts: &[&str]) -> [u8; 32] {
    let mut digest = Sha256::new();
    for part in parts {
        digest.update((part.len() as u64).to_be_bytes());
        digest.update(part);
    }
    digest.finalize().into()
}

impl Engine {
    /// `nonce ‖ encrypted`. It opens only in the same `context`, whose first part says what it is.
    pub(super) fn encrypt(&mut self, context: &[&str], plain: &[u8]) -> Vec<u8> {
        let mut nonce = XNonce::default();
        self.random.fill_bytes(&mut nonce);
        let encrypted =
            self.cipher.0.encrypt(&nonce, Payload { msg: plain, aad: &digest(context) });
        [&nonce[..], &encrypted.expect("far below the cipher's size limit")].concat()
    }

    pub(super) fn decrypt(&self, context: &[&str], sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, encrypted) = sealed.split_first_chunk::<24>()?;
        let payload = Payload { msg: encrypted, aad: &digest(context) };
        self.cipher.0.decrypt(&XNonce::from(*nonce), payload).ok()
    }
}
