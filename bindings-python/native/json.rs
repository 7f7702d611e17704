//! JSON text to and from Python objects.

use std::cell::Cell;
use std::io;

use jiter::{PythonParse, StringCacheMode};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde::ser::{Error, Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::{failure, text};

pyo3::import_exception!(chainlesschain_mcp._errors, Unserializable);

/// What the engine's validator can read. Going past it is also how a cycle is found.
const MAX_DEPTH: u32 = 128;

#[pyfunction]
pub fn loads<'py>(py: Python<'py>, json: &str) -> PyResult<Bound<'py, PyAny>> {
    let parser = PythonParse { cache_mode: StringCacheMode::Keys, ..PythonParse::default() };
    parser.python_parse(py, json.as_bytes()).map_err(|cause| failure(cause.error_type))
}

/// Raises `Unserializable`, or else whatever the value's own code raised.
#[pyfunction]
pub fn dumps(value: Bound<PyAny>) -> PyResult<String> {
    let mut out = serde_json::Serializer::with_formatter(Vec::with_capacity(256), LongIntegers);
    let raised = Cell::new(None);
    Nested { value, depth: 0, raised: &raised }.serialize(&mut out).map_err(|cause| {
        raised.take().unwrap_or_else(|| Unserializable::new_err(cause.to_string()))
    })?;
    String::from_utf8(out.into_inner()).map_err(failure)
}

/// serde has no integer of any size, so the digits of one are passed as bytes.
struct LongIntegers;

impl Formatter for LongIntegers {
    fn write_byte_array<W: ?Sized + io::Write>(
        &mut self,
        out: &mut W,
        digits: &[u8],
    ) -> io::Result<()> {
        out.write_all(digits)
    }
}

struct Nested<'a, 'py> {
    value: Bound<'py, PyAny>,
    depth: u32,
    /// serde's errors carry only text.
    raised: &'a Cell<Option<PyErr>>,
}

impl Serialize for Nested<'_, '_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self { value, depth, raised } = self;
        let inner = |value| Nested { value, depth: depth + 1, raised };
        let failed = |error| {
            raised.set(Some(error));
            S::Error::custom("Python raised an exception")
        };
        if *depth > MAX_DEPTH {
            let problem = format!("JSON cannot hold a cycle, or over {MAX_DEPTH} levels");
            Err(S::Error::custom(problem))
        } else if let Ok(string) = value.cast_exact::<PyString>() {
            out.serialize_str(&text::read(string).map_err(failed)?)
        } else if value.is_exact_instance_of::<PyInt>() {
            match value.extract() {
                Ok(small) => out.serialize_i64(small),
                Err(_) => out.serialize_bytes(value.str().map_err(failed)?.to_string().as_bytes()),
            }
        } else if let Ok(float) = value.cast_exact::<PyFloat>() {
            match float.value() {
                number if number.is_finite() => out.serialize_f64(number),
                number => Err(S::Error::custom(format!("JSON cannot hold {number}"))),
            }
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            out.collect_map(dict.iter().map(|(key, value)| (inner(key), inner(value))))
        } else if let Ok(list) = value.cast_exact::<PyList>() {
            out.collect_seq(list.iter().map(inner))
        } else if value.is_none() {
            out.serialize_unit()
        } else if let Ok(boolean) = value.cast_exact::<PyBool>() {
            out.serialize_bool(boolean.is_true())
        } else if let Ok(tuple) = value.cast_exact::<PyTuple>() {
            out.collect_seq(tuple.iter().map(inner))
        } else {
            inner(simplify(value).map_err(failed)?).serialize(out)
        }
    }
}

fn simplify<'py>(value: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    static SIMPLIFY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    SIMPLIFY.import(value.py(), "chainlesschain_mcp._values", "simplify")?.call1((value,))
}
