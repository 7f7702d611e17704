//! Adds a server to a client's config file, and changes nothing else in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};
use serde::{Deserialize, Serialize};

use crate::error::Context;
use crate::{Error, Registry, Result, store};

/// Comments and trailing commas, and nothing else that JSON lacks.
const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    Vscode,
}

impl Client {
    pub const NAMES: [&str; 4] = ["claude-desktop", "claude-code", "cursor", "vscode"];

    /// Claude Code and VS Code keep theirs in the project: the working folder.
    pub fn config_path(self) -> Result<PathBuf> {
        let (folder, file) = match self {
            Self::ClaudeDesktop => (dirs::config_dir(), "Claude/claude_desktop_config.json"),
            Self::ClaudeCode => (std::env::current_dir().ok(), ".mcp.json"),
            Self::Cursor => (dirs::home_dir(), ".cursor/mcp.json"),
            Self::Vscode => (std::env::current_dir().ok(), ".vscode/mcp.json"),
        };
        let folder = folder.ok_or_else(|| Error::failed(format!("No folder holds {file}")))?;
        Ok(folder.join(file))
    }
}

impl FromStr for Client {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        serde_json::from_value(name.into()).map_err(Error::invalid)
    }
}

/// A config file that launches a server.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Link {
    client: Client,
    pub path: PathBuf,
}

impl Registry {
    /// Fails as [`add_to_client`](Self::add_to_client) would on this client's file, writing nothing.
    pub fn check_client(&self, id: &str, client: Client) -> Result<()> {
        let config = Config::read(&Link { client, path: client.config_path()? })?;
        config.own_entry(id, &self.home).map(drop)
    }

    /// Makes a client launch an installed server. `launcher` is the command that runs `mcp-sdk`,
    /// by absolute paths: a desktop client has no shell's `PATH`. Gives the file that it edited.
    pub fn add_to_client(&self, id: &str, client: Client, launcher: &[String]) -> Result<PathBuf> {
        let (program, first) =
            launcher.split_first().ok_or_else(|| Error::invalid("No launcher"))?;
        let paths = self.paths(id)?;
        let _lock = paths.lock(id)?;
        let mut record = self.record(id)?;
        let link = Link { client, path: client.config_path()? };
        // Installs of other servers may be editing the same file.
        let _editing = lock_configs(&self.home)?;
        let config = Config::read(&link)?;
        let entry = config.own_entry(id, &self.home)?;
        let arguments = [first, &run_arguments(id, &self.home)].concat();
        if client == Client::Vscode {
            set(&entry, "type", "stdio".into());
        }
        set(&entry, "command", program.into());
        set(&entry, "args", arguments.into());

        // Recorded first, so that no entry exists that an uninstall would miss.
        if !record.clients.contains(&link) {
            record.clients.push(link.clone());
            store::save(&paths.record, &record)?;
        }
        config.write()?;
        Ok(link.path)
    }
}

impl Link {
    /// Leaves an entry that the user has since pointed at something else.
    pub fn remove(&self, id: &str, home: &Path) -> Result<()> {
        if !self.path.exists() {
            return Ok(());
        }
        let _editing = lock_configs(home)?;
        let config = Config::read(self)?;
        let mut entries = config.servers()?.properties();
        entries.retain(|entry| launches(entry, id, home));
        if entries.is_empty() {
            return Ok(());
        }
        entries.into_iter().for_each(CstObjectProp::remove);
        config.write()
    }
}

struct Config {
    client: Client,
    /// Past any links, which are to stay links.
    path: PathBuf,
    metadata: Option<fs::Metadata>,
    byte_order_mark: &'static str,
    root: CstRootNode,
}

impl Config {
    fn read(link: &Link) -> Result<Self> {
        let path = store::real_path(&link.path)?;
        if path.is_symlink() {
            return Err(unusable(&path, "is a link to a file that does not exist"));
        }
        let metadata = store::if_present(fs::metadata(&path)).cannot("read", &path)?;
        if metadata.as_ref().is_some_and(|file| file.permissions().readonly()) {
            return Err(unusable(&path, "is read-only"));
        }
        let bytes = store::if_present(fs::read(&path)).cannot("read", &path)?.unwrap_or_default();
        let text = (String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')))
            .ok_or_else(|| unusable(&path, "is not UTF-8 text. Save it as UTF-8"))?;
        let byte_order_mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
        let root = CstRootNode::parse(&text[byte_order_mark.len()..], &SYNTAX)
            .map_err(|cause| unusable(&path, &format!("is not valid JSON: {cause}")))?;
        Ok(Self { client: link.client, path, metadata, byte_order_mark, root })
    }

    fn servers(&self) -> Result<CstObject> {
        let top = self.root.object_value_or_create();
        let top = top.ok_or_else(|| unusable(&self.path, "does not hold a JSON object"))?;
        self.member(&top, if self.client == Client::Vscode { "servers" } else { "mcpServers" })
    }

    /// The entry that launches this server, under any name; else a new, empty, one.
    fn own_entry(&self, id: &str, home: &Path) -> Result<CstObject> {
        let servers = self.servers()?;
        let own = servers.properties().into_iter().find(|entry| launches(entry, id, home));
        if let Some(entry) = own.and_then(|entry| entry.object_value()) {
            return Ok(entry);
        }
        // Clients build tool names from it, and allow few characters there.
        let name = id.replace(['/', '.'], "-");
        if servers.get(&name).is_some() {
            let problem = format!("has another server called {name:?}. Rename or remove that one");
            return Err(unusable(&self.path, &problem));
        }
        self.member(&servers, &name)
    }

    fn member(&self, object: &CstObject, key: &str) -> Result<CstObject> {
        let mut members = object.properties();
        members.retain(|member| member.decoded_name().as_deref() == Some(key));
        match members.as_slice() {
            [_, _, ..] => Err(unusable(&self.path, &format!("has {key:?} twice"))),
            [only] if only.to_serde_value().is_some_and(|value| value.is_null()) => {
                Ok(only.object_value_or_set())
            }
            _ => (object.object_value_or_create(key))
                .ok_or_else(|| unusable(&self.path, &format!("has a {key:?} that is no object"))),
        }
    }

    fn write(&self) -> Result<()> {
        let folder = self.path.parent().unwrap_or(&self.path);
        fs::create_dir_all(folder).cannot("create", folder)?;
        let text = format!("{}{}", self.byte_order_mark, self.root);
        store::replace(&self.path, text.as_bytes(), self.metadata.as_ref())
            .cannot("write", &self.path)
    }
}

fn run_arguments(id: &str, home: &Path) -> [String; 4] {
    ["--home".into(), home.display().to_string(), "run".into(), id.into()]
}

fn launches(entry: &CstObjectProp, id: &str, home: &Path) -> bool {
    let entry = entry.to_serde_value().unwrap_or_default();
    let ours = run_arguments(id, home).map(Into::into);
    entry["args"].as_array().is_some_and(|arguments| arguments.ends_with(&ours))
}

fn set(object: &CstObject, key: &str, value: CstInputValue) {
    match object.get(key) {
        Some(member) => member.set_value(value),
        None => drop(object.append(key, value)),
    }
}

fn lock_configs(home: &Path) -> Result<fs::File> {
    let path = home.join("clients.lock");
    let file = store::open_private(&path)?;
    file.lock().cannot("lock", &path)?;
    Ok(file)
}

fn unusable(path: &Path, problem: &str) -> Error {
    Error::invalid(format!("{} {problem}. It was left as it is", path.display()))
}
