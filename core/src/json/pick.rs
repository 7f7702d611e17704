//! Finds named members in one pass over a document, without allocating.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// The values of an object's members. Absent and `null` ones are `None`, and so is every one
/// when `json` is not a well-formed object.
pub(crate) fn pick<'a, const N: usize>(json: &'a str, keys: [&str; N]) -> [Option<&'a str>; N] {
    let values = outline(json, &keys.map(|key| (0, key))).unwrap_or([None; N]);
    values.map(|value| value.filter(|value| *value != "null"))
}

/// The values of members at several depths. `keys` reads like an outline: each `(depth, key)`
/// belongs to the nearest shallower one above it.
///
/// A key with others under it yields no text of its own, only `"{}"`, `"null"`, or `"0"` for a
/// value of any other type.
pub(crate) fn outline<'a, const N: usize>(
    json: &'a str,
    keys: &[(u8, &str); N],
) -> Result<[Option<&'a str>; N], serde_json::Error> {
    let mut values = [None; N];
    let mut deserializer = serde_json::Deserializer::from_str(json);
    Level { depth: 0, keys, values: &mut values }.deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(values)
}

#[derive(Deserialize)]
pub(super) struct Key<'a>(#[serde(borrow)] pub Cow<'a, str>);

struct Level<'a, 'b> {
    depth: u8,
    keys: &'b [(u8, &'b str)],
    values: &'b mut [Option<&'a str>],
}

const OTHER_TYPE: &str = "0";

impl<'a> DeserializeSeed<'a> for Level<'a, '_> {
    type Value = &'static str;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        // A repeated key replaces all that its first value held.
        self.values.fill(None);
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Level<'a, '_> {
    type Value = &'static str;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let Self { depth, keys, values } = self;
        while let Some(Key(key)) = map.next_key()? {
            let Some(at) = keys.iter().position(|wanted| *wanted == (depth, &key)) else {
                map.next_value::<IgnoredAny>()?;
                continue;
            };
            let below = keys[at + 1..].iter().take_while(|(level, _)| *level > depth).count();
            let value = if below == 0 {
                map.next_value::<&RawValue>()?.get()
            } else {
                let inner = at + 1..at + 1 + below;
                let (keys, values) = (&keys[inner.clone()], &mut values[inner]);
                map.next_value_seed(Level { depth: depth + 1, keys, values })?
            };
            values[at] = Some(value);
        }
        Ok("{}")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok("null")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, seq: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_seq(seq).map(|_| OTHER_TYPE)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self::Value, E> {
        Ok(OTHER_TYPE)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(OTHER_TYPE)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(OTHER_TYPE)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(OTHER_TYPE)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(OTHER_TYPE)
    }
}
