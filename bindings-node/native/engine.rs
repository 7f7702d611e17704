//! The engine as a JavaScript class, with the driver that it may have.

use chainlesschain_mcp::{
    Builder, CallId, ClusterLink, Embedded, Engine, HandlerId, HttpDriver, HttpRequest, IoId, Kind,
    Options, Outcome, QuestionId, StdioDriver, Transport, now, seed,
};
use chainlesschain_mcp_core as mcp;
use napi::bindgen_prelude::Function;
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi::{Env, JsString, Result};
use napi_derive::napi;

use crate::batch::{self, Batch};
use crate::{failure, text};

/// A scratch buffer that one huge result made larger than this is not kept.
const RETAINED_SCRATCH: usize = 4 << 20;

#[napi(object, object_from_js = false)]
pub struct Settings {
    pub is_http: bool,
    pub host: String,
    pub port: u16,
    pub log_to_stderr: bool,
    pub exit_on_close: bool,
    pub max_connections: f64,
    pub cert: Option<String>,
    pub key: Option<String>,
}

#[napi(object, object_to_js = false)]
pub struct Arrival {
    pub peer: Option<String>,
    pub own_stream: Option<OwnStream>,
    pub mount: Option<Mount>,
}

#[napi(object, object_to_js = false)]
pub struct OwnStream {
    pub message_path: String,
    pub session_id: String,
}

#[napi(object, object_to_js = false)]
pub struct Mount {
    pub local: Option<String>,
    pub prefix_length: Option<u32>,
    pub is_secure: bool,
}

#[napi(js_name = "Engine")]
pub struct NodeEngine {
    state: Embedded,
    scratch: String,
}

#[napi]
impl NodeEngine {
    #[napi(constructor, catch_unwind)]
    pub fn new(options: String, on_reports: Function<(), ()>) -> Result<Self> {
        let builder = Builder::new(Options::parse(&options).map_err(failure)?);
        let engine = builder.safe_integers_only().build(seed()?, now()).map_err(failure)?;
        let mut link = None;
        if engine.options().cluster.is_some() {
            // Weak, so that it does not keep the process alive.
            let wake = on_reports.build_threadsafe_function::<()>().weak::<true>().build()?;
            link = ClusterLink::new(&engine, move || {
                wake.call((), ThreadsafeFunctionCallMode::NonBlocking);
            })?;
        }
        Ok(Self { state: Embedded::new(engine, link), scratch: String::new() })
    }

    fn ticked(&mut self) -> &mut Engine {
        self.state.engine.tick(now());
        &mut self.state.engine
    }

    #[napi(catch_unwind)]
    pub fn settings(&self) -> Settings {
        let options = self.state.engine.options();
        Settings {
            is_http: options.transport == Transport::Http,
            host: options.host.clone(),
            port: options.port,
            log_to_stderr: options.log_to_stderr,
            exit_on_close: options.exit_on_close,
            max_connections: options.max_connections as f64,
            cert: options.tls.as_ref().map(|tls| tls.cert.clone()),
            key: options.tls.as_ref().map(|tls| tls.key.clone()),
        }
    }

    #[napi(catch_unwind)]
    pub fn url(&self, port: u16) -> String {
        self.state.engine.options().url(port)
    }

    /// Gives the port.
    #[napi(catch_unwind)]
    pub fn attach_http(&mut self) -> Result<u16> {
        let driver = HttpDriver::bind(&self.state.engine)?;
        let port = driver.local_addr().port();
        self.state.driver = Some(Box::new(driver));
        Ok(port)
    }

    #[napi(catch_unwind)]
    pub fn attach_stdio(&mut self) -> Result<()> {
        self.state.driver = Some(Box::new(StdioDriver::open(self.ticked())?));
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn detach(&mut self) {
        self.state.driver = None;
    }

    #[napi(catch_unwind)]
    pub fn deliver_reports(&mut self) {
        self.state.deliver_reports();
    }

    /// Does the driver's I/O and gives the events that are left: `[events, raw]`, or `null`.
    #[napi(catch_unwind)]
    pub fn turn<'env>(
        &mut self,
        env: &'env Env,
        reads: bool,
        timer_fired: bool,
    ) -> Result<Option<Vec<JsString<'env>>>> {
        self.state.turn(reads)?;
        let mut batch = Batch::of(&mut self.state.events);
        if self.state.events.is_empty() && self.state.is_finished() {
            batch.push_finished();
        }
        if let Some(delay) = self.state.wake_in(timer_fired) {
            batch.push_wake_in(delay);
        }
        let Some((events, raw)) = batch.finish() else { return Ok(None) };
        // As Latin-1 the raw text is only copied, and its byte offsets stay right.
        Ok(Some(vec![text::to_js(env, &events)?, env.create_string_latin1(raw)?]))
    }

    /// Ends many runs. Each has four numbers in `records`: its call, whether it is middleware, the
    /// type of its outcome, and the length of its part of `texts`.
    #[napi(catch_unwind)]
    pub fn submit(&mut self, records: &[f64], count: u32, texts: JsString) -> Result<()> {
        let texts = texts.into_utf16()?;
        let mut rest = texts.as_slice();
        self.state.engine.tick(now());
        for &[call, is_middleware, outcome_type, length] in
            records.as_chunks().0.iter().take(count as usize)
        {
            let units =
                rest.split_off(..length as usize).ok_or_else(|| failure("texts is too short"))?;
            let outcome =
                batch::outcome(outcome_type as u32, text::from_utf16(units, &mut self.scratch));
            end_run(&mut self.state.engine, call, is_middleware != 0.0, outcome);
        }
        if self.scratch.len() > RETAINED_SCRATCH {
            self.scratch = String::new();
        }
        Ok(())
    }

    #[napi(catch_unwind)]
    pub fn submit_bytes(&mut self, call: f64, is_middleware: bool, bytes: &[u8]) {
        end_run(self.ticked(), call, is_middleware, Outcome::Bytes(bytes));
    }

    #[napi(catch_unwind)]
    pub fn proceed(&mut self, call: f64) {
        self.ticked().proceed(call_id(call));
    }

    #[napi(catch_unwind)]
    pub fn ask(&mut self, call: f64, question_id: u32, question: String) {
        self.ticked().ask(call_id(call), QuestionId(question_id), &question);
    }

    #[napi(catch_unwind)]
    pub fn progress(&mut self, call: f64, done: f64, total: Option<f64>, message: Option<String>) {
        self.ticked().progress(call_id(call), done, total, message.as_deref());
    }

    #[napi(catch_unwind)]
    pub fn log(&mut self, call: f64, level: String, data: String) -> Result<()> {
        self.ticked().log(call_id(call), level.parse().map_err(failure)?, &data).map_err(failure)
    }

    #[napi(catch_unwind)]
    pub fn close_stream(&mut self, call: f64) {
        self.ticked().close_stream(call_id(call));
    }

    #[napi(catch_unwind)]
    pub fn register(&mut self, kind: u32, definition: String, handler: u32) -> Result<()> {
        self.state
            .engine
            .register(Kind::ALL[kind as usize], &definition, HandlerId(handler))
            .map_err(failure)
    }

    #[napi(catch_unwind)]
    pub fn unregister(&mut self, kind: u32, key: String) -> Option<u32> {
        self.state.engine.unregister(Kind::ALL[kind as usize], &key).map(|handler| handler.0)
    }

    #[napi(catch_unwind)]
    pub fn notify(&mut self, method: String, params: String) -> Result<()> {
        self.ticked().notify(&method, &params).map_err(failure)
    }

    #[napi(catch_unwind)]
    pub fn notify_resource_updated(&mut self, uri: String) {
        self.ticked().notify_resource_updated(&uri);
    }

    #[napi(catch_unwind)]
    pub fn send_sse_event(
        &mut self,
        session_id: Option<String>,
        name: String,
        data: String,
    ) -> Result<u32> {
        let reached = self.ticked().send_sse_event(session_id.as_deref(), &name, &data);
        reached.map(|count| count as u32).map_err(failure)
    }

    #[napi(catch_unwind)]
    pub fn set_auth(&mut self, auth: String) -> Result<()> {
        self.state.engine.set_auth(&auth).map_err(failure)
    }

    #[napi(catch_unwind)]
    pub fn authenticated(&mut self, io: f64, verdict: String) -> Result<()> {
        self.ticked().authenticated(io_id(io), &verdict).map_err(failure)
    }

    #[napi(catch_unwind)]
    pub fn keys_fetched(&mut self, url: String, is_document: bool, text: String) {
        self.ticked().keys_fetched(&url, if is_document { Ok(&text) } else { Err(&text) });
    }

    #[napi(catch_unwind)]
    pub fn enable_middleware(&mut self) {
        self.state.engine.set_middleware(true);
    }

    #[napi(catch_unwind)]
    pub fn serves_path(&self, path: String, prefix_length: Option<u32>) -> bool {
        self.state.engine.serves_path(&path, prefix_length.map(|length| length as usize))
    }

    #[napi(catch_unwind)]
    pub fn metrics(&self) -> String {
        self.state.engine.metrics()
    }

    #[napi(catch_unwind)]
    pub fn shutdown(&mut self) {
        self.ticked().shutdown();
    }

    #[napi(catch_unwind)]
    pub fn handle_message(&mut self, message: String) -> f64 {
        self.ticked().handle_message(message.as_bytes()).0 as f64
    }

    #[napi(catch_unwind)]
    pub fn open_stream(&mut self) -> f64 {
        self.ticked().open_stream().0 as f64
    }

    /// `headers` alternates names and values, as `rawHeaders` does.
    #[napi(catch_unwind)]
    pub fn open_http(
        &mut self,
        method: String,
        target: String,
        headers: Vec<String>,
        arrival: Arrival,
    ) -> Result<f64> {
        let mut head = http::Request::builder().method(method.as_str()).uri(target);
        for [name, value] in headers.as_chunks().0 {
            head = head.header(name, value);
        }
        let request = HttpRequest {
            head: head.body(()).map_err(failure)?,
            peer: arrival.peer.and_then(|peer| peer.parse().ok()),
            own_stream: arrival.own_stream.map(|OwnStream { message_path, session_id }| {
                mcp::OwnStream { message_path, session_id }
            }),
            mount: arrival.mount.map(|Mount { local, prefix_length, is_secure }| mcp::Mount {
                local: local.and_then(|local| local.parse().ok()),
                prefix_length: prefix_length.map(|length| length as usize),
                is_secure,
            }),
        };
        Ok(self.ticked().open_http(request).0 as f64)
    }

    #[napi(catch_unwind)]
    pub fn receive(&mut self, io: f64, bytes: &[u8]) {
        self.ticked().receive(io_id(io), bytes);
    }

    #[napi(catch_unwind)]
    pub fn receive_end(&mut self, io: f64) {
        self.ticked().receive_end(io_id(io));
    }

    #[napi(catch_unwind)]
    pub fn set_writable(&mut self, io: f64, writable: bool) {
        self.state.engine.set_writable(io_id(io), writable);
    }

    #[napi(catch_unwind)]
    pub fn closed(&mut self, io: f64) {
        self.ticked().closed(io_id(io));
    }
}

#[cfg(unix)]
#[napi]
impl NodeEngine {
    /// What to watch for the attached driver.
    #[napi(catch_unwind)]
    pub fn descriptor(&self) -> Option<i32> {
        self.state.driver.as_ref().map(|driver| std::os::fd::AsRawFd::as_raw_fd(driver.poller()))
    }
}

fn end_run(engine: &mut Engine, call: f64, is_middleware: bool, outcome: Outcome) {
    match is_middleware {
        true => engine.conclude(call_id(call), outcome),
        false => engine.complete(call_id(call), outcome),
    }
}

fn call_id(number: f64) -> CallId {
    CallId(number as u64)
}

fn io_id(number: f64) -> IoId {
    IoId(number as u64)
}
