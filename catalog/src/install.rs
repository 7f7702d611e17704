//! Installs, updates and removes servers.

use std::collections::BTreeMap;
use std::fs;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::TempDir;

use crate::entry::Entry;
use crate::error::Context;
use crate::packages::{self, Download, is_newer};
use crate::record::Record;
use crate::settings::{self, Values};
use crate::store::{self, Lock, Paths};
use crate::{
    Allow, Enforcement, Error, ErrorKind, Installed, Package, Permissions, Registry, Result,
    Review, Setting,
};

/// What to install. Whatever is left out stays as it is for a server that is installed.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Request {
    /// Settings by name. `null` or empty text unsets one.
    pub config: BTreeMap<String, Value>,
    /// An exact version or `latest`. By default the catalog's, unless a newer one is installed.
    pub version: Option<String>,
    pub allow: Option<Allow>,
    /// Consent to run the server where there is no sandbox.
    pub allow_unsandboxed: bool,
}

/// What an install would do, for the user to approve.
#[derive(Serialize)]
pub struct Plan {
    pub id: String,
    pub package: Package,
    pub reviewed: bool,
    /// The version that it replaces.
    pub installed: Option<String>,
    pub permissions: Permissions,
    /// Whether it asks for more trust than the user has given this server so far.
    pub widens: bool,
    pub sandbox: Enforcement,
    /// Required settings that still lack a value. With any, the plan cannot be staged.
    pub missing: Vec<Setting>,
    #[serde(skip)]
    inputs: Inputs,
}

struct Inputs {
    entry: Entry,
    settings: Values,
    allow: Allow,
    allow_unsandboxed: bool,
    earlier: Option<Record>,
}

/// A server that is downloaded and has answered. Dropping it leaves everything as it was.
pub struct Staged<'a> {
    registry: &'a Registry,
    record: Record,
    review: Review,
    /// `None` when the installed package is used again.
    folder: Option<TempDir>,
    paths: Paths,
    lock: Lock,
}

#[derive(Debug, Serialize)]
pub struct Update {
    pub id: String,
    pub installed: String,
    /// What a plain update installs, if it is newer.
    pub catalog: String,
    /// The newest version that npm or pip knows. `None` comes with an `error`.
    pub latest: Option<String>,
    pub outdated: bool,
    pub error: Option<String>,
}

impl Plan {
    /// Fails for what would stop [`Registry::stage`] at once, so that nobody is asked in vain.
    pub fn check(&self) -> Result<()> {
        if let Some(Setting { name, description, .. }) = self.missing.first() {
            let id = &self.id;
            return Err(Error::invalid(format!("{id} needs the setting {name} ({description})")));
        }
        self.sandbox.require(&self.id, self.inputs.allow_unsandboxed)
    }
}

impl Registry {
    pub fn plan(&self, id: &str, request: &Request) -> Result<Plan> {
        let (entry, earlier) = (self.entry(id)?, self.find_record(id)?);
        let version = match (request.version.as_deref(), &earlier) {
            (Some("latest"), _) => packages::latest(&entry)?,
            (Some(version), _) => version.into(),
            (None, Some(earlier)) if is_newer(&earlier.version, &entry.package.version) => {
                earlier.version.clone()
            }
            (None, _) => entry.package.version.clone(),
        };
        if !entry.package.registry.is_version(&version) {
            return Err(Error::invalid(format!("{version:?} is not an exact version or `latest`")));
        }
        let kept = earlier.as_ref().map(|earlier| earlier.settings.clone()).unwrap_or_default();
        let settings = settings::merge(&entry, &kept, &request.config)?;
        let allow = request.allow.as_ref().or(earlier.as_ref().map(|earlier| &earlier.allow));
        let allow = allow.map(Allow::resolved).transpose()?.unwrap_or_default();
        let permissions = Permissions::granted(&entry, &settings, &allow, &self.home)?;
        let was_unsandboxed = earlier.as_ref().is_some_and(|earlier| earlier.allow_unsandboxed);
        let allow_unsandboxed = request.allow_unsandboxed || was_unsandboxed;
        let is_trusted = |earlier: &Record| {
            earlier.permissions.covers(&permissions)
                && allow_unsandboxed == was_unsandboxed
                && earlier.entry().is_ok_and(|old| old.package.is_release_of(&entry.package))
        };
        Ok(Plan {
            id: id.into(),
            reviewed: entry.reviewed && version == entry.package.version,
            package: Package { version, ..entry.package.clone() },
            installed: earlier.as_ref().map(|earlier| earlier.version.clone()),
            widens: !earlier.as_ref().is_some_and(is_trusted),
            sandbox: self.enforcement(&permissions)?,
            permissions,
            missing: settings::missing(&entry, &settings),
            inputs: Inputs { entry, settings, allow, allow_unsandboxed, earlier },
        })
    }

    pub fn stage(&self, plan: Plan, progress: &dyn Fn(&str)) -> Result<Staged<'_>> {
        plan.check()?;
        let Plan { id, package, permissions, inputs, .. } = plan;
        let Inputs { entry, earlier, .. } = inputs;
        let paths = self.paths(&id)?;
        let lock = paths.lock(&id)?;
        if self.find_record(&id)? != earlier {
            return Err(Error::new(ErrorKind::Busy, format!("{id} has just changed. Try again")));
        }
        paths.sweep(&lock, earlier.as_ref().map(|earlier| earlier.download.folder.as_str()));

        let reusable = earlier.as_ref().filter(|earlier| {
            (&earlier.server, &earlier.version) == (&entry.source, &package.version)
                && earlier.download.is_intact(&paths)
        });
        let (download, folder) = match reusable {
            Some(earlier) => (earlier.download.clone(), None),
            None => Download::new(&entry, &package, &paths, progress)
                .map(|(download, folder)| (download, Some(folder)))?,
        };
        let (tools, clients) = earlier.map(|old| (old.tools, old.clients)).unwrap_or_default();
        let record = Record {
            id,
            version: package.version,
            server: entry.source,
            built_in: entry.reviewed,
            settings: inputs.settings,
            allow: inputs.allow,
            permissions,
            allow_unsandboxed: inputs.allow_unsandboxed,
            download,
            tools,
            findings: Vec::new(),
            clients,
        };
        progress("Starting the server and listing its tools");
        // A release that is then refused must not have migrated the data. If we die, a sweep
        // removes this folder.
        let scratch = TempDir::new_in(&paths.packages).cannot("write", &paths.packages)?;
        let review = self.examine(&record, scratch.path(), Vec::new())?;
        Ok(Staged { registry: self, record, review, folder, paths, lock })
    }

    /// Removes a server, its settings and its entries in clients; with `purge`, its data too.
    /// Gives whether it was installed.
    pub fn uninstall(&self, id: &str, purge: bool) -> Result<bool> {
        let paths = self.paths(id)?;
        if !paths.folder.exists() && !paths.data.exists() {
            return Ok(false);
        }
        let lock = paths.lock(id)?;
        let record = self.find_record(id)?;
        if let Some(record) = &record {
            record.clients.iter().try_for_each(|link| link.remove(id, &self.home))?;
            fs::remove_file(&paths.record).cannot("remove", &paths.record)?;
            self.audit(id, &crate::Finding::event("uninstalled", &record.version))?;
        }
        store::if_present(fs::remove_file(&paths.pending)).cannot("remove", &paths.pending)?;
        paths.sweep(&lock, None);
        if purge {
            store::if_present(fs::remove_dir_all(&paths.data)).cannot("remove", &paths.data)?;
        }
        Ok(record.is_some())
    }

    /// Asks npm and pip about every installed server.
    pub fn check_updates(&self) -> Result<Vec<Update>> {
        let check = |record: Record| {
            let entry = self.entry(&record.id)?;
            let (latest, error) = match packages::latest(&entry) {
                Ok(latest) => (Some(latest), None),
                Err(error) => (None, Some(error.message)),
            };
            let catalog = entry.package.version;
            let outdated =
                latest.iter().chain([&catalog]).any(|new| is_newer(new, &record.version));
            Ok(Update {
                id: record.id,
                installed: record.version,
                catalog,
                latest,
                outdated,
                error,
            })
        };
        self.records()?.into_iter().map(check).collect()
    }
}

impl Staged<'_> {
    /// The tools that [`commit`](Self::commit) approves.
    pub fn review(&self) -> &Review {
        &self.review
    }

    pub fn commit(mut self) -> Result<Installed> {
        // From here a failure leaves the folder to a later sweep: the record may name it already.
        let _ = self.folder.take().map(TempDir::keep);
        self.registry.pin(&mut self.record, self.review, "installed")?;
        self.paths.sweep(&self.lock, Some(&self.record.download.folder));
        self.registry.describe(self.record)
    }
}

impl Package {
    fn is_release_of(&self, other: &Self) -> bool {
        (self.registry, &self.name) == (other.registry, &other.name)
    }
}
