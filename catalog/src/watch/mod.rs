//! Pins a server's tools when the user approves them, and notices what is suspicious.

mod audit;
mod guard;
mod scanner;
mod secrets;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use chainlesschain_mcp_core::Revision;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::connection::Connection;
use crate::error::Context;
use crate::record::Record;
use crate::store::{self, Paths};
use crate::{Error, ErrorKind, Installed, Registry, Result};
pub use audit::{AuditEntry, Finding};
pub(crate) use guard::Guard;
pub use scanner::scan;
pub(crate) use secrets::{Secrets, WITHHELD};

/// A server's tools, for the user to approve.
#[derive(Debug, Serialize)]
pub struct Review {
    pub id: String,
    pub version: String,
    /// How they differ from the approved ones.
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
    /// The definitions that approval pins.
    pub tools: Vec<Value>,
}

impl Review {
    /// Whether an install must show this to the user before it commits.
    pub fn is_news(&self, is_first: bool) -> bool {
        if is_first { !self.findings.is_empty() } else { !self.changes.is_empty() }
    }
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub tool: String,
    /// `added`, `changed` or `removed`.
    pub kind: &'static str,
    /// A unified diff of the definition.
    pub diff: String,
}

/// `pending.json`: definitions that the relay held back. A server may show them only after hours
/// of use, so a review cannot count on seeing them again.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pending {
    pub tools: BTreeMap<String, Value>,
}

impl Pending {
    pub fn load(paths: &Paths) -> Result<Self> {
        Ok(store::load(&paths.pending)?.unwrap_or_default())
    }
}

pub(crate) fn name(tool: &Value) -> &str {
    tool["name"].as_str().unwrap_or_default()
}

/// Whether `tool` is one of `pins` in every member, but for those that older revisions leave out.
fn is_pinned(tool: &Value, pins: &[Value]) -> bool {
    // Any server's, so not read from the engine's table of revisions.
    const NEWER: [&str; 6] =
        ["title", "annotations", "outputSchema", "icons", "execution", "_meta"];
    let Some(tool) = tool.as_object() else { return false };
    pins.iter().filter_map(Value::as_object).any(|pin| {
        pin.get("name") == tool.get("name")
            && tool.iter().all(|(key, value)| pin.get(key) == Some(value))
            && pin.keys().all(|key| tool.contains_key(key) || NEWER.contains(&key.as_str()))
    })
}

impl Registry {
    /// Starts an installed server, and compares its tools with the approved ones.
    pub fn review(&self, id: &str) -> Result<Review> {
        let record = self.record(id)?;
        let pending = Pending::load(&self.paths(id)?)?;
        self.examine(&record, &self.paths(id)?.data, pending.tools.into_values().collect())
    }

    /// Pins exactly what the review showed.
    pub fn approve(&self, review: Review) -> Result<Installed> {
        let _lock = self.paths(&review.id)?.lock(&review.id)?;
        let mut record = self.record(&review.id)?;
        if record.version != review.version {
            let message = format!("{} was updated after this review. Try again", record.id);
            return Err(Error::new(ErrorKind::Busy, message));
        }
        self.pin(&mut record, review, "approved")?;
        self.describe(record)
    }

    pub(crate) fn pin(&self, record: &mut Record, review: Review, event: &str) -> Result<()> {
        let paths = self.paths(&record.id)?;
        let changes = review.changes.iter().map(|each| format!("{} {}", each.tool, each.kind));
        let detail: Vec<_> = [record.version.clone()].into_iter().chain(changes).collect();
        (record.tools, record.findings) = (review.tools, review.findings);
        store::save(&paths.record, &*record)?;
        store::if_present(fs::remove_file(&paths.pending)).cannot("remove", &paths.pending)?;
        self.audit(&record.id, &Finding::event(event, &detail.join(", ")))?;
        record.findings.iter().try_for_each(|finding| self.audit(&record.id, finding))
    }

    /// Starts the server with `data` as its data folder, and reviews its tools.
    pub(crate) fn examine(
        &self,
        record: &Record,
        data: &Path,
        pending: Vec<Value>,
    ) -> Result<Review> {
        let secrets = record.secrets()?;
        let (listed, instructions) = (self.list_tools(record, data))
            .map_err(|error| Error::new(error.kind, secrets.withhold_text(&error.message)))?;
        let mut tools = Vec::new();
        for mut tool in listed.into_iter().chain(pending) {
            secrets.withhold(&mut tool);
            if !is_pinned(&tool, &tools) {
                tools.push(tool);
            }
        }

        let instructions = instructions.map(|text| secrets.withhold_text(&text).into_owned());
        let mut findings = scan(&tools, instructions.as_deref());
        for other in self.records()?.iter().filter(|other| other.id != record.id) {
            findings.extend(scanner::shadowing(&tools, &other.id, &other.tool_names()));
        }
        let (id, version) = (record.id.clone(), record.version.clone());
        Ok(Review { id, version, changes: changes(&record.tools, &tools), findings, tools })
    }

    /// The tools of both eras, which a server may define differently, and its instructions.
    fn list_tools(&self, record: &Record, data: &Path) -> Result<(Vec<Value>, Option<String>)> {
        let launch = self.launch(record, data)?;
        let spawn = || launch.spawn();
        let list = |options| -> Result<_> {
            let mut connection = Connection::new(options, Some(&spawn))?;
            let server = connection.connect()?;
            Ok((connection.list(&server, "tools/list", "tools")?, server))
        };
        let (mut tools, server) = list(json!({}))?;
        // A server need not speak the older era at all.
        if server.revision.is_modern()
            && let Ok((more, _)) =
                list(json!({ "protocolVersion": Revision::LATEST_LEGACY.as_str() }))
        {
            tools.extend(more);
        }
        // A definition that names the data folder must be pinned as it will be in use.
        let (trial, real) = (data.to_string_lossy(), self.paths(&record.id)?.data);
        tools.iter_mut().for_each(|tool| replace_text(tool, &trial, &real.to_string_lossy()));
        Ok((tools, server.instructions))
    }
}

fn replace_text(value: &mut Value, from: &str, to: &str) {
    match value {
        Value::String(text) => *text = text.replace(from, to),
        Value::Array(items) => items.iter_mut().for_each(|item| replace_text(item, from, to)),
        Value::Object(members) => members.values_mut().for_each(|it| replace_text(it, from, to)),
        _ => {}
    }
}

fn changes(approved: &[Value], current: &[Value]) -> Vec<Change> {
    let change = |tool: &str, kind, old: Option<&Value>, new: Option<&Value>| {
        let [old, new] = [old, new].map(|definition| {
            definition.cloned().map_or(String::new(), |mut definition| {
                definition.sort_all_objects();
                format!("{definition:#}\n")
            })
        });
        let mut differ = similar::TextDiff::configure();
        let diff = differ.timeout(std::time::Duration::from_secs(1)).diff_lines(&old, &new);
        Change { tool: tool.into(), kind, diff: diff.unified_diff().to_string() }
    };
    let mut changes = Vec::new();
    for new in current.iter().filter(|tool| !is_pinned(tool, approved)) {
        let old = approved.iter().find(|old| name(old) == name(new));
        changes.push(change(name(new), old.map_or("added", |_| "changed"), old, Some(new)));
    }
    let mut seen: BTreeSet<_> = current.iter().map(name).collect();
    let removed = approved.iter().filter(|old| seen.insert(name(old)));
    changes.extend(removed.map(|old| change(name(old), "removed", Some(old), None)));
    changes
}
