//! What can be installed: the built-in entries, and those copied from a registry.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::connection::http::{agent, get_json};
use crate::entry::Entry;
use crate::{Error, ErrorKind, Listing, Registry, Result, store};

const BUILT_IN: [&str; 8] = [
    include_str!("../servers/filesystem.json"),
    include_str!("../servers/postgresql.json"),
    include_str!("../servers/sqlite.json"),
    include_str!("../servers/git.json"),
    include_str!("../servers/brave-search.json"),
    include_str!("../servers/puppeteer.json"),
    include_str!("../servers/memory.json"),
    include_str!("../servers/fetch.json"),
];

const DEFAULT_URL: &str = "https://registry.modelcontextprotocol.io";
const OFFICIAL_META_KEY: &str = "io.modelcontextprotocol.registry/official";
const MAX_PAGES: usize = 5000;
const MAX_INDEX_BYTES: usize = 256 << 20;

#[derive(Default, Serialize, Deserialize)]
struct Index {
    servers: Vec<Value>,
}

#[derive(Debug, Serialize)]
pub struct Refreshed {
    /// False when the registry could not be read to its end. The earlier entries then stay.
    pub updated: bool,
    /// The unreviewed entries that are now known.
    pub entries: usize,
    /// Entries that cannot be installed here, such as hosted servers and containers.
    pub skipped: usize,
    pub error: Option<String>,
}

impl Registry {
    /// The entries that match every word, with an exact id first.
    pub fn search(&self, query: &str) -> Result<Vec<Listing>> {
        let query = query.trim().to_lowercase();
        let mut found: Vec<_> =
            built_in().chain(self.unreviewed()?).filter(|entry| matches(entry, &query)).collect();
        found.sort_by_key(|entry| entry.id != query);
        let listing = |entry: Entry| {
            // One server's unreadable record must not hide the catalog.
            let installed = self.find_record(&entry.id).ok().flatten();
            entry.into_listing(installed.map(|record| record.version))
        };
        Ok(found.into_iter().map(listing).collect())
    }

    pub fn detail(&self, id: &str) -> Result<Listing> {
        Ok(self.entry(id)?.into_listing(self.find_record(id)?.map(|record| record.version)))
    }

    /// Replaces the unreviewed entries with those of a registry that speaks the official API:
    /// the one at `url`, else at `MCP_SDK_REGISTRY_URL`, else the official one.
    pub fn refresh(&self, url: Option<&str>, progress: &dyn Fn(&str)) -> Result<Refreshed> {
        let url = url.map(String::from).or_else(|| crate::variable("MCP_SDK_REGISTRY_URL"));
        let url = url.as_deref().unwrap_or(DEFAULT_URL).trim_end_matches('/');
        // A damaged index is replaced. One from a later release is not.
        let kept = match self.unreviewed() {
            Err(error) if error.kind == ErrorKind::Unsupported => return Err(error),
            entries => entries.map_or(0, Iterator::count),
        };
        Ok(match download(url, progress) {
            Ok((servers, skipped)) => {
                let entries = servers.len();
                store::create_private_folder(&self.home)?;
                store::save(&self.index_path(), Index { servers })?;
                Refreshed { updated: true, entries, skipped, error: None }
            }
            Err(cause) => {
                let error = Some(format!("The registry is offline or unreadable. {cause}"));
                Refreshed { updated: false, entries: kept, skipped: 0, error }
            }
        })
    }

    /// An installed server keeps its entry after the catalog has dropped it.
    pub(crate) fn entry(&self, id: &str) -> Result<Entry> {
        let is_it = |entry: &Entry| entry.id == id;
        let listed =
            if id.contains('/') { self.unreviewed()?.find(is_it) } else { built_in().find(is_it) };
        if let Some(entry) = listed {
            return Ok(entry);
        }
        self.find_record(id)?.map(|record| record.entry()).unwrap_or_else(|| {
            let message = format!("No server is called {id:?}. `mcp-sdk search` lists them");
            Err(Error::new(ErrorKind::NotFound, message))
        })
    }

    fn unreviewed(&self) -> Result<impl Iterator<Item = Entry>> {
        let index: Index = store::load(&self.index_path())?.unwrap_or_default();
        Ok(index.servers.into_iter().filter_map(|server| Entry::parse(server, false).ok()))
    }

    fn index_path(&self) -> PathBuf {
        self.home.join("index.json")
    }
}

fn built_in() -> impl Iterator<Item = Entry> {
    BUILT_IN.into_iter().map(|json| {
        let source = serde_json::from_str(json).expect("a built-in entry is JSON");
        Entry::parse(source, true).expect("a built-in entry is valid")
    })
}

fn matches(entry: &Entry, query: &str) -> bool {
    let keywords = &entry.meta.keywords;
    let Entry { id, title, description, .. } = entry;
    let text = format!("{id} {title} {description} {}", keywords.join(" ")).to_lowercase();
    // Chinese is written without spaces, so there a word of the query may hold a keyword.
    let holds_keyword = |word: &str| {
        keywords.iter().any(|key| !key.is_ascii() && key.chars().count() > 1 && word.contains(key))
    };
    query.split_whitespace().all(|word| text.contains(word) || holds_keyword(word))
}

/// The installable entries, and how many others there were.
fn download(url: &str, progress: &dyn Fn(&str)) -> Result<(Vec<Value>, usize)> {
    let agent = agent();
    let (mut servers, mut skipped, mut bytes) = (BTreeMap::new(), 0, 0);
    let (mut cursors, mut next) = (HashSet::new(), String::new());
    while cursors.len() < MAX_PAGES && bytes < MAX_INDEX_BYTES && cursors.insert(next.clone()) {
        let page = get_json(&agent, &format!("{url}/v0.1/servers?limit=100&version=latest{next}"))?;
        let items = page["servers"].as_array();
        for item in items.ok_or_else(|| Error::failed(format!("{url} sent no list of servers")))? {
            let is_deleted = item["_meta"][OFFICIAL_META_KEY]["status"] == "deleted";
            match Entry::parse(item["server"].clone(), false) {
                Ok(entry) if !is_deleted => {
                    bytes += entry.source.to_string().len();
                    servers.insert(entry.id, entry.source);
                }
                _ => skipped += 1,
            }
        }
        progress(&format!("Read {} entries", servers.len() + skipped));
        match page["metadata"]["nextCursor"].as_str() {
            None | Some("") => return Ok((servers.into_values().collect(), skipped)),
            Some(cursor) => {
                let escaped = percent_encoding::NON_ALPHANUMERIC;
                next =
                    format!("&cursor={}", percent_encoding::utf8_percent_encode(cursor, escaped));
            }
        }
    }
    Err(Error::failed(format!("The list at {url} does not end")))
}
