//! The commands that ask for approval: `install`, `update` and `approve`.

use std::collections::BTreeMap;

use chainlesschain_mcp_catalog::{Allow, Error, Installed, Plan, Request, Result, Review};
use serde_json::{Value, json};

use crate::arguments::Install;
use crate::layout::{findings, permissions, section};
use crate::terminal::note;
use crate::{App, SUCCESS, exit_code};

impl App {
    pub fn install(&self, install: Install) -> Result<i32> {
        let Install { id, allow_read: read, allow_write: write, allow_network: network, .. } =
            install;
        let mut request = Request {
            config: settings(&install.set)?,
            version: install.version,
            allow: Some(Allow { read, write, network })
                .filter(|allow| install.revoke || *allow != Allow::default()),
            allow_unsandboxed: install.allow_unsandboxed,
        };
        install.client.iter().try_for_each(|&client| self.registry.check_client(&id, client))?;
        if self.terminal.can_ask() {
            for setting in self.registry.plan(&id, &request)?.missing {
                request
                    .config
                    .insert(setting.name.clone(), self.terminal.ask_for(&setting)?.into());
            }
        }
        self.carry_out(self.registry.plan(&id, &request)?)?;
        let mut lines = Vec::new();
        for client in install.client {
            let path = self.registry.add_to_client(&id, client, &self.launcher)?;
            lines.push(format!("Added it to {}. Restart that client to use it", path.display()));
        }
        let installed = self.registry.status(&id)?;
        if installed.clients.is_empty() {
            lines.push(format!("To use it: mcp-sdk install {id} --client NAME"));
        }
        self.terminal.show(&installed, || [vec![summary(&installed)], lines].concat().join("\n"));
        Ok(SUCCESS)
    }

    /// One server's failure does not stop the others.
    pub fn update(&self, mut ids: Vec<String>, latest: bool) -> Result<i32> {
        if ids.is_empty() {
            ids = self.registry.installed()?.into_iter().map(|server| server.id).collect();
        }
        let request = Request { version: latest.then(|| "latest".into()), ..Default::default() };
        let update = |id: &str| {
            let installed = self.registry.status(id)?.version;
            let plan = self.registry.plan(id, &request)?;
            (plan.package.version != installed).then(|| self.carry_out(plan)).transpose()
        };
        let (mut updated, mut code) = (Vec::new(), SUCCESS);
        for id in ids {
            match update(&id) {
                Ok(installed) => updated.extend(installed),
                Err(error) => {
                    note(&format!("mcp-sdk: {id} was not updated: {error}"));
                    code = exit_code(error.kind);
                }
            }
        }
        self.terminal.show(&updated, || match (updated.is_empty(), latest || code != SUCCESS) {
            (true, true) => "Nothing was updated".into(),
            (true, false) => "The catalog has nothing newer. --latest looks beyond it".into(),
            _ => updated.iter().map(summary).collect::<Vec<_>>().join("\n"),
        });
        Ok(code)
    }

    pub fn approve(&self, id: &str) -> Result<i32> {
        let review = self.registry.review(id)?;
        show_review(&review, true);
        let changes = json!(review.changes);
        let outcome = if review.changes.is_empty() {
            format!("The tools of {id} are as you approved them")
        } else {
            self.terminal.confirm("Approve these changes?")?;
            self.registry.approve(review)?;
            format!("Approved. Clients see the tools of {id} when they next list them")
        };
        self.terminal.show(&json!({ "id": id, "changes": changes }), || outcome);
        Ok(SUCCESS)
    }

    fn carry_out(&self, plan: Plan) -> Result<Installed> {
        plan.check()?;
        let package = &plan.package;
        let warning = if plan.reviewed { "" } else { ", which is UNREVIEWED" };
        let title = format!("{}: {} {}{warning}", plan.id, package.name, package.version);
        note(&section(&title, &permissions(&plan.permissions, &plan.sandbox)));
        let is_first = plan.installed.is_none();
        if plan.widens {
            let more = "This is more than it had. Allow it?";
            self.terminal.confirm(if is_first {
                "Install it with these permissions?"
            } else {
                more
            })?;
        }
        let staged = self.terminal.with_progress(|progress| self.registry.stage(plan, progress))?;
        let review = staged.review();
        show_review(review, !is_first);
        if review.is_news(is_first) {
            self.terminal.confirm("Approve these tools?")?;
        }
        staged.commit()
    }
}

fn settings(assignments: &[String]) -> Result<BTreeMap<String, Value>> {
    let mut settings = BTreeMap::<_, Vec<_>>::new();
    for assignment in assignments {
        // The error does not quote it: it may be a secret.
        let pair = assignment.split_once('=');
        let (name, value) = pair.ok_or_else(|| Error::invalid("--set takes NAME=VALUE"))?;
        settings.entry(name).or_default().push(value);
    }
    Ok(settings.into_iter().map(|(name, values)| (name.into(), values.into())).collect())
}

fn summary(Installed { id, version, tools, .. }: &Installed) -> String {
    format!(
        "Installed {id} {version}, with {} tool{}",
        tools.len(),
        if tools.len() == 1 { "" } else { "s" }
    )
}

fn show_review(review: &Review, with_changes: bool) {
    for change in review.changes.iter().filter(|_| with_changes) {
        note(&section(&format!("Tool {}: {}", change.kind, change.tool), &change.diff));
    }
    if !review.findings.is_empty() {
        note(&section("Findings", &findings(&review.findings)));
    }
}
