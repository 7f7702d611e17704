//! Questions for the client's model.

use std::collections::BTreeSet;

use super::question::{bad_question, declares, missing, require};
use crate::RpcError;
use crate::json::{self, Object};
use crate::revision::Feature;
use crate::server::Request;

const DEFAULT_MAX_TOKENS: &str = "1024";

/// Fits sampling params to the client. `messages` may be one string, from the user.
pub(super) fn fit(params: &mut Object, request: &Request) -> Result<(), RpcError> {
    require(request, &["sampling"])?;
    let is_rich = request.revision.has(Feature::RichSampling);
    let uses_tools = params.get("tools").or(params.get("toolChoice")).is_some();
    if uses_tools && !(is_rich && declares(request, &["sampling", "tools"])) {
        return Err(missing(&["sampling", "tools"]));
    }
    if is_rich && !declares(request, &["sampling", "context"]) {
        params.remove("includeContext");
    }
    if params.get("maxTokens").is_none() {
        params.set("maxTokens", DEFAULT_MAX_TOKENS);
    }
    let given = params.get("messages").unwrap_or_default();
    let messages = if json::is_string(given) {
        format!(r#"[{{"role":"user","content":{{"type":"text","text":{given}}}}}]"#)
    } else {
        let messages =
            json::elements(given).ok_or_else(|| bad_question("sampling needs messages"))?;
        let turns = messages.into_iter().map(Turn::parse).collect::<Result<Vec<_>, _>>()?;
        check_tool_results(&turns)?;
        if is_rich {
            return Ok(());
        }
        json::array(turns.iter().flat_map(Turn::one_message_a_block))
    };
    params.set("messages", messages);
    Ok(())
}

struct Turn<'a> {
    role: &'a str,
    blocks: Vec<&'a str>,
}

impl<'a> Turn<'a> {
    fn parse(message: &'a str) -> Result<Self, RpcError> {
        match json::pick(message, ["role", "content"]) {
            [Some(role @ (r#""user""# | r#""assistant""#)), Some(content)]
                if !json::is_string(content) =>
            {
                Ok(Self { role, blocks: json::elements(content).unwrap_or(vec![content]) })
            }
            _ => Err(bad_question("a sampling message needs a role and content blocks")),
        }
    }

    fn one_message_a_block(&self) -> impl Iterator<Item = String> {
        self.blocks.iter().map(|block| format!(r#"{{"role":{},"content":{block}}}"#, self.role))
    }

    /// The values of `key` in its blocks of one type.
    fn ids(&self, block_type: &str, key: &str) -> BTreeSet<&'a str> {
        let id = |block| match json::pick(block, ["type", key]) {
            [Some(found), id] if found.trim_matches('"') == block_type => id,
            _ => None,
        };
        self.blocks.iter().copied().filter_map(id).collect()
    }
}

/// Each turn that uses tools is followed by one that holds their results and nothing else.
fn check_tool_results(turns: &[Turn]) -> Result<(), RpcError> {
    let mut used = BTreeSet::new();
    let mut is_balanced = true;
    for turn in turns {
        let results = turn.ids("tool_result", "toolUseId");
        is_balanced &=
            results == used && (results.is_empty() || results.len() == turn.blocks.len());
        used = turn.ids("tool_use", "id");
    }
    if is_balanced && used.is_empty() {
        return Ok(());
    }
    Err(bad_question("each tool_use must be followed by a message that holds only its tool_result"))
}
