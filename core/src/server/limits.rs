//! What bounds the memory and time that clients can take.

use crate::fields::Fields;
use crate::{Error, Millis};

/// A legacy client's name and capabilities, which its session keeps.
pub(crate) const MAX_CLIENT_DESCRIPTION: usize = 64 << 10;
pub(crate) const MAX_URI: usize = 8 << 10;
pub(crate) const MAX_SUBSCRIPTIONS_EACH: usize = 10_000;
/// Questions that one call may have open.
pub(crate) const MAX_QUESTIONS: usize = 1000;
/// Times that one request may run its handler again with new answers.
pub(crate) const MAX_ROUNDS: u32 = 32;
/// Unreadable lines in a row that get an error. Two peers can answer each other's errors forever.
pub(crate) const MAX_BAD_LINES: u32 = 100;
/// Output for one client that has stopped reading, and for all such clients together.
pub(crate) const MAX_BACKLOG_EACH: usize = 16 << 20;
pub(crate) const MAX_BACKLOG: usize = 256 << 20;
/// Request bodies that are still arriving, all together. Small ones are always taken.
pub(crate) const MAX_ARRIVING: usize = 256 << 20;
/// The same for the requests of open calls, parked ones included.
pub(crate) const MAX_RETAINED: usize = 512 << 20;
pub(crate) const SMALL_BODY: usize = 16 << 10;
/// For custom auth to decide. It is noticed at a heartbeat.
pub(crate) const AUTH_TIMEOUT: Millis = 30_000;
/// Events kept for clients that resume a stream.
pub(crate) const MAX_REPLAY_SIZE: usize = 32 << 20;
pub(crate) const MAX_REPLAY_AGE: Millis = 5 * 60_000;
/// The results of tasks that have ended.
pub(crate) const MAX_TASK_RESULTS: usize = 256 << 20;

/// The limits that the `limits` option can change.
pub(crate) struct Limits {
    pub max_calls: usize,
    pub max_parked_calls: usize,
    pub max_sessions: usize,
    pub max_subscriptions: usize,
    pub max_tasks: usize,
    pub question_timeout: Millis,
    pub task_timeout: Millis,
    pub task_result: Millis,
    pub session_idle: Millis,
    pub shutdown_grace: Millis,
}

impl Limits {
    pub fn read(mut fields: Fields) -> Result<Self, Error> {
        let limits = Self {
            max_calls: fields.positive("maxCalls")?.unwrap_or(50_000),
            max_parked_calls: fields.positive("maxParkedCalls")?.unwrap_or(10_000),
            max_sessions: fields.positive("maxSessions")?.unwrap_or(50_000),
            max_subscriptions: fields.positive("maxSubscriptions")?.unwrap_or(100_000),
            max_tasks: fields.positive("maxTasks")?.unwrap_or(10_000),
            task_timeout: fields.positive("taskTimeoutMs")?.unwrap_or(24 * 60 * 60_000),
            task_result: fields.positive("taskResultMs")?.unwrap_or(60 * 60_000),
            question_timeout: fields.positive("questionTimeoutMs")?.unwrap_or(10 * 60_000),
            session_idle: fields.positive("sessionIdleMs")?.unwrap_or(60 * 60_000),
            shutdown_grace: fields.optional("shutdownGraceMs")?.unwrap_or(5000),
        };
        fields.finish()?;
        Ok(limits)
    }
}
