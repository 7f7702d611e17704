//! Holds the cursor and the string writer to `serde_json`.

use serde::de::IgnoredAny;
use serde_json::Value;

use super::*;

const SAMPLE: &str = r#" {"a" : [0, -1.5e+3, 20E1, true, false, null, {}, [ ], [{"b":[1]}]],
    "long enough to cross a block of the search, in the middle of \\ an \" escape":"\u00e9 é\/\n"}"#;

/// The sample cut short, with a character left out, and with one put in or replaced, at each place.
fn variants() -> impl Iterator<Item = String> {
    SAMPLE.char_indices().flat_map(|(at, character)| {
        let (before, from, after) =
            (&SAMPLE[..at], &SAMPLE[at..], &SAMPLE[at + character.len_utf8()..]);
        let changed = "{}[]\":,\\ \t\u{1}\u{1f}\u{7f}01-+.eEutné"
            .chars()
            .flat_map(move |new| [format!("{before}{new}{from}"), format!("{before}{new}{after}")]);
        changed.chain([before.into(), from.into(), [before, after].concat()])
    })
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

#[test]
fn accepts_what_serde_json_accepts() {
    for json in variants() {
        let is_json = serde_json::from_str::<IgnoredAny>(&json).is_ok();
        assert_eq!(checked(&json).ok(), is_json.then(|| json.trim_ascii()), "{json}");
        assert_eq!(outline(&json, &[(0, "a")]).is_ok(), is_json, "{json}");
    }
}

#[test]
fn finds_the_members_and_depth_that_serde_json_finds() {
    for json in variants() {
        let Ok(value) = serde_json::from_str::<Value>(&json) else { continue };
        let ([member], deepest) = outline(&json, &[(0, "a")]).unwrap();
        let member = member.map(|member| serde_json::from_str::<Value>(member).unwrap());
        assert_eq!((member.as_ref(), deepest), (value.get("a"), depth(&value)), "{json}");
    }
}

#[test]
fn quotes_as_serde_json_does() {
    for character in (0..=0x80).map(char::from).chain(['中', '😀']) {
        for place in 0..140 {
            let text = format!("{}{character}{character}.", "x".repeat(place));
            for text in [&text[..place], &text[..text.len() - 1], &text] {
                assert_eq!(quote(text), serde_json::to_string(text).unwrap());
            }
        }
    }
}
