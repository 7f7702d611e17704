//! The engine as a Python class, with the driver that it may have.
//!
//! Any thread may give it input. No Python code runs while its lock is held, so the lock cannot
//! deadlock with the interpreter's, and it is free in a forked child.

use std::net::IpAddr;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Mutex, MutexGuard};

use chainlesschain_mcp::{
    Builder, CallId, ClusterLink, Embedded, Engine, HandlerId, HttpDriver, HttpRequest, IoId, Kind,
    Mount, Options, Outcome, QuestionId, RpcError, StdioDriver, Transport, now, seed,
};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyString};

use crate::text::{self, Text};
use crate::waiter::PyWaiter;
use crate::{events, failure, json};

#[pyclass(frozen, name = "Engine", module = "chainlesschain_mcp._native")]
pub struct PyEngine {
    state: Mutex<Embedded>,
    /// Rings when other replicas have said something.
    bell: Mutex<Option<Receiver<()>>>,
    #[pyo3(get)]
    is_clustered: bool,
    #[pyo3(get)]
    is_http: bool,
    #[pyo3(get)]
    log_to_stderr: bool,
    #[pyo3(get)]
    exit_on_close: bool,
}

impl PyEngine {
    /// The state, with its clock up to date.
    fn lock(&self) -> PyResult<MutexGuard<'_, Embedded>> {
        let mut state =
            self.state.lock().map_err(|_| PyRuntimeError::new_err("The engine has panicked"))?;
        state.engine.tick(now());
        Ok(state)
    }

    fn with<T>(&self, act: impl FnOnce(&mut Engine) -> T) -> PyResult<T> {
        Ok(act(&mut self.lock()?.engine))
    }

    fn end_run(&self, call: u64, is_middleware: bool, outcome: Outcome) -> PyResult<()> {
        self.with(|engine| match is_middleware {
            true => engine.conclude(CallId(call), outcome),
            false => engine.complete(CallId(call), outcome),
        })
    }
}

#[pymethods]
impl PyEngine {
    #[new]
    fn new(options: &str, has_middleware: bool) -> PyResult<Self> {
        let builder = Builder::new(Options::parse(options).map_err(failure)?);
        let engine = builder.middleware(has_middleware).build(seed()?, now()).map_err(failure)?;
        let (ring, bell) = sync_channel(1);
        let link = ClusterLink::new(&engine, move || _ = ring.try_send(())).map_err(failure)?;
        let options = engine.options();
        Ok(Self {
            bell: Mutex::new(Some(bell)),
            is_clustered: link.is_some(),
            is_http: options.transport == Transport::Http,
            log_to_stderr: options.log_to_stderr,
            exit_on_close: options.exit_on_close,
            state: Mutex::new(Embedded::new(engine, link)),
        })
    }

    fn is_idle(&self) -> PyResult<bool> {
        self.with(|engine| engine.is_idle())
    }

    fn attach_http(&self) -> PyResult<String> {
        let mut state = self.lock()?;
        let driver = HttpDriver::bind(&state.engine)?;
        let url = state.engine.options().url(driver.local_addr().port());
        state.driver = Some(Box::new(driver));
        Ok(url)
    }

    fn attach_stdio(&self) -> PyResult<()> {
        let mut state = self.lock()?;
        state.driver = Some(Box::new(StdioDriver::open(&mut state.engine)?));
        Ok(())
    }

    fn detach(&self) -> PyResult<()> {
        self.lock()?.driver = None;
        Ok(())
    }

    #[cfg(unix)]
    fn descriptor(&self) -> PyResult<i32> {
        use std::os::fd::AsRawFd;
        let descriptor = self.lock()?.driver.as_ref().map(|driver| driver.poller().as_raw_fd());
        descriptor.ok_or_else(|| failure("no driver is attached"))
    }

    fn take_waiter(&self) -> PyResult<PyWaiter> {
        let waiter = self.lock()?.driver.as_ref().and_then(|driver| driver.poller().take_waiter());
        let mut waiter = waiter.ok_or_else(|| failure("no driver is attached"))?;
        Ok(PyWaiter::new(move || waiter.wait()))
    }

    fn take_cluster_waiter(&self) -> PyResult<Option<PyWaiter>> {
        let bell = self.bell.lock().map_err(failure)?.take();
        Ok(bell.map(|bell| PyWaiter::new(move || Ok(bell.recv().is_ok()))))
    }

    fn deliver_reports(&self) -> PyResult<()> {
        self.lock()?.deliver_reports();
        Ok(())
    }

    /// Serves the cluster's link, and keeps every other event for the first turn on a loop.
    fn turn_without_loop(&self) -> PyResult<()> {
        Ok(self.lock()?.turn(false)?)
    }

    fn turn(
        &self,
        calls: &Bound<PyAny>,
        bridge: &Bound<PyAny>,
        reads: bool,
        timer_fired: bool,
    ) -> PyResult<()> {
        let mut state = self.lock()?;
        state.turn(reads)?;
        let events = std::mem::take(&mut state.events);
        let wake_in = state.wake_in(timer_fired);
        let is_finished = state.is_finished();
        drop(state);

        // An exception in one delivery, such as KeyboardInterrupt, must not lose the others.
        let mut result = Ok(());
        for event in events {
            result = result.and(events::deliver(event, calls, bridge));
        }
        if let Some(delay) = wake_in {
            bridge.call_method1("on_deadline", (delay,))?;
        }
        if is_finished {
            bridge.call_method0("on_finished")?;
        }
        result
    }

    fn succeed(&self, call: u64, is_middleware: bool, value: Bound<PyAny>) -> PyResult<()> {
        let end = |outcome: Outcome| self.end_run(call, is_middleware, outcome);
        if let Ok(string) = value.cast::<PyString>() {
            end(Outcome::Text(&text::read(string)?))
        } else if value.is_none() {
            end(Outcome::Empty)
        } else if let Ok(bytes) = value.cast::<PyBytes>() {
            end(Outcome::Bytes(bytes.as_bytes()))
        } else {
            end(Outcome::Json(&json::dumps(value)?))
        }
    }

    fn end(&self, call: u64, is_middleware: bool, outcome: &str, text: Text) -> PyResult<()> {
        let outcome = match outcome {
            "input_required" => Outcome::InputRequired(&text),
            "tool_error" => Outcome::ToolError(&text),
            "invalid_arguments" => Outcome::InvalidArguments(&text),
            "unserializable" => Outcome::Unserializable(&text),
            "error" => Outcome::Error(RpcError::from_json(&text)),
            _ => Outcome::Exception(&text),
        };
        self.end_run(call, is_middleware, outcome)
    }

    fn proceed(&self, call: u64) -> PyResult<()> {
        self.with(|engine| engine.proceed(CallId(call)))
    }

    fn ask(&self, call: u64, question_id: u32, question: &str) -> PyResult<()> {
        self.with(|engine| engine.ask(CallId(call), QuestionId(question_id), question))
    }

    fn progress(
        &self,
        call: u64,
        done: f64,
        total: Option<f64>,
        message: Option<Text>,
    ) -> PyResult<()> {
        self.with(|engine| engine.progress(CallId(call), done, total, message.as_deref()))
    }

    fn log(&self, call: u64, level: &str, data: &str) -> PyResult<()> {
        let level = level.parse().map_err(failure)?;
        self.with(|engine| engine.log(CallId(call), level, data))?.map_err(failure)
    }

    fn close_stream(&self, call: u64) -> PyResult<()> {
        self.with(|engine| engine.close_stream(CallId(call)))
    }

    fn register(&self, kind: usize, definition: &str, handler: u32) -> PyResult<()> {
        let kind = Kind::ALL[kind];
        self.with(|engine| engine.register(kind, definition, HandlerId(handler)))?.map_err(failure)
    }

    fn unregister(&self, kind: usize, key: Text) -> PyResult<Option<u32>> {
        self.with(|engine| engine.unregister(Kind::ALL[kind], &key).map(|handler| handler.0))
    }

    fn notify(&self, method: Text, params: &str) -> PyResult<()> {
        self.with(|engine| engine.notify(&method, params))?.map_err(failure)
    }

    fn notify_resource_updated(&self, uri: Text) -> PyResult<()> {
        self.with(|engine| engine.notify_resource_updated(&uri))
    }

    fn send_sse_event(&self, session_id: Option<Text>, name: Text, data: Text) -> PyResult<usize> {
        self.with(|engine| engine.send_sse_event(session_id.as_deref(), &name, &data))?
            .map_err(failure)
    }

    fn set_auth(&self, auth: &str) -> PyResult<()> {
        self.with(|engine| engine.set_auth(auth))?.map_err(failure)
    }

    fn authenticated(&self, io: u64, verdict: &str) -> PyResult<()> {
        self.with(|engine| engine.authenticated(IoId(io), verdict))?.map_err(failure)
    }

    fn keys_fetched(&self, url: &str, is_document: bool, text: Text) -> PyResult<()> {
        self.with(|engine| {
            engine.keys_fetched(url, if is_document { Ok(&text) } else { Err(&text) })
        })
    }

    fn enable_middleware(&self) -> PyResult<()> {
        self.with(|engine| engine.set_middleware(true))
    }

    fn metrics(&self) -> PyResult<String> {
        self.with(|engine| engine.metrics())
    }

    fn shutdown(&self) -> PyResult<()> {
        self.with(Engine::shutdown)
    }

    fn handle_message(&self, message: Text) -> PyResult<u64> {
        self.with(|engine| engine.handle_message(message.as_bytes()).0)
    }

    fn open_stream(&self) -> PyResult<u64> {
        self.with(|engine| engine.open_stream().0)
    }

    fn receive(&self, io: u64, data: &[u8]) -> PyResult<()> {
        self.with(|engine| engine.receive(IoId(io), data))
    }

    /// For a request that a framework took; `ends` are the peer's address and our own.
    fn open_http(
        &self,
        method: &str,
        target: &str,
        headers: Vec<(PyBackedBytes, PyBackedBytes)>,
        ends: [Option<String>; 2],
        prefix_length: usize,
        is_secure: bool,
    ) -> PyResult<u64> {
        let head = headers
            .iter()
            .fold(http::Request::builder(), |head, (name, value)| head.header(&**name, &**value));
        let [peer, local] = ends.map(|address| address?.parse::<IpAddr>().ok());
        let head = head.method(method).uri(target).body(()).map_err(failure)?;
        let request = HttpRequest {
            head,
            peer,
            own_stream: None,
            mount: Some(Mount { local, prefix_length: Some(prefix_length), is_secure }),
        };
        self.with(|engine| engine.open_http(request).0)
    }

    fn receive_end(&self, io: u64) -> PyResult<()> {
        self.with(|engine| engine.receive_end(IoId(io)))
    }

    fn set_writable(&self, io: u64, writable: bool) -> PyResult<()> {
        self.with(|engine| engine.set_writable(IoId(io), writable))
    }

    fn closed(&self, io: u64) -> PyResult<()> {
        self.with(|engine| engine.closed(IoId(io)))
    }
}
