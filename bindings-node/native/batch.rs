//! What crosses the boundary in bulk: events for JavaScript, and the outcomes of its handlers.
//! The numbers here are those of `EventType` and `OutcomeType` in `src/native.ts`.

use std::collections::VecDeque;

use chainlesschain_mcp::{Event, Millis, Outcome, RpcError};
use chainlesschain_mcp_core::quote;
use http::HeaderMap;
use serde_json::{Map, Value};

#[derive(Clone, Copy)]
enum EventType {
    Call,
    Intercept,
    Proceeded,
    Answer,
    Cancel,
    Head,
    Write,
    End,
    Abort,
    Authenticate,
    Connected,
    Disconnected,
    Diagnostic,
    Drained,
    WakeIn,
    Finished,
    FetchKeys,
    Log,
    More,
}

/// V8 cannot make a string much over 512 MiB.
const FULL_SIZE: usize = 32 << 20;

/// Events as one JSON array of arrays, so that one `JSON.parse` makes all their values.
#[derive(Default)]
pub struct Batch {
    events: String,
    /// What JavaScript may never need to parse. Events point into it by byte offsets.
    raw: String,
}

impl Batch {
    /// Takes as many of `events` as fit, and says so if any are left.
    pub fn of(events: &mut VecDeque<Event>) -> Self {
        let mut batch = Self::default();
        while batch.events.len() + batch.raw.len() < FULL_SIZE
            && let Some(mut event) = events.pop_front()
        {
            if let Event::Write { io, bytes } = &mut event
                && bytes.len() > FULL_SIZE
            {
                let is_boundary =
                    |at: &usize| bytes.get(*at).is_none_or(|byte| byte & 0xC0 != 0x80);
                let end = (FULL_SIZE..).find(is_boundary).unwrap_or(FULL_SIZE);
                events.push_front(Event::Write { io: *io, bytes: bytes.split_off(end) });
            }
            batch.push(event);
        }
        if !events.is_empty() {
            batch.start(EventType::More);
        }
        batch
    }

    fn push(&mut self, event: Event) {
        match event {
            Event::Call(call) => {
                self.start(EventType::Call).number(call.id.0).raw(|raw| call.write_context(raw));
                self.number(call.handler.0.into()).json(call.arguments());
                if call.is_completion || call.inputs.is_some() {
                    self.number(call.is_completion.into())
                        .json(call.inputs.as_deref().unwrap_or("null"));
                }
                self
            }
            Event::Intercept { call, request } => self
                .start(EventType::Intercept)
                .number(call.0)
                .raw(|raw| request.write_context(raw)),
            Event::Proceeded { call, result } => {
                self.start(EventType::Proceeded).number(call.0).result(&result)
            }
            Event::Answer { call, question, result } => self
                .start(EventType::Answer)
                .number(call.0)
                .number(question.0.into())
                .result(&result),
            Event::Cancel { call, reason } => {
                self.start(EventType::Cancel).number(call.0).text(reason)
            }
            Event::Head { io, head } => self
                .start(EventType::Head)
                .number(io.0)
                .number(head.status().as_u16().into())
                .headers(head.headers()),
            Event::Write { io, bytes } => self
                .start(EventType::Write)
                .number(io.0)
                .raw(|raw| raw.push_str(&String::from_utf8_lossy(&bytes))),
            Event::End { io } => self.start(EventType::End).number(io.0),
            Event::Abort { io } => self.start(EventType::Abort).number(io.0),
            Event::Authenticate { io, head } => {
                self.start(EventType::Authenticate).number(io.0).text(head.method().as_str());
                self.text(&head.uri().to_string()).headers(head.headers())
            }
            Event::Connected(connection) => {
                self.start(EventType::Connected).json(&connection.to_json())
            }
            Event::Disconnected(connection) => {
                self.start(EventType::Disconnected).json(&connection.to_json())
            }
            Event::Diagnostic { message, thrown_by } => {
                match (self.start(EventType::Diagnostic).text(&message), thrown_by) {
                    (batch, Some((call, reference))) => batch.number(call.0).text(&reference),
                    (batch, None) => batch,
                }
            }
            Event::FetchKeys { url } => self.start(EventType::FetchKeys).text(&url),
            Event::Log(line) => self.start(EventType::Log).text(&line),
            Event::Cluster(_) => unreachable!("the link takes these"),
            Event::Drained => self.start(EventType::Drained),
        };
    }

    pub fn push_wake_in(&mut self, delay: Millis) {
        self.start(EventType::WakeIn).number(delay);
    }

    pub fn push_finished(&mut self) {
        self.start(EventType::Finished);
    }

    /// The events and the raw text, unless there are no events.
    pub fn finish(self) -> Option<(String, String)> {
        (!self.events.is_empty()).then(|| (self.events + "]]", self.raw))
    }

    fn start(&mut self, event: EventType) -> &mut Self {
        self.events.push_str(if self.events.is_empty() { "[[" } else { "],[" });
        self.events.push_str(itoa::Buffer::new().format(event as u8));
        self
    }

    fn json(&mut self, json: &str) -> &mut Self {
        self.events.extend([",", json]);
        self
    }

    fn number(&mut self, number: u64) -> &mut Self {
        self.json(itoa::Buffer::new().format(number))
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.json(&quote(text))
    }

    fn raw(&mut self, write: impl FnOnce(&mut String)) -> &mut Self {
        self.number(self.raw.len() as u64);
        write(&mut self.raw);
        self.number(self.raw.len() as u64)
    }

    /// An error or `null`, and then the value.
    fn result(&mut self, result: &Result<String, RpcError>) -> &mut Self {
        match result {
            Ok(value) => self.json("null").json(value),
            Err(error) => self.json(&error.to_json()),
        }
    }

    /// As `node:http` has them: an object, with repeated fields joined.
    fn headers(&mut self, headers: &HeaderMap) -> &mut Self {
        let field = |name: &http::HeaderName| {
            let values =
                headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
            (name.to_string(), values.collect::<Vec<_>>().join(", ").into())
        };
        self.json(&Value::Object(headers.keys().map(field).collect::<Map<_, _>>()).to_string())
    }
}

pub fn outcome(outcome_type: u32, text: &str) -> Outcome<'_> {
    match outcome_type {
        0 => Outcome::Empty,
        1 => Outcome::Text(text),
        2 => Outcome::Json(text),
        3 => Outcome::InputRequired(text),
        4 => Outcome::ToolError(text),
        5 => Outcome::InvalidArguments(text),
        6 => Outcome::Unserializable(text),
        7 => Outcome::Error(RpcError::from_json(text)),
        _ => Outcome::Exception(text),
    }
}
