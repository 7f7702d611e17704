//! Packets that their replica has yet to get, and when to give that replica up.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use chainlesschain_mcp_core::{ClusterReport, Replica};

/// A replica that is not there may only be reconnecting, so its packets wait this long.
const ABSENCE: Duration = Duration::from_millis(1500);
const PROBE_INTERVAL: Duration = Duration::from_millis(100);
/// Clients can name any number of replicas that never were.
const MAX_REMEMBERED: usize = 1000;

pub(super) struct Waiting {
    by_replica: BTreeMap<Replica, Packets>,
    /// Those that were given up, and are not waited for again.
    gone: Vec<Replica>,
    /// Until then nobody is given up.
    grace: Instant,
}

struct Packets {
    packets: Vec<Vec<u8>>,
    after: u64,
    through: u64,
    since: Instant,
    /// While the replica is absent: when to ask for it again, without sending the packets.
    next_probe: Option<Instant>,
    is_attempted: bool,
}

impl Waiting {
    pub fn new(grace: Duration) -> Self {
        Self { by_replica: BTreeMap::new(), gone: Vec::new(), grace: Instant::now() + grace }
    }

    pub fn add(&mut self, to: Replica, packet: Vec<u8>, previous: u64, number: u64) {
        let waiting = self.by_replica.entry(to).or_insert_with(|| Packets {
            packets: Vec::new(),
            after: previous,
            through: number,
            since: Instant::now(),
            next_probe: None,
            is_attempted: false,
        });
        waiting.packets.push(packet);
        waiting.through = number;
    }

    /// What to deliver now. No packets means only to ask whether the replica is there.
    pub fn attempts(&mut self) -> impl Iterator<Item = (Replica, &[Vec<u8>])> {
        let now = Instant::now();
        self.by_replica.iter_mut().filter_map(move |(replica, waiting)| {
            waiting.is_attempted = waiting.next_probe.is_none_or(|at| at <= now);
            let packets = if waiting.next_probe.is_none() { &waiting.packets[..] } else { &[] };
            waiting.is_attempted.then_some((*replica, packets))
        })
    }

    /// Takes whether the replica of each attempt was there, and reports those that are given up.
    pub fn settle(
        &mut self,
        mut presences: impl Iterator<Item = bool>,
        mut report: impl FnMut(ClusterReport),
    ) {
        let now = Instant::now();
        self.by_replica.retain(|&replica, waiting| {
            if !waiting.is_attempted {
                return true;
            }
            if presences.next() == Some(true) {
                self.gone.retain(|gone| *gone != replica);
                return waiting.next_probe.take().is_some();
            }
            waiting.next_probe = Some(now + PROBE_INTERVAL);
            if !self.gone.contains(&replica) {
                if now < self.grace.max(waiting.since + ABSENCE) {
                    return true;
                }
                self.gone.insert(0, replica);
                self.gone.truncate(MAX_REMEMBERED);
            }
            report(ClusterReport::Gone { replica, after: waiting.after, through: waiting.through });
            false
        });
    }
}
