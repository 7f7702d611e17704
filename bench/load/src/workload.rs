//! What is asked, and what the right answer is. An input holds the request's id wherever it can,
//! so that no two requests have the same answer.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};

const LARGE_LINE: &str =
    "A line of a document, with \"quoted words\" and 一些中文字符 among the rest of its text.\n";
const SEARCH_TAGS: [&str; 2] = ["alpha", "beta"];
/// A blob is `abc` over and over.
const BLOB_BASE64: &str = "YWJj";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    /// `echo` of SIZE bytes with quotes, newlines and CJK, and then the id
    Echo,
    /// `search` for SIZE rows
    Search,
    /// `tools/list`
    List,
    /// Reads a binary resource of SIZE bytes
    Blob,
    /// Reads a resource from the last of SIZE templates
    Template,
    /// `count`, which reports progress SIZE times; one in flight, on stdio
    Progress,
    /// `ask`, which asks one question; on stdio
    Question,
    /// `touch`, until each of SIZE streams has its notification; one in flight, on HTTP
    Notify,
}

#[derive(clap::Args, Clone)]
pub struct Workload {
    #[arg(long = "workload", value_enum, default_value = "echo")]
    pub kind: Kind,
    /// What it means depends on the workload
    #[arg(long, default_value = "0")]
    pub size: usize,
    /// Copies of `search` for the server to register
    #[arg(long, default_value = "0")]
    fillers: usize,
    /// Call this tool of the server's extras, in place of the workload's own
    #[arg(long)]
    tool: Option<String>,
}

impl Workload {
    /// What the server is told to offer.
    pub fn environment(&self) -> Vec<(&str, String)> {
        let mut variables = vec![("BENCH_FILLERS", self.fillers.to_string())];
        if self.tool.is_some() || !matches!(self.kind, Kind::Echo | Kind::Search | Kind::List) {
            let templates = if self.kind == Kind::Template { self.size } else { 0 };
            variables.push(("BENCH_EXTRAS", templates.to_string()));
        }
        variables
    }

    pub fn method(&self) -> &'static str {
        match self.kind {
            Kind::List => "tools/list",
            Kind::Blob | Kind::Template => "resources/read",
            _ => "tools/call",
        }
    }

    pub fn tool(&self) -> Option<&str> {
        self.tool.as_deref().or(match self.kind {
            Kind::Echo => Some("echo"),
            Kind::Search => Some("search"),
            Kind::Progress => Some("count"),
            Kind::Question => Some("ask"),
            Kind::Notify => Some("touch"),
            Kind::List | Kind::Blob | Kind::Template => None,
        })
    }

    pub fn params(&self, id: u32) -> Value {
        let call = |arguments| json!({ "name": self.tool(), "arguments": arguments });
        let (size, text) = (self.size, self.text(id));
        match self.kind {
            Kind::Echo | Kind::Question | Kind::Notify => call(json!({ "message": text })),
            Kind::Search => call(json!({ "query": text, "limit": size, "tags": SEARCH_TAGS })),
            Kind::List => json!({}),
            Kind::Blob => json!({ "uri": format!("bench://blob/{size}") }),
            Kind::Template => json!({ "uri": format!("bench://shelf/{size}/{id}") }),
            Kind::Progress => {
                let mut params = call(json!({ "message": text, "steps": size }));
                params["_meta"] = json!({ "progressToken": id });
                params
            }
        }
    }

    pub fn check(&self, id: u32, result: &Value) -> Result<()> {
        ensure!(result["isError"] != true, "the tool failed");
        let text = result["content"][0]["text"].as_str().context("no text content");
        let resource = &result["contents"][0];
        match self.kind {
            Kind::Echo | Kind::Progress | Kind::Question | Kind::Notify => {
                ensure!(text? == self.text(id), "wrong text");
            }
            Kind::Search => {
                let expected = search_output(&self.text(id), self.size);
                ensure!(result["structuredContent"] == expected, "wrong structured content");
                ensure!(serde_json::from_str::<Value>(text?)? == expected, "wrong text");
            }
            Kind::List => check_tools(&result["tools"], self.fillers)?,
            Kind::Blob => {
                ensure!(resource["blob"] == BLOB_BASE64.repeat(self.size / 3), "wrong blob");
            }
            Kind::Template => {
                ensure!(resource["text"] == format!("{} {id}", self.size), "wrong text");
            }
        }
        Ok(())
    }

    fn text(&self, id: u32) -> String {
        let lines = if self.kind == Kind::Echo { self.size / LARGE_LINE.len() } else { 0 };
        format!("{}#{id}", LARGE_LINE.repeat(lines))
    }
}

/// The user's answer to a question of `ask`: it repeats the message.
pub fn answer(params: &Value) -> Value {
    json!({ "action": "accept", "content": { "text": params["message"] } })
}

fn search_output(query: &str, rows: usize) -> Value {
    let row = |id| {
        let score = 1.0 / (id + 2) as f64;
        json!({ "id": id, "title": format!("{query} {id}"), "score": score, "tags": SEARCH_TAGS })
    };
    json!({ "rows": (0..rows).map(row).collect::<Value>() })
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
