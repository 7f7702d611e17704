//! Steps through JSON text, and checks its syntax and depth on the way.
//!
//! With jiter, the fastest library that can do so, a server answers 8% fewer 1 MiB calls and 4%
//! fewer small ones.

use std::borrow::Cow;

use serde::de::{Error as _, IgnoredAny};
use serde_json::Error;

use super::string;

/// Each step gives `None` where the text is not JSON.
pub(super) struct Cursor<'a> {
    json: &'a str,
    at: usize,
    /// The bracket that will close each open array and object. Nesting uses no call stack.
    open: Vec<u8>,
    deepest: usize,
}

impl<'a> Cursor<'a> {
    /// Reads a whole document.
    pub fn read<T>(json: &'a str, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut cursor = Self { json, at: 0, open: Vec::new(), deepest: 0 };
        read(&mut cursor).filter(|_| cursor.peek().is_none())
    }

    pub fn value(&mut self) -> Option<&'a str> {
        self.peek()?;
        let (start, outside) = (self.at, self.open.len());
        loop {
            let mut has_next = match self.peek()? {
                b'{' => self.enter(b'{', b'}')?,
                b'[' => self.enter(b'[', b']')?,
                first => self.scalar(first).map(|()| false)?,
            };
            while !has_next {
                if self.open.len() == outside {
                    return Some(&self.json[start..self.at]);
                }
                has_next = self.next_item()?;
            }
            if self.open.last() == Some(&b'}') {
                self.string()?;
                self.expect(b':')?;
            }
        }
    }

    /// `each` gets a key, and must read its value.
    pub fn members(
        &mut self,
        mut each: impl FnMut(&mut Self, Cow<'a, str>) -> Option<()>,
    ) -> Option<()> {
        self.items(b'{', b'}', |cursor| {
            let key = match cursor.string()? {
                (start, false) => Cow::Borrowed(&cursor.json[start + 1..cursor.at - 1]),
                (start, true) => string::as_str(&cursor.json[start..cursor.at])?,
            };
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
        let mut has_next = self.enter(open, close)?;
        while has_next {
            each(self)?;
            has_next = self.next_item()?;
        }
        Some(())
    }

    /// Reads a value and, if it is an object, fills `values` with the members that `keys` names.
    fn outline(&mut self, keys: &[(u8, &str)], values: &mut [Option<&'a str>]) -> Option<&'a str> {
        // A repeated key replaces all that its first value held.
        values.fill(None);
        let (Some(&(depth, _)), b'{') = (keys.first(), self.peek()?) else { return self.value() };
        let start = self.at;
        self.members(|cursor, key| {
            let Some(at) = keys.iter().position(|wanted| *wanted == (depth, &key)) else {
                return cursor.value().map(drop);
            };
            let below = keys[at + 1..].iter().take_while(|(level, _)| *level > depth).count();
            let inner = at + 1..at + 1 + below;
            values[at] = Some(cursor.outline(&keys[inner.clone()], &mut values[inner])?);
            Some(())
        })?;
        Some(&self.json[start..self.at])
    }

    /// Gives whether the array or object has a first item. If not, it has been left again.
    #[inline]
    fn enter(&mut self, open: u8, close: u8) -> Option<bool> {
        self.expect(open)?;
        self.deepest = self.deepest.max(self.open.len() + 1);
        let has_item = self.expect(close).is_none();
        if has_item {
            self.open.push(close);
        }
        Some(has_item)
    }

    /// Gives whether the innermost array or object has another item. If not, it has been left.
    #[inline]
    fn next_item(&mut self) -> Option<bool> {
        if self.expect(b',').is_some() {
            return Some(true);
        }
        let close = self.open.pop()?;
        self.expect(close).map(|()| false)
    }

    #[inline]
    fn scalar(&mut self, first: u8) -> Option<()> {
        let word = match first {
            b'"' => return self.string().map(drop),
            b't' => "true",
            b'f' => "false",
            b'n' => "null",
            _ => return self.number(),
        };
        self.json[self.at..].starts_with(word).then(|| self.at += word.len())
    }

    /// Gives where the string began, and whether it has an escape.
    #[inline]
    fn string(&mut self) -> Option<(usize, bool)> {
        self.expect(b'"')?;
        let start = self.at - 1;
        let (end, has_escape) = string::find_end(self.json.as_bytes(), self.at)?;
        self.at = end + 1;
        Some((start, has_escape))
    }

    fn number(&mut self) -> Option<()> {
        self.take(|byte| byte == b'-');
        if !self.take(|byte| byte == b'0') {
            self.digits()?;
        }
        if self.take(|byte| byte == b'.') {
            self.digits()?;
        }
        if self.take(|byte| matches!(byte, b'e' | b'E')) {
            self.take(|byte| matches!(byte, b'+' | b'-'));
            self.digits()?;
        }
        Some(())
    }

    #[inline]
    fn digits(&mut self) -> Option<()> {
        let start = self.at;
        while self.take(|byte| byte.is_ascii_digit()) {}
        (self.at > start).then_some(())
    }

    #[inline]
    fn expect(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    /// The next byte that is not space.
    #[inline]
    fn peek(&mut self) -> Option<u8> {
        let bytes = self.json.as_bytes();
        while self.at < bytes.len() {
            match bytes[self.at] {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
        None
    }

    #[inline]
    fn take(&mut self, is_wanted: impl Fn(u8) -> bool) -> bool {
        let is_taken = self.json.as_bytes().get(self.at).is_some_and(|byte| is_wanted(*byte));
        if is_taken {
            self.at += 1;
        }
        is_taken
    }
}

/// The JSON text of an object's members. Absent and `null` ones are `None`, and so is every one
/// when `json` is not a well-formed object.
pub fn pick<'a, const N: usize>(json: &'a str, keys: [&str; N]) -> [Option<&'a str>; N] {
    let values = outline(json, &keys.map(|key| (0, key))).map_or([None; N], |(values, _)| values);
    values.map(|value| value.filter(|value| *value != "null"))
}

/// The values of members at several depths, and how deep the whole nests, in one pass. `keys` reads
/// like an outline: each `(depth, key)` belongs to the nearest shallower one above it.
pub(crate) fn outline<'a, const N: usize>(
    json: &'a str,
    keys: &[(u8, &str); N],
) -> Result<([Option<&'a str>; N], usize), Error> {
    let mut values = [None; N];
    let read = |cursor: &mut Cursor<'a>| cursor.outline(keys, &mut values).map(|_| cursor.deepest);
    let depth = Cursor::read(json, read).ok_or_else(|| syntax_error(json))?;
    Ok((values, depth))
}

/// Whether well-formed `json` nests arrays and objects more than `limit` deep.
pub(crate) fn is_nested_deeper(json: &str, limit: usize) -> bool {
    outline(json, &[]).is_ok_and(|(_, depth)| depth > limit)
}

/// Checks the syntax of one JSON value and trims the space around it.
pub(crate) fn checked(json: &str) -> Result<&str, Error> {
    Cursor::read(json, Cursor::value).ok_or_else(|| syntax_error(json))
}

fn syntax_error(json: &str) -> Error {
    let error = serde_json::from_str::<IgnoredAny>(json).err();
    error.unwrap_or_else(|| Error::custom("a key is not valid Unicode"))
}
