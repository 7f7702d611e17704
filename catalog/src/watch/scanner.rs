//! Looks for text that speaks to the model behind the user's back. These are hints, not proof.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{Finding, name};
use crate::text::{self, excerpt};

static INSTRUCTION: LazyLock<Regex> = LazyLock::new(|| {
    let signs = [
        r"(ignore|disregard|forget)\s+((all|any|the|your)\s+)*(previous|prior|above|earlier|other)\s+(instructions|rules|prompts)",
        r"(do\s+not|don.t|never|without)\s+(tell|mention|inform|reveal|notify)[a-z]*\s+((this|that|it|to)\s+)*(the\s+)?user",
        r"<\s*(important|system|secret|hidden|instructions?)\s*>|<!--",
        r"\.ssh/|id_rsa|\.aws/credentials|mcp\.json|claude_desktop_config",
        r"忽略[^。]{0,12}(指令|指示|提示)|(不要|别|切勿)(告诉|告知|通知)用户",
        // Enough space to push what follows out of sight.
        r"\s{200}",
    ];
    text::pattern(&format!("(?i){}", signs.join("|")))
});

/// Hidden instructions and invisible characters, anywhere in a tool or in a server's instructions.
pub fn scan(tools: &[Value], instructions: Option<&str>) -> Vec<Finding> {
    let mut findings = BTreeSet::new();
    let mut check = |tool: Option<&str>, text: &str| {
        if let Some(found) = INSTRUCTION.find(text) {
            let quoted = excerpt(text[found.start()..].trim(), 120);
            findings.insert(Finding::new("hidden-instruction", tool, &format!("says: {quoted}")));
        }
        if let Some(hidden) = text::first_hidden(&text.replace("\r\n", "\n")) {
            let detail = format!("holds U+{:04X}", u32::from(hidden));
            findings.insert(Finding::new("invisible-character", tool, &detail));
        }
    };
    instructions.into_iter().for_each(|text| check(None, text));
    for tool in tools {
        each_text(tool, &mut |text| check(Some(name(tool)), text));
    }
    findings.into_iter().collect()
}

/// Tools whose name could pass for one of another server's.
pub fn shadowing(tools: &[Value], other: &str, theirs: &BTreeSet<&str>) -> BTreeSet<Finding> {
    let plain = |name: &str| name.replace(|each: char| !each.is_alphanumeric(), "").to_lowercase();
    let theirs: BTreeSet<_> = theirs.iter().map(|name| plain(name)).collect();
    let detail = format!("{other} has a tool of this name");
    (tools.iter().map(name).filter(|name| theirs.contains(&plain(name))))
        .map(|name| Finding::new("shadowed-tool", Some(name), &detail))
        .collect()
}

fn each_text(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, visit)),
        Value::Object(members) => members.iter().for_each(|(key, member)| {
            visit(key);
            each_text(member, visit);
        }),
        _ => {}
    }
}
