use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{INSTALL_LIMIT, QUERY_LIMIT, read_json};
use crate::error::Context;
use crate::{Error, Package, Result, process};

/// Makes Node print itself as a `Runtime`.
pub const DESCRIBE: [&str; 2] = [
    "--print",
    "JSON.stringify({ path: process.execPath, version: process.versions.node, \
     prefix: path.resolve(process.execPath, '../..') })",
];

/// Gives the program within `folder`, and every package that was installed.
pub fn install(package: &Package, folder: &Path) -> Result<(PathBuf, BTreeSet<String>)> {
    fs::write(folder.join("package.json"), "{}").cannot("write", folder)?;
    let mut command = npm(folder)?;
    command
        .args(["install", "--ignore-scripts", "--save", "--save-exact", "--package-lock"])
        .args(["--no-audit", "--no-fund", "--loglevel=error"])
        .arg(format!("{}@{}", package.name, package.version))
        // Preparing a git dependency runs its code, despite --ignore-scripts. npm 10 ignores the
        // first setting, so it is also left with no git and no shell.
        .env("npm_config_allow_git", "none")
        .env("npm_config_git", folder.join("git-dependencies-are-refused"))
        .env("npm_config_script_shell", folder.join("install-scripts-are-refused"));
    process::output(&mut command, INSTALL_LIMIT)?;

    let lock = read_json(&folder.join("package-lock.json"))?;
    let resolved = lock["packages"].as_object().into_iter().flatten().filter_map(|(path, each)| {
        Some(format!("{}@{}", path.rsplit_once("node_modules/")?.1, each["version"].as_str()?))
    });
    // npm has normalised `bin` to an object of paths that stay inside the package.
    let root = format!("node_modules/{}", package.name);
    let programs = &lock["packages"][&root]["bin"];
    let own = programs.get(package.name.rsplit('/').next().unwrap_or_default());
    let program = (own.or_else(|| programs.as_object()?.values().next()))
        .and_then(|program| program.as_str())
        .ok_or_else(|| Error::failed(format!("{} has no program to run", package.name)))?;
    Ok((Path::new(&root).join(program), resolved.collect()))
}

pub fn latest(name: &str, folder: &Path) -> Result<String> {
    let mut command = npm(folder)?;
    command.args(["view", "--json=false", "--prefer-online", "--fetch-retries=0", name, "version"]);
    Ok(process::output(&mut command, QUERY_LIMIT)?.trim().into())
}

fn npm(folder: &Path) -> Result<Command> {
    let program = which::which("npm").map_err(|_| Error::unsupported("npm is not on PATH"))?;
    let mut command = Command::new(program);
    command.current_dir(folder).args(["--global=false", "--no-update-notifier", "--prefix"]);
    command.arg(folder);
    Ok(command)
}
