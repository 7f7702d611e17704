//! The audit log: one JSON object a line.

use std::fs;
use std::io::Write;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::error::Context;
use crate::text::{excerpt, printable};
use crate::{Registry, Result, store};

/// The older file, then the one that grows. The second replaces the first when it is full.
const FILES: [&str; 2] = ["audit.1.jsonl", "audit.jsonl"];
const FULL_BYTES: u64 = 8 << 20;

/// Something suspicious; in the audit log, also something that the user did.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub kind: String,
    pub tool: Option<String>,
    pub detail: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct AuditEntry {
    /// RFC 3339, in UTC.
    pub time: String,
    pub id: String,
    #[serde(flatten)]
    pub finding: Finding,
}

impl Finding {
    pub fn new(kind: &str, tool: Option<&str>, detail: &str) -> Self {
        let tool = tool.map(|tool| excerpt(tool, 200));
        Self { kind: kind.into(), tool, detail: excerpt(detail, 2000) }
    }

    pub(crate) fn event(kind: &str, detail: &str) -> Self {
        Self::new(kind, None, detail)
    }
}

impl Registry {
    /// The entries of one server or of all, oldest first.
    pub fn audit_log(&self, id: Option<&str>) -> Result<Vec<AuditEntry>> {
        let mut entries = Vec::<AuditEntry>::new();
        for path in FILES.map(|name| self.home.join(name)) {
            let bytes = store::if_present(fs::read(&path)).cannot("read", &path)?;
            for (number, line) in (1..).zip(bytes.unwrap_or_default().split(|&it| it == b'\n')) {
                match store::decode::<AuditEntry>(line, &path) {
                    Ok(entry) if id.is_none_or(|id| entry.id == id) => entries.push(entry),
                    Err(error) if error.kind == crate::ErrorKind::Unsupported => return Err(error),
                    // A full disk may have cut it short. It may be about any server.
                    Err(_) if !line.trim_ascii().is_empty() => {
                        let place = format!("Line {number} of {} cannot be read", path.display());
                        let finding = Finding::event("damaged", &place);
                        entries.push(AuditEntry {
                            time: String::new(),
                            id: String::new(),
                            finding,
                        });
                    }
                    _ => {}
                }
            }
        }
        Ok(entries)
    }

    pub(crate) fn audit(&self, id: &str, finding: &Finding) -> Result<()> {
        let [older, path] = FILES.map(|name| self.home.join(name));
        if fs::metadata(&path).is_ok_and(|file| file.len() > FULL_BYTES) {
            store::if_present(fs::rename(&path, older)).cannot("rename", &path)?;
        }
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let entry = store::encode(AuditEntry { time, id: id.into(), finding: finding.clone() });
        let line = printable(&serde_json::to_string(&entry).cannot("write", &path)?) + "\n";
        // One appending write, so that the lines of several processes do not mix.
        store::open_private(&path)?.write_all(line.as_bytes()).cannot("write", &path)
    }
}
