//! Who is calling.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::header::{self, HeaderMap, HeaderName};
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::guard::only;
use crate::fields::Fields;
use crate::server::Engine;
use crate::server::options::is_loopback;
use crate::{Error, json};

static API_KEY: HeaderName = HeaderName::from_static("x-api-key");

/// An authenticated caller. Sessions, sealed state and rate limits belong to its id.
#[derive(Clone, Debug)]
pub struct Principal(Arc<(String, String)>);

impl Principal {
    fn named(id: &str) -> Self {
        Self(Arc::new((id.to_owned(), format!(r#"{{"id":{}}}"#, json::quote(id)))))
    }

    /// The same for every request of one caller.
    pub fn id(&self) -> &str {
        &self.0.0
    }

    /// An object with `id`, and whatever else custom auth put there.
    pub fn as_json(&self) -> &str {
        &self.0.1
    }
}

#[derive(Clone)]
pub(super) enum Verdict {
    Admit(Option<Principal>),
    Refuse,
    AskHost,
}

impl Verdict {
    pub fn parse(verdict: &str) -> Result<Self, Error> {
        let verdict = json::replace_lone_surrogates(verdict.trim());
        let [id] = json::pick(&verdict, ["id"]);
        match (&*verdict, id.and_then(json::as_str), json::as_str(&verdict)) {
            ("true", ..) => Ok(Self::Admit(None)),
            ("false" | "null" | r#""""#, ..) => Ok(Self::Refuse),
            (_, Some(id), _) if !id.is_empty() => {
                Ok(Self::Admit(Some(Principal(Arc::new((id.into(), verdict.to_string()))))))
            }
            (_, _, Some(id)) => Ok(Self::Admit(Some(Principal::named(&id)))),
            _ => Err(Error(
                "custom auth must give a boolean, or a principal with a string id".into(),
            )),
        }
    }
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
enum Scheme {
    Bearer,
    ApiKey,
    Basic,
    Custom,
}

pub(crate) struct Auth {
    scheme: Scheme,
    /// Digests all have one length, so comparing them does not give away a secret's.
    secrets: Vec<([u8; 32], Principal)>,
}

impl Auth {
    pub fn read(auth: Value, host: &str) -> Result<Self, Error> {
        let Value::Object(members) = auth else {
            return Err(Error("option auth must be an object with a type".into()));
        };
        let mut fields = Fields::new("option auth.", members);
        let scheme = fields.required("type")?;
        let secrets = match scheme {
            Scheme::Bearer => read_secrets(&mut fields, &["token"], "tokens")?,
            Scheme::ApiKey => read_secrets(&mut fields, &["key", "apiKey"], "keys")?,
            Scheme::Basic if !is_loopback(host) => {
                return Err(fields.error(
                    "type",
                    "basic sends the password unencrypted, so it needs a loopback host",
                ));
            }
            Scheme::Basic => {
                let username = secret(&mut fields, "username")?;
                let credentials = format!("{username}:{}", secret(&mut fields, "password")?);
                vec![(digest(credentials.as_bytes()), Principal::named(&username))]
            }
            Scheme::Custom => Vec::new(),
        };
        fields.finish()?;
        Ok(Self { scheme, secrets })
    }

    pub(super) fn judge(&self, headers: &HeaderMap) -> Verdict {
        let credentials = |wanted: &str| {
            let (scheme, credentials) = only(headers, &header::AUTHORIZATION)?.split_once(' ')?;
            scheme.eq_ignore_ascii_case(wanted).then_some(credentials.trim_ascii())
        };
        let presented = match self.scheme {
            Scheme::Custom => return Verdict::AskHost,
            Scheme::Bearer => credentials("bearer").map(|token| digest(token.as_bytes())),
            Scheme::ApiKey => only(headers, &API_KEY).map(|key| digest(key.as_bytes())),
            Scheme::Basic => credentials("basic")
                .and_then(|encoded| BASE64_STANDARD.decode(encoded).ok())
                .map(|pair| digest(&pair)),
        };
        let found = presented.and_then(|presented| {
            self.secrets.iter().find(|(known, _)| known.ct_eq(&presented).into())
        });
        found.map_or(Verdict::Refuse, |(_, principal)| Verdict::Admit(Some(principal.clone())))
    }

    /// The `WWW-Authenticate` value of a refusal, and its advice.
    pub(super) fn challenge(&self, has_credentials: bool) -> (&'static str, &'static str) {
        match self.scheme {
            Scheme::Bearer if has_credentials => {
                (r#"Bearer error="invalid_token""#, "the bearer token is not valid")
            }
            Scheme::Bearer => ("Bearer", "send an Authorization: Bearer header"),
            Scheme::ApiKey => ("ApiKey", "send a valid X-API-Key header"),
            Scheme::Basic => {
                (r#"Basic realm="mcp", charset="UTF-8""#, "send a valid username and password")
            }
            Scheme::Custom => ("Custom", "the credentials were not accepted"),
        }
    }
}

impl Engine {
    /// Replaces the `auth` option, here a JSON object. It applies from the next request.
    pub fn set_auth(&mut self, auth: &str) -> Result<(), Error> {
        let auth = serde_json::from_str(auth).unwrap_or_default();
        self.options.auth = Some(Auth::read(auth, &self.options.host)?);
        Ok(())
    }
}

const UNSET: &str = "must be a string that is not empty; is its environment variable set?";

fn secret(fields: &mut Fields, key: &'static str) -> Result<String, Error> {
    match fields.optional(key)? {
        Some(Value::String(secret)) if !secret.is_empty() => Ok(secret),
        _ => Err(fields.error(key, UNSET)),
    }
}

/// Read as plain values, because serde's errors would quote a misplaced secret.
fn read_secrets(
    fields: &mut Fields,
    single_keys: &[&'static str],
    list_key: &'static str,
) -> Result<Vec<([u8; 32], Principal)>, Error> {
    let mut given = match fields.optional(list_key)? {
        Some(Value::Array(list)) => list.into_iter().map(|secret| (list_key, secret)).collect(),
        Some(_) => return Err(fields.error(list_key, "must be an array")),
        None => Vec::new(),
    };
    for key in single_keys {
        given.extend(fields.optional::<Value>(key)?.map(|secret| (*key, secret)));
    }
    fields.finish()?;
    if given.is_empty() {
        return Err(fields.error(single_keys[0], UNSET));
    }
    let entry = |(key, secret): (&str, Value)| {
        // Headers arrive trimmed, and a secret read from a file often ends in a newline.
        let secret = secret.as_str().map(str::trim_ascii).filter(|secret| !secret.is_empty());
        let secret = secret.ok_or_else(|| fields.error(key, UNSET))?;
        if !secret.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            return Err(fields.error(key, "must be printable ASCII, to fit in a header"));
        }
        // The id follows the secret, not its place in the list, so rotation cannot hand one
        // caller's sessions to another.
        let digest = digest(secret.as_bytes());
        let fingerprint: String =
            Sha256::digest(digest)[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        Ok((digest, Principal::named(&format!("{}:{fingerprint}", single_keys[0]))))
    };
    given.into_iter().map(entry).collect()
}

fn digest(secret: &[u8]) -> [u8; 32] {
    Sha256::digest(secret).into()
}
