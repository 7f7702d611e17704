//! The operator's log: one JSON object a line, so that nothing a client sends can forge a record.

use std::net::IpAddr;

use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::calls::OpenCall;
use super::metrics::Ending;
use super::request::Method;
use super::{Engine, Event, Kind, Principal};
use crate::{Millis, RpcError, json};

/// Refusals cost their sender nothing, so they must not fill the disk.
const MAX_REFUSALS_A_SECOND: u32 = 10;

#[derive(Clone, Copy, Default, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    /// Each request that ends.
    Info,
    /// Each HTTP request that is turned away.
    #[default]
    Warn,
    /// The server's own faults.
    Error,
}

#[derive(Default)]
pub(super) struct Throttle {
    second: Millis,
    written: u32,
    left_out: u64,
}

/// The log record of a fault that no hook took: an [`Event::Diagnostic`], or one of the host's
/// own. `detail` is the exception with its stack. For a terminal, it is laid out for a person.
pub fn fault_record(
    now: Millis,
    message: &str,
    reference: Option<&str>,
    detail: Option<&str>,
    for_terminal: bool,
) -> String {
    if !for_terminal {
        return record(
            now,
            Level::Error,
            "fault",
            json!({ "message": message, "reference": reference, "error": detail }),
        );
    }
    let mut text = String::from("[mcp] ");
    for character in message
        .chars()
        .chain(detail.into_iter().flat_map(|detail| "\n".chars().chain(detail.chars())))
    {
        match character {
            '\n' => text.push_str("\n    "),
            _ if character.is_control() => text.extend(character.escape_default()),
            _ => text.push(character),
        }
    }
    text
}

fn record(now: Millis, level: Level, event: &str, fields: Value) -> String {
    let mut record = json!({ "time": now, "level": level, "event": event });
    for (name, value) in
        fields.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
    {
        record[name] = value.clone();
    }
    json::on_one_line(record.to_string())
}

impl Engine {
    fn is_logging(&self, level: Level) -> bool {
        self.options.log_to_stderr && level >= self.options.log_level
    }

    /// Counts a call that has ended, and logs it. Neither its arguments nor its result are shown.
    pub(super) fn account_for_call(&mut self, call: &OpenCall, ending: Ending) {
        let (request, duration) = (&call.request, self.now - call.started);
        let tool = match (request.method, &call.definition) {
            (Method::CallTool, Some(tool)) => Some(tool),
            (Method::CallTool, None) => {
                request.target().ok().and_then(|name| self.catalog.get(Kind::Tool, &name))
            }
            _ => None,
        };
        let tool = tool.map(|tool| tool.key.as_str());
        let custom = call.definition.as_ref().map_or("(unknown)", |definition| &definition.key);
        let method = request.method.name().unwrap_or(custom);
        self.metrics.methods.record(method, ending, duration);
        if let Some(tool) = tool {
            self.metrics.tools.record(tool, ending, duration);
        }
        if self.is_logging(Level::Info) {
            let fields = json!({
                "method": method,
                "tool": tool,
                "outcome": ending,
                "durationMs": duration,
                "protocolVersion": request.revision.as_str(),
                "principal": request.principal().map(Principal::id),
            });
            self.emit(Event::Log(record(self.now, Level::Info, "request", fields)));
        }
    }

    pub(super) fn account_for_recovery(&mut self) {
        if self.is_logging(Level::Warn) {
            let fields = json!({ "message": "The cluster's link is up again" });
            self.emit(Event::Log(record(self.now, Level::Warn, "cluster", fields)));
        }
    }

    pub(super) fn account_for_refusal(&mut self, refusal: &RpcError, peer: Option<IpAddr>) {
        *self.metrics.refusals.entry(refusal.status.as_u16()).or_default() += 1;
        // Clients probe for routes and revisions as a matter of course.
        let is_routine =
            [StatusCode::BAD_REQUEST, StatusCode::NOT_FOUND, StatusCode::METHOD_NOT_ALLOWED]
                .contains(&refusal.status);
        let level = if is_routine { Level::Info } else { Level::Warn };
        if !self.is_logging(level) {
            return;
        }
        let throttle = &mut self.throttle;
        if std::mem::replace(&mut throttle.second, self.now / 1000) != self.now / 1000 {
            throttle.written = 0;
        }
        if throttle.written == MAX_REFUSALS_A_SECOND {
            throttle.left_out += 1;
            return;
        }
        throttle.written += 1;
        let fields = json!({
            "status": refusal.status.as_u16(),
            "message": refusal.message(),
            "peer": peer,
            "leftOut": Some(std::mem::take(&mut throttle.left_out)).filter(|count| *count > 0),
        });
        self.emit(Event::Log(record(self.now, level, "refused", fields)));
    }
}
