//! Keeps requests in flight and checks every reply.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use memchr::memmem::Finder;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use crate::protocol::Era;
use crate::template::{FIRST_ID, Template};
use crate::transport::{Channel, Transport};
use crate::workload::{Kind, Workload, answer};

pub struct Client {
    transport: Box<dyn Transport>,
    workload: Workload,
    era: Era,
    in_flight: usize,
    next_id: u32,
    sent_at: FxHashMap<(Channel, u32), Instant>,
    request: Template,
    /// The last reply that was checked in full. One that differs only in its id is right too.
    good_reply: Option<Template>,
    progress: Finder<'static>,
}

enum Received {
    Reply(u32),
    /// A question, and the message that answers it.
    Question(Vec<u8>),
}

impl Client {
    pub fn new(
        transport: Box<dyn Transport>,
        workload: Workload,
        era: Era,
        in_flight: usize,
    ) -> Self {
        let request = era.request(FIRST_ID, &workload, workload.params(FIRST_ID));
        Self {
            transport,
            workload,
            era,
            in_flight,
            next_id: FIRST_ID,
            sent_at: FxHashMap::default(),
            request: Template::new(request, FIRST_ID),
            good_reply: None,
            progress: Finder::new(r#""notifications/progress""#),
        }
    }

    /// Tops up the requests in flight, waits for one right reply and returns its latency.
    pub fn next_reply(&mut self) -> Result<Duration> {
        while self.sent_at.len() < self.in_flight {
            let now = Instant::now();
            let channel = self.transport.send(self.request.with_id(self.next_id))?;
            self.sent_at.insert((channel, self.next_id), now);
            self.next_id += 1;
        }

        let mut steps_left =
            if self.workload.kind == Kind::Progress { self.workload.size } else { 0 };
        let (channel, id, received_at) = loop {
            let (channel, message) = self.transport.receive()?;
            if steps_left > 0 {
                self.progress.find(message).context("a report of progress is missing")?;
                steps_left -= 1;
                continue;
            }
            let received_at = Instant::now();
            if let Some(id) = self.good_reply.as_mut().and_then(|good| good.id_of(message)) {
                break (channel, id, received_at);
            }
            let bad = || format!("bad reply: {:.400}", String::from_utf8_lossy(message));
            match read_in_full(&self.workload, self.era, message).with_context(bad)? {
                Received::Reply(id) => {
                    self.good_reply = Some(Template::new(message.to_vec(), id));
                    break (channel, id, received_at);
                }
                Received::Question(answer) => drop(self.transport.send(&answer)?),
            }
        };
        let sent_at = self.sent_at.remove(&(channel, id));
        Ok(received_at - sent_at.with_context(|| format!("request {id} awaits no reply here"))?)
    }
}

fn read_in_full(workload: &Workload, era: Era, message: &[u8]) -> Result<Received> {
    let message: Value = serde_json::from_slice(message)?;
    ensure!(message["jsonrpc"] == "2.0", "not JSON-RPC 2.0");
    ensure!(message.get("error").is_none(), "the request failed");
    if message["method"] == "elicitation/create" {
        let result = answer(&message["params"]);
        let response = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
        return Ok(Received::Question(response.to_string().into()));
    }
    let id = message["id"].as_u64().context("no numeric id")?.try_into()?;
    let result = &message["result"];
    if let Some(questions) = result["inputRequests"].as_object() {
        let mut retry = workload.params(id);
        retry["requestState"] = result["requestState"].clone();
        for (key, question) in questions {
            retry["inputResponses"][key] = answer(&question["params"]);
        }
        return Ok(Received::Question(era.request(id, workload, retry)));
    }
    workload.check(id, result)?;
    Ok(Received::Reply(id))
}
