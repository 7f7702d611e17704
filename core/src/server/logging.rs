//! What a running call tells its client: progress and log messages.

use serde::{Deserialize, Serialize};
use serde_json::{Number, json};

use super::session::SessionId;
use super::{CallId, Engine, IoId, Request};
use crate::json::{self, Object};
use crate::revision::Feature;
use crate::{Error, RpcError, message};

/// The severities of RFC 5424, least first.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

impl std::str::FromStr for LogLevel {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        serde_json::from_value(name.into()).map_err(|cause| Error(format!("log level: {cause}")))
    }
}

impl Engine {
    /// Reports progress, if the client asked for it or the call is a task. A value that has not grown is dropped.
    pub fn progress(&mut self, id: CallId, done: f64, total: Option<f64>, message: Option<&str>) {
        let link = self.side_channel(id);
        let Some(call) = self.calls.get_mut(&id) else { return };
        let token = call.request.progress_token().filter(|_| link.is_some() && !call.is_task);
        if token.is_none() && !call.is_task || done <= call.last_progress {
            return;
        }
        let Some(progress) = number(done) else { return };
        call.last_progress = done;
        let message = message.filter(|_| call.request.revision.has(Feature::ProgressMessages));
        let params = Object::default()
            .with_some("progressToken", token)
            .with("progress", progress)
            .with_some("total", total.and_then(number))
            .with_some("message", message.map(json::quote))
            .to_json();
        match link.filter(|_| !call.is_task) {
            Some(link) => self
                .send_notification(link, message::notification("notifications/progress", &params)),
            None => self.note_task_progress(id, params),
        }
    }

    /// Sends `data`, which is JSON text, if the client wants messages of this level.
    pub fn log(&mut self, id: CallId, level: LogLevel, data: &str) -> Result<(), Error> {
        let data = json::replace_lone_surrogates(data);
        let data = json::checked(&data).map_err(|cause| Error(format!("log data: {cause}")))?;
        let (Some(link), Some(call)) = (self.side_channel(id), self.calls.get(&id)) else {
            return Ok(());
        };
        let least = match call.request.revision.is_modern() {
            true => call.request.log_level,
            false => {
                call.session.and_then(|id| self.sessions.get(&id)).map(|session| session.log_level)
            }
        };
        if least.is_some_and(|least| level >= least) {
            let params = format!(r#"{{"level":{},"data":{data}}}"#, json!(level));
            self.send_notification(link, message::notification("notifications/message", &params));
        }
        Ok(())
    }

    /// The link for what a call sends before its result: its own, or a legacy session's.
    pub(super) fn side_channel(&self, id: CallId) -> Option<IoId> {
        let call = self.calls.get(&id)?;
        let own = call.route?.link;
        if self.can_stream(own) {
            return Some(own);
        }
        self.standing_link(call.session.filter(|_| !call.request.revision.is_modern())?)
    }

    pub(super) fn set_log_level(
        &mut self,
        session: Option<SessionId>,
        request: &Request,
    ) -> Result<(), RpcError> {
        #[derive(Deserialize)]
        struct Params {
            level: LogLevel,
        }
        let Params { level } = request.params_as()?;
        if let Some(session) = session.and_then(|id| self.sessions.get_mut(&id)) {
            session.log_level = level;
        }
        Ok(())
    }
}

/// JSON for a finite number; a whole one has no fraction.
fn number(value: f64) -> Option<String> {
    Number::from_f64(value).map(|_| value.to_string())
}
