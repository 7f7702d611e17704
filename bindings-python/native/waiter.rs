//! Lets a Python thread wait for what the loop cannot watch: a driver on Windows, or a cluster's link.

use std::io;
use std::sync::Mutex;

use pyo3::prelude::*;

use crate::failure;

#[pyclass(frozen, name = "Waiter", module = "chainlesschain_mcp._native")]
pub struct PyWaiter(Mutex<Box<dyn FnMut() -> io::Result<bool> + Send>>);

impl PyWaiter {
    /// `wait` gives `false` once there will be nothing more to wait for.
    pub fn new(wait: impl FnMut() -> io::Result<bool> + Send + 'static) -> Self {
        Self(Mutex::new(Box::new(wait)))
    }
}

#[pymethods]
impl PyWaiter {
    fn wait(&self, py: Python) -> PyResult<bool> {
        py.detach(|| Ok(self.0.lock().map_err(failure)?()?))
    }
}
