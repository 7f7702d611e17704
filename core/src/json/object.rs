use std::borrow::Cow;

use super::cursor::Cursor;
use super::push_quoted;

/// One level of a JSON object, in order. Its values stay JSON text.
#[derive(Clone, Debug, Default)]
pub(crate) struct Object<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Object<'a> {
    /// `None` unless `json` is a well-formed object.
    pub fn parse(json: &'a str) -> Option<Self> {
        let mut members = Vec::new();
        let keep = |cursor: &mut Cursor<'a>, key| {
            cursor.value().map(|value| members.push((key, value.into())))
        };
        Cursor::read(json, |cursor| cursor.members(keep))?;
        Some(Self(members))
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

    /// As [`remove`](Self::remove), but the key stays, with `null`.
    pub fn blank(&mut self, key: &str) -> Option<Cow<'a, str>> {
        let (_, value) = self.0.iter_mut().rfind(|(name, _)| name == key)?;
        Some(std::mem::replace(value, "null".into())).filter(|value| value != "null")
    }

    /// Serializers write `null` for an optional member, which the protocol's schema forbids.
    pub fn remove_nulls(&mut self) {
        self.0.retain(|(_, value)| value != "null");
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_ref(), value.as_ref()))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Cow<'a, str>)> {
        self.0.iter_mut().map(|(key, value)| (&**key, value))
    }

    /// The members, without the braces.
    pub fn members(&self) -> String {
        self.write("", "")
    }

    pub fn to_json(&self) -> String {
        self.write("{", "}")
    }

    fn write(&self, open: &str, close: &str) -> String {
        let size: usize = self.0.iter().map(|(key, value)| key.len() + value.len() + 4).sum();
        let mut json = String::with_capacity(size + 2) + open;
        for (index, (key, value)) in self.0.iter().enumerate() {
            if index > 0 {
                json.push(',');
            }
            push_quoted(&mut json, key);
            json.push(':');
            json.push_str(value);
        }
        json + close
    }
}
