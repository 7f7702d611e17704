//! Delivers the engine's events, each as a call of one method of `Calls` or `Bridge`.

use std::sync::Arc;

use chainlesschain_mcp::{Call, Event, Request, RpcError};
use http::HeaderMap;
use pyo3::intern;
use pyo3::prelude::*;

use crate::json::loads;

/// A request, and the run of a handler if it has come to that. Parts are parsed on demand.
#[pyclass(frozen, name = "Request", module = "chainlesschain_mcp._native")]
pub struct PyRequest {
    request: Arc<Request>,
    call: Option<Call>,
}

#[pymethods]
impl PyRequest {
    fn arguments<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        loads(py, self.call.as_ref().map_or("{}", Call::arguments))
    }

    fn inputs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        loads(py, self.call.as_ref().and_then(|call| call.inputs.as_deref()).unwrap_or("{}"))
    }

    fn details<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let mut details = String::new();
        self.request.write_context(&mut details);
        loads(py, &details)
    }
}

pub fn deliver(event: Event, calls: &Bound<PyAny>, bridge: &Bound<PyAny>) -> PyResult<()> {
    let py = calls.py();
    match event {
        Event::Call(call) => {
            let (id, handler, is_completion) = (call.id.0, call.handler.0, call.is_completion);
            let request = PyRequest { request: call.request.clone(), call: Some(call) };
            calls.call_method1(intern!(py, "on_call"), (id, request, handler, is_completion))
        }
        Event::Intercept { call, request } => {
            let request = PyRequest { request, call: None };
            calls.call_method1(intern!(py, "on_intercept"), (call.0, request))
        }
        Event::Proceeded { call, result } => {
            calls.call_method1(intern!(py, "on_result"), (call.0, 0, settled(result)))
        }
        Event::Answer { call, question, result } => {
            calls.call_method1(intern!(py, "on_result"), (call.0, question.0, settled(result)))
        }
        Event::Cancel { call, reason } => calls.call_method1("on_cancel", (call.0, reason)),
        Event::Diagnostic { message, thrown_by } => {
            let (call, reference) = thrown_by.map(|(call, reference)| (call.0, reference)).unzip();
            calls.call_method1("on_diagnostic", (message, call, reference))
        }
        Event::Head { io, head } => bridge.call_method1(
            intern!(py, "on_head"),
            (io.0, head.status().as_u16(), joined(head.headers())),
        ),
        Event::Write { io, bytes } => bridge.call_method1(intern!(py, "on_write"), (io.0, bytes)),
        Event::End { io } => bridge.call_method1(intern!(py, "on_end"), (io.0,)),
        Event::Abort { io } => bridge.call_method1("on_abort", (io.0,)),
        Event::FetchKeys { url } => bridge.call_method1("on_fetch_keys", (url,)),
        Event::Log(line) => bridge.call_method1("on_log", (line,)),
        Event::Authenticate { io, head } => {
            let (method, url) = (head.method().as_str(), head.uri().to_string());
            bridge.call_method1("on_authenticate", (io.0, method, url, joined(head.headers())))
        }
        Event::Connected(peer) => bridge.call_method1("on_connection", (peer.to_json(), true)),
        Event::Disconnected(peer) => bridge.call_method1("on_connection", (peer.to_json(), false)),
        Event::Cluster(_) => unreachable!("the link takes these"),
        Event::Drained => bridge.call_method0("on_drained"),
    }
    .map(drop)
}

/// Whether it succeeded, and the value or the error as JSON text.
fn settled(result: Result<String, RpcError>) -> (bool, String) {
    (result.is_ok(), result.unwrap_or_else(|error| error.to_json()))
}

/// Each name once, with the values of a repeated field joined.
pub fn joined(headers: &HeaderMap) -> Vec<(&str, String)> {
    let value = |name| {
        let values = headers.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
        values.collect::<Vec<_>>().join(", ")
    };
    headers.keys().map(|name| (name.as_str(), value(name))).collect()
}
