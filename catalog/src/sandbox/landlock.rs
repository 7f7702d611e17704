//! The Linux kernel's own sandbox. It needs no program and no privilege; older kernels hold less.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::process::{Child, Command};

use landlock::{
    ABI, Access, AccessFs, AccessNet, LandlockStatus, Ruleset, RulesetAttr, RulesetCreatedAttr,
    RulesetError, RulesetStatus, Scope, path_beneath_rules,
};

use super::{ABSTRACT_SOCKETS, Job, LINUX_SYSTEM};

const NEWEST: ABI = ABI::V10;
const DEVICES: [&str; 4] = ["/dev/null", "/dev/zero", "/dev/random", "/dev/urandom"];

pub fn find() -> Option<ABI> {
    let status = on_own_thread(|| -> Result<_, RulesetError> {
        Ruleset::default().handle_access(AccessFs::Execute)?.create()?.restrict_self()
    });
    match status.ok()?.landlock {
        LandlockStatus::Available { effective_abi, .. } => Some(effective_abi),
        _ => None,
    }
}

pub fn gaps(abi: ABI, network: bool) -> Vec<&'static str> {
    let (files, net) = (AccessFs::from_all(abi), AccessNet::from_all(abi));
    let is_root = std::fs::metadata("/proc/self").is_ok_and(|process| process.uid() == 0);
    [
        (is_root, "use root's privileges, which can defeat the sandbox"),
        (true, "see and change the mode and dates of your files, and list your processes"),
        (!files.contains(AccessFs::Truncate), "empty your files"),
        (!files.contains(AccessFs::ResolveUnix), "connect to Unix sockets"),
        (abi < ABI::V6, ABSTRACT_SOCKETS),
        (abi < ABI::V6, "signal your processes"),
        (!network && !net.contains(AccessNet::ConnectTcp), "use TCP"),
        (!network && !net.contains(AccessNet::ConnectSendUdp), "use UDP"),
        (!network, "use network protocols other than plain TCP and UDP"),
    ]
    .into_iter()
    .filter_map(|(is_open, gap)| is_open.then_some(gap))
    .collect()
}

pub fn spawn(command: &mut Command, job: &Job) -> io::Result<Child> {
    on_own_thread(|| match restrict(job).map_err(io::Error::other)? {
        RulesetStatus::NotEnforced => Err(io::Error::other("Landlock enforces nothing")),
        _ => command.spawn(),
    })
}

fn restrict(job: &Job) -> Result<RulesetStatus, RulesetError> {
    let (read, all) = (AccessFs::from_read(NEWEST), AccessFs::from_all(NEWEST));
    let write = all & !(AccessFs::MakeBlock | AccessFs::MakeChar);
    let mut ruleset = Ruleset::default().handle_access(all)?.scope(Scope::from_all(NEWEST))?;
    if !job.network {
        ruleset = ruleset.handle_access(AccessNet::from_all(NEWEST))?;
    }
    let ruleset = (ruleset.create()?)
        .add_rules(path_beneath_rules(LINUX_SYSTEM.split(' ').chain(["/proc"]), read))?
        .add_rules(path_beneath_rules(DEVICES, write))?
        .add_rules(path_beneath_rules(&job.read, read))?
        .add_rules(path_beneath_rules(&job.write, write))?;
    Ok(ruleset.restrict_self()?.ruleset)
}

/// Landlock binds the thread that asks for it, and its children, for good.
fn on_own_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
