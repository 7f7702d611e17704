//! The native module under the Python API. It converts values and nothing else: `_native.pyi`
//! declares what it exports.

mod client;
mod engine;
mod events;
mod json;
mod text;
mod waiter;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[pymodule(name = "_native", gil_used = true)]
mod native {
    #[pymodule_export]
    use crate::{
        client::ClientEngine,
        engine::PyEngine,
        events::PyRequest,
        json::{dumps, loads},
        revisions,
        waiter::PyWaiter,
    };
}

/// Every revision's date, newest first.
#[pyfunction]
fn revisions() -> Vec<&'static str> {
    chainlesschain_mcp::Revision::ALL.map(|revision| revision.as_str()).to_vec()
}

fn failure(cause: impl ToString) -> PyErr {
    PyValueError::new_err(cause.to_string())
}
