use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Error, Millis, json};

/// An authenticated caller. Sessions, sealed state and rate limits belong to its id.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Principal(Arc<Details>);

#[derive(Debug, Deserialize, Serialize)]
struct Details {
    id: String,
    json: String,
    grant: Grant,
}

/// What admitted a principal.
#[derive(Debug, Deserialize, Serialize)]
pub(super) enum Grant {
    /// A secret from the options, by its digest. It has every scope.
    Secret([u8; 32]),
    /// A token or custom auth.
    Scopes { scopes: Vec<String>, expiry: Option<Millis> },
}

impl Principal {
    pub(super) fn new(id: String, json: String, grant: Grant) -> Self {
        Self(Arc::new(Details { id, json, grant }))
    }

    pub(super) fn named(id: &str, grant: Grant) -> Self {
        Self::new(id.to_owned(), format!(r#"{{"id":{}}}"#, json::quote(id)), grant)
    }

    /// Reads what custom auth gave: an id, or an object with an `id` and perhaps `scopes`.
    pub(super) fn parse(given: &str) -> Result<Self, Error> {
        let [id, scopes] = json::pick(given, ["id", "scopes"]);
        let scopes = serde_json::from_str(scopes.unwrap_or("[]"))
            .or(Err(Error("a principal's scopes must be an array of strings".into())))?;
        let grant = Grant::Scopes { scopes, expiry: None };
        match (id.and_then(json::as_str), json::as_str(given)) {
            (Some(id), _) if !id.is_empty() => Ok(Self::new(id.into(), given.to_owned(), grant)),
            (_, Some(id)) => Ok(Self::named(&id, grant)),
            _ => Err(Error(
                "custom auth must give a boolean, or a principal with a string id".into(),
            )),
        }
    }

    /// The same for every request of one caller.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// An object with `id`. A token adds `scopes` and `claims`, and custom auth whatever it likes.
    pub fn as_json(&self) -> &str {
        &self.0.json
    }

    /// Whether it may call a tool that needs `scope`.
    pub fn has_scope(&self, scope: &str) -> bool {
        match &self.0.grant {
            Grant::Secret(_) => true,
            Grant::Scopes { scopes, .. } => scopes.iter().any(|granted| granted == scope),
        }
    }

    pub(super) fn secret(&self) -> Option<&[u8; 32]> {
        if let Grant::Secret(digest) = &self.0.grant { Some(digest) } else { None }
    }

    pub(in crate::server) fn has_expired(&self, now: Millis) -> bool {
        matches!(self.0.grant, Grant::Scopes { expiry: Some(expiry), .. } if expiry <= now)
    }
}
