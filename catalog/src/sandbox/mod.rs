//! Confines a process to what it was granted, with whatever this system offers.

mod bubblewrap;
#[cfg(target_os = "linux")]
mod landlock;
mod seatbelt;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use serde::Serialize;

use crate::error::Context;
use crate::{Error, ErrorKind, Permissions, Result, process};

/// What programs need of a Linux system. Most of /etc is left out: it holds keys and passwords.
const LINUX_SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store \
    /sys/devices/system/cpu /etc/alternatives /etc/ld.so.cache /etc/localtime /etc/os-release \
    /etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/resolv.conf /etc/gai.conf \
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /etc/ca-certificates \
    /etc/crypto-policies /etc/pki/ca-trust /etc/pki/tls/certs /etc/pki/tls/cert.pem \
    /etc/pki/tls/openssl.cnf /etc/mime.types /etc/gitconfig /etc/fonts /etc/chromium \
    /etc/chromium.d";

/// A process to start, and all that it may touch beyond the system's own files.
pub(crate) struct Job {
    pub command: Vec<OsString>,
    pub environment: Vec<(String, String)>,
    pub folder: PathBuf,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    pub network: bool,
}

pub(crate) enum Sandbox {
    Bubblewrap(PathBuf),
    #[cfg(target_os = "linux")]
    Landlock(::landlock::ABI),
    Seatbelt,
    None,
}

/// What really holds a server on this machine. Its environment is always replaced.
#[derive(Clone, Debug, Serialize)]
pub struct Enforcement {
    /// `bubblewrap`, `landlock` or `sandbox-exec`; `None` where there is no sandbox.
    pub name: Option<&'static str>,
    /// What the server can do although it was not granted that.
    pub gaps: Vec<&'static str>,
}

impl Sandbox {
    /// This machine's sandbox, provided that it keeps servers out of the registry's folder.
    pub fn hiding(home: &Path) -> Result<Self> {
        let sandbox = Self::detect()?;
        let system = match sandbox {
            Self::None => return Ok(sandbox),
            Self::Seatbelt => seatbelt::SYSTEM,
            _ => LINUX_SYSTEM,
        };
        match system.split(' ').find(|folder| home.starts_with(folder)) {
            None => Ok(sandbox),
            Some(folder) => Err(Error::invalid(format!(
                "Every server can read {folder}, and so the secrets in {}. Set MCP_SDK_HOME to \
                 a folder outside it",
                home.display()
            ))),
        }
    }

    /// The strongest one that works, or the one that `MCP_SDK_SANDBOX` names.
    fn detect() -> Result<Self> {
        let names = ["bubblewrap", "landlock", "sandbox-exec", "none"];
        let Some(wanted) = crate::variable("MCP_SDK_SANDBOX") else {
            return Ok(names.into_iter().find_map(Self::find).unwrap_or(Self::None));
        };
        Self::find(&wanted).ok_or_else(|| {
            Error::unsupported(format!(
                "MCP_SDK_SANDBOX is {wanted:?}, which does not work here. Its values are: {}",
                names.join(", ")
            ))
        })
    }

    fn find(name: &str) -> Option<Self> {
        match name {
            "bubblewrap" => bubblewrap::find().map(Self::Bubblewrap),
            #[cfg(target_os = "linux")]
            "landlock" => landlock::find().map(Self::Landlock),
            "sandbox-exec" => Path::new(seatbelt::PROGRAM).exists().then_some(Self::Seatbelt),
            "none" => Some(Self::None),
            _ => None,
        }
    }

    pub fn enforcement(&self, permissions: &Permissions) -> Enforcement {
        let (name, gaps) = match self {
            Self::Bubblewrap(_) => (Some("bubblewrap"), bubblewrap::gaps(permissions)),
            #[cfg(target_os = "linux")]
            Self::Landlock(abi) => (Some("landlock"), landlock::gaps(*abi, permissions.network)),
            Self::Seatbelt => (Some("sandbox-exec"), vec!["see the size and dates of any file"]),
            Self::None => (None, vec!["do anything that you can"]),
        };
        Enforcement { name, gaps }
    }

    pub fn spawn(&self, job: &Job) -> Result<Child> {
        let wrapper = match self {
            Self::Bubblewrap(program) => bubblewrap::wrapper(program, job),
            Self::Seatbelt => seatbelt::wrapper(job),
            _ => Vec::new(),
        };
        let words = [wrapper.as_slice(), &job.command].concat();
        let mut command = Command::new(&words[0]);
        // Secrets travel in the environment, which other users cannot list.
        command.args(&words[1..]).env_clear().envs(job.environment.iter().cloned());
        process::with_pipes(command.current_dir(&job.folder));
        match self {
            #[cfg(target_os = "linux")]
            Self::Landlock(_) => landlock::spawn(&mut command, job),
            _ => command.spawn(),
        }
        .cannot("start", Path::new(&words[0]))
    }
}

const ABSTRACT_SOCKETS: &str = "connect to abstract Unix sockets";

impl Enforcement {
    pub(crate) fn require(&self, id: &str, allow_unsandboxed: bool) -> Result<()> {
        if self.name.is_some() || allow_unsandboxed {
            return Ok(());
        }
        let message = format!(
            "There is no sandbox here, so {id} could do anything that you can. \
             To accept that: mcp-sdk install {id} --allow-unsandboxed"
        );
        Err(Error::new(ErrorKind::Refused, message))
    }
}

impl std::fmt::Display for Enforcement {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.name {
            Some(name) => write!(formatter, "{name} enforces its permissions")?,
            None => write!(formatter, "no sandbox")?,
        }
        if !self.gaps.is_empty() {
            write!(formatter, ". It can still {}", self.gaps.join("; "))?;
        }
        Ok(())
    }
}
