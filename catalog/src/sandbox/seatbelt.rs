//! The sandbox of macOS. This profile has not been run on a Mac.

use std::ffi::OsString;

use super::Job;

pub const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// The folders that `BASE` opens and that a user can write to.
pub const SYSTEM: &str = "/usr /Applications /opt/homebrew";

const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow ipc-posix-sem)
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* file-map-executable
  (literal "/") (subpath "/usr") (subpath "/bin") (subpath "/sbin") (subpath "/Applications")
  (subpath "/System/Library") (subpath "/System/Volumes/Preboot/Cryptexes")
  (subpath "/Library/Apple") (subpath "/Library/Developer") (subpath "/Library/Frameworks")
  (subpath "/opt/homebrew") (subpath "/private/etc/ssl") (literal "/private/etc/hosts")
  (subpath "/private/var/db/timezone") (subpath "/private/var/select")
  (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"#;

const NETWORK: &str = r#"(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.dnssd.service")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
"#;

pub fn wrapper(job: &Job) -> Vec<OsString> {
    let mut words = vec![OsString::from(PROGRAM)];
    let mut profile = format!("{BASE}{}", if job.network { NETWORK } else { "" });
    let read = job.read.iter().map(|path| (path, ""));
    let write = job.write.iter().map(|path| (path, "file-write*"));
    // Paths go in as parameters, so that none can be read as part of the profile.
    for (index, (path, write)) in read.chain(write).enumerate() {
        profile += &format!(
            "(allow file-read* file-map-executable {write} (subpath (param \"P{index}\")))\n"
        );
        let mut parameter = OsString::from(format!("P{index}="));
        parameter.push(path);
        words.extend(["-D".into(), parameter]);
    }
    words.extend(["-p".into(), profile.into()]);
    words
}
