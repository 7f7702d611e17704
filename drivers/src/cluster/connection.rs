//! Speaks to Redis. One thread carries out orders, and another listens for packets.
//!
//! A replica is there while it is subscribed to its channel and keeps renewing a key. The first
//! ends with its process, and the second with its machine. Neither needs the host's loop, so a
//! handler that blocks does not make its replica look dead.
//!
//! Its packets wait in a list, and an empty message on its channel says to fetch them. If they were
//! published, a few large results at once would make Redis drop the subscriber as too slow.

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

use chainlesschain_mcp_core::{ClusterOrder, ClusterReport, Replica};
use redis::{Commands, Connection, RedisError, RedisResult, Value};

use super::Wake;
use super::queue::Queue;
use super::waiting::Waiting;

const RENEWAL: Duration = Duration::from_secs(1);
/// For a reply, and for a replica to renew its key.
const TIMEOUT: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(100);

/// Adds packets to a replica's inbox, and gives whether it was there.
const DELIVER: &str = "
local channel, inbox = KEYS[1], KEYS[2]
if redis.call('EXISTS', channel) == 0 or redis.call('PUBSUB', 'NUMSUB', channel)[2] == 0 then
  return 0
end
for _, packet in ipairs(ARGV) do
  if redis.call('RPUSH', inbox, packet) == 1 then redis.call('PUBLISH', channel, '') end
end
redis.call('PEXPIRE', inbox, 60000)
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

    fn inbox(&self, replica: Replica) -> String {
        self.channel(Some(replica)) + ":inbox"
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

impl Worker {
    /// `is_running` is dropped when the work has ended.
    pub fn start(self, is_running: Sender<()>) {
        let worker = Arc::new(self);
        thread::spawn(move || {
            let mut grace = Duration::ZERO;
            while let Err(cause) = worker.serve(grace) {
                // After an outage, the others may still be waiting on connections that hang.
                grace = TIMEOUT;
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

    /// Works on one set of connections, until the last order or until one fails.
    fn serve(self: &Arc<Self>, grace: Duration) -> RedisResult<()> {
        let mut connection = self.connect()?;
        // Their senders may have told their clients that we are gone.
        connection.del::<_, ()>(self.names.inbox(self.replica))?;
        let (worker, (tell, heard)) = (self.clone(), channel());
        thread::spawn(move || tell.send(worker.listen(&tell)));
        heard.recv().unwrap_or(Ok(()))?;
        self.renew(&mut connection)?;
        self.report(ClusterReport::Up, 0);

        let (mut waiting, mut renewed) = (Waiting::new(grace), Instant::now());
        loop {
            let (orders, is_last) = self.take_orders(RETRY);
            self.carry_out(orders, &mut waiting, &mut connection)?;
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
    fn listen(&self, tell: &Sender<RedisResult<()>>) -> RedisResult<()> {
        let (mut subscription, mut connection) = (self.connect()?, self.connect()?);
        let mut subscriber = subscription.as_pubsub();
        subscriber.subscribe(self.names.channel(Some(self.replica)))?;
        subscriber.subscribe(self.names.channel(None))?;
        let (mut fetch, inbox) = (redis::pipe(), self.names.inbox(self.replica));
        fetch.atomic().lrange(&inbox, 0, -1).del(&inbox).ignore();
        while tell.send(Ok(())).is_ok() {
            let (packets,): (Vec<Vec<u8>>,) = fetch.query(&mut connection)?;
            packets.into_iter().for_each(|packet| self.receive(packet));
            loop {
                match subscriber.get_message()?.get_payload_bytes() {
                    [] => break,
                    broadcast => self.receive(broadcast.to_vec()),
                }
            }
        }
        Ok(())
    }

    fn receive(&self, packet: Vec<u8>) {
        let size = packet.len();
        self.report(ClusterReport::Received(packet), size);
    }

    /// One round trip serves all that has gathered during the last.
    fn carry_out(
        &self,
        orders: Vec<ClusterOrder>,
        waiting: &mut Waiting,
        connection: &mut Connection,
    ) -> RedisResult<()> {
        let (mut commands, mut loading) = (redis::pipe(), Vec::new());
        for order in orders {
            match order {
                ClusterOrder::Send { to: Some(replica), packet, previous, number } => {
                    waiting.add(replica, packet, previous, number);
                }
                ClusterOrder::Send { to: None, packet, .. } => {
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
        for (replica, packets) in waiting.attempts() {
            let keys = [self.names.channel(Some(replica)), self.names.inbox(replica)];
            commands.cmd("EVAL").arg(DELIVER).arg(keys.len()).arg(&keys).arg(packets);
        }
        if commands.is_empty() {
            return Ok(());
        }
        let mut replies = commands.query::<Vec<Value>>(connection)?.into_iter();
        for (call, reply) in loading.into_iter().zip(&mut replies) {
            let value = redis::from_redis_value(reply).map_err(RedisError::from)?;
            self.report(ClusterReport::Loaded { call, value }, 0);
        }
        waiting.settle(replies.map(|reply| reply == Value::Int(1)), |gone| self.report(gone, 0));
        Ok(())
    }
}
