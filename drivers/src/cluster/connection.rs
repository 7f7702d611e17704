//! Speaks to Redis. One thread carries out orders, and another listens for packets.
//!
//! A replica is there while it is subscribed to its channel and keeps renewing a key. The first
//! ends with its process, and the second with its machine. Neither needs the host's loop, so a
//! handler that blocks does not make its replica look dead.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use chainlesschain_mcp_core::{ClusterOrder, ClusterReport, Replica};
use redis::{Connection, RedisError, RedisResult, Value};

use super::Wake;
use super::queue::Queue;

const RENEWAL: Duration = Duration::from_secs(1);
/// For a reply, and for a replica to renew its key.
const TIMEOUT: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(100);
/// A replica that is not there may only be reconnecting, so its packets wait this long.
const ABSENCE: Duration = Duration::from_millis(1500);

/// Publishes packets to a replica, all or none, and gives whether it was there.
const DELIVER: &str = "
if redis.call('EXISTS', KEYS[1]) == 0 then return 0 end
for i = 1, #ARGV do
  if redis.call('PUBLISH', KEYS[1], ARGV[i]) == 0 then return 0 end
end
return 1";

#[derive(Clone)]
pub(super) struct Names {
    pub keys: String,
    pub channels: String,
}

impl Names {
    /// A replica's channel is also the name of the key that it renews.
    fn channel(&self, replica: Option<Replica>) -> String {
        format!("{}{}", self.channels, replica.map_or("all".into(), |replica| replica.to_string()))
    }

    fn key(&self, key: &str) -> String {
        format!("{}{key}", self.keys)
    }
}

pub(super) struct Worker {
    pub client: redis::Client,
    pub names: Names,
    pub replica: Replica,
    pub orders: Arc<Queue<ClusterOrder>>,
    pub reports: Arc<Queue<ClusterReport>>,
    pub wake: Wake,
}

/// For each replica, the packets that it has yet to get, and since when.
type Undelivered = BTreeMap<Replica, (Instant, Vec<Vec<u8>>)>;

impl Worker {
    /// `is_running` is dropped when the work has ended.
    pub fn start(self, is_running: Sender<()>) {
        let worker = Arc::new(self);
        thread::spawn(move || {
            while let Err(cause) = worker.serve() {
                worker.report(ClusterReport::Down(cause.to_string()), 0);
                thread::sleep(RETRY);
                if worker.take_orders(Duration::ZERO).1 {
                    break;
                }
            }
            drop(is_running);
        });
    }

    fn report(&self, report: ClusterReport, size: usize) {
        if self.reports.push(report, size) {
            (self.wake)();
        }
    }

    /// Also gives whether they are the last: the engine has left, or has been dropped.
    fn take_orders(&self, timeout: Duration) -> (Vec<ClusterOrder>, bool) {
        let is_abandoned = Arc::strong_count(&self.orders) == 1;
        let orders = self.orders.take(timeout);
        let is_last = is_abandoned || matches!(orders.last(), Some(ClusterOrder::Leave));
        (orders, is_last)
    }

    fn connect(&self) -> RedisResult<Connection> {
        let connection = self.client.get_connection_with_timeout(TIMEOUT)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        connection.set_write_timeout(Some(TIMEOUT))?;
        Ok(connection)
    }

    /// Works on one pair of connections, until the last order or until either fails.
    fn serve(self: &Arc<Self>) -> RedisResult<()> {
        let (mut connection, subscriber) = (self.connect()?, self.connect()?);
        let (worker, (tell, heard)) = (self.clone(), channel());
        thread::spawn(move || tell.send(worker.listen(subscriber, &tell)));
        heard.recv().unwrap_or(Ok(()))?;
        self.renew(&mut connection)?;
        self.report(ClusterReport::Up, 0);

        let (mut undelivered, mut renewed) = (Undelivered::new(), Instant::now());
        loop {
            let (orders, is_last) = self.take_orders(RETRY);
            self.carry_out(orders, &mut undelivered, &mut connection)?;
            if is_last {
                // The listener needs one more message to see that it is not wanted.
                drop(heard);
                let own = self.names.channel(Some(self.replica));
                let _ = redis::pipe().del(&own).publish(&own, "").exec(&mut connection);
                return Ok(());
            }
            heard.try_iter().collect::<RedisResult<()>>()?;
            if renewed.elapsed() >= RENEWAL {
                self.renew(&mut connection)?;
                renewed = Instant::now();
            }
        }
    }

    /// The empty message shows the listener that its connection is alive.
    fn renew(&self, connection: &mut Connection) -> RedisResult<()> {
        let own = self.names.channel(Some(self.replica));
        redis::pipe()
            .pset_ex(&own, 1, TIMEOUT.as_millis() as u64)
            .publish(&own, "")
            .exec(connection)
    }

    /// Says `Ok` once it has subscribed, and at each empty message. It ends when nobody hears that.
    fn listen(
        &self,
        mut connection: Connection,
        tell: &Sender<RedisResult<()>>,
    ) -> RedisResult<()> {
        let mut subscriber = connection.as_pubsub();
        subscriber.subscribe(self.names.channel(Some(self.replica)))?;
        subscriber.subscribe(self.names.channel(None))?;
        while tell.send(Ok(())).is_ok() {
            loop {
                let packet: Vec<u8> = subscriber.get_message()?.get_payload_bytes().to_vec();
                match packet.len() {
                    0 => break,
                    size => self.report(ClusterReport::Received(packet), size),
                }
            }
        }
        Ok(())
    }

    /// One round trip serves all that has gathered during the last.
    fn carry_out(
        &self,
        orders: Vec<ClusterOrder>,
        undelivered: &mut Undelivered,
        connection: &mut Connection,
    ) -> RedisResult<()> {
        let (mut commands, mut loading) = (redis::pipe(), Vec::new());
        for order in orders {
            match order {
                ClusterOrder::Send { to: Some(replica), packet } => {
                    undelivered
                        .entry(replica)
                        .or_insert((Instant::now(), Vec::new()))
                        .1
                        .push(packet);
                }
                ClusterOrder::Send { to: None, packet } => {
                    commands.publish(self.names.channel(None), packet).ignore();
                }
                ClusterOrder::Store { key, value, ttl } => {
                    commands.pset_ex(self.names.key(&key), value, ttl.max(1)).ignore();
                }
                ClusterOrder::Delete { key } => {
                    commands.del(self.names.key(&key)).ignore();
                }
                ClusterOrder::Load { key, call } => {
                    commands.get(self.names.key(&key));
                    loading.push(call);
                }
                ClusterOrder::Join { .. } | ClusterOrder::Leave => {}
            }
        }
        for (replica, (_, packets)) in undelivered.iter() {
            commands
                .cmd("EVAL")
                .arg(DELIVER)
                .arg(1)
                .arg(self.names.channel(Some(*replica)))
                .arg(packets);
        }
        if commands.is_empty() {
            return Ok(());
        }
        let mut replies = commands.query::<Vec<Value>>(connection)?.into_iter();
        for (call, reply) in loading.into_iter().zip(&mut replies) {
            let value = redis::from_redis_value(reply).map_err(RedisError::from)?;
            self.report(ClusterReport::Loaded { call, value }, 0);
        }
        undelivered.retain(|replica, (since, _)| {
            let is_absent = replies.next() != Some(Value::Int(1));
            let is_gone = is_absent && since.elapsed() >= ABSENCE;
            if is_gone {
                self.report(ClusterReport::Gone(*replica), 0);
            }
            is_absent && !is_gone
        });
        Ok(())
    }
}
