//! What a server may touch.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::entry::{DeclaredFiles, Entry};
use crate::settings::{self, Values};
use crate::{Error, Result};

/// Every server can also read the system's programs and its own package, and write its own data.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permissions {
    pub files: Vec<Grant>,
    /// All of it or none, loopback included.
    pub network: bool,
    /// The variables that its entry sets. It inherits none of the user's but the locale.
    pub environment: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    pub path: PathBuf,
    pub access: Access,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    ReadOnly,
    ReadWrite,
}

/// What the user grants beyond what the entry declares.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Allow {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub network: bool,
}

impl Allow {
    pub(crate) fn resolved(&self) -> Result<Self> {
        let resolve = |paths: &[PathBuf]| -> Result<_> {
            paths.iter().map(|path| settings::existing_path(path)).collect()
        };
        Ok(Self { read: resolve(&self.read)?, write: resolve(&self.write)?, network: self.network })
    }
}

impl Permissions {
    pub(crate) fn declared(entry: &Entry) -> Self {
        let grant = |files: &DeclaredFiles| Grant {
            path: format!("{{{}}}", files.setting).into(),
            access: access(entry, files, &Values::new()),
        };
        Self {
            files: entry.meta.permissions.files.iter().map(grant).collect(),
            network: entry.meta.permissions.network,
            environment: entry.environment.iter().map(|input| input.name.clone()).collect(),
        }
    }

    pub(crate) fn granted(
        entry: &Entry,
        values: &Values,
        allow: &Allow,
        home: &Path,
    ) -> Result<Self> {
        let mut files = Vec::new();
        for declared in &entry.meta.permissions.files {
            for value in values.get(&declared.setting).into_iter().flatten() {
                let mut path = settings::existing_path(Path::new(value))?;
                if declared.parent {
                    path.pop();
                }
                files.push(Grant { path, access: access(entry, declared, values) });
            }
        }
        for (paths, access) in [(&allow.read, Access::ReadOnly), (&allow.write, Access::ReadWrite)]
        {
            files.extend(paths.iter().map(|path| Grant { path: path.clone(), access }));
        }
        let overlaps =
            |grant: &&Grant| home.starts_with(&grant.path) || grant.path.starts_with(home);
        if let Some(grant) = files.iter().find(overlaps) {
            return Err(Error::invalid(format!(
                "Granting {} would expose {}, where every server's secrets and approvals are. \
                 Choose a narrower folder",
                grant.path.display(),
                home.display()
            )));
        }
        let declared = Self::declared(entry);
        Ok(Self { files, network: declared.network || allow.network, ..declared })
    }

    /// Whether `other` asks for nothing more than this.
    pub fn covers(&self, other: &Self) -> bool {
        let has = |wanted: &Grant| {
            (self.files.iter())
                .any(|held| wanted.path.starts_with(&held.path) && wanted.access <= held.access)
        };
        other.files.iter().all(has)
            && (self.network || !other.network)
            && other.environment.iter().all(|name| self.environment.contains(name))
    }
}

fn access(entry: &Entry, files: &DeclaredFiles, values: &Values) -> Access {
    let setting = |name: &str| {
        let default = entry.settings.iter().find(|each| each.name == name)?.default.as_ref();
        values.get(name).and_then(|given| given.first()).or(default)
    };
    let name = files.access.strip_prefix('{').and_then(|rest| rest.strip_suffix('}'));
    let is_writable = name.and_then(setting).unwrap_or(&files.access) == "read-write";
    if is_writable { Access::ReadWrite } else { Access::ReadOnly }
}
