//! How the server describes itself.

use serde_json::{Value, json};

use super::definition::keep_defined;
use super::results::Reply;
use super::{Engine, Options};
use crate::json::{self, Object};
use crate::message::meta;
use crate::revision::{Feature, Revision};

/// Every modern result carries these, so they are written once.
pub(super) struct Identity {
    pub info: String,
    /// A `_meta` that holds only `info`.
    pub meta: String,
}

impl Identity {
    pub fn new(options: &Options) -> Self {
        let info = info(options, Revision::LATEST);
        Self { meta: Object::default().with(meta::SERVER_INFO, info.as_str()).to_json(), info }
    }
}

fn info(options: &Options, revision: Revision) -> String {
    let mut info = options.info.clone();
    keep_defined(&mut info, revision);
    if !revision.has(Feature::DetailedInfo) {
        info.retain(|key, _| key != "description" && key != "websiteUrl");
    }
    Value::Object(info).to_string()
}

impl Engine {
    /// Every kind is declared, even with nothing registered: a legacy client reads this once, and
    /// definitions may be added later.
    fn capabilities(&self, revision: Revision) -> String {
        let mut capabilities = json!({
            "tools": { "listChanged": true },
            "resources": { "subscribe": true, "listChanged": true },
            "prompts": { "listChanged": true },
            "logging": {},
        });
        if revision.has(Feature::CompletionsCapability) {
            capabilities["completions"] = json!({});
        }
        if let Some(extensions) = &self.options.extensions {
            // Extensions predate the revision that defines them, and older clients look here too.
            capabilities["extensions"] = extensions.clone().into();
        }
        if revision.is_modern() && self.has_task_tools() {
            capabilities["extensions"][crate::message::TASKS_EXTENSION] = json!({});
        }
        capabilities.to_string()
    }

    fn introduction(&self, revision: Revision) -> Object<'static> {
        Object::default()
            .with("capabilities", self.capabilities(revision))
            .with_some("instructions", self.options.instructions.as_deref().map(json::quote))
    }

    pub(super) fn initialize_result(&self, revision: Revision) -> Reply {
        let result = self
            .introduction(revision)
            .with("protocolVersion", json::quote(revision.as_str()))
            .with("serverInfo", info(&self.options, revision));
        Reply::new(result.members())
    }

    pub(super) fn discover_result(&self, revision: Revision) -> Reply {
        let result = self.introduction(revision).with("supportedVersions", Revision::all_as_json());
        Reply::new(result.members()).cacheable()
    }

    /// The body of the info route.
    pub(super) fn public_info(&self) -> String {
        Object::parse(&self.identity.info)
            .unwrap_or_default()
            .with("protocolVersions", Revision::all_as_json())
            .with("capabilities", self.capabilities(Revision::LATEST))
            .to_json()
    }
}
