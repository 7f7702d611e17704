//! The client engine as a JavaScript class. `src/client/native.ts` declares it and its events.

use chainlesschain_mcp::{RpcError, now};
use chainlesschain_mcp_core::client::{
    Engine, Event, ExchangeId, Failure, Options, QuestionId, RequestId, RequestOptions,
};
use chainlesschain_mcp_core::quote;
use napi::{Env, JsString, Result};
use napi_derive::napi;
use serde_json::{Map, Value, json};

use crate::{failure, text};

#[napi]
pub struct ClientEngine(Engine);

#[napi]
impl ClientEngine {
    #[napi(constructor, catch_unwind)]
    pub fn new(options: String) -> Result<Self> {
        Ok(Self(Engine::new(Options::parse(&options).map_err(failure)?, now())))
    }

    fn ticked(&mut self) -> &mut Engine {
        self.0.tick(now());
        &mut self.0
    }

    /// Every event that waits, as one JSON array.
    #[napi(catch_unwind)]
    pub fn poll<'env>(&mut self, env: &'env Env) -> Result<JsString<'env>> {
        let engine = self.ticked();
        let mut json = String::from("[");
        while let Some(event) = engine.poll() {
            json.extend([if json.len() > 1 { "," } else { "" }, &encode(event)]);
        }
        text::to_js(env, &(json + "]"))
    }

    /// The milliseconds until `poll` has work to do.
    #[napi(catch_unwind)]
    pub fn delay(&self) -> Option<f64> {
        self.0.next_deadline().map(|deadline| deadline.saturating_sub(now()) as f64)
    }

    #[napi(catch_unwind)]
    pub fn request(
        &mut self,
        method: String,
        params: String,
        timeout: Option<f64>,
        progress: bool,
        all_pages: bool,
    ) -> Result<f64> {
        if timeout.is_some_and(|span| span.is_nan() || span <= 0.0) {
            return Err(failure("timeoutMs must be more than 0"));
        }
        let timeout = timeout.map(|span| span.ceil() as u64);
        let options = RequestOptions { timeout, progress, all_pages };
        Ok(self.ticked().request(&method, &params, options).map_err(failure)?.0 as f64)
    }

    #[napi(catch_unwind)]
    pub fn notify(&mut self, method: String, params: String) -> Result<()> {
        self.ticked().notify(&method, &params).map_err(failure)
    }

    #[napi(catch_unwind)]
    pub fn cancel(&mut self, request: f64) {
        self.ticked().cancel(RequestId(request as u64));
    }

    #[napi(catch_unwind)]
    pub fn answer(&mut self, question: f64, is_error: bool, json: String) {
        let answer = if is_error { Err(RpcError::from_json(&json)) } else { Ok(json.as_str()) };
        self.ticked().answer(QuestionId(question as u64), answer);
    }

    #[napi(catch_unwind)]
    pub fn close(&mut self) {
        self.ticked().close();
    }

    #[napi(catch_unwind)]
    pub fn receive(&mut self, bytes: &[u8]) {
        self.ticked().receive(bytes);
    }

    #[napi(catch_unwind)]
    pub fn receive_end(&mut self, cause: String) {
        self.ticked().receive_end(&cause);
    }

    /// `headers` alternates names and values, as `rawHeaders` does.
    #[napi(catch_unwind)]
    pub fn http_head(&mut self, exchange: f64, status: u16, headers: Vec<String>) {
        let mut head = http::Response::builder().status(status);
        for [name, value] in headers.as_chunks().0 {
            head = head.header(name, value);
        }
        match head.body(()) {
            Ok(head) => self.ticked().http_head(ExchangeId(exchange as u64), &head),
            Err(cause) => self.http_end(exchange, Some(cause.to_string())),
        }
    }

    #[napi(catch_unwind)]
    pub fn http_body(&mut self, exchange: f64, bytes: &[u8]) {
        self.ticked().http_body(ExchangeId(exchange as u64), bytes);
    }

    #[napi(catch_unwind)]
    pub fn http_end(&mut self, exchange: f64, error: Option<String>) {
        self.ticked().http_end(ExchangeId(exchange as u64), error.as_deref());
    }
}

fn encode(event: Event) -> String {
    let text = |bytes: &[u8]| quote(&String::from_utf8_lossy(bytes));
    match event {
        Event::Write(line) => format!(r#"["write",{}]"#, text(&line)),
        Event::Restart => r#"["restart"]"#.into(),
        Event::Http { exchange, request } => {
            let headers: Map<_, _> = (request.headers().iter())
                .map(|(name, value)| {
                    (name.to_string(), Value::from(String::from_utf8_lossy(value.as_bytes())))
                })
                .collect();
            let (method, url) = (request.method().as_str(), request.uri().to_string());
            let head = json!({ "method": method, "url": url, "headers": headers });
            format!(r#"["http",{},{head},{}]"#, exchange.0, text(request.body()))
        }
        Event::Abort { exchange } => format!(r#"["abort",{}]"#, exchange.0),
        Event::Connected(server) => format!(r#"["connected",{}]"#, server.to_json()),
        Event::Finished { request, result } => match result {
            Ok(result) => format!(r#"["result",{},{result}]"#, request.0),
            Err(failure) => format!(r#"["failure",{},{}]"#, request.0, failure.to_json()),
        },
        Event::Progress { request, params } => format!(r#"["progress",{},{params}]"#, request.0),
        Event::Task { request, task } => format!(r#"["task",{},{task}]"#, request.0),
        Event::Tell { callback, arguments } => {
            format!(r#"["tell","{}",{arguments}]"#, callback.option())
        }
        Event::Question { question, callback, params } => {
            format!(r#"["question",{},"{}",{params}]"#, question.0, callback.option())
        }
        Event::Withdrawn { question } => format!(r#"["withdrawn",{}]"#, question.0),
        Event::Diagnostic(message) => format!(r#"["diagnostic",{}]"#, quote(&message)),
        Event::Closed(cause) => {
            format!(r#"["closed",{}]"#, cause.as_ref().map_or("null".into(), Failure::to_json))
        }
    }
}
