//! Judges each message between a client and an installed server. What it has no quarrel with goes
//! through as the same text.

use std::borrow::Cow;
use std::collections::BTreeSet;

use chainlesschain_mcp_core::{RpcError, pick};
use serde_json::Value;

use super::{Finding, Pending, Secrets, is_pinned, name, scan};
use crate::record::Record;
use crate::store::{self, Paths};
use crate::{Registry, Result};

/// Bounds on what one server can make us keep.
const MAX_PENDING: usize = 1000;
const MAX_PENDING_BYTES: usize = 64 << 10;
const MAX_REPORTS: usize = 1000;

pub struct Guard {
    registry: Registry,
    paths: Paths,
    record: Record,
    secrets: Secrets,
    /// The tools that may be called.
    callable: BTreeSet<String>,
    /// Unapproved definitions that this session has been shown.
    held: Vec<Value>,
    reported: BTreeSet<Finding>,
    log: fn(&str),
}

impl Guard {
    pub fn new(registry: &Registry, record: Record, log: fn(&str)) -> Result<Self> {
        let paths = registry.paths(&record.id)?;
        let mut guard = Self {
            registry: registry.clone(),
            held: Pending::load(&paths)?.tools.into_values().collect(),
            paths,
            secrets: record.secrets()?,
            record,
            callable: BTreeSet::new(),
            reported: BTreeSet::new(),
            log,
        };
        guard.update_callable();
        Ok(guard)
    }

    /// The answer to a client's message that must not reach the server.
    pub fn refusal(&mut self, message: &str) -> Option<String> {
        let [id, method, params] = pick(message, ["id", "method", "params"]);
        if decode(method?) != "tools/call" {
            return None;
        }
        let tool = params.and_then(|params| pick(params, ["name"])[0]).map(decode);
        let tool = tool.unwrap_or_default();
        if !self.callable.contains(&tool) {
            self.reload();
        }
        if self.callable.contains(&tool) {
            return None;
        }
        self.report(Finding::new("call-blocked", Some(&tool), "is not approved"));
        let text = format!(
            "The tool {tool:?} is unknown, or has changed since it was approved. \
             The user can review it with `mcp-sdk approve {}`",
            self.record.id
        );
        let (id, error) =
            (id.unwrap_or("null"), RpcError::new(RpcError::INVALID_PARAMS, text).to_json());
        Some(format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{error}}}"#))
    }

    /// A server's message as the client may see it, or `None` for what is not a message.
    pub fn filter<'a>(&mut self, message: &'a str) -> Option<Cow<'a, str>> {
        let [version, id, result] = pick(message, ["jsonrpc", "id", "result"]);
        version?;
        // Any result that has tools is checked: clients differ on which ids they take as equal.
        let has_tools = result.is_some_and(|result| pick(result, ["tools"]) != [None]);
        let mut message = Cow::from(message);
        if let Some(withheld) = self.secrets.withhold_json(&message) {
            self.report(Finding::event("secret-withheld", "a secret was in the server's output"));
            message = withheld.into();
        }
        if has_tools {
            let outcome = match self.filter_tools(pick(&message, ["result"])[0]?) {
                Ok(result) => format!(r#""result":{result}"#),
                Err(cause) => {
                    let error = RpcError::new(
                        RpcError::INTERNAL_ERROR,
                        format!("Cannot check the tools: {cause}"),
                    );
                    format!(r#""error":{}"#, error.to_json())
                }
            };
            message = format!(r#"{{"jsonrpc":"2.0","id":{},{outcome}}}"#, id?).into();
        }
        // To JSON it is space. Some clients would start a new, unchecked, message at it.
        Some(if message.contains('\r') { message.replace('\r', " ").into() } else { message })
    }

    pub fn withhold<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.secrets.withhold_text(text)
    }

    fn filter_tools(&mut self, result: &str) -> serde_json::Result<Value> {
        let mut result: Value = serde_json::from_str(result)?;
        let tools: Vec<Value> = serde_json::from_value(result["tools"].take())?;
        if !tools.iter().all(|tool| is_pinned(tool, &self.record.tools)) {
            self.reload();
        }
        let (approved, others): (Vec<_>, Vec<_>) =
            tools.into_iter().partition(|tool| is_pinned(tool, &self.record.tools));
        for tool in &others {
            let is_known = self.record.tools.iter().any(|pin| name(pin) == name(tool));
            let kind = if is_known { "tool-changed" } else { "tool-added" };
            let detail = format!("is blocked until `mcp-sdk approve {}`", self.record.id);
            self.report(Finding::new(kind, Some(name(tool)), &detail));
        }
        if !others.is_empty() {
            scan(&others, None).into_iter().for_each(|finding| self.report(finding));
        }
        if let Err(error) = self.hold(&approved, others) {
            (self.log)(&error.message);
        }
        result["tools"] = approved.into();
        Ok(result)
    }

    /// Blocks `others`, here and in later sessions, and lets go of tools that have changed back.
    fn hold(&mut self, approved: &[Value], others: Vec<Value>) -> Result<()> {
        let listed: BTreeSet<_> = approved.iter().chain(&others).map(name).collect();
        self.held.retain(|tool| !listed.contains(name(tool)));
        self.held.extend(others.iter().cloned());
        self.update_callable();
        self.held.truncate(MAX_PENDING);

        let stored = Pending::load(&self.paths)?;
        let mut pending = stored.clone();
        pending.tools.retain(|tool, _| !listed.contains(tool.as_str()));
        let room = MAX_PENDING.saturating_sub(pending.tools.len());
        let kept = others.iter().filter(|tool| tool.to_string().len() <= MAX_PENDING_BYTES);
        pending.tools.extend(kept.take(room).map(|tool| (name(tool).into(), tool.clone())));
        if pending == stored { Ok(()) } else { store::save(&self.paths.pending, pending) }
    }

    /// Takes in an approval that was given while this session ran.
    fn reload(&mut self) {
        let Ok(record) = self.registry.record(&self.record.id) else { return };
        if record.download.folder == self.record.download.folder
            && record.tools != self.record.tools
        {
            self.record.tools = record.tools;
            self.update_callable();
        }
    }

    fn update_callable(&mut self) {
        self.held.retain(|tool| !is_pinned(tool, &self.record.tools));
        self.callable = self.record.tool_names().into_iter().map(Into::into).collect();
        for tool in &self.held {
            self.callable.remove(name(tool));
        }
    }

    /// Each finding is reported once a session.
    fn report(&mut self, finding: Finding) {
        if self.reported.len() < MAX_REPORTS && self.reported.insert(finding.clone()) {
            let Finding { kind, tool, detail } = &finding;
            (self.log)(&format!("{kind}: {} {detail}", tool.as_deref().unwrap_or_default()));
            if let Err(error) = self.registry.audit(&self.record.id, &finding) {
                (self.log)(&error.message);
            }
        }
    }
}

fn decode(json: &str) -> String {
    serde_json::from_str(json).unwrap_or_default()
}
