//! Strings across the boundary. V8's own UTF-8 conversions are several times slower than these.

use encoding_rs::mem;
use napi::{Env, JsString, Result};

pub fn to_js<'env>(env: &'env Env, text: &str) -> Result<JsString<'env>> {
    if text.is_ascii() {
        return env.create_string_latin1(text);
    }
    let mut units = vec![0; text.len()];
    let length = mem::convert_str_to_utf16(text, &mut units);
    env.create_string_utf16(&units[..length])
}

/// A lone surrogate becomes U+FFFD. `scratch` is reused between calls.
pub fn from_utf16<'a>(units: &[u16], scratch: &'a mut String) -> &'a str {
    let room = units.len() * 3;
    if scratch.len() < room {
        *scratch = "\0".repeat(room);
    }
    let length = mem::convert_utf16_to_str(units, scratch);
    &scratch[..length]
}
