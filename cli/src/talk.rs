//! `inspect` and `call`, for any server.

use chainlesschain_mcp_catalog::text::{excerpt, one_line};
use chainlesschain_mcp_catalog::{Error, Result, scan};
use chainlesschain_mcp_core::{pick, quote};
use serde_json::{Map, Value, json};

use crate::layout::{findings, section, table};
use crate::target::Target;
use crate::terminal::{note, write};
use crate::{App, FAILURE, SUCCESS};

/// A title, the method, the key of its result, and the member that names an item.
const LISTS: [(&str, &str, &str, &str); 4] = [
    ("Tools", "tools/list", "tools", "name"),
    ("Resources", "resources/list", "resources", "uri"),
    ("Resource templates", "resources/templates/list", "resourceTemplates", "uriTemplate"),
    ("Prompts", "prompts/list", "prompts", "name"),
];

impl App {
    pub fn inspect(&self, target: &Target) -> Result<i32> {
        let (mut result, found) = target.talk(|connection, server| {
            let mut result: Value =
                serde_json::from_str(&server.to_json()).map_err(Error::failed)?;
            let tools = connection.list(&server, "tools/list", "tools")?;
            let found = scan(&tools, server.instructions.as_deref());
            result["tools"] = tools.into();
            for (_, method, key, _) in &LISTS[1..] {
                // Many servers declare resources and lack one of the two lists.
                let items = connection.list(&server, method, key);
                let warn = |error: &Error| note(&one_line(&format!("mcp-sdk: {method}: {error}")));
                result[key] = items.inspect_err(warn).unwrap_or_default().into();
            }
            Ok((result, found))
        })?;
        result["findings"] = json!(found);
        self.terminal.show(&result, || {
            let (info, revision) = (&result["serverInfo"], text(&result["protocolVersion"]));
            let title =
                format!("{} {}, in {revision}", text(&info["name"]), text(&info["version"]));
            let mut sections = vec![section(&title, text(&result["instructions"]))];
            for (title, _, key, name) in LISTS {
                let rows = result[key].as_array().into_iter().flatten().map(|item| {
                    let name = text(&item[name]).to_string() + &parameters(item);
                    [name, excerpt(text(&item["description"]), 200)]
                });
                let body = table([""; 2], rows);
                sections.extend((!body.is_empty()).then(|| section(title, &body)));
            }
            sections.extend((!found.is_empty()).then(|| section("Findings", &findings(&found))));
            sections.join("\n\n")
        });
        Ok(SUCCESS)
    }

    pub fn call(&self, target: &Target, words: &[String], json: Option<&str>) -> Result<i32> {
        let (name, pairs) = words.split_first().ok_or_else(|| Error::invalid("Name a tool"))?;
        if let Some(json) = json {
            serde_json::from_str::<Map<_, _>>(json)
                .map_err(|cause| Error::invalid(format!("--args is not a JSON object: {cause}")))?;
            if !pairs.is_empty() {
                return Err(Error::invalid("Give either --args or NAME=VALUE"));
            }
        }
        let result = target.talk(|connection, server| {
            let tools = connection.list(&server, "tools/list", "tools")?;
            let tool = tools.iter().find(|tool| tool["name"] == **name).unwrap_or(&Value::Null);
            let arguments = json.map_or_else(|| arguments(tool, pairs), |json| Ok(json.into()))?;
            let params = format!(r#"{{"name":{},"arguments":{arguments}}}"#, quote(name));
            connection.request("tools/call", &params)
        })?;
        match serde_json::from_str::<Value>(&result) {
            Ok(result) if !self.terminal.json => write(false, &content(&result)),
            _ => write(false, &result.replace('\r', " ")),
        }
        Ok(if pick(&result, ["isError"]) == [Some("true")] { FAILURE } else { SUCCESS })
    }
}

/// Built as text, so that a large integer arrives as it was typed.
fn arguments(tool: &Value, pairs: &[String]) -> Result<String> {
    let member = |pair: &String| {
        let (name, value) = (pair.split_once('='))
            .ok_or_else(|| Error::invalid(format!("{pair:?} is not NAME=VALUE")))?;
        let is_json = !takes_text(&tool["inputSchema"]["properties"][name])
            && serde_json::from_str::<Value>(value).is_ok();
        Ok(format!("{}:{}", quote(name), if is_json { value.into() } else { quote(value) }))
    };
    Ok(format!("{{{}}}", pairs.iter().map(member).collect::<Result<Vec<_>>>()?.join(",")))
}

fn takes_text(schema: &Value) -> bool {
    let among = |key: &str| schema[key].as_array().into_iter().flatten();
    schema["type"] == "string"
        || among("type").any(|each| each == "string")
        || among("anyOf").chain(among("oneOf")).any(takes_text)
}

/// `(path, tail?)` for a tool, and nothing for other items.
fn parameters(item: &Value) -> String {
    let Some(schema) = item.get("inputSchema") else { return String::new() };
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let names = schema["properties"].as_object().into_iter().flat_map(Map::keys).map(|name| {
        format!("{name}{}", if required.iter().any(|each| each == name) { "" } else { "?" })
    });
    format!("({})", names.collect::<Vec<_>>().join(", "))
}

fn content(result: &Value) -> String {
    let blocks = result["content"].as_array().into_iter().flatten().map(|block| {
        let own = block["text"].as_str().or(block["resource"]["text"].as_str());
        let about = block.get("uri").unwrap_or(&block["mimeType"]);
        own.map_or_else(|| format!("[{} {}]", text(&block["type"]), text(about)), String::from)
    });
    match (blocks.collect::<Vec<_>>(), result.get("structuredContent")) {
        (blocks, Some(structured)) if blocks.is_empty() => format!("{structured:#}"),
        (blocks, _) => blocks.join("\n"),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
