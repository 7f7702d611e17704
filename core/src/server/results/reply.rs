//! A result, kept apart from what the modern revision adds to every one.

use std::fmt::Write as _;

use serde::Deserialize;

use crate::fields::Fields;
use crate::json::Object;
use crate::message::{self, meta};
use crate::server::{Engine, Request};
use crate::{Error, Millis};

#[derive(Debug, Default)]
pub(crate) struct Reply {
    /// The result's own members, without the braces.
    members: String,
    meta: Option<String>,
    /// Set for the results that clients may cache.
    cache: Option<CacheHints>,
    result_type: ResultType,
    is_error: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum ResultType {
    #[default]
    Complete,
    InputRequired,
    Task,
}

impl ResultType {
    /// After a comma.
    fn member(self) -> &'static str {
        match self {
            Self::Complete => r#","resultType":"complete""#,
            Self::InputRequired => r#","resultType":"input_required""#,
            Self::Task => r#","resultType":"task""#,
        }
    }
}

/// What is not set here comes from the definition, then the options, then the defaults.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CacheHints {
    ttl: Option<Millis>,
    scope: Option<CacheScope>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum CacheScope {
    Public,
    Private,
}

impl CacheHints {
    pub fn read(mut fields: Fields) -> Result<Self, Error> {
        let hints = Self { ttl: fields.optional("ttlMs")?, scope: fields.optional("scope")? };
        fields.finish()?;
        Ok(hints)
    }

    fn or(self, fallback: Self) -> Self {
        Self { ttl: self.ttl.or(fallback.ttl), scope: self.scope.or(fallback.scope) }
    }

    /// The members for the hints that are set, each after a comma.
    fn members(self) -> String {
        let mut members = String::new();
        if let Some(ttl) = self.ttl {
            let _ = write!(members, r#","ttlMs":{ttl}"#);
        }
        members
            + match self.scope {
                Some(CacheScope::Public) => r#","cacheScope":"public""#,
                Some(CacheScope::Private) => r#","cacheScope":"private""#,
                None => "",
            }
    }
}

impl Reply {
    pub fn new(members: String) -> Self {
        Self { members, ..Self::default() }
    }

    pub fn of_type(self, result_type: ResultType) -> Self {
        Self { result_type, ..self }
    }

    pub fn is_interim(&self) -> bool {
        self.result_type == ResultType::InputRequired
    }

    /// Marks a result whose members say `isError`.
    pub fn failed(self, is_error: bool) -> Self {
        Self { is_error, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.is_error
    }

    pub fn with_meta(self, meta: String) -> Self {
        Self { meta: Some(meta), ..self }
    }

    pub fn cacheable(self) -> Self {
        Self { cache: Some(CacheHints::default()), ..self }
    }

    /// A cacheable result that may state its own hints.
    pub fn cacheable_from(mut result: Object) -> Result<Self, String> {
        let ttl = result.remove("ttlMs").map(|ttl| serde_json::from_str(&ttl)).transpose();
        let scope =
            result.remove("cacheScope").map(|scope| serde_json::from_str(&scope)).transpose();
        let hints = CacheHints {
            ttl: ttl.or(Err("ttlMs must be a whole number, 0 or more"))?,
            scope: scope.or(Err(r#"cacheScope must be "public" or "private""#))?,
        };
        Ok(Self { cache: Some(hints), ..result.into() })
    }

    pub fn or_hints(self, fallback: CacheHints) -> Self {
        Self { cache: self.cache.map(|own| own.or(fallback)), ..self }
    }

    /// The result as middleware sees it.
    pub fn to_json(&self) -> String {
        self.written(self.is_interim())
    }

    /// The result as a task holds it.
    pub fn to_task_result(&self) -> String {
        self.written(true)
    }

    fn written(&self, states_type: bool) -> String {
        let mut rest = self.cache.unwrap_or_default().members();
        if states_type {
            rest += self.result_type.member();
        }
        if let Some(meta) = &self.meta {
            rest.extend([r#","_meta":"#, meta]);
        }
        ["{", &self.members, self.after_members(&rest), "}"].concat()
    }

    /// `more` starts with a comma, which is only right if something precedes it.
    fn after_members<'a>(&self, more: &'a str) -> &'a str {
        if self.members.is_empty() { more.trim_start_matches(',') } else { more }
    }
}

impl From<Object<'_>> for Reply {
    fn from(mut result: Object) -> Self {
        result.remove("resultType");
        let meta = result.remove("_meta").map(String::from);
        Self { meta, ..Self::new(result.members()) }
    }
}

impl Engine {
    pub(in crate::server) fn result_message(&self, request: &Request, reply: Reply) -> String {
        let id = request.id();
        if !request.revision.is_modern() {
            let key = reply.after_members(r#","_meta":"#);
            let more = reply.meta.as_deref().map_or(["", ""], |meta| [key, meta]);
            return message::result_around(id, reply.members, &more);
        }
        let result_type = reply.after_members(reply.result_type.member());
        let scope =
            if self.options.auth.is_some() { CacheScope::Private } else { CacheScope::Public };
        let defaults = self.options.cache.or(CacheHints { ttl: Some(0), scope: Some(scope) });
        let hints = reply.cache.map(|own| own.or(defaults).members()).unwrap_or_default();
        let merged = (reply.meta.as_deref().and_then(Object::parse))
            .map(|own| own.with(meta::SERVER_INFO, self.identity.info.as_str()).to_json());
        let meta = merged.as_ref().unwrap_or(&self.identity.meta);
        message::result_around(id, reply.members, &[result_type, &hints, r#","_meta":"#, meta])
    }
}
