//! The `auth` option, and what it makes of a request's headers.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::header::{self, HeaderMap, HeaderName};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::Verdict;
use super::jwt::Issuer;
use super::principal::{Grant, Principal};
use crate::fields::Fields;
use crate::server::http::guard::only;
use crate::{Error, Millis};

static API_KEY: HeaderName = HeaderName::from_static("x-api-key");

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Scheme {
    Bearer,
    ApiKey,
    Basic,
    Custom,
}

pub(crate) struct Auth {
    pub(super) scheme: Scheme,
    /// One for each secret.
    principals: Vec<Principal>,
    pub(super) issuer: Option<Issuer>,
}

impl Auth {
    /// `is_private`: whether a password in a header stays between the client and the server.
    pub fn read(auth: Value, is_private: bool) -> Result<Self, Error> {
        let Value::Object(members) = auth else {
            return Err(Error("option auth must be an object with a type".into()));
        };
        let mut fields = Fields::new("option auth.", members);
        let scheme = fields.required("type")?;
        let mut issuer = None;
        let principals = match scheme {
            Scheme::Bearer => {
                issuer = Issuer::read(&mut fields)?;
                read_secrets(&mut fields, &["token"], "tokens", issuer.is_none())?
            }
            Scheme::ApiKey => read_secrets(&mut fields, &["key", "apiKey"], "keys", true)?,
            Scheme::Basic if !is_private => {
                let problem =
                    "basic sends the password as it is: off loopback it needs tls or trustProxy";
                return Err(fields.error("type", problem));
            }
            Scheme::Basic => {
                let username = fields.secret("username")?;
                let credentials = format!("{username}:{}", fields.secret("password")?);
                vec![Principal::named(&username, Grant::Secret(digest(credentials.as_bytes())))]
            }
            Scheme::Custom => Vec::new(),
        };
        fields.finish()?;
        Ok(Self { scheme, principals, issuer })
    }

    pub fn has_issuer(&self) -> bool {
        self.issuer.is_some()
    }

    pub(super) fn judge(&mut self, headers: &HeaderMap, now: Millis) -> Verdict {
        let credentials = |wanted: &str| {
            let (scheme, credentials) = only(headers, &header::AUTHORIZATION)?.split_once(' ')?;
            scheme.eq_ignore_ascii_case(wanted).then_some(credentials.trim_ascii())
        };
        let presented = match self.scheme {
            Scheme::Custom => return Verdict::AskHost,
            Scheme::Bearer => credentials("bearer"),
            Scheme::ApiKey => only(headers, &API_KEY),
            Scheme::Basic => credentials("basic"),
        };
        let Some(presented) = presented else { return Verdict::Missing };
        let digest = match self.scheme {
            Scheme::Basic => digest(&BASE64_STANDARD.decode(presented).unwrap_or_default()),
            _ => digest(presented.as_bytes()),
        };
        match (self.holder_of(&digest), &mut self.issuer) {
            (Some(principal), _) => Verdict::Admit(Some(principal)),
            (None, Some(issuer)) => issuer.judge(presented, digest, now),
            (None, None) => Verdict::REFUSED,
        }
    }

    /// Digests all have one length, so comparing them does not give away a secret's.
    fn holder_of(&self, digest: &[u8; 32]) -> Option<Principal> {
        let holds = |principal: &&Principal| {
            principal.secret().is_some_and(|secret| secret.ct_eq(digest).into())
        };
        self.principals.iter().find(holds).cloned()
    }

    /// Whether a principal that `earlier` admitted would be admitted still. Only custom auth
    /// itself could say that of its own.
    pub(super) fn still_admits(&self, principal: &Principal, earlier: Option<&Self>) -> bool {
        match (principal.secret(), &self.issuer, earlier.and_then(|auth| auth.issuer.as_ref())) {
            (Some(secret), ..) => self.holder_of(secret).is_some(),
            (None, Some(issuer), Some(earlier)) => issuer.is_same_as(earlier),
            (None, ..) => false,
        }
    }
}

/// Read as plain values, because serde's errors would quote a misplaced secret.
fn read_secrets(
    fields: &mut Fields,
    single_keys: &[&'static str],
    list_key: &'static str,
    is_required: bool,
) -> Result<Vec<Principal>, Error> {
    let mut given = match fields.optional(list_key)? {
        Some(Value::Array(list)) => list.into_iter().map(|secret| (list_key, secret)).collect(),
        Some(_) => return Err(fields.error(list_key, "must be an array")),
        None => Vec::new(),
    };
    for key in single_keys {
        given.extend(fields.optional::<Value>(key)?.map(|secret| (*key, secret)));
    }
    fields.finish()?;
    if given.is_empty() && is_required {
        return Err(fields.unset(single_keys[0]));
    }
    let holder = |(key, secret): (&str, Value)| {
        // Headers arrive trimmed, and a secret read from a file often ends in a newline.
        let secret = secret.as_str().map(str::trim_ascii).filter(|secret| !secret.is_empty());
        let secret = secret.ok_or_else(|| fields.unset(key))?;
        if !secret.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Err(fields.error(key, "must be printable ASCII, to fit in a header"));
        }
        // The id follows the secret, not its place in the list, so rotation cannot hand one
        // caller's sessions to another.
        let digest = digest(secret.as_bytes());
        let fingerprint: String =
            Sha256::digest(digest)[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Principal::named(&format!("{}:{fingerprint}", single_keys[0]), Grant::Secret(digest)))
    };
    given.into_iter().map(holder).collect()
}

fn digest(secret: &[u8]) -> [u8; 32] {
    Sha256::digest(secret).into()
}
