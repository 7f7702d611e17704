//! An engine with both of its sides in memory: the peers' connections and the host.

use std::collections::{HashMap, VecDeque};

use chainlesschain_mcp_core::http::{self, HeaderMap};
use chainlesschain_mcp_core::{
    Builder, Call, CallId, ClusterOrder, Engine, Event, HandlerId, HttpRequest, IoId, Kind, Millis,
    Mount, Options, Outcome,
};
use serde_json::{Value, json};

pub const MODERN: &str = "2026-07-28";
pub const LEGACY: &str = "2025-11-25";

pub struct Pair {
    pub engine: Engine,
    pub now: Millis,
    /// Makes requests arrive as through a web framework.
    pub mount: Option<Mount>,
    pub log: Vec<Value>,
    pub orders: Vec<ClusterOrder>,
    wires: HashMap<IoId, Wire>,
    host_events: VecDeque<Event>,
}

/// What the engine has sent on one connection.
#[derive(Debug, Default)]
pub struct Wire {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub is_ended: bool,
    pub is_aborted: bool,
}

impl Wire {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The messages among its lines, its events, or its body.
    pub fn messages(&self) -> Vec<Value> {
        let lines = self.text.lines().map(|line| line.trim_start_matches("data: "));
        lines
            .filter(|line| line.starts_with(['{', '[']))
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    #[track_caller]
    pub fn message(&self) -> Value {
        let [message] =
            self.messages().try_into().unwrap_or_else(|_| panic!("not one message: {self:?}"));
        message
    }

    pub fn event_ids(&self) -> Vec<String> {
        self.text.lines().filter_map(|line| line.strip_prefix("id: ")).map(String::from).collect()
    }
}

impl Pair {
    /// A server with one tool, `work`, that takes any arguments.
    pub fn new(options: Value) -> Self {
        Self::from(Builder::new(Options::parse(&options.to_string()).unwrap()))
    }

    pub fn from(builder: Builder) -> Self {
        Self::seeded(builder, 1)
    }

    pub fn seeded(builder: Builder, seed: u8) -> Self {
        let now = 1_800_000_000_000;
        let engine = builder
            .register(Kind::Tool, r#"{"name":"work"}"#, HandlerId(0))
            .build([seed; 32], now)
            .unwrap();
        Self {
            engine,
            now,
            mount: None,
            log: Vec::new(),
            orders: Vec::new(),
            wires: HashMap::new(),
            host_events: VecDeque::new(),
        }
    }

    pub fn register(&mut self, kind: Kind, definition: Value) {
        self.engine.register(kind, &definition.to_string(), HandlerId(1)).unwrap();
    }

    pub fn settle(&mut self) {
        while let Some(event) = self.engine.poll() {
            match event {
                Event::Head { io, head } => {
                    let wire = self.wires.entry(io).or_default();
                    assert_eq!(wire.status, 0, "a second head");
                    (wire.status, wire.headers) = (head.status().as_u16(), head.headers().clone());
                }
                Event::Write { io, bytes } => {
                    let wire = self.wires.entry(io).or_default();
                    assert!(!wire.is_ended, "output after the end");
                    wire.text += str::from_utf8(&bytes).unwrap();
                }
                Event::End { io } => self.wires.entry(io).or_default().is_ended = true,
                Event::Abort { io } => self.wires.entry(io).or_default().is_aborted = true,
                Event::Log(line) => self.log.push(serde_json::from_str(&line).unwrap()),
                Event::Cluster(order) => self.orders.push(order),
                event => self.host_events.push_back(event),
            }
        }
    }

    /// Lets time pass, stopping at each deadline as a driver would.
    pub fn advance(&mut self, span: Millis) {
        self.settle();
        self.now += span;
        while let Some(deadline) = self.engine.next_deadline().filter(|at| *at <= self.now) {
            self.engine.tick(deadline);
            self.settle();
        }
        self.engine.tick(self.now);
    }

    /// What was sent on `io` since the last look.
    pub fn wire(&mut self, io: IoId) -> Wire {
        self.settle();
        let wire = self.wires.entry(io).or_default();
        Wire { headers: wire.headers.clone(), text: std::mem::take(&mut wire.text), ..*wire }
    }

    pub fn events(&mut self) -> Vec<Event> {
        self.settle();
        self.host_events.drain(..).collect()
    }

    pub fn calls(&mut self) -> Vec<Call> {
        self.events()
            .into_iter()
            .filter_map(|event| if let Event::Call(call) = event { Some(call) } else { None })
            .collect()
    }

    #[track_caller]
    pub fn call(&mut self) -> Call {
        let [call] = self.calls().try_into().expect("one call");
        call
    }

    pub fn cancelled(&mut self) -> Vec<CallId> {
        self.events()
            .into_iter()
            .filter_map(
                |event| if let Event::Cancel { call, .. } = event { Some(call) } else { None },
            )
            .collect()
    }

    pub fn send(&mut self, stream: IoId, message: impl ToString) {
        self.engine.receive(stream, (message.to_string() + "\n").as_bytes());
    }

    /// Sends a message that the engine answers by itself.
    #[track_caller]
    pub fn exchange(&mut self, stream: IoId, message: impl ToString) -> Value {
        self.send(stream, message);
        self.wire(stream).message()
    }

    /// Sends a request, ends its handler with `outcome`, and gives the answer.
    #[track_caller]
    pub fn serve(&mut self, stream: IoId, request: Value, outcome: Outcome) -> Value {
        self.send(stream, request);
        let call = self.call();
        self.engine.complete(call.id, outcome);
        self.wire(stream).message()
    }

    /// A stream that has shaken hands.
    pub fn legacy_stream(&mut self, revision: &str) -> IoId {
        let stream = self.engine.open_stream();
        assert_eq!(
            self.exchange(stream, initialize(revision))["result"]["protocolVersion"],
            revision
        );
        stream
    }

    /// Sends a request's head, with a loopback `Host` unless `headers` has another.
    pub fn open(&mut self, method: &str, target: &str, headers: &[(&str, &str)]) -> IoId {
        let mut head = http::Request::builder().method(method).uri(target).body(()).unwrap();
        for (name, value) in
            [("host", "localhost:3000"), ("content-type", "application/json")].iter().chain(headers)
        {
            head.headers_mut()
                .insert(http::HeaderName::try_from(*name).unwrap(), value.parse().unwrap());
        }
        self.engine.open_http(HttpRequest {
            head,
            peer: Some([127, 0, 0, 1].into()),
            mount: self.mount,
            own_stream: None,
        })
    }

    pub fn post_to(&mut self, target: &str, headers: &[(&str, &str)], body: impl ToString) -> IoId {
        let io = self.open("POST", target, headers);
        self.engine.receive(io, body.to_string().as_bytes());
        self.engine.receive_end(io);
        io
    }

    /// Posts to `/mcp`, with the headers that a modern message needs.
    pub fn post(&mut self, headers: &[(&str, &str)], message: Value) -> IoId {
        let mirrored = [
            (
                "mcp-protocol-version",
                &message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"],
            ),
            ("mcp-method", &message["method"]),
            ("mcp-name", &message["params"]["name"]),
            ("mcp-name", &message["params"]["taskId"]),
        ];
        let mirrored =
            mirrored.into_iter().filter_map(|(name, value)| Some((name, value.as_str()?)));
        let headers: Vec<_> = mirrored.chain(headers.iter().copied()).collect();
        self.post_to("/mcp", &headers, &message)
    }

    pub fn response(&mut self, headers: &[(&str, &str)], message: Value) -> Wire {
        let io = self.post(headers, message);
        self.wire(io)
    }

    pub fn fetch(&mut self, method: &str, target: &str, headers: &[(&str, &str)]) -> Wire {
        let io = self.open(method, target, headers);
        self.wire(io)
    }

    /// Starts a Streamable HTTP session and gives its id.
    pub fn session(&mut self, revision: &str, headers: &[(&str, &str)]) -> String {
        self.response(headers, initialize(revision)).header("mcp-session-id").to_owned()
    }
}

fn capabilities() -> Value {
    json!({ "elicitation": { "form": {}, "url": {} }, "sampling": {}, "roots": {} })
}

pub fn initialize(revision: &str) -> Value {
    let client = json!({ "name": "test", "version": "1" });
    request(
        0,
        "initialize",
        json!({ "protocolVersion": revision, "capabilities": capabilities(), "clientInfo": client }),
    )
}

pub fn request(id: u64, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

pub fn ping() -> Value {
    request(99, "ping", json!({}))
}

pub fn work(id: u64) -> Value {
    call_tool(id, "work", json!({}))
}

pub fn call_tool(id: u64, name: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({ "name": name, "arguments": arguments }))
}

pub fn cancel(id: u64) -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } })
}

pub fn modern(mut request: Value) -> Value {
    request["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
    request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities();
    request
}

pub fn with_progress(mut request: Value) -> Value {
    request["params"]["_meta"]["progressToken"] = "p".into();
    request
}

#[track_caller]
pub fn assert_error(message: &Value, code: i64, cause: &str) {
    assert_eq!(message["error"]["code"], code, "{message}");
    assert!(message["error"]["message"].as_str().unwrap().contains(cause), "{message}");
}

#[track_caller]
pub fn assert_tool_error(message: &Value, cause: &str) {
    assert_eq!(message["result"]["isError"], true, "{message}");
    assert!(message["result"]["content"][0]["text"].as_str().unwrap().contains(cause), "{message}");
}
