//! What replicas say to each other, and how they notice that some of it was lost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{ClusterOrder, Replica};
use crate::server::Engine;
use crate::server::http::{Caller, Relayed};

/// A change here needs a new `PROTOCOL`, in the module above.
#[derive(Deserialize, Serialize)]
pub(in crate::server) enum Frame {
    /// Part of an HTTP exchange, which has this number where it arrived.
    Relay(u64, Relayed),
    /// Asks for a `Pong`, whose packet shows whether earlier ones were lost.
    Ping,
    Pong,
    /// Some of your packets were lost.
    Reset,
    ResourceUpdated(String),
    ListChanged(String),
    Notification {
        method: String,
        params: String,
    },
    SseEvent {
        session_id: Option<String>,
        name: String,
        data: String,
    },
    /// What callers have used of the rate limit since the last of these.
    Spent(Vec<(Caller, usize)>),
}

#[derive(Deserialize, Serialize)]
struct Packet {
    from: Replica,
    to: Option<Replica>,
    number: u64,
    /// The number of the last packet with the same `from` and `to`.
    previous: u64,
    frames: Vec<Frame>,
}

#[derive(Default)]
pub(super) struct Post {
    /// All that one replica is told between two polls goes in one packet.
    unsent: BTreeMap<Option<Replica>, Vec<Frame>>,
    last_sent: BTreeMap<Option<Replica>, u64>,
    last_received: BTreeMap<(Replica, Option<Replica>), u64>,
}

impl Post {
    /// The replicas that have been sent a packet of their own.
    pub fn correspondents(&self) -> Vec<Replica> {
        self.last_sent.keys().flatten().copied().collect()
    }

    /// Clients can name any number of replicas that never were.
    pub fn forget(&mut self, replica: Replica, through: u64) {
        if self.last_sent.get(&Some(replica)) == Some(&through) {
            self.last_sent.remove(&Some(replica));
        }
    }
}

impl Engine {
    /// Tells one replica, or all the others. Outside a cluster the frame is never made.
    pub(in crate::server) fn tell(&mut self, to: Option<Replica>, frame: impl FnOnce() -> Frame) {
        if let Some(cluster) = self.cluster.as_mut().filter(|it| it.has_joined) {
            cluster.post.unsent.entry(to).or_default().push(frame());
        }
    }

    pub(in crate::server) fn send_packets(&mut self) {
        while let Some((to, frames)) =
            self.cluster.as_mut().and_then(|it| it.post.unsent.pop_first())
        {
            let number = self.next_id();
            let previous = self.cluster().post.last_sent.insert(to, number).unwrap_or(0);
            let packet = Packet { from: self.replica, to, number, previous, frames };
            let plain = postcard::to_allocvec(&packet).expect("every frame has a known length");
            let packet = self.encrypt(&["packet"], &plain);
            self.order(ClusterOrder::Send { to, packet, previous, number });
        }
    }

    /// One that is forged, repeated, our own or another's is ignored.
    pub(super) fn receive_packet(&mut self, sealed: &[u8]) {
        let packet =
            self.decrypt(&["packet"], sealed).and_then(|it| postcard::from_bytes(&it).ok());
        let Some(Packet { from, to, number, previous, frames }) = packet else { return };
        if from == self.replica || to.is_some_and(|to| to != self.replica) {
            return;
        }
        self.cluster().absent_since.remove(&from);
        let last = self.cluster().post.last_received.entry((from, to)).or_default();
        if number <= *last {
            return;
        }
        if std::mem::replace(last, number) != previous && to.is_some() {
            self.tell(Some(from), || Frame::Reset);
            self.break_relays(Some(from));
        }
        for frame in frames {
            self.receive_frame(from, frame);
        }
    }

    fn receive_frame(&mut self, from: Replica, frame: Frame) {
        match frame {
            Frame::Relay(number, part) => self.receive_relayed(from, number, part),
            Frame::Ping => self.tell(Some(from), || Frame::Pong),
            Frame::Pong => {}
            Frame::Reset => self.break_relays(Some(from)),
            Frame::ResourceUpdated(uri) => self.publish_resource_update(&uri),
            Frame::ListChanged(method) => self.publish_list_change(&method),
            Frame::Notification { method, params } => self.publish_notification(&method, &params),
            Frame::SseEvent { session_id, name, data } => {
                self.publish_sse_event(session_id.as_deref(), &name, &data);
            }
            Frame::Spent(costs) => self.count_spending_elsewhere(costs),
        }
    }
}
