//! What is asked, and what the right answer is. A tool's input holds the request's id, so no two
//! calls have the same answer.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};

const LARGE_BYTES: usize = 1 << 20;
const LARGE_LINE: &str =
    "A line of a document, with \"quoted words\" and 一些中文字符 among the rest of its text.\n";
const SEARCH_ROWS: u32 = 20;
const SEARCH_TAGS: [&str; 2] = ["alpha", "beta"];

#[derive(Clone, Copy, ValueEnum)]
pub enum Workload {
    /// `echo` of a few words
    Echo,
    /// `echo` of 1 MiB with quotes, newlines and CJK
    Large,
    /// `search` for 20 rows
    Search,
    /// `tools/list` of 202 tools
    List,
}

impl Workload {
    pub fn fillers(self) -> usize {
        if matches!(self, Self::List) { 200 } else { 0 }
    }

    pub fn method(self) -> &'static str {
        if self.tool().is_some() { "tools/call" } else { "tools/list" }
    }

    pub fn tool(self) -> Option<&'static str> {
        match self {
            Self::Echo | Self::Large => Some("echo"),
            Self::Search => Some("search"),
            Self::List => None,
        }
    }

    pub fn params(self, id: u32) -> Value {
        let arguments = match self {
            Self::Echo | Self::Large => json!({ "message": self.text(id) }),
            Self::Search => {
                json!({ "query": self.text(id), "limit": SEARCH_ROWS, "tags": SEARCH_TAGS })
            }
            Self::List => return json!({}),
        };
        json!({ "name": self.tool(), "arguments": arguments })
    }

    pub fn check(self, id: u32, result: &Value) -> Result<()> {
        ensure!(result["isError"] != true, "the tool failed");
        let text = result["content"][0]["text"].as_str().context("no text content");
        match self {
            Self::Echo | Self::Large => ensure!(text? == self.text(id), "wrong text"),
            Self::Search => {
                let expected = search_output(&self.text(id));
                ensure!(result["structuredContent"] == expected, "wrong structured content");
                ensure!(serde_json::from_str::<Value>(text?)? == expected, "wrong text");
            }
            Self::List => check_tools(&result["tools"], self.fillers())?,
        }
        Ok(())
    }

    fn text(self, id: u32) -> String {
        let lines = if matches!(self, Self::Large) { LARGE_BYTES / LARGE_LINE.len() } else { 0 };
        format!("{}#{id}", LARGE_LINE.repeat(lines))
    }
}

fn search_output(query: &str) -> Value {
    let row = |id| {
        let score = 1.0 / f64::from(id + 2);
        json!({ "id": id, "title": format!("{query} {id}"), "score": score, "tags": SEARCH_TAGS })
    };
    json!({ "rows": (0..SEARCH_ROWS).map(row).collect::<Value>() })
}

fn check_tools(tools: &Value, fillers: usize) -> Result<()> {
    let mut missing: BTreeSet<_> = (0..fillers).map(|index| format!("filler_{index}")).collect();
    missing.extend(["echo".into(), "search".into()]);
    for tool in tools.as_array().context("no tools")? {
        let name = tool["name"].as_str().context("a tool has no name")?;
        ensure!(missing.remove(name), "{name} is unknown or listed twice");
        ensure!(tool["inputSchema"].is_object(), "{name} has no input schema");
        ensure!(name == "echo" || tool["outputSchema"].is_object(), "{name} has no output schema");
    }
    ensure!(missing.is_empty(), "{} tools are missing", missing.len());
    Ok(())
}
