use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::pick::Key;
use super::quote;

/// One level of a JSON object, in order. Its values stay JSON text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Object<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Object<'a> {
    /// `None` unless `json` is a well-formed object.
    pub fn parse(json: &'a str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    /// A member's value; `null` counts as absent.
    pub fn get(&self, key: &str) -> Option<&str> {
        let (_, value) = self.0.iter().rfind(|(name, _)| name == key)?;
        Some(value.as_ref()).filter(|value| *value != "null")
    }

    pub fn set(&mut self, key: impl Into<Cow<'a, str>>, value: impl Into<Cow<'a, str>>) {
        let key = key.into();
        match self.0.iter_mut().rfind(|(name, _)| *name == key) {
            Some((_, slot)) => *slot = value.into(),
            None => self.0.push((key, value.into())),
        }
    }

    pub fn with(mut self, key: &'a str, value: impl Into<Cow<'a, str>>) -> Self {
        self.set(key, value);
        self
    }

    pub fn with_some(self, key: &'a str, value: Option<impl Into<Cow<'a, str>>>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// Takes a member out; `null` counts as absent.
    pub fn remove(&mut self, key: &str) -> Option<Cow<'a, str>> {
        let removed = self.0.extract_if(.., |(name, _)| name == key);
        removed.last().map(|(_, value)| value).filter(|value| value != "null")
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_ref(), value.as_ref()))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Cow<'a, str>)> {
        self.0.iter_mut().map(|(key, value)| (&**key, value))
    }

    /// The members, without the braces.
    pub fn members(&self) -> String {
        let size = self.0.iter().map(|(key, value)| key.len() + value.len() + 4).sum();
        let mut members = String::with_capacity(size);
        for (key, value) in &self.0 {
            let comma = if members.is_empty() { "" } else { "," };
            members.extend([comma, &quote(key), ":", value]);
        }
        members
    }

    pub fn to_json(&self) -> String {
        ["{", &self.members(), "}"].concat()
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Key(key), value)) = map.next_entry::<Key, &RawValue>()? {
            self.0.push((key, Cow::Borrowed(value.get())));
        }
        Ok(self)
    }
}
