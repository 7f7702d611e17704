//! Replicas, joined by a link in memory that can lose packets.

mod scenarios;
mod simulation;

use std::collections::HashMap;

use chainlesschain_mcp_core::{
    Builder, CallId, ClusterOrder, ClusterReport, Event, HandlerId, IoId, Kind, Millis, Options,
    Outcome, QuestionId, Replica,
};
use serde_json::{Value, json};

use crate::support::*;
use crate::tasks::{ROOTS, about, job};

const A: usize = 0;
const B: usize = 1;
const ADA: (&str, &str) = ("authorization", "Bearer ada-secret");
const BOB: (&str, &str) = ("authorization", "Bearer bob-secret");

struct Cluster {
    replicas: [Pair; 2],
    /// `None` for one that has left or died.
    names: [Option<Replica>; 2],
    store: HashMap<String, Vec<u8>>,
    /// How many of each replica's next packets are lost.
    losses: [usize; 2],
    /// Every packet, with its sender.
    traffic: Vec<(usize, Vec<u8>)>,
}

fn replica(seed: u8, mut options: Value, secret: &str) -> Pair {
    options["cluster"] = json!({ "url": "redis://localhost", "secret": secret });
    options["auth"] = json!({ "type": "bearer", "tokens": ["ada-secret", "bob-secret"] });
    let mut pair = Pair::seeded(Builder::new(Options::parse(&options.to_string()).unwrap()), seed);
    pair.register(Kind::Tool, json!({ "name": "job", "task": true }));
    pair
}

impl Cluster {
    fn new(options: Value) -> Self {
        let replicas = [1, 2].map(|seed| replica(seed, options.clone(), "sixteen characters"));
        let (names, store, losses, traffic) = Default::default();
        let mut cluster = Self { replicas, names, store, losses, traffic };
        cluster.at(A);
        cluster
    }

    /// One replica, once all that was on its way has arrived.
    fn at(&mut self, index: usize) -> &mut Pair {
        while self.carry_out(A) | self.carry_out(B) {}
        &mut self.replicas[index]
    }

    fn carry_out(&mut self, from: usize) -> bool {
        self.replicas[from].settle();
        let orders = std::mem::take(&mut self.replicas[from].orders);
        let has_orders = !orders.is_empty();
        for order in orders {
            match order {
                ClusterOrder::Join { replica } => self.names[from] = Some(replica),
                _ if self.names[from].is_none() => {}
                ClusterOrder::Leave => self.names[from] = None,
                ClusterOrder::Send { .. } if self.losses[from] > 0 => self.losses[from] -= 1,
                ClusterOrder::Send {
                    to: Some(replica), previous: after, number: through, ..
                } if !self.names.contains(&Some(replica)) => {
                    self.report(from, ClusterReport::Gone { replica, after, through });
                }
                ClusterOrder::Send { packet, .. } => {
                    self.traffic.push((from, packet.clone()));
                    self.report(A, ClusterReport::Received(packet.clone()));
                    self.report(B, ClusterReport::Received(packet));
                }
                ClusterOrder::Store { key, value, .. } => drop(self.store.insert(key, value)),
                ClusterOrder::Delete { key } => drop(self.store.remove(&key)),
                ClusterOrder::Load { key, call } => {
                    let value = self.store.get(&key).cloned();
                    self.report(from, ClusterReport::Loaded { call, value });
                }
            }
        }
        has_orders
    }

    fn report(&mut self, to: usize, report: ClusterReport) {
        if self.names[to].is_some() {
            self.replicas[to].engine.cluster_report(report);
        }
    }

    fn kill(&mut self, index: usize) {
        self.at(index);
        self.names[index] = None;
    }

    fn advance(&mut self, span: Millis) {
        self.at(A).advance(span);
        self.at(B).advance(span);
    }

    fn response(&mut self, index: usize, headers: &[(&str, &str)], message: Value) -> Wire {
        let io = self.at(index).post(headers, message);
        self.at(index).wire(io)
    }

    /// Has B take a call that runs on A, in a session of A's.
    fn relayed_call(&mut self, session: &str) -> (IoId, CallId) {
        let io = self.at(B).post(&in_session(session), with_progress(work(7)));
        (io, self.at(A).call().id)
    }

    /// Starts a call on A, and gives it with the result that `act` leads to.
    fn start(&mut self, request: Value, act: impl FnOnce(&mut Pair, CallId)) -> (CallId, Value) {
        let io = self.at(A).post(&[ADA], request);
        let call = self.at(A).call().id;
        act(self.at(A), call);
        (call, self.at(A).wire(io).message()["result"].take())
    }

    fn start_task(&mut self) -> (CallId, Value) {
        self.start(job(), |pair, call| pair.engine.progress(call, 1.0, None, None))
    }
}

fn in_session(session: &str) -> [(&str, &str); 2] {
    [ADA, ("mcp-session-id", session)]
}

fn retry(interim: &Value) -> Value {
    let mut retry = modern(work(2));
    retry["params"]["requestState"] = interim["requestState"].clone();
    retry["params"]["inputResponses"] = json!({ "q0": { "roots": [] } });
    retry
}
