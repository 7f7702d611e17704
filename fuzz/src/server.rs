//! An engine whose handlers answer at once.

use chainlesschain_mcp_core::{
    Builder, Call, Engine, Event, HandlerId, IoId, Kind, Millis, Options, Outcome,
};
use serde::de::IgnoredAny;
use serde_json::Value;

pub const START: Millis = 1_800_000_000_000;
pub const PING: &str = r#"{"jsonrpc":"2.0","id":"last","method":"ping"}"#;

/// Has one tool, `work`, that takes any arguments.
pub fn engine(options: Options) -> Engine {
    let builder = Builder::new(options).register(Kind::Tool, r#"{"name":"work"}"#, HandlerId(0));
    builder.build([1; 32], START).unwrap()
}

/// Whatever a client did, nothing of it is left a year after it has gone.
pub fn assert_forgets(engine: &mut Engine) {
    for year in 1..=2 {
        engine.tick(START + year * 365 * 24 * 3_600_000);
        while engine.poll().is_some() {}
    }
    assert!(engine.is_idle(), "state is left");
}

/// A client on a byte stream.
pub struct Peer {
    pub engine: Engine,
    pub io: IoId,
    pub calls: Vec<Call>,
}

impl Peer {
    pub fn new(options: &str) -> Self {
        let mut engine = engine(Options::parse(options).unwrap());
        Self { io: engine.open_stream(), engine, calls: Vec::new() }
    }

    /// Gives the lines that come back. Handlers end with `outcome`.
    pub fn send(&mut self, bytes: &[u8], outcome: &Outcome) -> Vec<String> {
        self.engine.receive(self.io, bytes);
        let mut output = Vec::new();
        while let Some(event) = self.engine.poll() {
            match event {
                Event::Write { bytes, .. } => output.extend(bytes),
                Event::Call(call) => {
                    self.engine.complete(call.id, outcome.clone());
                    self.calls.push(call);
                }
                _ => {}
            }
        }
        let output = String::from_utf8(output).unwrap();
        assert!(!output.contains(['\r', '\u{85}', '\u{2028}', '\u{2029}']), "{output:?}");
        let checked = |line: &str| {
            serde_json::from_str::<IgnoredAny>(line).expect(line);
            line.to_owned()
        };
        output.lines().map(checked).collect()
    }

    /// Sends a request, and gives its one answer.
    pub fn request(&mut self, request: impl ToString, outcome: &Outcome) -> Value {
        let lines = self.send((request.to_string() + "\n").as_bytes(), outcome);
        assert_eq!(lines.len(), 1, "{lines:?}");
        serde_json::from_str(&lines[0]).unwrap()
    }

    /// Ends the input, and gives the last lines.
    pub fn leave(&mut self) -> Vec<String> {
        self.engine.receive_end(self.io);
        let lines = self.send(b"", &Outcome::Empty);
        assert_forgets(&mut self.engine);
        lines
    }
}
