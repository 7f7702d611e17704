//! Lets a Python thread wait for a driver, where the loop cannot watch its descriptor.

use std::sync::Mutex;

use chainlesschain_mcp::Waiter;
use pyo3::prelude::*;

use crate::failure;

#[pyclass(frozen, name = "Waiter", module = "chainlesschain_mcp._native")]
pub struct PyWaiter(pub Mutex<Waiter>);

#[pymethods]
impl PyWaiter {
    fn wait(&self, py: Python) -> PyResult<bool> {
        py.detach(|| Ok(self.0.lock().map_err(failure)?.wait()?))
    }
}
