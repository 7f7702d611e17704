//! Joins an engine to its replicas, through Redis or Valkey.

mod connection;
mod queue;
mod waiting;

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use chainlesschain_mcp_core::{ClusterOrder, ClusterReport};
use redis::IntoConnectionInfo;

use crate::{Engine, Event, now};
use connection::{Names, Worker};
use queue::Queue;

/// How long a shutdown waits for the last results to be stored.
const LEAVE_TIMEOUT: Duration = Duration::from_secs(2);

type Wake = Arc<dyn Fn() + Send + Sync>;

/// Does the I/O of the `cluster` option, on two threads of its own.
///
/// [`Server`](crate::Server) has one inside. With a bare [`Driver`](crate::Driver), pass every
/// event through [`filter`](Self::filter), and [`deliver`](Self::deliver) after each wake.
pub struct ClusterLink {
    client: redis::Client,
    names: Names,
    wake: Wake,
    /// Set from the engine's joining until it leaves.
    running: Option<Running>,
}

struct Running {
    orders: Arc<Queue<ClusterOrder>>,
    reports: Arc<Queue<ClusterReport>>,
    /// Disconnects when the worker has ended.
    ended: Receiver<()>,
}

impl ClusterLink {
    /// `None` if the engine has no `cluster` option. Nothing connects until the engine asks.
    /// `wake` is called from another thread when there is something to deliver.
    pub fn new(
        engine: &Engine,
        wake: impl Fn() + Send + Sync + 'static,
    ) -> io::Result<Option<Self>> {
        let Some(options) = &engine.options().cluster else { return Ok(None) };
        let client = options.url.as_str().into_connection_info().and_then(|info| {
            let settings = info.tcp_settings().clone().set_nodelay(true);
            redis::Client::open(info.set_tcp_settings(settings))
        });
        let client = client.map_err(|cause| {
            let message =
                format!("option cluster.url must be a redis:// or rediss:// URL: {cause}");
            io::Error::new(io::ErrorKind::InvalidInput, message)
        })?;
        #[cfg(feature = "tls")]
        if options.url.starts_with("rediss:") {
            // The client takes the process's provider, and panics if two are linked and none is set.
            let _ = Arc::unwrap_or_clone(crate::crypto::provider()).install_default();
        }
        let names =
            Names { keys: options.key_prefix.clone(), channels: options.channel_prefix.clone() };
        Ok(Some(Self { client, names, wake: Arc::new(wake), running: None }))
    }

    /// Gives the engine what has come from the other replicas.
    pub fn deliver(&self, engine: &mut Engine) {
        engine.tick(now());
        for report in self.running.iter().flat_map(|running| running.reports.take(Duration::ZERO)) {
            engine.cluster_report(report);
        }
    }

    /// Performs an event if it is for the link, and else gives it back.
    #[inline]
    pub fn filter(link: &mut Option<Self>, event: Event) -> Option<Event> {
        match (link, event) {
            (Some(link), Event::Cluster(order)) => link.perform(order),
            (_, event) => return Some(event),
        }
        None
    }

    fn perform(&mut self, order: ClusterOrder) {
        match order {
            ClusterOrder::Join { replica } => {
                let (orders, reports) = (Arc::default(), Arc::default());
                let (is_running, ended) = channel();
                let worker = Worker {
                    client: self.client.clone(),
                    names: self.names.clone(),
                    replica,
                    orders: Arc::clone(&orders),
                    reports: Arc::clone(&reports),
                    wake: self.wake.clone(),
                };
                worker.start(is_running);
                self.running = Some(Running { orders, reports, ended });
            }
            ClusterOrder::Leave => {
                let Some(running) = self.running.take() else { return };
                running.orders.push(ClusterOrder::Leave, 0);
                let _ = running.ended.recv_timeout(LEAVE_TIMEOUT);
            }
            order => {
                let size = match &order {
                    ClusterOrder::Send { packet: bytes, .. }
                    | ClusterOrder::Store { value: bytes, .. } => bytes.len(),
                    _ => 0,
                };
                if let Some(running) = &self.running {
                    running.orders.push(order, size);
                }
            }
        }
    }
}
