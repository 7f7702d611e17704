//! Content blocks: checked, and rewritten for a revision that lacks their type or members.

use crate::json::{self, Object};
use crate::revision::{Feature, Revision};

pub(super) struct Block<'a> {
    kind: BlockKind,
    members: Object<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BlockKind {
    Text,
    Image,
    Audio,
    Link,
    Resource,
}

impl<'a> Block<'a> {
    /// `None` unless it is an object with a block's `type`.
    pub fn parse(json: &'a str) -> Option<Self> {
        let members = Object::parse(json)?;
        let kind = match &*json::as_str(members.get("type")?)? {
            "text" => BlockKind::Text,
            "image" => BlockKind::Image,
            "audio" => BlockKind::Audio,
            "resource_link" => BlockKind::Link,
            "resource" => BlockKind::Resource,
            _ => return None,
        };
        Some(Self { kind, members })
    }

    pub fn is_text(&self) -> bool {
        self.kind == BlockKind::Text
    }

    pub fn fit(self, revision: Revision) -> Result<String, String> {
        let Self { kind, mut members } = self;
        let required: &[&str] = match kind {
            BlockKind::Text => &["text"],
            BlockKind::Image | BlockKind::Audio => &["data", "mimeType"],
            BlockKind::Link => &["uri", "name"],
            BlockKind::Resource => &[],
        };
        if let Some(key) =
            required.iter().find(|key| !members.get(key).is_some_and(json::is_string))
        {
            return Err(format!(
                "a {} block needs a string {key}",
                members.get("type").unwrap_or_default()
            ));
        }
        members.remove_nulls();
        if !revision.has(Feature::Icons) {
            members.remove("icons");
        }
        if !revision.has(Feature::Metadata) {
            members.remove("_meta");
            if let Some(mut annotations) = members.get("annotations").and_then(Object::parse) {
                annotations.remove("lastModified");
                members.set("annotations", annotations.to_json());
            }
        }
        match kind {
            BlockKind::Resource => {
                let resource = members.get("resource").and_then(Object::parse).unwrap_or_default();
                members.set("resource", fit_resource(resource, revision)?);
            }
            BlockKind::Audio if !revision.has(Feature::Audio) => {
                let resource = Object::default()
                    .with("uri", r#""audio:inline""#)
                    .with_some("mimeType", members.remove("mimeType"))
                    .with_some("blob", members.remove("data"));
                members =
                    members.with("type", r#""resource""#).with("resource", resource.to_json());
            }
            BlockKind::Link if !revision.has(Feature::ResourceLinks) => {
                let annotations = members.remove("annotations");
                members = Object::default()
                    .with("type", r#""text""#)
                    .with("text", json::quote(&members.to_json()))
                    .with_some("annotations", annotations);
            }
            _ => {}
        }
        Ok(members.to_json())
    }
}

/// The items of `contents`, if it is an array of objects that each have a `uri`.
pub(super) fn resource_contents(json: &str) -> Option<Vec<Object<'_>>> {
    let item = |json| Object::parse(json).filter(|item| item.get("uri").is_some());
    json::elements(json)?.into_iter().map(item).collect()
}

pub(super) fn fit_resource(mut resource: Object, revision: Revision) -> Result<String, String> {
    let has = |key| resource.get(key).is_some_and(json::is_string);
    if !has("uri") || !(has("text") || has("blob")) {
        return Err("a resource's contents need a string uri, and a string text or blob".into());
    }
    resource.remove_nulls();
    if !revision.has(Feature::Metadata) {
        resource.remove("_meta");
    }
    Ok(resource.to_json())
}
