//! Strings from Python, which may hold lone surrogates. Each becomes U+FFFD.

use std::borrow::Cow;
use std::ops::Deref;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

pub fn read<'a>(string: &'a Bound<PyString>) -> PyResult<Cow<'a, str>> {
    if let Ok(text) = string.to_str() {
        return Ok(text.into());
    }
    let bytes = string.call_method1("encode", ("utf-16-le", "surrogatepass"))?;
    let pairs = bytes.cast::<PyBytes>()?.as_bytes().as_chunks().0;
    let units: Vec<u16> = pairs.iter().copied().map(u16::from_le_bytes).collect();
    Ok(String::from_utf16_lossy(&units).into())
}

/// A `str` argument.
pub struct Text(String);

impl FromPyObject<'_, '_> for Text {
    type Error = PyErr;

    fn extract(value: Borrowed<PyAny>) -> PyResult<Self> {
        Ok(Self(read(&*value.cast()?)?.into_owned()))
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}
