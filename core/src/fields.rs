//! Reads an object that a person wrote, such as options or a definition, and names their mistakes.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Error;

pub(crate) struct Fields {
    /// What a message says before a key: `option cors.`, or `tool "search": `.
    place: String,
    unread: Map<String, Value>,
    known: Vec<&'static str>,
}

impl Fields {
    pub fn new(place: impl Into<String>, members: Map<String, Value>) -> Self {
        Self { place: place.into(), unread: members, known: Vec::new() }
    }

    pub fn parse(place: &str, json: &str) -> Result<Self, Error> {
        match serde_json::from_str(&crate::json::replace_lone_surrogates(json)) {
            Ok(members) => Ok(Self::new(place, members)),
            Err(cause) => Err(Error(format!("{place}must be a JSON object: {cause}"))),
        }
    }

    pub fn rename(&mut self, place: String) {
        self.place = place;
    }

    /// The value under `key`; `null` counts as absent.
    pub fn optional<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>, Error> {
        self.known.push(key);
        let value = self.unread.shift_remove(key).unwrap_or_default();
        serde_json::from_value(value).map_err(|cause| self.error(key, format!("has an {cause}")))
    }

    pub fn required<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<T, Error> {
        self.optional(key)?.ok_or_else(|| self.error(key, "is required"))
    }

    /// Checks the type of an optional member and passes it on unchanged.
    pub fn copy<T>(&mut self, key: &'static str, to: &mut Map<String, Value>) -> Result<(), Error>
    where
        T: DeserializeOwned + Into<Value>,
    {
        to.extend(self.optional::<T>(key)?.map(|value| (key.to_owned(), value.into())));
        Ok(())
    }

    /// Text that no message may quote.
    pub fn secret(&mut self, key: &'static str) -> Result<String, Error> {
        match self.optional(key)? {
            Some(Value::String(secret)) if !secret.is_empty() => Ok(secret),
            _ => Err(self.unset(key)),
        }
    }

    pub fn unset(&self, key: &str) -> Error {
        self.error(key, "must be a string that is not empty; is its environment variable set?")
    }

    /// A count, size or time, where zero would stop the server from working.
    pub fn positive<T>(&mut self, key: &'static str) -> Result<Option<T>, Error>
    where
        T: DeserializeOwned + Default + PartialEq,
    {
        match self.optional(key)? {
            Some(zero) if zero == T::default() => Err(self.error(key, "must be more than 0")),
            value => Ok(value),
        }
    }

    /// The object under `key`, empty if it is absent.
    pub fn section(&mut self, key: &'static str) -> Result<Self, Error> {
        Ok(Self::new(format!("{}{key}.", self.place), self.optional(key)?.unwrap_or_default()))
    }

    /// A section that is on unless its `enabled` says otherwise; `true` and `false` are short for
    /// `{ enabled }`. Gives `enabled`, or `default` if the whole section is absent.
    pub fn switch(&mut self, key: &'static str, default: bool) -> Result<(bool, Self), Error> {
        let shorthand = match self.unread.get(key) {
            None | Some(Value::Null) => default,
            Some(&Value::Bool(enabled)) => {
                self.unread.shift_remove(key);
                enabled
            }
            Some(_) => true,
        };
        let mut section = self.section(key)?;
        Ok((section.optional("enabled")?.unwrap_or(shorthand), section))
    }

    /// Reads `key: { type, … }` as `key: type`, with the other members beside it.
    pub fn flatten(&mut self, key: &'static str) {
        if let Some(Value::Object(section)) = self.unread.get_mut(key) {
            let mut section = std::mem::take(section);
            self.unread[key] = section.shift_remove("type").unwrap_or_default();
            self.unread.extend(section);
        }
    }

    pub fn error(&self, key: &str, problem: impl std::fmt::Display) -> Error {
        Error(format!("{}{key} {problem}", self.place))
    }

    /// Refuses any key that nobody asked for.
    pub fn finish(&self) -> Result<(), Error> {
        let Some(unknown) = self.unread.keys().next() else { return Ok(()) };
        let likeness =
            |known: &str| strsim::jaro_winkler(&unknown.to_lowercase(), &known.to_lowercase());
        let nearest = self.known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let hint = nearest.map(|key| format!("; the nearest known key is {key}"));
        Err(self.error(unknown, format!("is unknown{}", hint.unwrap_or_default())))
    }
}
