//! What is known of an installed server.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::clients::Link;
use crate::entry::Entry;
use crate::error::Context;
use crate::packages::Download;
use crate::settings::Values;
use crate::watch::{self, Secrets, WITHHELD};
use crate::{Allow, Error, ErrorKind, Finding, Permissions, Registry, Result, store};

/// `installed.json`. It is one file, secrets included, so that one rename commits an install.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    pub id: String,
    pub version: String,
    /// The `server.json` that was approved.
    pub server: Value,
    pub built_in: bool,
    pub settings: Values,
    pub allow: Allow,
    pub permissions: Permissions,
    pub allow_unsandboxed: bool,
    pub download: Download,
    /// The approved definitions. A tool that differs between revisions has several.
    pub tools: Vec<Value>,
    pub findings: Vec<Finding>,
    pub clients: Vec<Link>,
}

/// An installed server, without its secrets.
#[derive(Debug, Serialize)]
pub struct Installed {
    pub id: String,
    pub title: String,
    pub version: String,
    /// Whether it is a built-in entry, at the version that the entry pins.
    pub reviewed: bool,
    /// What the user set: text, or a list for a repeated setting.
    pub config: BTreeMap<String, Value>,
    pub permissions: Permissions,
    /// The names of the approved tools.
    pub tools: Vec<String>,
    /// Tools that have changed or appeared since, and wait for approval.
    pub blocked: Vec<String>,
    pub findings: Vec<Finding>,
    /// The folder that outlives updates.
    pub data: PathBuf,
    /// The client config files that launch it.
    pub clients: Vec<PathBuf>,
    /// Every package that came with it, as `name@version`.
    pub resolved: BTreeSet<String>,
}

impl Record {
    pub fn entry(&self) -> Result<Entry> {
        Entry::parse(self.server.clone(), self.built_in)
    }

    pub fn secrets(&self) -> Result<Secrets> {
        let settings = self.entry()?.settings.into_iter().filter(|setting| setting.secret);
        Ok(Secrets::new(settings.filter_map(|setting| self.settings.get(&setting.name)).flatten()))
    }

    pub fn tool_names(&self) -> BTreeSet<&str> {
        self.tools.iter().map(watch::name).collect()
    }
}

impl Registry {
    /// Every installed server, by id, but for the [`unreadable`](Self::unreadable) ones.
    pub fn installed(&self) -> Result<Vec<Installed>> {
        Ok(self.records()?.into_iter().filter_map(|record| self.describe(record).ok()).collect())
    }

    /// What is wrong with each server whose files cannot be read. It does not stop the others.
    pub fn unreadable(&self) -> Result<Vec<Error>> {
        let fault = |record: Result<Record>| record.and_then(|it| self.describe(it)).err();
        Ok(self.load_records()?.filter_map(fault).collect())
    }

    /// One installed server.
    pub fn status(&self, id: &str) -> Result<Installed> {
        self.describe(self.record(id)?)
    }

    pub(crate) fn find_record(&self, id: &str) -> Result<Option<Record>> {
        match store::load::<Record>(&self.paths(id)?.record)? {
            // Where file names ignore case, two ids can share a folder.
            Some(record) if record.id != id => {
                Err(Error::invalid(format!("{id} clashes with the installed {}", record.id)))
            }
            record => Ok(record),
        }
    }

    pub(crate) fn record(&self, id: &str) -> Result<Record> {
        self.find_record(id)?.ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("{id} is not installed: mcp-sdk install {id}"))
        })
    }

    pub(crate) fn records(&self) -> Result<Vec<Record>> {
        let mut records: Vec<_> = self.load_records()?.flatten().collect();
        records.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(records)
    }

    fn load_records(&self) -> Result<impl Iterator<Item = Result<Record>>> {
        let servers = self.home.join("servers");
        let folders = store::if_present(fs::read_dir(&servers)).cannot("read", &servers)?;
        Ok((folders.into_iter().flatten().flatten())
            .filter(|folder| folder.path().is_dir())
            .filter_map(|folder| store::load(&folder.path().join("installed.json")).transpose()))
    }

    pub(crate) fn describe(&self, record: Record) -> Result<Installed> {
        let (entry, paths) = (record.entry()?, self.paths(&record.id)?);
        let config = entry.settings.iter().filter_map(|setting| {
            let shown = match record.settings.get(&setting.name)?.as_slice() {
                _ if setting.secret => WITHHELD.into(),
                [value] if !setting.repeated => value.as_str().into(),
                values => values.into(),
            };
            Some((setting.name.clone(), shown))
        });
        Ok(Installed {
            config: config.collect(),
            tools: record.tool_names().into_iter().map(Into::into).collect(),
            blocked: watch::Pending::load(&paths)?.tools.into_keys().collect(),
            reviewed: entry.reviewed && entry.package.version == record.version,
            id: record.id,
            title: entry.title,
            version: record.version,
            permissions: record.permissions,
            findings: record.findings,
            data: paths.data,
            clients: record.clients.into_iter().map(|link| link.path).collect(),
            resolved: record.download.resolved,
        })
    }
}
