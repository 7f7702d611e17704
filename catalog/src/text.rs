//! Makes untrusted text safe to show.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Characters that act on a terminal or take no space: controls, bidirectional overrides, tags.
/// Line feeds and tabs are left out, and so is the selector that follows many emoji.
static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"[\p{Cc}\p{Default_Ignorable_Code_Point}\p{Zl}\p{Zp}--\n\t\u{fe0f}]")
});

pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a literal")
}

pub(crate) fn first_hidden(text: &str) -> Option<char> {
    HIDDEN.find(text)?.as_str().chars().next()
}

/// Spells out every hidden character as JSON would, so JSON text keeps its meaning.
pub fn printable(text: &str) -> String {
    let escape = |found: &Captures| -> String {
        found[0].encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect()
    };
    HIDDEN.replace_all(&text.replace("\r\n", "\n"), escape).into_owned()
}

/// [`printable`], on one line, so that it cannot pass for other output.
pub fn one_line(text: &str) -> String {
    printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The start of a long text.
pub fn excerpt(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
