//! Random interleavings of clients, handlers and time. A failure names its seed, and
//! `SIMULATION_SEEDS` runs more of them.

mod clients;
mod host;

use std::collections::{BTreeMap, BTreeSet};

use chainlesschain_mcp_core::{CallId, IoId};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::json;

use crate::support::*;
use clients::{Client, Job};
use host::Handler;

const STEPS: usize = 300;
const TIMEOUT_MS: u64 = 45_000;

struct Dice(ChaCha20Rng);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0.next_u32() as usize % bound
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == 0
    }

    fn pick<T>(&mut self, items: impl Iterator<Item = T>) -> Option<T> {
        let mut items: Vec<T> = items.collect();
        (!items.is_empty()).then(|| items.swap_remove(self.below(items.len())))
    }
}

struct World {
    pair: Pair,
    dice: Dice,
    /// Decides where input is cut, and nothing else.
    knife: Option<Dice>,
    has_middleware: bool,
    clients: Vec<Client>,
    /// Each open connection, with its client.
    connections: BTreeMap<IoId, usize>,
    stalled: BTreeSet<IoId>,
    jobs: Vec<Job>,
    /// The job behind each request id, and whether that request has had its answer.
    requests: Vec<(usize, bool)>,
    handlers: BTreeMap<CallId, Handler>,
    output: BTreeMap<IoId, String>,
}

impl World {
    fn step(&mut self) {
        match self.dice.below(100) {
            0..4 => self.connect(),
            4..26 => self.start_job(),
            26..38 => self.answer_question(),
            38..42 => self.cancel_job(),
            42..44 => self.drop_connection(),
            44..45 => self.leave(),
            45..51 => self.stall_or_resume(),
            51..53 => self.abandon_upload(),
            53..57 => {
                let span = [1, 1000, 20_000, 700_000][self.dice.below(4)];
                self.pair.advance(span);
                self.observe();
            }
            _ => self.run_handler(),
        }
    }

    fn observe(&mut self) {
        // Output is read first: what came before a `Cancel` was rightly sent.
        self.read_connections();
        self.take_events();
    }

    /// Everyone cooperates until nothing is left to do.
    fn wind_down(&mut self) {
        for io in self.connections.keys() {
            self.pair.engine.set_writable(*io, true);
        }
        for _ in 0..STEPS * 10 {
            self.observe();
            if !self.finish_a_handler() && self.jobs.iter().all(|job| job.questions.is_empty()) {
                break;
            }
            self.answer_question();
        }
        for (number, job) in self.jobs.iter().enumerate() {
            assert!(job.is_answered || job.is_abandoned, "job {number} has no answer: {job:?}");
        }
        for io in std::mem::take(&mut self.connections).into_keys() {
            self.pair.engine.closed(io);
        }
        self.pair.advance(24 * 3_600_000);
        self.observe();
        assert!(self.pair.engine.is_idle(), "state is left");
        assert_eq!(self.pair.engine.next_deadline(), None);
        assert!(self.handlers.values().all(Handler::is_over), "a handler was never cancelled");
    }
}

fn simulate(seed: u64, cuts_input: bool) -> World {
    let dice = |seed| Dice(ChaCha20Rng::seed_from_u64(seed));
    let mut pair = Pair::new(json!({ "rateLimit": false }));
    let timed = json!({ "name": "timed", "timeoutMs": TIMEOUT_MS });
    pair.register(chainlesschain_mcp_core::Kind::Tool, timed);
    let mut world = World {
        pair,
        dice: dice(seed),
        knife: cuts_input.then(|| dice(!seed)),
        has_middleware: seed % 2 == 1,
        clients: Vec::new(),
        connections: BTreeMap::new(),
        stalled: BTreeSet::new(),
        jobs: Vec::new(),
        requests: Vec::new(),
        handlers: BTreeMap::new(),
        output: BTreeMap::new(),
    };
    (0..3).for_each(|_| world.connect());
    (0..STEPS).for_each(|_| world.step());
    world.wind_down();
    world
}

#[test]
fn each_live_request_gets_its_own_answer_once_however_input_is_cut() {
    let seeds = std::env::var("SIMULATION_SEEDS").map_or(40, |count| count.parse().unwrap());
    let mut successes = 0;
    for seed in 0..seeds {
        let run = |cuts_input| {
            let world = std::panic::catch_unwind(|| simulate(seed, cuts_input));
            world.unwrap_or_else(|_| panic!("seed {seed} failed"))
        };
        let whole = run(false);
        assert!(whole.output == run(true).output, "seed {seed}: cutting changed the output");
        successes += whole.jobs.iter().filter(|job| job.has_succeeded).count() as u64;
    }
    assert!(successes > seeds * 10, "too few calls came through to show anything: {successes}");
}
