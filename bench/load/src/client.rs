//! Keeps requests in flight and checks every reply.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::protocol::Era;
use crate::template::{FIRST_ID, Template};
use crate::transport::{Channel, Transport};
use crate::workload::Workload;

pub struct Client {
    transport: Box<dyn Transport>,
    workload: Workload,
    in_flight: usize,
    next_id: u32,
    sent_at: FxHashMap<(Channel, u32), Instant>,
    request: Template,
    /// The last reply that was checked in full. One that differs only in its id is right too.
    good_reply: Option<Template>,
}

impl Client {
    pub fn new(
        transport: Box<dyn Transport>,
        workload: Workload,
        era: Era,
        in_flight: usize,
    ) -> Self {
        let request = era.request(FIRST_ID, workload.method(), workload.params(FIRST_ID));
        Self {
            transport,
            workload,
            in_flight,
            next_id: FIRST_ID,
            sent_at: FxHashMap::default(),
            request: Template::new(request, FIRST_ID),
            good_reply: None,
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

        let (channel, reply) = self.transport.receive()?;
        let received_at = Instant::now();
        let id = match self.good_reply.as_mut().and_then(|good| good.id_of(reply)) {
            Some(id) => id,
            None => {
                let id = check_in_full(self.workload, reply).with_context(|| {
                    format!("bad reply: {:.400}", String::from_utf8_lossy(reply))
                })?;
                self.good_reply = Some(Template::new(reply.to_vec(), id));
                id
            }
        };
        let sent_at = self.sent_at.remove(&(channel, id));
        Ok(received_at - sent_at.with_context(|| format!("request {id} awaits no reply here"))?)
    }
}

fn check_in_full(workload: Workload, reply: &[u8]) -> Result<u32> {
    let reply: Value = serde_json::from_slice(reply)?;
    ensure!(reply["jsonrpc"] == "2.0", "not JSON-RPC 2.0");
    ensure!(reply.get("error").is_none(), "the request failed");
    let id = reply["id"].as_u64().context("no numeric id")?.try_into()?;
    workload.check(id, &reply["result"])?;
    Ok(id)
}
