//! Access tokens from an OAuth authorization server, and the cache of its keys.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::Verdict;
use super::principal::{Grant, Principal};
use super::signature::{KeySet, Rejection};
use crate::fields::Fields;
use crate::server::options::is_loopback;
use crate::{Error, Millis};

/// How long a key that the issuer has withdrawn can still be trusted.
const KEYS_MAX_AGE: Millis = 10 * 60_000;
/// For clocks that differ.
const LEEWAY: Millis = 5000;
const MAX_REMEMBERED: usize = 10_000;

pub(super) struct Issuer {
    pub name: String,
    pub keys_url: String,
    audiences: Vec<String>,
    /// For each broad scope, the narrower ones that come with it.
    implied: HashMap<String, Vec<String>>,
    /// With the time at which they are too old.
    keys: Option<(KeySet, Millis)>,
    /// Tokens that these keys have verified, by digest: a signature costs more than a whole call.
    verified: HashMap<[u8; 32], Principal>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "invalid value: expected a string, or an array of them")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl OneOrMany {
    fn into_vec(self) -> Vec<String> {
        match self {
            Self::One(one) => vec![one],
            Self::Many(many) => many,
        }
    }
}

#[derive(Deserialize)]
struct Claims {
    iss: Option<String>,
    aud: Option<OneOrMany>,
    exp: Option<f64>,
    nbf: Option<f64>,
    sub: Option<String>,
    client_id: Option<String>,
    scope: Option<OneOrMany>,
    scp: Option<OneOrMany>,
}

impl Issuer {
    pub fn read(auth: &mut Fields) -> Result<Option<Self>, Error> {
        let Some(members) = auth.optional("jwt")? else { return Ok(None) };
        if !cfg!(feature = "jwt") {
            return Err(auth.error("jwt", "needs the crate's jwt feature"));
        }
        let mut fields = Fields::new("option auth.jwt.", members);
        let issuer = Self {
            name: fields.required("issuer")?,
            audiences: fields.required::<OneOrMany>("audience")?.into_vec(),
            keys_url: fields.required("jwksUri")?,
            implied: fields.optional("impliedScopes")?.unwrap_or_default(),
            keys: None,
            verified: HashMap::new(),
        };
        fields.finish()?;
        if issuer.name.is_empty() {
            return Err(fields.unset("issuer"));
        }
        if issuer.audiences.is_empty() || issuer.audiences.iter().any(String::is_empty) {
            return Err(fields.unset("audience"));
        }
        let url: http::Uri = issuer.keys_url.parse().unwrap_or_default();
        let is_local = url.host().is_some_and(|host| is_loopback(host.trim_matches(['[', ']'])));
        match url.scheme_str() {
            Some("https") => Ok(Some(issuer)),
            Some("http") if is_local => Ok(Some(issuer)),
            _ => Err(fields.error("jwksUri", "must be an https URL, or an http one on loopback")),
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.name, &self.keys_url, &self.audiences)
            == (&other.name, &other.keys_url, &other.audiences)
    }

    fn with_implied(&self, mut scopes: Vec<String>) -> Vec<String> {
        let mut next = 0;
        while let Some(scope) = scopes.get(next) {
            let implied = self.implied.get(scope).into_iter().flatten();
            let new: Vec<_> = implied.filter(|scope| !scopes.contains(scope)).cloned().collect();
            scopes.extend(new);
            next += 1;
        }
        scopes
    }

    pub fn replace_keys(&mut self, document: &str, now: Millis) -> Result<(), String> {
        self.keys = Some((KeySet::parse(document)?, now + KEYS_MAX_AGE));
        self.verified.clear();
        Ok(())
    }

    pub fn judge(&mut self, token: &str, digest: [u8; 32], now: Millis) -> Verdict {
        let keys =
            self.keys.as_ref().filter(|(_, too_old_at)| now < *too_old_at).map(|(keys, _)| keys);
        let remembered = keys.and_then(|_| self.verified.get(&digest));
        if let Some(principal) = remembered.filter(|principal| !principal.has_expired(now)) {
            return Verdict::Admit(Some(principal.clone()));
        }
        let checked = match keys.unwrap_or(&KeySet::default()).verify(token) {
            Ok(claims) => self.principal_for(claims, now),
            Err(Rejection::UnknownKey) => return Verdict::AwaitKeys,
            Err(Rejection::Invalid(reason)) => Err(reason),
        };
        checked.map_or_else(Verdict::Refuse, |principal| {
            if self.verified.len() >= MAX_REMEMBERED {
                self.verified.clear();
            }
            self.verified.insert(digest, principal.clone());
            Verdict::Admit(Some(principal))
        })
    }

    fn principal_for(&self, all_claims: Value, now: Millis) -> Result<Principal, &'static str> {
        let claims =
            Claims::deserialize(&all_claims).or(Err("the token's claims are malformed"))?;
        let millis = |seconds: f64| (seconds * 1000.0) as Millis;
        let expiry = millis(claims.exp.ok_or("the token has no expiry")?).saturating_add(LEEWAY);
        let audiences = claims.aud.map(OneOrMany::into_vec).unwrap_or_default();
        if claims.iss.as_ref() != Some(&self.name) {
            return Err("the token is from another issuer");
        }
        if !audiences.iter().any(|audience| self.audiences.contains(audience)) {
            return Err("the token is for another audience");
        }
        if expiry <= now {
            return Err("the token has expired");
        }
        if claims.nbf.is_some_and(|start| millis(start) > now + LEEWAY) {
            return Err("the token is not valid yet");
        }
        let id = claims
            .sub
            .or(claims.client_id)
            .filter(|id| !id.is_empty())
            .ok_or("the token has no subject")?;
        let listed = claims.scope.or(claims.scp).map(OneOrMany::into_vec).unwrap_or_default();
        let listed = listed.iter().flat_map(|list| list.split_whitespace());
        let scopes = self.with_implied(listed.map(String::from).collect());
        let json = json!({ "id": id, "scopes": scopes, "claims": all_claims }).to_string();
        Ok(Principal::new(id, json, Grant::Scopes { scopes, expiry: Some(expiry) }))
    }
}
