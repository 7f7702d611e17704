//! `doctor`: meets a server as clients of every revision would.

mod oauth;
mod schemas;

use std::collections::BTreeSet;

use chainlesschain_mcp_catalog::{Finding, Result, scan};
use chainlesschain_mcp_core::Revision;
use serde::Serialize;
use serde_json::json;

use crate::layout::{findings, section, table};
use crate::target::Target;
use crate::{App, FAILURE, SUCCESS};

#[derive(Serialize)]
struct Trial {
    revision: &'static str,
    /// How many tools it listed. `None` comes with an `error`.
    tools: Option<usize>,
    error: Option<String>,
}

impl App {
    pub fn doctor(&self, target: &Target) -> Result<i32> {
        let mut problems = BTreeSet::new();
        let only = target.options["protocolVersion"].as_str().and_then(Revision::parse);
        let trials = self.terminal.with_progress(|progress| {
            // Whatever it speaks, a client that detects the revision has to get through.
            progress("Connecting");
            if let Some(error) = examine(target, &mut problems)?.err() {
                problems.insert(Finding::new("connection", None, &error.message));
            }
            let revisions =
                Revision::ALL.into_iter().filter(|it| only.is_none_or(|only| only == *it));
            let attempt = |revision: Revision| {
                progress(&format!("Trying {revision}"));
                let mut target = target.clone();
                target.options["protocolVersion"] = revision.as_str().into();
                let outcome = examine(&target, &mut problems)?;
                let error = outcome.as_ref().err().map(ToString::to_string);
                Ok(Trial { revision: revision.as_str(), tools: outcome.ok(), error })
            };
            revisions.map(attempt).collect::<Result<Vec<_>>>()
        })?;
        if let Some(url) = target.options["url"].as_str() {
            let has_credentials = target.options.get("headers").is_some();
            let found = oauth::check(url, has_credentials);
            problems.extend(found.iter().map(|problem| Finding::new("oauth", None, problem)));
        }

        let problems = Vec::from_iter(problems);
        self.terminal.show(&json!({ "revisions": trials, "problems": problems }), || {
            let row = |trial: &Trial| {
                let listed = trial.tools.map(|count| format!("works; tools: {count}"));
                [trial.revision.into(), listed.or(trial.error.clone()).unwrap_or_default()]
            };
            let verdict = match problems.is_empty() {
                true => "No problems found".into(),
                false => section("Problems", &findings(&problems)),
            };
            format!(
                "{}\n\n{verdict}",
                section("Revisions", &table([""; 2], trials.iter().map(row)))
            )
        });
        Ok(if problems.is_empty() { SUCCESS } else { FAILURE })
    }
}

/// How many tools the server lists. The outer error is the user's: a bad URL, no such command.
fn examine(target: &Target, problems: &mut BTreeSet<Finding>) -> Result<Result<usize>> {
    let (count, diagnostics) = target.session(|connection, server| {
        let tools = connection.list(&server, "tools/list", "tools").inspect_err(|error| {
            let detail = format!("accepts {}, then fails tools/list: {error}", server.revision);
            problems.insert(Finding::new("protocol", None, &detail));
        })?;
        problems.extend(schemas::check(&tools));
        problems.extend(scan(&tools, server.instructions.as_deref()));
        Ok(tools.len())
    })?;
    let kind = if target.options.get("url").is_some() { "protocol" } else { "stdout-noise" };
    problems.extend(diagnostics.iter().map(|text| Finding::new(kind, None, text)));
    Ok(count)
}
