//! The server engine. [`Engine`] holds all state; each module beside this one adds one concern.
//!
//! A message comes in through `stream` or `http`, is admitted in `admit`, and becomes a call in
//! `calls`. `dispatch` answers it or hands it to the host, `results` shapes what comes back, and
//! `link` frames it for the connection that it came from.

mod admit;
mod asking;
mod builder;
mod calls;
mod catalog;
mod cipher;
mod cluster;
mod definition;
mod dispatch;
mod event;
mod http;
mod identity;
mod journal;
mod limits;
mod link;
mod logging;
mod metrics;
mod middleware;
mod options;
mod request;
mod results;
mod schemas;
mod session;
mod shutdown;
mod stream;
mod subscriptions;
mod tasks;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use rustc_hash::FxHashMap;

pub use self::http::{HttpRequest, Mount, OwnStream, Principal};
use crate::Millis;
pub use builder::Builder;
pub use cluster::{ClusterOptions, ClusterOrder, ClusterReport, Replica};
pub use definition::Kind;
pub use event::{Call, CallId, Connection, Event, HandlerId, IoId, Outcome, QuestionId};
pub use journal::fault_record;
pub use logging::LogLevel;
pub use options::{Options, Tls, Transport};
pub use request::Request;
use session::SessionId;

/// An MCP server as a state machine. See the [crate's documentation](crate) for its loop.
pub struct Engine {
    options: Options,
    host: builder::Host,
    identity: identity::Identity,
    catalog: catalog::Catalog,
    schemas: schemas::Schemas,

    now: Millis,
    timers: BTreeSet<(Millis, Timer)>,
    events: VecDeque<Event>,
    last_id: u64,
    random: ChaCha20Rng,
    cipher: cipher::Cipher,
    replica: Replica,
    cluster: Option<Box<cluster::Cluster>>,

    links: FxHashMap<IoId, link::Link>,
    /// Streams that may hold a line that has not been read.
    unread_streams: VecDeque<IoId>,
    /// The output that waits for clients that have stopped reading.
    backlog: usize,
    batches: FxHashMap<link::BatchId, link::Batch>,
    http: http::State,

    sessions: FxHashMap<SessionId, session::Session>,
    sessions_by_token: HashMap<Arc<str>, SessionId>,
    calls: FxHashMap<CallId, calls::OpenCall>,
    /// The size of their requests.
    retained: usize,
    questions: asking::State,
    subscriptions: subscriptions::Subscriptions,
    tasks: tasks::Tasks,
    metrics: metrics::Metrics,
    throttle: journal::Throttle,
    /// Set during a shutdown: when the calls that are left will be cancelled.
    shutdown_deadline: Option<Millis>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Call(CallId),
    Session(SessionId),
    Task(CallId),
    Heartbeat,
    Keys,
    Ping,
    Spending,
    Shutdown,
}

impl Engine {
    fn new(options: Options, host: builder::Host, seed: [u8; 32], now: Millis) -> Self {
        let mut random = ChaCha20Rng::from_seed(seed);
        let mut own_key = [0; 32];
        random.fill_bytes(&mut own_key);
        let mut engine = Self {
            identity: identity::Identity::new(&options),
            cipher: cipher::Cipher::new(options.cluster.as_ref().map_or(own_key, |it| it.key)),
            cluster: options.cluster.as_ref().map(|_| Box::default()),
            options,
            host,
            catalog: Default::default(),
            schemas: Default::default(),
            now,
            timers: Default::default(),
            events: Default::default(),
            last_id: 0,
            replica: Replica(random.next_u64()),
            links: Default::default(),
            unread_streams: Default::default(),
            backlog: 0,
            batches: Default::default(),
            http: Default::default(),
            sessions: Default::default(),
            sessions_by_token: Default::default(),
            calls: Default::default(),
            retained: 0,
            questions: Default::default(),
            subscriptions: Default::default(),
            tasks: Default::default(),
            metrics: Default::default(),
            throttle: Default::default(),
            shutdown_deadline: None,
            random,
        };
        engine.join_cluster();
        engine
    }

    /// The options that the engine was built with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The next thing for the host to do. Call it until it gives `None` after any input.
    ///
    /// Lines are read here, one at a time, so a host that reports back-pressure between two polls
    /// stops the very next request.
    pub fn poll(&mut self) -> Option<Event> {
        while self.events.is_empty() {
            self.send_questions();
            self.announce_list_changes();
            self.send_packets();
            if self.events.is_empty() && !self.read_line() {
                self.finish_shutdown_if_drained();
                break;
            }
        }
        self.events.pop_front()
    }

    /// Moves the clock. Other inputs take the time of the last tick, so tick before them.
    pub fn tick(&mut self, now: Millis) {
        self.now = self.now.max(now);
        while let Some(&(deadline, timer)) = self.timers.first()
            && deadline <= self.now
        {
            self.timers.pop_first();
            match timer {
                Timer::Call(call) => self.call_ran_out_of_time(call),
                Timer::Session(session) => self.session_ran_out_of_time(session),
                Timer::Task(call) => self.task_ran_out_of_time(call),
                Timer::Heartbeat => self.send_heartbeats(),
                Timer::Keys => self.key_deadline_passed(),
                Timer::Ping => self.ping_replicas(),
                Timer::Spending => self.share_spending(),
                Timer::Shutdown => self.cancel_remaining_calls(),
            }
        }
    }

    /// When [`tick`](Self::tick) next has work to do.
    pub fn next_deadline(&self) -> Option<Millis> {
        self.timers.first().map(|(deadline, _)| *deadline)
    }

    /// Whether the engine holds nothing for any client: no connection, session, call or task.
    pub fn is_idle(&self) -> bool {
        self.links.is_empty()
            && self.sessions.is_empty()
            && self.calls.is_empty()
            && self.batches.is_empty()
            && self.subscriptions.is_empty()
            && self.sessions_by_token.is_empty()
            && self.questions.is_empty()
            && self.tasks.is_empty()
            && self.http.is_empty()
            && self.backlog + self.retained == 0
    }

    fn emit(&mut self, event: Event) {
        match self.cluster {
            None => self.events.push_back(event),
            Some(_) => {
                let own = self.pass_back(event);
                self.events.extend(own);
            }
        }
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn after(&self, span: Millis) -> Millis {
        self.now.saturating_add(span)
    }

    fn move_timer(&mut self, timer: Timer, from: Option<Millis>, to: Option<Millis>) {
        if let Some(from) = from {
            self.timers.remove(&(from, timer));
        }
        self.timers.extend(to.map(|to| (to, timer)));
    }

    /// A name that nobody can guess, safe in a URL, a header and a JSON string.
    fn token(&mut self) -> String {
        let mut bytes = [0; 18];
        self.random.fill_bytes(&mut bytes);
        format!("{}.{}", self.replica, BASE64_URL_SAFE_NO_PAD.encode(bytes))
    }
}
