//! A blocking driver for the client engine: one request at a time, to a process or a URL.

mod child;
pub mod http;

use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

use chainlesschain_mcp_core::client::{
    Engine, Event, ExchangeId, Failure, Options, RequestOptions, Server,
};
use serde_json::Value;

use crate::error::Context;
use crate::{Error, Result, process};
use child::Process;

/// Starts the server, with pipes for all three streams. It may be called twice: some servers exit
/// when they are asked for a revision that they lack.
pub type Spawn<'a> = &'a dyn Fn() -> Result<Child>;

pub fn spawn(command: &[String]) -> Result<Child> {
    let (name, arguments) = command.split_first().ok_or_else(|| Error::invalid("No command"))?;
    // Finds npx.cmd on Windows too.
    let program = which::which(name).cannot("start", name.as_ref())?;
    process::with_pipes(Command::new(&program).args(arguments)).spawn().cannot("start", &program)
}

/// What the reading threads report.
enum Input {
    Bytes(Vec<u8>),
    Ended,
    Head(ExchangeId, Box<::http::Response<()>>),
    Body(ExchangeId, Vec<u8>),
    BodyEnded(ExchangeId, Option<String>),
}

pub struct Connection<'a> {
    engine: Engine,
    started: Instant,
    sender: SyncSender<Input>,
    inputs: Receiver<Input>,
    spawn: Option<Spawn<'a>>,
    process: Option<Process>,
    exchanges: http::Exchanges,
    /// Why the connection ended, once it has.
    closed: Option<String>,
    /// Faults of the server's that ended no request, such as noise on its standard output.
    pub diagnostics: Vec<String>,
}

impl<'a> Connection<'a> {
    /// `options` are the client engine's, with a `url` unless there is a process to `spawn`.
    pub fn new(mut options: Value, spawn: Option<Spawn<'a>>) -> Result<Self> {
        options["name"] = "mcp-sdk".into();
        options["version"] = env!("CARGO_PKG_VERSION").into();
        options["restartable"] = spawn.is_some().into();
        let options = Options::parse(&options.to_string()).map_err(Error::invalid)?;
        let (sender, inputs) = mpsc::sync_channel(64);
        let mut connection = Self {
            engine: Engine::new(options, 0),
            started: Instant::now(),
            sender,
            inputs,
            spawn,
            process: None,
            exchanges: Default::default(),
            closed: None,
            diagnostics: Vec::new(),
        };
        connection.start_process()?;
        Ok(connection)
    }

    /// Waits for the handshake. Call it once, before any request.
    pub fn connect(&mut self) -> Result<Server> {
        loop {
            if let Event::Connected(server) = self.next_event()? {
                return Ok(server);
            }
        }
    }

    /// The result as JSON text, so that no number is rounded. Lists come whole.
    pub fn request(&mut self, method: &str, params: &str) -> Result<String> {
        let options = RequestOptions { all_pages: method.ends_with("/list"), ..Default::default() };
        self.engine.tick(self.now());
        let id = self.engine.request(method, params, options).map_err(Error::invalid)?;
        loop {
            match self.next_event()? {
                Event::Finished { request, result } if request == id => {
                    return result.map_err(Error::failed);
                }
                _ => {}
            }
        }
    }

    /// The items under `key` of a list, or none if the server lacks the list's capability.
    pub fn list(&mut self, server: &Server, method: &str, key: &str) -> Result<Vec<Value>> {
        let capability = method.split('/').next().unwrap_or(method);
        if chainlesschain_mcp_core::pick(&server.capabilities, [capability]) == [None] {
            return Ok(Vec::new());
        }
        let result = serde_json::from_str::<Value>(&self.request(method, "{}")?);
        let result = result.map_err(|cause| Error::failed(format!("{method}: {cause}")))?;
        Ok(result[key].as_array().cloned().unwrap_or_default())
    }

    /// Does the engine's I/O until it has something else to say.
    fn next_event(&mut self) -> Result<Event> {
        loop {
            if let Some(cause) = &self.closed {
                return Err(Error::failed(cause));
            }
            match self.engine.poll() {
                None => self.wait(),
                Some(Event::Write(bytes)) => self.process.iter().for_each(|to| to.write(&bytes)),
                Some(Event::Restart) => self.start_process()?,
                Some(Event::Http { exchange, request }) => {
                    self.exchanges.start(exchange, *request, self.sender.clone());
                }
                Some(Event::Abort { exchange }) => self.exchanges.abort(exchange),
                Some(Event::Diagnostic(text)) if self.diagnostics.len() < 100 => {
                    self.diagnostics.push(text);
                }
                Some(Event::Closed(cause)) => {
                    self.closed = Some(cause.as_ref().map_or("Closed".into(), Failure::to_string));
                }
                Some(event) => return Ok(event),
            }
        }
    }

    fn wait(&mut self) {
        let span = self.engine.next_deadline().map_or(60_000, |at| at.saturating_sub(self.now()));
        let input = self.inputs.recv_timeout(Duration::from_millis(span));
        self.engine.tick(self.now());
        match input {
            Ok(Input::Bytes(bytes)) => self.engine.receive(&bytes),
            Ok(Input::Ended) => {
                let cause = self.process.take().map(Process::last_words).unwrap_or_default();
                self.engine.receive_end(&cause);
            }
            Ok(Input::Head(id, head)) => self.engine.http_head(id, &head),
            Ok(Input::Body(id, bytes)) => self.engine.http_body(id, &bytes),
            Ok(Input::BodyEnded(id, error)) => self.engine.http_end(id, error.as_deref()),
            Err(_) => {}
        }
    }

    fn start_process(&mut self) -> Result<()> {
        if let Some(spawn) = self.spawn {
            self.process = Some(Process::new(spawn()?, self.sender.clone()));
        }
        Ok(())
    }

    fn now(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        self.engine.close();
        while self.next_event().is_ok() {}
    }
}
