//! The native module under the Python API. It converts values and nothing else: `_native.pyi`
//! declares what it exports.

mod client;
mod engine;
mod events;
mod json;
mod registry;
mod text;
mod waiter;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use text::Text;

#[pymodule(name = "_native", gil_used = true)]
mod native {
    #[pymodule_export]
    use crate::{
        client::ClientEngine,
        engine::PyEngine,
        events::PyRequest,
        fault_record,
        json::{dumps, loads},
        registry::{call_registry, run_command},
        revisions, unfit_answer,
        waiter::PyWaiter,
    };
}

/// Every revision's date, newest first.
#[pyfunction]
fn revisions() -> Vec<&'static str> {
    chainlesschain_mcp::Revision::ALL.map(|revision| revision.as_str()).to_vec()
}

#[pyfunction]
fn fault_record(
    message: Text,
    reference: Option<&str>,
    detail: Option<Text>,
    for_terminal: bool,
) -> String {
    chainlesschain_mcp_core::fault_record(
        chainlesschain_mcp::now(),
        &message,
        reference,
        detail.as_deref(),
        for_terminal,
    )
}

/// A JSON-RPC error, as JSON text.
#[pyfunction]
fn unfit_answer(problem: Text) -> String {
    chainlesschain_mcp::RpcError::unfit_answer(&problem).to_json()
}

fn failure(cause: impl ToString) -> PyErr {
    PyValueError::new_err(cause.to_string())
}
