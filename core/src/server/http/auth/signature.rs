//! Checks a token's signature. Nothing else names the `jsonwebtoken` crate.

// Without the feature no option can name an issuer, so there is never a key or a token here.
#![cfg_attr(not(feature = "jwt"), allow(dead_code, unused_variables))]

#[cfg(feature = "jwt")]
use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Validation,
    crypto::rust_crypto,
    jwk::{Jwk, PublicKeyUse},
};
use serde_json::Value;

pub(super) enum Rejection {
    /// Newer keys may know it.
    UnknownKey,
    Invalid(&'static str),
}

#[derive(Default)]
pub(super) struct KeySet(#[cfg(feature = "jwt")] Vec<(Jwk, DecodingKey)>);

#[cfg(not(feature = "jwt"))]
impl KeySet {
    pub fn parse(document: &str) -> Result<Self, String> {
        Ok(Self())
    }

    pub fn verify(&self, token: &str) -> Result<Value, Rejection> {
        Err(Rejection::UnknownKey)
    }
}

#[cfg(feature = "jwt")]
impl KeySet {
    /// Reads a JWKS. A key of a kind that we cannot use does not spoil the others.
    pub fn parse(document: &str) -> Result<Self, String> {
        let [keys] = crate::json::pick(document.trim_start_matches('\u{FEFF}'), ["keys"]);
        let usable = |key: &str| {
            let jwk: Jwk = serde_json::from_str(key).ok()?;
            let key = DecodingKey::from_jwk(&jwk).ok()?;
            let signs =
                jwk.common.public_key_use.as_ref().is_none_or(|it| *it == PublicKeyUse::Signature);
            // A shared secret in a public document would let anyone sign.
            (signs && key.family() != AlgorithmFamily::Hmac).then_some((jwk, key))
        };
        let keys = keys.and_then(crate::json::elements).ok_or("it is not a JSON Web Key Set")?;
        // An application that has chosen another provider keeps it.
        let _ = rust_crypto::DEFAULT_PROVIDER.install_default();
        Ok(Self(keys.into_iter().filter_map(usable).collect()))
    }

    /// Gives the claims, which are the caller's to check: the library would read the clock.
    pub fn verify(&self, token: &str) -> Result<Value, Rejection> {
        let header = jsonwebtoken::decode_header(token)
            .or(Err(Rejection::Invalid("the token is not a signed JWT")))?;
        if header.alg.family() == AlgorithmFamily::Hmac {
            return Err(Rejection::Invalid("the token's algorithm is not allowed"));
        }
        if header.crit.is_some() {
            return Err(Rejection::Invalid("the token needs an extension of JWT"));
        }
        let mut validation = Validation::new(header.alg);
        validation.required_spec_claims.clear();
        (validation.validate_exp, validation.validate_aud) = (false, false);

        let is_named =
            |(jwk, _): &&(Jwk, _)| header.kid.is_none() || jwk.common.key_id == header.kid;
        let fits = |(jwk, key): &&(Jwk, DecodingKey)| {
            let pinned =
                jwk.common.key_algorithm.map(|algorithm| algorithm.to_string().parse().ok());
            key.family() == header.alg.family()
                && pinned.is_none_or(|pinned| pinned == Some(header.alg))
        };
        let mut named = self.0.iter().filter(is_named).peekable();
        let is_key_known = header.kid.is_some() && named.peek().is_some();
        let verified = named
            .filter(fits)
            .find_map(|(_, key)| jsonwebtoken::decode(token, key, &validation).ok());
        verified.map(|token| token.claims).ok_or(match is_key_known {
            true => Rejection::Invalid("the token's signature or algorithm is not valid"),
            false => Rejection::UnknownKey,
        })
    }
}
