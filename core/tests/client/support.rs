//! A client whose output is kept for the test to answer.

use std::collections::{HashMap, VecDeque};

use chainlesschain_mcp_core::client::{
    Callback, Engine, Event, ExchangeId, Failure, Options, QuestionId, RequestId, RequestOptions,
};
use chainlesschain_mcp_core::{Millis, http};
use serde_json::{Value, json};

pub const MODERN: &str = "2026-07-28";
pub const LEGACY: &str = "2025-11-25";
pub const URL: &str = "https://mcp.example/v1/mcp";
pub const EVENTS: (&str, &str) = ("content-type", "text/event-stream");

pub struct Client {
    pub engine: Engine,
    now: Millis,
    sent: VecDeque<Sent>,
    results: HashMap<RequestId, Result<String, Failure>>,
    events: Vec<Event>,
}

/// A line, or an HTTP request. `body` is null where there is none.
#[derive(Debug)]
pub struct Sent {
    pub body: Value,
    pub exchange: ExchangeId,
    pub head: http::Request<()>,
}

impl Sent {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers().get(name).map(|value| value.to_str().unwrap())
    }

    pub fn response(&self, member: &str, value: Value) -> Value {
        json!({ "jsonrpc": "2.0", "id": self.body["id"], member: value })
    }
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

pub fn initialize_result(version: &str) -> Value {
    json!({ "protocolVersion": version, "capabilities": { "logging": {} } })
}

impl Client {
    pub fn new(options: Value) -> Self {
        let engine = Engine::new(Options::parse(&options.to_string()).unwrap(), 0);
        Self { engine, now: 0, sent: VecDeque::new(), results: HashMap::new(), events: Vec::new() }
    }

    pub fn modern(options: Value) -> Self {
        let mut client = Self::new(options);
        let capabilities = json!({ "tools": { "listChanged": true }, "prompts": {} });
        let result = json!({ "supportedVersions": [MODERN], "capabilities": capabilities });
        client.answer("server/discover", result);
        client
    }

    /// On a line stream.
    pub fn legacy(mut options: Value) -> Self {
        options["protocolVersion"] = LEGACY.into();
        let mut client = Self::new(options);
        client.answer("initialize", initialize_result(LEGACY));
        client.expect("notifications/initialized");
        client
    }

    /// On Streamable HTTP, in the session `one`. Also gives its open GET stream.
    pub fn in_session() -> (Self, Sent) {
        let options = json!({ "url": URL, "protocolVersion": LEGACY, "onNotification": true });
        let mut client = Self::new(options);
        let stream = client.grant_session("one");
        client.drain();
        (client, stream)
    }

    pub fn grant_session(&mut self, id: &str) -> Sent {
        let sent = self.expect("initialize");
        assert_eq!(sent.header("mcp-session-id"), None);
        let body = sent.response("result", initialize_result(LEGACY)).to_string();
        self.respond(&sent, 200, &[("mcp-session-id", id)], &body);
        let initialized = self.expect("notifications/initialized");
        self.expect_silence();
        self.respond(&initialized, 202, &[], "");
        let stream = self.expect("GET");
        self.head(&stream, 200, &[EVENTS]);
        stream
    }

    fn drain(&mut self) {
        while let Some(event) = self.engine.poll() {
            match event {
                Event::Write(lines) => {
                    for line in lines.split_inclusive(|byte| *byte == b'\n') {
                        self.keep_sent(ExchangeId(0), http::Request::new(line.to_vec()));
                    }
                }
                Event::Http { exchange, request } => self.keep_sent(exchange, *request),
                Event::Finished { request, result } => {
                    assert!(self.results.insert(request, result).is_none());
                }
                other => self.events.push(other),
            }
        }
    }

    fn keep_sent(&mut self, exchange: ExchangeId, request: http::Request<Vec<u8>>) {
        let body = serde_json::from_slice(request.body()).unwrap_or_default();
        self.sent.push_back(Sent { body, exchange, head: request.map(drop) });
    }

    pub fn wait(&mut self, span: Millis) {
        self.drain();
        self.now += span;
        self.engine.tick(self.now);
    }

    pub fn request(&mut self, method: &str, params: Value) -> RequestId {
        let options = RequestOptions { progress: true, all_pages: true, timeout: None };
        self.engine.request(method, &params.to_string(), options).unwrap()
    }

    /// The next output, which has this JSON-RPC method, or else this HTTP one.
    #[track_caller]
    pub fn expect(&mut self, method: &str) -> Sent {
        let sent = self.next();
        assert_eq!(sent.body["method"].as_str().unwrap_or(sent.head.method().as_str()), method);
        sent
    }

    #[track_caller]
    pub fn next(&mut self) -> Sent {
        self.drain();
        self.sent.pop_front().unwrap_or_else(|| panic!("nothing was sent: {:?}", self.events))
    }

    #[track_caller]
    pub fn expect_silence(&mut self) {
        self.drain();
        assert!(self.sent.is_empty(), "{:?}", self.sent);
    }

    #[track_caller]
    pub fn answer(&mut self, method: &str, result: Value) -> Sent {
        let sent = self.expect(method);
        self.deliver(&sent, 200, sent.response("result", result));
        sent
    }

    #[track_caller]
    pub fn refuse(&mut self, method: &str, code: i64, data: Value) {
        let sent = self.expect(method);
        let error = json!({ "code": code, "message": "No", "data": data });
        self.deliver(&sent, 400, sent.response("error", error));
    }

    fn deliver(&mut self, sent: &Sent, status: u16, message: Value) {
        match sent.exchange {
            ExchangeId(0) => self.line(message),
            _ => self.respond(sent, status, &[], &message.to_string()),
        }
    }

    pub fn line(&mut self, message: Value) {
        self.engine.receive(format!("{message}\n").as_bytes());
    }

    pub fn head(&mut self, sent: &Sent, status: u16, headers: &[(&str, &str)]) {
        let head = http::Response::builder().status(status);
        let head = headers.iter().fold(head, |head, (name, value)| head.header(*name, *value));
        self.engine.http_head(sent.exchange, &head.body(()).unwrap());
    }

    pub fn respond(&mut self, sent: &Sent, status: u16, headers: &[(&str, &str)], body: &str) {
        self.head(sent, status, headers);
        self.engine.http_body(sent.exchange, body.as_bytes());
        self.engine.http_end(sent.exchange, None);
    }

    pub fn outcome(&mut self, request: RequestId) -> Option<Result<Value, Failure>> {
        self.drain();
        let result = self.results.get(&request)?.clone();
        Some(result.map(|json| serde_json::from_str(&json).unwrap()))
    }

    #[track_caller]
    pub fn result(&mut self, request: RequestId) -> Value {
        self.outcome(request).expect("the request is open").unwrap()
    }

    #[track_caller]
    pub fn failure(&mut self, request: RequestId) -> String {
        self.outcome(request).expect("the request is open").unwrap_err().to_string()
    }

    /// Takes the other events, and keeps what `pick` makes of them.
    pub fn events<T>(&mut self, pick: impl FnMut(Event) -> Option<T>) -> Vec<T> {
        self.drain();
        self.events.drain(..).filter_map(pick).collect()
    }

    /// `"REVISION TRANSPORT"`, or why connecting failed.
    #[track_caller]
    pub fn verdict(&mut self) -> String {
        let mut verdicts = self.events(|event| match event {
            Event::Connected(server) => Some(format!("{} {}", server.revision, server.transport)),
            Event::Closed(cause) => Some(cause.map_or("closed".into(), |cause| cause.to_string())),
            _ => None,
        });
        verdicts.pop().unwrap_or("undecided".into())
    }

    /// Those asked or withdrawn.
    pub fn questions(&mut self) -> Vec<QuestionId> {
        self.events(|event| match event {
            Event::Question { question, .. } | Event::Withdrawn { question } => Some(question),
            _ => None,
        })
    }

    pub fn aborted(&mut self) -> Vec<ExchangeId> {
        self.events(
            |event| if let Event::Abort { exchange } = event { Some(exchange) } else { None },
        )
    }

    pub fn notifications(&mut self) -> Vec<String> {
        self.events(|event| match event {
            Event::Tell { callback: Callback::Notification, arguments } => {
                serde_json::from_str::<(String, Value)>(&arguments).ok().map(|(method, _)| method)
            }
            _ => None,
        })
    }
}
