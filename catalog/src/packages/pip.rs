use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{INSTALL_LIMIT, QUERY_LIMIT, Runtime};
use crate::error::Context;
use crate::{Error, Package, Result, process};

/// The `python3` of macOS is too old, and a newer one often has only its versioned name.
pub const PYTHONS: [&str; 7] =
    ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11", "python3.10"];

/// Makes Python print itself as a `Runtime`: the real one, behind any virtual environment.
pub const DESCRIBE: [&str; 3] = [
    "-I",
    "-c",
    "import json, os, sys; print(json.dumps({'path': os.path.realpath(sys._base_executable), \
     'version': '%d.%d.%d' % sys.version_info[:3], 'prefix': os.path.realpath(sys.base_prefix)}))",
];

const SCRIPTS: &str = if cfg!(windows) { "Scripts" } else { "bin" };

/// Gives the program within `folder`, and every package that was installed.
pub fn install(
    package: &Package,
    folder: &Path,
    runtime: &Runtime,
) -> Result<(PathBuf, BTreeSet<String>)> {
    create_environment(folder, runtime)?;
    let locate =
        ["-I", "-X", "utf8", "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"];
    let site =
        process::output(Command::new(folder.join(script("python"))).args(locate), QUERY_LIMIT)?;
    // Building from source would run the package's code.
    let wanted = format!("{}=={}", package.name, package.version);
    let arguments = ["install", "--only-binary=:all:", "--no-user", "--quiet", &wanted];
    process::output(pip(folder).args(arguments), INSTALL_LIMIT)?;

    // This Python must not start again outside the sandbox: it would run the wheels' .pth files.
    let program = script(&package.name);
    if !folder.join(&program).is_file() {
        return Err(Error::failed(format!("{} has no program of its own name", package.name)));
    }
    Ok((program, distributions(Path::new(site.trim_end()))?))
}

/// What is installed in `site`, but for pip itself, as `name@version`.
fn distributions(site: &Path) -> Result<BTreeSet<String>> {
    let describe = |folder: fs::DirEntry| {
        let metadata = fs::read_to_string(folder.path().join("METADATA")).ok()?;
        let field = |key| metadata.lines().find_map(|line| line.strip_prefix(key));
        let (name, version) = (field("Name: ")?, field("Version: ")?);
        (name != "pip").then(|| format!("{name}@{version}"))
    };
    Ok(fs::read_dir(site).cannot("read", site)?.flatten().filter_map(describe).collect())
}

pub fn latest(name: &str, folder: &Path, runtime: &Runtime) -> Result<String> {
    // A system's Python often has no pip of its own.
    create_environment(folder, runtime)?;
    let arguments = ["index", "versions", "--only-binary=:all:", "--retries=0", name];
    let text = process::output(pip(folder).args(arguments), QUERY_LIMIT)?;
    // The first line is `name (version)`.
    let version = text.split(['(', ')']).nth(1).map(String::from);
    version.ok_or_else(|| Error::failed(format!("pip named no version of {name}")))
}

fn create_environment(folder: &Path, runtime: &Runtime) -> Result<String> {
    process::output(Command::new(&runtime.path).args(["-I", "-m", "venv"]).arg(folder), QUERY_LIMIT)
}

fn pip(folder: &Path) -> Command {
    let mut command = Command::new(folder.join(script("python")));
    command.args(["-I", "-m", "pip", "--disable-pip-version-check", "--no-input"]);
    command.current_dir(folder);
    command
}

fn script(name: &str) -> PathBuf {
    Path::new(SCRIPTS).join(format!("{name}{}", std::env::consts::EXE_SUFFIX))
}
