//! Checks and repairs that a parser does not make on text that it only skips.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use memchr::{memchr2, memchr2_iter};

/// Replaces each escaped half of a surrogate pair that stands alone with U+FFFD. JavaScript
/// writes them when a string was cut inside an emoji; Rust and Python cannot hold or encode them.
pub(crate) fn replace_lone_surrogates(json: &str) -> Cow<'_, str> {
    static UNICODE_ESCAPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(br"\u"));
    let unit_at = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(r"\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut repaired = Cow::Borrowed(json);
    let mut pair_end = 0;
    for at in UNICODE_ESCAPE.find_iter(json.as_bytes()) {
        let Some(unit @ 0xD800..=0xDFFF) = unit_at(at) else { continue };
        let backslashes_before = json[..at].bytes().rev().take_while(|byte| *byte == b'\\');
        if at < pair_end || backslashes_before.count() % 2 == 1 {
            continue;
        }
        if unit < 0xDC00 && matches!(unit_at(at + 6), Some(0xDC00..=0xDFFF)) {
            pair_end = at + 12;
        } else {
            repaired.to_mut().replace_range(at..at + 6, r"\ufffd");
        }
    }
    repaired
}

/// Rewrites well-formed `json` so that no client sees a line break in it. CR and LF can only be
/// spacing; the Unicode separators, which some clients split on, can only be inside strings.
pub(crate) fn on_one_line(json: String) -> String {
    const SEPARATORS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];
    let bytes = json.as_bytes();
    let has_break = memchr2(b'\n', b'\r', bytes).is_some()
        || memchr2_iter(0xC2, 0xE2, bytes).any(|at| json[at..].starts_with(SEPARATORS));
    if !has_break {
        return json;
    }
    let mut line = String::with_capacity(json.len() + 16);
    for character in json.chars() {
        match character {
            '\n' | '\r' => {}
            '\u{85}' => line.push_str(r"\u0085"),
            '\u{2028}' => line.push_str(r"\u2028"),
            '\u{2029}' => line.push_str(r"\u2029"),
            _ => line.push(character),
        }
    }
    line
}
