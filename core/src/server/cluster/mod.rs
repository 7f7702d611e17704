//! Many engines as one server.
//!
//! State stays where it was made, and its id names that replica. A request that arrives elsewhere
//! is passed on whole, by `http/relay`. Notifications and the use of the rate limit go to every
//! replica. Only tasks are stored, in `records`. The engine emits orders and takes reports; a link
//! in the host does the I/O, and can read none of it.

mod link;
mod packets;
mod records;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::cipher::digest;
use super::{CallId, Engine, Event};
use crate::fields::Fields;
use crate::{Error, Millis, RpcError};
pub use link::{ClusterOrder, ClusterReport, Replica};
pub(super) use packets::Frame;

/// The version of the packets. Replicas that differ in it do not hear each other.
const PROTOCOL: &str = "1";
/// Clients see sealed state, so they could try short secrets at their leisure.
const MIN_SECRET: usize = 16;

/// The `cluster` option.
pub struct ClusterOptions {
    /// Where Redis or Valkey is.
    pub url: String,
    /// What every stored key starts with. It differs with the server's name and secret.
    pub key_prefix: String,
    /// What every channel's name starts with.
    pub channel_prefix: String,
    pub(super) key: [u8; 32],
}

impl ClusterOptions {
    pub(super) fn read(options: &mut Fields, server: &str) -> Result<Option<Self>, Error> {
        let mut fields = match options.optional("cluster")? {
            None => return Ok(None),
            Some(Value::Object(members)) => Fields::new("option cluster.", members),
            Some(_) => return Err(options.error("cluster", "must be { url, secret }")),
        };
        let (url, secret) = (fields.secret("url")?, fields.secret("secret")?);
        fields.finish()?;
        if secret.len() < MIN_SECRET {
            return Err(
                fields.error("secret", format!("must have at least {MIN_SECRET} characters"))
            );
        }
        let [key, name] = ["key", "name"].map(|purpose| digest(&[purpose, server, &secret]));
        let name: String = name[..8].iter().map(|byte| format!("{byte:02x}")).collect();
        let (key_prefix, channel_prefix) =
            (format!("mcp:{name}:"), format!("mcp:{name}:{PROTOCOL}:"));
        Ok(Some(Self { url, key_prefix, channel_prefix, key }))
    }
}

#[derive(Default)]
pub(super) struct Cluster {
    has_joined: bool,
    /// Until the link says otherwise it counts as up, so that the first requests need not fail.
    is_down: bool,
    /// What was registered before the first client came is no change to anyone.
    pub has_served: bool,
    post: packets::Post,
    /// The calls that wait for a record.
    loading: BTreeSet<CallId>,
    /// When a replica was first found missing with a task that had not ended.
    absent_since: BTreeMap<Replica, Millis>,
}

fn link_is_down() -> RpcError {
    RpcError::unavailable("The other replicas cannot be reached: the cluster's link is down")
}

impl Engine {
    /// Takes what the link to the other replicas has to say.
    pub fn cluster_report(&mut self, report: ClusterReport) {
        let Some(cluster) = self.cluster.as_mut().filter(|it| it.has_joined) else { return };
        match report {
            ClusterReport::Up if cluster.is_down => {
                cluster.is_down = false;
                // What was lost meanwhile is noticed now, not at the cost of a new request.
                for replica in cluster.post.correspondents() {
                    self.tell(Some(replica), || Frame::Ping);
                }
                self.account_for_recovery();
                // The store may have lost them, or never got them.
                self.store_all_tasks();
            }
            ClusterReport::Down(cause) if !cluster.is_down => {
                cluster.is_down = true;
                cluster.absent_since.clear();
                let message = format!("The cluster's link is down: {cause}");
                self.emit(Event::Diagnostic { message, thrown_by: None });
                self.break_relays(None);
                self.fail_loads();
            }
            ClusterReport::Up | ClusterReport::Down(_) => {}
            ClusterReport::Received(packet) => self.receive_packet(&packet),
            ClusterReport::Gone { replica, after, through } => {
                cluster.post.forget(replica, through);
                self.replica_is_gone(replica, after..through);
            }
            ClusterReport::Loaded { call, value } => self.task_loaded(call, value),
        }
    }

    fn cluster(&mut self) -> &mut Cluster {
        self.cluster.as_mut().expect("only reached in a cluster")
    }

    pub(super) fn check_cluster_link(&self) -> Result<(), RpcError> {
        if self.cluster.as_ref().is_some_and(|it| it.is_down) {
            Err(link_is_down())
        } else {
            Ok(())
        }
    }

    /// The replica that made `token`, if that is another.
    pub(super) fn other_owner(&self, token: &str) -> Option<Replica> {
        Replica::named_in(token).filter(|owner| self.cluster.is_some() && *owner != self.replica)
    }

    fn order(&mut self, order: ClusterOrder) {
        self.emit(Event::Cluster(order));
    }

    pub(super) fn join_cluster(&mut self) {
        if self.cluster.as_mut().is_some_and(|it| !std::mem::replace(&mut it.has_joined, true)) {
            self.emit(Event::Cluster(ClusterOrder::Join { replica: self.replica }));
        }
    }

    pub(super) fn leave_cluster(&mut self) {
        self.send_packets();
        if self.cluster.as_mut().is_some_and(|cluster| std::mem::take(&mut **cluster).has_joined) {
            self.emit(Event::Cluster(ClusterOrder::Leave));
        }
    }
}
