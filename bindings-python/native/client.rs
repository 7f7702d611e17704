//! The client engine as a Python class. Each event is a call of one method of `Connection`.

use chainlesschain_mcp::{Millis, RpcError, now};
use chainlesschain_mcp_core::client::{
    Engine, Event, ExchangeId, Options, QuestionId, RequestId, RequestOptions,
};
use pyo3::prelude::*;

use crate::events::joined;
use crate::failure;
use crate::text::Text;

#[pyclass(module = "chainlesschain_mcp._native")]
pub struct ClientEngine(Engine);

impl ClientEngine {
    fn ticked(&mut self) -> &mut Engine {
        self.0.tick(now());
        &mut self.0
    }
}

#[pymethods]
impl ClientEngine {
    #[new]
    fn new(options: &str) -> PyResult<Self> {
        Ok(Self(Engine::new(Options::parse(options).map_err(failure)?, now())))
    }

    /// Delivers the events that wait, and gives the time until the next turn is due.
    fn turn(this: &Bound<Self>, connection: &Bound<PyAny>) -> PyResult<Option<Millis>> {
        // The connection gives the engine input as it goes, so no borrow is held meanwhile.
        let poll = || this.borrow_mut().ticked().poll();
        while let Some(event) = poll() {
            deliver(event, connection)?;
        }
        Ok(this.borrow().0.next_deadline().map(|deadline| deadline.saturating_sub(now())))
    }

    fn request(
        &mut self,
        method: &str,
        params: &str,
        timeout: Option<Millis>,
        progress: bool,
        all_pages: bool,
    ) -> PyResult<u64> {
        let options = RequestOptions { timeout, progress, all_pages };
        Ok(self.ticked().request(method, params, options).map_err(failure)?.0)
    }

    fn notify(&mut self, method: &str, params: &str) -> PyResult<()> {
        self.ticked().notify(method, params).map_err(failure)
    }

    fn cancel(&mut self, request: u64) {
        self.ticked().cancel(RequestId(request));
    }

    fn answer(&mut self, question: u64, is_error: bool, json: &str) {
        let answer = if is_error { Err(RpcError::from_json(json)) } else { Ok(json) };
        self.ticked().answer(QuestionId(question), answer);
    }

    fn close(&mut self) {
        self.ticked().close();
    }

    fn receive(&mut self, data: &[u8]) {
        self.ticked().receive(data);
    }

    fn receive_end(&mut self, cause: Text) {
        self.ticked().receive_end(&cause);
    }

    fn http_head(&mut self, exchange: u64, status: u16, headers: Vec<(String, String)>) {
        let head = http::Response::builder().status(status);
        let head = headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
        match head.body(()) {
            Ok(head) => self.ticked().http_head(ExchangeId(exchange), &head),
            Err(cause) => self.ticked().http_end(ExchangeId(exchange), Some(&cause.to_string())),
        }
    }

    fn http_body(&mut self, exchange: u64, data: &[u8]) {
        self.ticked().http_body(ExchangeId(exchange), data);
    }

    fn http_end(&mut self, exchange: u64, error: Option<Text>) {
        self.ticked().http_end(ExchangeId(exchange), error.as_deref());
    }
}

fn deliver(event: Event, to: &Bound<PyAny>) -> PyResult<()> {
    match event {
        Event::Write(line) => to.call_method1("on_write", (line,)),
        Event::Restart => to.call_method0("on_restart"),
        Event::Http { exchange, request } => {
            let (method, url) = (request.method().as_str(), request.uri().to_string());
            let request = (method, url, joined(request.headers()), request.body());
            to.call_method1("on_http", (exchange.0, request))
        }
        Event::Abort { exchange } => to.call_method1("on_abort", (exchange.0,)),
        Event::Connected(server) => to.call_method1("on_connected", (server.to_json(),)),
        Event::Finished { request, result } => {
            let result = (result.is_ok(), result.unwrap_or_else(|failure| failure.to_json()));
            to.call_method1("on_finished", (request.0, result))
        }
        Event::Progress { request, params } => to.call_method1("on_progress", (request.0, params)),
        Event::Task { request, task } => to.call_method1("on_task", (request.0, task)),
        Event::Tell { callback, arguments } => {
            to.call_method1("on_tell", (callback.option(), arguments))
        }
        Event::Question { question, callback, params } => {
            to.call_method1("on_question", (question.0, callback.option(), params))
        }
        Event::Withdrawn { question } => to.call_method1("on_withdrawn", (question.0,)),
        Event::Diagnostic(message) => to.call_method1("on_diagnostic", (message,)),
        Event::Closed(cause) => to.call_method1("on_closed", (cause.map(|it| it.to_json()),)),
    }
    .map(drop)
}
