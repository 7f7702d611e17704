//! Downloads packages with the user's own npm and pip, which bring the user's own mirrors.

mod npm;
mod pip;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::entry::{Entry, is_word};
use crate::error::Context;
use crate::store::{self, Paths};
use crate::{Error, Package, Result, process};

const INSTALL_LIMIT: Duration = Duration::from_secs(15 * 60);
const QUERY_LIMIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Manager {
    Npm,
    Pypi,
}

/// The Node or Python that a package was installed for. A client's `PATH` may lack it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Runtime {
    pub path: PathBuf,
    pub version: String,
    /// Where its `bin` and `lib` are.
    pub prefix: PathBuf,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Download {
    /// The name of its folder. Each download has a new one, as a virtual environment cannot move.
    pub folder: String,
    /// What to run, within that folder.
    pub program: PathBuf,
    pub runtime: Runtime,
    pub resolved: BTreeSet<String>,
}

impl Manager {
    pub(crate) fn is_name(self, name: &str) -> bool {
        match (self, name.strip_prefix('@').and_then(|scoped| scoped.split_once('/'))) {
            (Self::Npm, Some((scope, name))) => is_word(scope, "._-") && is_word(name, "._-"),
            _ => is_word(name, "._-"),
        }
    }

    /// Whether `version` names one release. To npm, `1` and `1.2` are ranges.
    pub(crate) fn is_version(self, version: &str) -> bool {
        let release = version.split(['-', '+']).next().unwrap_or_default();
        let parts: Vec<_> = release.split('.').map(str::parse::<u64>).collect();
        is_word(version, ".+-!")
            && match self {
                Self::Npm => matches!(parts[..], [Ok(_), Ok(_), Ok(_)]),
                Self::Pypi => version.starts_with(|first: char| first.is_ascii_digit()),
            }
    }
}

impl Download {
    pub fn new(
        entry: &Entry,
        package: &Package,
        paths: &Paths,
        progress: &dyn Fn(&str),
    ) -> Result<(Self, TempDir)> {
        progress("Checking the runtime");
        let runtime = Runtime::find(entry)?;
        store::create_private_folder(&paths.packages)?;
        let name = format!("{}-", package.version);
        let folder =
            TempDir::with_prefix_in(name, &paths.packages).cannot("write", &paths.packages)?;
        progress(&format!("Installing {} {}", package.name, package.version));
        let (program, resolved) = match package.registry {
            Manager::Npm => npm::install(package, folder.path())?,
            Manager::Pypi => pip::install(package, folder.path(), &runtime)?,
        };
        for (name, text) in &entry.meta.support_files {
            fs::write(folder.path().join(name), text).cannot("write", folder.path())?;
        }
        let name = folder.path().file_name().unwrap_or_default().to_string_lossy().into();
        Ok((Self { folder: name, program, runtime, resolved }, folder))
    }

    pub fn is_intact(&self, paths: &Paths) -> bool {
        self.runtime.path.is_file()
            && paths.packages.join(&self.folder).join(&self.program).is_file()
    }
}

impl Runtime {
    /// The first one on `PATH` that is new enough.
    fn find(entry: &Entry) -> Result<Self> {
        let (title, names, describe, least): (_, &[_], &[_], _) = match entry.package.registry {
            Manager::Npm => ("Node", &["node"], &npm::DESCRIBE, "18"),
            Manager::Pypi => ("Python", &pip::PYTHONS, &pip::DESCRIBE, "3.10"),
        };
        let least = entry.meta.runtime.as_deref().unwrap_or(least);
        let mut too_old = None;
        for program in names.iter().filter_map(|name| which::which(name).ok()) {
            let json = process::output(Command::new(program).args(describe), QUERY_LIMIT);
            match json.ok().and_then(|json| serde_json::from_str::<Self>(&json).ok()) {
                Some(found) if !is_newer(least, &found.version) => return Ok(found),
                found => too_old = too_old.or(found),
            }
        }
        let found = too_old.map_or("none works on PATH".into(), |old| {
            format!("{} is {}", old.path.display(), old.version)
        });
        Err(Error::unsupported(format!("{} needs {title} {least} or later, and {found}", entry.id)))
    }
}

pub(crate) fn latest(entry: &Entry) -> Result<String> {
    // The settings of whatever project the user stands in apply here no more than to an install.
    let empty = TempDir::new().cannot("write", &std::env::temp_dir())?;
    match entry.package.registry {
        Manager::Npm => npm::latest(&entry.package.name, empty.path()),
        Manager::Pypi => pip::latest(&entry.package.name, empty.path(), &Runtime::find(entry)?),
    }
}

/// Orders the versions of npm, PyPI, Node and Python alike: by their numbers, and then with a
/// pre-release before its release and a `.post` release after it.
pub(crate) fn is_newer(version: &str, than: &str) -> bool {
    fn numbers(text: &str) -> Vec<u64> {
        let parts = text.split(|each: char| !each.is_ascii_digit());
        parts.filter_map(|part| part.parse().ok()).collect()
    }
    let key = |version: &str| {
        let version = version.split('+').next().unwrap_or(version);
        let end = version.find(|each: char| !each.is_ascii_digit() && each != '.');
        let (release, suffix) = version.split_at(end.unwrap_or(version.len()));
        let mut release = numbers(release);
        release.resize(release.len().max(4), 0);
        let stage = suffix.replace(|each: char| !each.is_ascii_alphabetic(), "");
        (release, stage == "post", suffix.is_empty(), stage, numbers(suffix))
    };
    key(version) > key(than)
}

fn read_json(path: &Path) -> Result<serde_json::Value> {
    serde_json::from_slice(&fs::read(path).cannot("read", path)?).cannot("read", path)
}
