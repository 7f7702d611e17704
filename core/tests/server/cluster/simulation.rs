//! Random requests, tasks and questions, while packets are lost, links fail and a replica dies.

use std::collections::BTreeSet;

use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use super::*;
use crate::tasks::with_tasks;

struct World {
    cluster: Cluster,
    dice: ChaCha20Rng,
    sessions: [String; 2],
    /// Each request that a client waits on: its replica, its connection and its job.
    waiting: Vec<(usize, IoId, u64)>,
    /// What a client will send next, to go on with a job.
    follow_ups: Vec<(u64, Value)>,
    running: Vec<(usize, CallId, u64)>,
    started: BTreeSet<u64>,
    jobs: u64,
    successes: usize,
}

impl World {
    fn below(&mut self, bound: usize) -> usize {
        self.dice.next_u32() as usize % bound
    }

    fn living(&mut self) -> usize {
        if self.cluster.names[A].is_some() { self.below(2) } else { B }
    }

    fn post(&mut self, job: u64, session: Option<usize>, message: Value) {
        let at = self.living();
        let headers = session.map_or(vec![ADA], |it| in_session(&self.sessions[it]).to_vec());
        self.waiting.push((at, self.cluster.replicas[at].post(&headers, message), job));
    }

    fn step(&mut self) {
        let at = self.living();
        match self.below(100) {
            0..20 => {
                self.jobs += 1;
                let (job, call) =
                    (self.jobs, call_tool(self.jobs, "job", json!({ "n": self.jobs })));
                match self.below(4) {
                    session @ (A | B) => self.post(job, Some(session), with_progress(call)),
                    2 => self.post(job, None, modern(call)),
                    _ => self.post(job, None, with_tasks(call)),
                }
            }
            20..35 if !self.follow_ups.is_empty() => {
                let index = self.below(self.follow_ups.len());
                let (job, message) = self.follow_ups.swap_remove(index);
                self.post(job, None, message);
            }
            35..55 if !self.running.is_empty() => {
                let (index, act) = (self.below(self.running.len()), self.below(4));
                let (at, call, job) = self.running[index];
                let engine = &mut self.cluster.replicas[at].engine;
                match act {
                    0 => engine.progress(call, 1.0, None, None),
                    1 => engine.ask(call, QuestionId(0), ROOTS),
                    _ => {
                        engine.complete(call, Outcome::Text(&job.to_string()));
                        self.running.swap_remove(index);
                    }
                }
            }
            55..57 if !self.waiting.is_empty() => {
                let index = self.below(self.waiting.len());
                let (at, io, _) = self.waiting.swap_remove(index);
                self.cluster.replicas[at].engine.closed(io);
            }
            57 => self.cluster.losses[at] += 1,
            58 => {
                self.cluster.report(at, ClusterReport::Down("simulated".into()));
                self.cluster.replicas[at].settle();
                self.cluster.replicas[at].orders.clear();
                self.cluster.report(at, ClusterReport::Up);
            }
            59 if self.below(5) == 0 => {
                self.cluster.names[A] = None;
                self.waiting.retain(|(at, ..)| *at != A);
            }
            60..65 => self.cluster.replicas.iter_mut().for_each(|pair| pair.advance(600)),
            _ => drop(self.cluster.carry_out(at)),
        }
        self.observe();
    }

    fn observe(&mut self) {
        for at in [A, B] {
            for call in self.cluster.replicas[at].calls() {
                let job =
                    serde_json::from_str::<Value>(call.arguments()).unwrap()["n"].as_u64().unwrap();
                assert!(self.started.insert(job), "job {job} ran twice");
                self.running.push((at, call.id, job));
            }
        }
        for (at, io, job) in std::mem::take(&mut self.waiting) {
            let wire = self.cluster.replicas[at].wire(io);
            let is_answer = |message: &Value| message.get("method").is_none();
            for answer in wire.messages().into_iter().filter(is_answer) {
                assert!(wire.is_ended && answer["id"] == job, "{answer} is not for job {job}");
                self.read(job, &answer["result"]);
            }
            if !wire.is_ended && !wire.is_aborted {
                self.waiting.push((at, io, job));
            }
        }
    }

    fn read(&mut self, job: u64, result: &Value) {
        if let Some(content) = result.get("result").unwrap_or(result).get("content") {
            assert_eq!(content[0]["text"], job.to_string());
            self.successes += 1;
        } else if result["resultType"] == "input_required" {
            let mut next = retry(result);
            (next["id"], next["params"]["name"]) = (job.into(), "job".into());
            next["params"]["arguments"] = json!({ "n": job });
            self.follow_ups.push((job, next));
        } else if result["status"] == "working" || result["status"] == "input_required" {
            let mut next = about("tasks/get", result);
            next["id"] = job.into();
            self.follow_ups.push((job, next));
        }
    }

    fn wind_down(&mut self) {
        self.cluster.losses = [0; 2];
        for _ in 0..3 {
            for (at, call, job) in std::mem::take(&mut self.running) {
                self.cluster.replicas[at].engine.complete(call, Outcome::Text(&job.to_string()));
            }
            self.cluster.advance(1000);
            self.cluster.at(B);
            self.observe();
        }
        assert_eq!(self.waiting, [], "clients are left waiting");
        self.cluster.advance(2 * 3_600_000);
        for at in [A, B] {
            let is_dead = self.cluster.names[at].is_none();
            assert!(is_dead || self.cluster.at(at).engine.is_idle(), "state is left");
        }
    }
}

fn simulate(seed: u64) -> usize {
    let mut cluster = Cluster::new(json!({ "rateLimit": false }));
    let mut world = World {
        sessions: [A, B].map(|at| cluster.at(at).session(LEGACY, &[ADA])),
        cluster,
        dice: ChaCha20Rng::seed_from_u64(seed),
        waiting: Vec::new(),
        follow_ups: Vec::new(),
        running: Vec::new(),
        started: BTreeSet::new(),
        jobs: 0,
        successes: 0,
    };
    (0..300).for_each(|_| world.step());
    world.wind_down();
    world.successes
}

#[test]
fn no_job_runs_twice_and_no_client_is_left_waiting_or_gets_a_wrong_answer() {
    let seeds = std::env::var("SIMULATION_SEEDS").map_or(40, |count| count.parse().unwrap());
    let run = |seed| {
        std::panic::catch_unwind(|| simulate(seed)).unwrap_or_else(|_| panic!("seed {seed} failed"))
    };
    let successes: usize = (0..seeds).map(run).sum();
    assert!(successes as u64 > seeds * 10, "only {successes} jobs succeeded");
}
