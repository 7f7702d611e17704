//! Steps through the members of objects and arrays, and lets `serde_json` check and skip each value.
//!
//! Its `RawValue` would do as much, but it reads every value twice.

use std::borrow::Cow;

use serde::de::{Error as _, IgnoredAny};
use serde_json::{Deserializer, Error};

use super::as_str;

/// Each step gives `None` where the text is not JSON.
pub(super) struct Cursor<'a> {
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    /// Reads a whole document.
    pub fn read<T>(json: &'a str, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut cursor = Self { rest: json };
        read(&mut cursor).filter(|_| cursor.skip_space().is_empty())
    }

    pub fn value(&mut self) -> Option<&'a str> {
        let mut values = Deserializer::from_str(self.skip_space()).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let (value, rest) = self.rest.split_at(values.byte_offset());
        self.rest = rest;
        Some(value)
    }

    /// `each` gets a key, and must read its value.
    pub fn members(
        &mut self,
        mut each: impl FnMut(&mut Self, Cow<'a, str>) -> Option<()>,
    ) -> Option<()> {
        self.items(b'{', b'}', |cursor| {
            let key = as_str(cursor.value()?)?;
            cursor.expect(b':')?;
            each(cursor, key)
        })
    }

    pub fn items(
        &mut self,
        open: u8,
        close: u8,
        mut each: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.expect(open)?;
        if self.expect(close).is_some() {
            return Some(());
        }
        each(self)?;
        while self.expect(b',').is_some() {
            each(self)?;
        }
        self.expect(close)
    }

    /// Reads a value and, if it is an object, fills `values` with the members that `keys` names.
    fn outline(&mut self, keys: &[(u8, &str)], values: &mut [Option<&'a str>]) -> Option<&'a str> {
        // A repeated key replaces all that its first value held.
        values.fill(None);
        let start = self.skip_space();
        let Some(&(depth, _)) = keys.first().filter(|_| start.starts_with('{')) else {
            return self.value();
        };
        self.members(|cursor, key| {
            let Some(at) = keys.iter().position(|wanted| *wanted == (depth, &key)) else {
                return cursor.value().map(drop);
            };
            let below = keys[at + 1..].iter().take_while(|(level, _)| *level > depth).count();
            let inner = at + 1..at + 1 + below;
            values[at] = Some(cursor.outline(&keys[inner.clone()], &mut values[inner])?);
            Some(())
        })?;
        Some(&start[..start.len() - self.rest.len()])
    }

    fn expect(&mut self, byte: u8) -> Option<()> {
        (self.skip_space().as_bytes().first() == Some(&byte)).then(|| self.rest = &self.rest[1..])
    }

    fn skip_space(&mut self) -> &'a str {
        while matches!(self.rest.as_bytes().first(), Some(b' ' | b'\t' | b'\n' | b'\r')) {
            self.rest = &self.rest[1..];
        }
        self.rest
    }
}

/// The JSON text of an object's members. Absent and `null` ones are `None`, and so is every one
/// when `json` is not a well-formed object.
pub fn pick<'a, const N: usize>(json: &'a str, keys: [&str; N]) -> [Option<&'a str>; N] {
    let values = outline(json, &keys.map(|key| (0, key))).unwrap_or([None; N]);
    values.map(|value| value.filter(|value| *value != "null"))
}

/// The values of members at several depths, in one pass. `keys` reads like an outline: each
/// `(depth, key)` belongs to the nearest shallower one above it.
pub(crate) fn outline<'a, const N: usize>(
    json: &'a str,
    keys: &[(u8, &str); N],
) -> Result<[Option<&'a str>; N], Error> {
    let mut values = [None; N];
    Cursor::read(json, |cursor| cursor.outline(keys, &mut values))
        .ok_or_else(|| syntax_error(json))?;
    Ok(values)
}

/// Checks the syntax of one JSON value and trims the space around it.
pub(crate) fn checked(json: &str) -> Result<&str, Error> {
    Cursor::read(json, Cursor::value).ok_or_else(|| syntax_error(json))
}

fn syntax_error(json: &str) -> Error {
    let error = serde_json::from_str::<IgnoredAny>(json).err();
    error.unwrap_or_else(|| Error::custom("a key is not valid Unicode"))
}
