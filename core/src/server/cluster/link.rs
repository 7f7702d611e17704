//! What passes between the engine and its link to the other replicas.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Millis;
use crate::server::CallId;

/// The name of one engine. Each session id, task id and parked call's state begins with it.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Replica(pub u64);

impl Replica {
    /// The one that made `token`.
    pub(in crate::server) fn named_in(token: &str) -> Option<Self> {
        let (name, _) = token.split_once('.').filter(|(name, _)| name.len() == 16)?;
        u64::from_str_radix(name, 16).ok().map(Self)
    }
}

impl fmt::Display for Replica {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

/// Work for the link, from [`Event::Cluster`](crate::Event::Cluster). All bytes are encrypted.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum ClusterOrder {
    /// Connect, and keep reconnecting. Take the packets that are for `replica` or for all.
    Join { replica: Replica },
    /// Send a packet to one replica, or to all. Packets may be lost, but keep their order.
    /// `previous` is the `number` of the last one with the same `to`.
    Send { to: Option<Replica>, packet: Vec<u8>, previous: u64, number: u64 },
    /// Keep a value for `ttl`, for any replica to load.
    Store { key: String, value: Vec<u8>, ttl: Millis },
    /// Delete a stored value.
    Delete { key: String },
    /// Answer with [`ClusterReport::Loaded`], unless the link goes down first.
    Load { key: String, call: CallId },
    /// Finish the earlier orders and disconnect.
    Leave,
}

/// What the link has to say, for [`Engine::cluster_report`](crate::Engine::cluster_report).
#[derive(Debug)]
#[allow(missing_docs)]
pub enum ClusterReport {
    /// It has connected.
    Up,
    /// It is not connected, for this reason, and drops orders until it is.
    Down(String),
    /// A packet for this replica, or for all.
    Received(Vec<u8>),
    /// The replica is not there, and has got none of the packets `after` one number and `through`
    /// another: the `previous` of the first, and the `number` of the last.
    Gone { replica: Replica, after: u64, through: u64 },
    /// The stored value, if there is one.
    Loaded { call: CallId, value: Option<Vec<u8>> },
}
