//! The commands that look at the catalog and the installed servers.

use chainlesschain_mcp_catalog::text::one_line;
use chainlesschain_mcp_catalog::{AuditEntry, Installed, Listing, Result, Setting, Update};
use serde_json::{Value, json};

use crate::layout::{findings, permissions, section, table};
use crate::terminal::note;
use crate::{App, FAILURE, SUCCESS};

impl App {
    pub fn search(&self, query: &str) -> Result<i32> {
        let found = self.registry.search(query)?;
        let row = |each: &Listing| {
            let status = status(each.reviewed, each.installed.is_some());
            [each.id.clone(), each.version.clone(), status, each.description.clone()]
        };
        self.terminal.show(&found, || match found.is_empty() {
            true => "Nothing matches. `mcp-sdk refresh` adds unreviewed servers".into(),
            false => table(["ID", "VERSION", "STATUS", "DESCRIPTION"], found.iter().map(row)),
        });
        Ok(SUCCESS)
    }

    pub fn info(&self, id: &str) -> Result<i32> {
        let listing = self.registry.detail(id)?;
        let installed = listing.installed.as_ref().map(|_| self.registry.status(id)).transpose()?;
        let granted = installed.as_ref().map_or(&listing.permissions, |it| &it.permissions);
        let sandbox = self.registry.enforcement(granted)?;
        let mut result = json!(listing);
        (result["sandbox"], result["status"]) = (json!(sandbox), json!(installed));
        self.terminal.show(&result, || {
            let Listing { title, description, package, version, settings, .. } = &listing;
            let status = status(listing.reviewed, installed.is_some());
            let about = format!("{}\n{} {version} ({status})", one_line(description), package.name);
            let mut sections = vec![section(title, &about)];
            sections.push(section("Permissions", &permissions(granted, &sandbox)));
            if !settings.is_empty() {
                let rows = settings.iter().map(|setting| setting_row(setting, installed.as_ref()));
                sections.push(section("Settings, for --set NAME=VALUE", &table([""; 3], rows)));
            }
            if let Some(it) = &installed {
                let rows = [
                    ["Version".into(), it.version.clone()],
                    ["Data".into(), it.data.display().to_string()],
                    ["Tools".into(), it.tools.join(", ")],
                ];
                sections.push(section("Installed", &table([""; 2], rows)));
                if !it.findings.is_empty() {
                    sections.push(section("Findings", &findings(&it.findings)));
                }
            }
            sections.join("\n\n")
        });
        Ok(SUCCESS)
    }

    pub fn list(&self) -> Result<i32> {
        let installed = self.registry.installed()?;
        let row = |each: &Installed| {
            let mut status = status(each.reviewed, false);
            if !each.blocked.is_empty() {
                status += &format!(", {} blocked: mcp-sdk approve {}", each.blocked.len(), each.id);
            }
            [each.id.clone(), each.version.clone(), each.tools.len().to_string(), status]
        };
        self.terminal.show(&installed, || match installed.is_empty() {
            true => NOTHING_INSTALLED.into(),
            false => table(["ID", "VERSION", "TOOLS", "STATUS"], installed.iter().map(row)),
        });
        self.note_unreadable()
    }

    /// Names the servers that a list has left out, and gives the exit code.
    fn note_unreadable(&self) -> Result<i32> {
        let faults = self.registry.unreadable()?;
        faults.iter().for_each(|fault| note(&format!("mcp-sdk: {fault}")));
        Ok(if faults.is_empty() { SUCCESS } else { FAILURE })
    }

    pub fn uninstall(&self, id: &str, purge: bool) -> Result<i32> {
        let data = if purge { None } else { Some(self.registry.status(id)?.data) };
        let removed = self.registry.uninstall(id, purge)?;
        self.terminal.show(&json!({ "id": id, "removed": removed }), || match data {
            Some(data) => format!("Removed {id}. Its data stays in {}", data.display()),
            None if removed => format!("Removed {id} and its data"),
            None => format!("{id} is not installed, and now has no data"),
        });
        Ok(SUCCESS)
    }

    pub fn outdated(&self) -> Result<i32> {
        let updates = self.terminal.with_progress(|progress| {
            progress("Asking the package managers");
            self.registry.check_updates()
        })?;
        let row = |each: &Update| {
            let latest = each.latest.clone().unwrap_or("?".into());
            let status = if each.outdated { "outdated" } else { "up to date" };
            let status = each.error.clone().unwrap_or(status.into());
            [each.id.clone(), each.installed.clone(), each.catalog.clone(), latest, status]
        };
        self.terminal.show(&updates, || match updates.is_empty() {
            true => NOTHING_INSTALLED.into(),
            false => {
                table(["ID", "INSTALLED", "CATALOG", "LATEST", "STATUS"], updates.iter().map(row))
            }
        });
        let code = self.note_unreadable()?;
        Ok(if updates.iter().any(|each| each.error.is_some()) { FAILURE } else { code })
    }

    pub fn refresh(&self, url: Option<&str>) -> Result<i32> {
        let result =
            self.terminal.with_progress(|progress| self.registry.refresh(url, progress))?;
        let (entries, skipped) = (result.entries, result.skipped);
        self.terminal.show(&result, || match &result.error {
            Some(error) => format!("{}\nKept the {entries} unreviewed entries", one_line(error)),
            None => {
                format!("{entries} unreviewed entries; {skipped} more cannot be installed here")
            }
        });
        Ok(if result.updated { SUCCESS } else { FAILURE })
    }

    pub fn audit(&self, id: Option<&str>) -> Result<i32> {
        let entries = self.registry.audit_log(id)?;
        let row = |AuditEntry { time, id, finding }: &AuditEntry| {
            let tool = finding.tool.as_deref().unwrap_or_default();
            [time.as_str(), id, &finding.kind, tool, &finding.detail].map(String::from)
        };
        let titles = ["TIME", "ID", "KIND", "TOOL", "DETAIL"];
        self.terminal.show(&entries, || table(titles, entries.iter().map(row)));
        Ok(SUCCESS)
    }
}

const NOTHING_INSTALLED: &str = "Nothing is installed. `mcp-sdk search` lists the catalog";

fn status(reviewed: bool, installed: bool) -> String {
    let review = if reviewed { "reviewed" } else { "unreviewed" };
    format!("{review}{}", if installed { ", installed" } else { "" })
}

fn setting_row(setting: &Setting, installed: Option<&Installed>) -> [String; 3] {
    let value = match installed.and_then(|it| it.config.get(&setting.name)) {
        Some(Value::String(text)) => text.clone(),
        Some(values) => values.to_string(),
        None if setting.required && setting.default.is_none() => "(required)".into(),
        None => setting.default.clone().unwrap_or_default(),
    };
    let mut about = setting.description.clone();
    if !setting.choices.is_empty() {
        about += &format!(" ({})", setting.choices.join(" or "));
    }
    about += if setting.repeated { " (repeatable)" } else { "" };
    [setting.name.clone(), value, about]
}
