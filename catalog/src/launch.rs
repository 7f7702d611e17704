//! Starts an installed server inside its sandbox.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Child;

use crate::record::Record;
use crate::sandbox::{Job, Sandbox};
use crate::settings::{self, Placeholders};
use crate::{Access, Enforcement, Error, Grant, Manager, Registry, Result, store};

/// What a server inherits of the user's environment.
const INHERITED: &[&str] = if cfg!(windows) {
    &["PATH", "PATHEXT", "SystemRoot", "SystemDrive", "ComSpec", "ProgramFiles"]
} else {
    &["LANG", "LC_ALL", "TZ"]
};
const SYSTEM_PATH: &str = "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin";

pub(crate) struct Launch {
    job: Job,
    sandbox: Sandbox,
    pub enforcement: Enforcement,
    _package: File,
}

impl Launch {
    pub fn spawn(&self) -> Result<Child> {
        self.sandbox.spawn(&self.job)
    }
}

impl Registry {
    /// What this machine would enforce for a server with these permissions.
    pub fn enforcement(&self, permissions: &crate::Permissions) -> Result<Enforcement> {
        Ok(Sandbox::hiding(&self.home)?.enforcement(permissions))
    }

    /// `data` is the folder that it gets as its own.
    pub(crate) fn launch(&self, record: &Record, data: &Path) -> Result<Launch> {
        let Record { id, download, permissions, .. } = record;
        let (entry, paths) = (record.entry()?, self.paths(id)?);
        let sandbox = Sandbox::hiding(&self.home)?;
        let enforcement = sandbox.enforcement(permissions);
        enforcement.require(id, record.allow_unsandboxed)?;
        if !download.is_intact(&paths) {
            return Err(Error::failed(format!(
                "The package of {id}, or {}, is gone. `mcp-sdk install {id}` repairs it",
                download.runtime.path.display()
            )));
        }
        for Grant { path, .. } in &permissions.files {
            if settings::existing_path(path)? != *path {
                let path = path.display();
                return Err(Error::failed(format!("{path} has become a link since its approval")));
            }
        }
        let package = paths.packages.join(&download.folder);
        let temporary = data.join(".tmp");
        store::create_private_folder(&temporary)?;
        for name in &entry.meta.data_files {
            // This follows no link that the server has left. One that is there already is fine.
            let _ = File::create_new(data.join(name));
        }
        let folders = [("data", data), ("package", &package)];
        let placeholders = Placeholders::new(&entry, &record.settings, &folders);

        let mut command = vec![package.join(&download.program).into_os_string()];
        if entry.package.registry == Manager::Npm {
            command.insert(0, download.runtime.path.clone().into());
        }
        for input in &entry.arguments {
            for value in placeholders.fill(&input.template()) {
                command.extend(input.words(value).into_iter().map(Into::into));
            }
        }

        let mut environment = base_environment(&download.runtime.prefix, data, &temporary);
        for input in &entry.environment {
            let values = placeholders.fill(&input.template());
            environment.extend(values.into_iter().map(|value| (input.name.clone(), value)));
        }

        // Not the whole prefix: that of ~/.local/bin/node holds much else.
        let runtime = ["bin", "lib", "lib64", "ssl"].map(|part| download.runtime.prefix.join(part));
        let mut read: Vec<PathBuf> = [package, download.runtime.path.clone()].into();
        read.extend(runtime.into_iter().filter(|path| !self.home.starts_with(path)));
        let mut write = vec![data.to_owned()];
        for Grant { path, access } in &permissions.files {
            if *access == Access::ReadWrite { &mut write } else { &mut read }.push(path.clone());
        }
        let (folder, network) = (data.to_owned(), permissions.network);
        let job = Job { command, environment, folder, read, write, network };
        Ok(Launch { job, sandbox, enforcement, _package: paths.hold(&download.folder)? })
    }
}

fn base_environment(runtime: &Path, data: &Path, temporary: &Path) -> Vec<(String, String)> {
    let [data, temporary] = [data, temporary].map(|path| path.display().to_string());
    let own = if cfg!(windows) {
        [("USERPROFILE", data), ("TEMP", temporary.clone()), ("TMP", temporary)]
    } else {
        let path = format!("{}:{SYSTEM_PATH}", runtime.join("bin").display());
        [("HOME", data), ("TMPDIR", temporary), ("PATH", path)]
    };
    let inherited = INHERITED.iter().filter_map(|&name| Some((name, crate::variable(name)?)));
    own.into_iter().chain(inherited).map(|(name, value)| (name.into(), value)).collect()
}
