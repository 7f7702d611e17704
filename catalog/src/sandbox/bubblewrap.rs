//! Linux namespaces: what was not granted does not exist.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use super::{ABSTRACT_SOCKETS, Job, LINUX_SYSTEM};
use crate::{Access, Permissions, process};

// Without --cap-drop, a server that root starts could undo the mounts.
const ISOLATION: &str =
    "--unshare-all --die-with-parent --new-session --cap-drop ALL --proc /proc --dev /dev";

/// Many containers and some distributions have the program, and forbid its namespaces.
pub fn find() -> Option<PathBuf> {
    let program = which::which("bwrap").ok()?;
    let mut trial = Command::new(&program);
    trial.args(["--ro-bind", "/", "/"]).args(ISOLATION.split(' ')).args(["/bin/sh", "-c", ":"]);
    process::output(&mut trial, Duration::from_secs(10)).is_ok().then_some(program)
}

pub fn gaps(permissions: &Permissions) -> Vec<&'static str> {
    // A read-only mount does not stop a connection.
    let reads = permissions.files.iter().any(|grant| grant.access == Access::ReadOnly);
    let sockets = reads.then_some("connect to Unix sockets in the folders that it reads");
    sockets.into_iter().chain(permissions.network.then_some(ABSTRACT_SOCKETS)).collect()
}

pub fn wrapper(program: &Path, job: &Job) -> Vec<OsString> {
    let mut words = vec![OsString::from(program)];
    words.extend(ISOLATION.split(' ').map(Into::into));
    words.extend(["--tmpfs", "/tmp", "--setenv", "TMPDIR", "/tmp"].map(Into::into));
    words.extend(job.network.then(|| "--share-net".into()));
    // Later mounts cover earlier ones, so a path that is granted both ways is writable.
    let system = LINUX_SYSTEM.split(' ').map(Path::new);
    let read = system.chain(job.read.iter().map(PathBuf::as_path)).map(|at| ("--ro-bind-try", at));
    for (flag, path) in read.chain(job.write.iter().map(|path| ("--bind", path.as_path()))) {
        words.extend([flag.into(), path.into(), path.into()]);
    }
    // Otherwise a write beside a grant would seem to succeed, and be lost.
    words.extend(["--remount-ro", "/", "--chdir"].map(Into::into));
    words.extend([job.folder.clone().into(), "--".into()]);
    words
}
