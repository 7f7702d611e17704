//! Keeps a server's configured secrets out of what it says.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use serde_json::Value;

pub const WITHHELD: &str = "[withheld]";

/// Anything shorter turns up in honest output.
const MIN_LENGTH: usize = 8;

static JSON_STRING: LazyLock<Regex> =
    LazyLock::new(|| crate::text::pattern(r#""(?:[^"\\]|\\.)*""#));

/// Each way that a secret is likely to be written, longest first.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn new<'a>(secrets: impl Iterator<Item = &'a String>) -> Self {
        let mut forms = Vec::new();
        for secret in secrets {
            forms.push(secret.clone());
            for password in password(secret).into_iter().chain(password_parameter(secret)) {
                forms.push(password.into());
                forms.push(percent_decode_str(password).decode_utf8_lossy().into());
            }
            // A key of several lines reaches a log one line at a time.
            forms.extend(secret.lines().map(String::from));
        }
        // Tools often return JSON as text.
        let quoted: Vec<_> =
            forms.iter().map(|form| Value::from(form.as_str()).to_string()).collect();
        forms.extend(quoted.iter().map(|quoted| quoted[1..quoted.len() - 1].to_string()));
        forms.retain(|form| form.len() >= MIN_LENGTH);
        forms.sort_by_key(|form| (Reverse(form.len()), form.clone()));
        forms.dedup();
        Self(forms)
    }

    pub fn withhold_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.0.iter().fold(text.into(), |text, secret| {
            if text.contains(secret) { text.replace(secret, WITHHELD).into() } else { text }
        })
    }

    /// Rewrites only the strings that hold a secret, however they are escaped. `None` if none does.
    pub fn withhold_json(&self, json: &str) -> Option<String> {
        let may_hide = |json: &str| json.contains('\\') || self.is_in(json);
        if self.0.is_empty() || !may_hide(json) {
            return None;
        }
        let mut is_changed = false;
        let json = JSON_STRING.replace_all(json, |found: &Captures| {
            let text = may_hide(&found[0]).then(|| decode(&found[0]));
            match text.filter(|text| self.is_in(text)) {
                Some(text) => {
                    is_changed = true;
                    Value::from(self.withhold_text(&text)).to_string()
                }
                None => found[0].to_string(),
            }
        });
        is_changed.then(|| json.into_owned())
    }

    pub fn withhold(&self, value: &mut Value) {
        if let Some(json) = self.withhold_json(&value.to_string()) {
            *value = serde_json::from_str(&json).unwrap_or_default();
        }
    }

    fn is_in(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }
}

/// The text of a JSON string. Reading it as bytes lets half a surrogate pair through.
fn decode(string: &str) -> String {
    struct Lossy;
    impl serde::de::Visitor<'_> for Lossy {
        type Value = String;
        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("a string")
        }
        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            Ok(String::from_utf8_lossy(bytes).into())
        }
    }
    serde::Deserializer::deserialize_bytes(&mut serde_json::Deserializer::from_str(string), Lossy)
        .unwrap_or_else(|_| string.into())
}

/// The password in a URL, unless it is the user's name over again, as in `postgres:postgres@`.
fn password(url: &str) -> Option<&str> {
    let (user, password) = url.split_once("://")?.1.rsplit_once('@')?.0.split_once(':')?;
    (password != user).then_some(password)
}

/// PostgreSQL also takes it as `?password=`.
fn password_parameter(url: &str) -> Option<&str> {
    url.split(['?', '&']).skip(1).find_map(|parameter| parameter.strip_prefix("password="))
}
