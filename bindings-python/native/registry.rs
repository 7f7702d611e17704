//! The registry and the command line, under `_registry.py` and `__main__.py`.

use pyo3::prelude::*;

#[pyfunction]
pub fn call_registry(py: Python, call: &str, on_progress: Option<Py<PyAny>>) -> String {
    let progress = |step: &str| {
        let Some(callback) = &on_progress else { return };
        Python::attach(|py| {
            if let Err(error) = callback.call1(py, (step,)) {
                error.write_unraisable(py, None);
            }
        });
    };
    py.detach(|| chainlesschain_mcp_catalog::call_json(call, &progress))
}

#[pyfunction]
pub fn run_command(py: Python, launcher: Vec<String>, words: Vec<String>) -> i32 {
    py.detach(|| chainlesschain_mcp_cli::main(launcher, words))
}
