//! Text across the boundary, and just enough JSON for a handler that has no library for it.

use std::ffi::{CStr, c_char};
use std::mem::{self, MaybeUninit};
use std::{ptr, slice};

use chainlesschain_mcp_core::{pick, quote};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::result::*;

/// Text or bytes that belong to someone else. They need not end in NUL. `{NULL, 0}` is empty.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ccmcp_str {
    data: *const c_char,
    len: usize,
}

/// Text that belongs to you, until ccmcp_string_free. A NUL follows its `len` bytes.
#[repr(C)]
pub struct ccmcp_string {
    text: ccmcp_str,
}

impl ccmcp_str {
    /// The result must not be read once `bytes` is gone.
    pub fn new(bytes: &(impl AsRef<[u8]> + ?Sized)) -> Self {
        let bytes = bytes.as_ref();
        let data = if bytes.is_empty() { c"".as_ptr() } else { bytes.as_ptr().cast() };
        Self { data, len: bytes.len() }
    }

    pub fn bytes(&self, name: &str) -> Checked<&[u8]> {
        // SAFETY: C gives a pointer to `len` bytes that stay as they are during its call.
        unsafe { array(name, self.data.cast(), self.len) }
    }

    pub fn text(&self, name: &str) -> Checked<&str> {
        simdutf8::compat::from_utf8(self.bytes(name)?)
            .map_err(|cause| CCMCP_INVALID_UTF8.because(format!("{name}: {cause}")))
    }

    pub fn parse<'a, Value: Deserialize<'a>>(&'a self, name: &str) -> Checked<Value> {
        serde_json::from_str(self.text(name)?)
            .map_err(|cause| CCMCP_INVALID_JSON.because(format!("{name}: {cause}")))
    }

    pub fn json(&self, name: &str) -> Checked<&str> {
        self.parse::<IgnoredAny>(name).and_then(|_| self.text(name))
    }

    fn member(&self, key: &str) -> Checked<&str> {
        if let [Some(member)] = pick(self.text("object")?, [key]) {
            return Ok(member);
        }
        self.json("object")?;
        Err(CCMCP_NOT_FOUND.because(format!("the object has no member {key:?}")))
    }
}

impl From<String> for ccmcp_string {
    fn from(mut text: String) -> Self {
        let len = text.len();
        text.reserve_exact(1);
        text.push('\0');
        Self { text: ccmcp_str { data: Box::into_raw(text.into_boxed_str()).cast(), len } }
    }
}

/// # Safety
///
/// Unless it is null, `start` points to `count` items that stay as they are for `'a`.
pub unsafe fn array<'a, Item>(name: &str, start: *const Item, count: usize) -> Checked<&'a [Item]> {
    if count == 0 {
        return Ok(&[]);
    }
    let start = required(name, Some(start).filter(|start| !start.is_null()))?;
    // SAFETY: the caller's promise.
    Ok(unsafe { slice::from_raw_parts(start, count) })
}

/// Borrows a string that ends in NUL. NULL is empty. Any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ccmcp_cstr(text: *const c_char) -> ccmcp_str {
    // SAFETY: C gives a string that ends in NUL.
    let len = if text.is_null() { 0 } else { unsafe { CStr::from_ptr(text) }.count_bytes() };
    ccmcp_str { data: text, len }
}

/// Frees the text and empties `string`. NULL, and one that is zeroed or freed, are ignored. Any
/// thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_string_free(string: Option<&mut ccmcp_string>) {
    let empty = ccmcp_str { data: ptr::null(), len: 0 };
    let text = string.map_or(empty, |string| mem::replace(&mut string.text, empty));
    if !text.data.is_null() {
        let bytes = ptr::slice_from_raw_parts_mut(text.data.cast::<u8>().cast_mut(), text.len + 1);
        // SAFETY: this is the box that `From<String>` gave up.
        drop(unsafe { Box::from_raw(bytes) });
    }
}

/// Finds a member of a JSON object, or gives CCMCP_NOT_FOUND if it is absent or null. `json` points
/// into `object`, at the member's JSON text. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_json_get(
    object: ccmcp_str,
    key: ccmcp_str,
    json: Option<&mut MaybeUninit<ccmcp_str>>,
) -> ccmcp_result {
    guard(|| {
        required("json", json)?.write(ccmcp_str::new(object.member(key.text("key")?)?));
        Ok(())
    })
}

/// Decodes a member that is a string, or gives CCMCP_NOT_FOUND. Free `text`. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_json_get_string(
    object: ccmcp_str,
    key: ccmcp_str,
    text: Option<&mut MaybeUninit<ccmcp_string>>,
) -> ccmcp_result {
    guard(|| {
        let (text, key) = (required("text", text)?, key.text("key")?);
        let decoded: String = serde_json::from_str(object.member(key)?)
            .map_err(|cause| CCMCP_INVALID_ARGUMENT.because(format!("member {key:?}: {cause}")))?;
        text.write(decoded.into());
        Ok(())
    })
}

/// Writes text as a JSON string, with its quotes. Free `json`. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_json_quote(
    text: ccmcp_str,
    json: Option<&mut MaybeUninit<ccmcp_string>>,
) -> ccmcp_result {
    guard(|| {
        required("json", json)?.write(quote(text.text("text")?).into());
        Ok(())
    })
}

/// Room for any number as JSON text, which ends in NUL.
#[repr(C)]
pub struct ccmcp_number {
    pub text: [c_char; 32],
}

/// Writes JSON that reads back as `number`, whatever the locale. A whole one below 2^53 has no
/// fraction. NaN and the infinities give CCMCP_INVALID_ARGUMENT. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_json_number(
    number: f64,
    json: Option<&mut MaybeUninit<ccmcp_number>>,
) -> ccmcp_result {
    guard(|| {
        let (json, mut text) = (required("json", json)?, [0; 32]);
        if !number.is_finite() {
            return Err(CCMCP_INVALID_ARGUMENT.because(format!("JSON cannot hold {number}")));
        }
        let written = match number as i64 {
            whole if whole as f64 == number && whole.unsigned_abs() < 1 << 53 => {
                serde_json::to_writer(&mut text[..], &whole)
            }
            _ => serde_json::to_writer(&mut text[..], &number),
        };
        written.expect("a number has at most 24 characters");
        json.write(ccmcp_number { text: text.map(|byte| byte as c_char) });
        Ok(())
    })
}
