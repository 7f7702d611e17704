//! The callbacks that a host may have: what each implies, and which one a message is for.

use crate::json;

/// A function of the host's user. Its option is `true` when there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callback {
    /// Answers `elicitation/create`.
    Elicit,
    /// Answers `sampling/createMessage`.
    Sample,
    /// Answers `roots/list`, with the array alone.
    Roots,
    /// Takes a log message.
    Log,
    /// Takes the URI of a subscribed resource that has changed.
    ResourceUpdated,
    /// Takes `tools`, `prompts` or `resources`.
    ListChanged,
    /// Takes every notification but progress.
    Notification,
}

impl Callback {
    pub(super) const ALL: [Self; 7] = [
        Self::Elicit,
        Self::Sample,
        Self::Roots,
        Self::Log,
        Self::ResourceUpdated,
        Self::ListChanged,
        Self::Notification,
    ];

    /// Its key among the options.
    pub fn option(self) -> &'static str {
        match self {
            Self::Elicit => "onElicit",
            Self::Sample => "onSample",
            Self::Roots => "onRoots",
            Self::Log => "onLog",
            Self::ResourceUpdated => "onResourceUpdated",
            Self::ListChanged => "onListChanged",
            Self::Notification => "onNotification",
        }
    }

    /// The method that it answers, and the capability that says so.
    pub(super) fn question(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Elicit => Some(("elicitation/create", "elicitation")),
            Self::Sample => Some(("sampling/createMessage", "sampling")),
            Self::Roots => Some(("roots/list", "roots")),
            _ => None,
        }
    }

    /// The callback for just this kind of notification, and its argument as JSON text.
    pub(super) fn hearing(method: &str, params: &str) -> Option<(Self, String)> {
        match method.strip_prefix("notifications/")? {
            "message" => Some((Self::Log, params.into())),
            "resources/updated" => {
                Some((Self::ResourceUpdated, json::pick(params, ["uri"])[0]?.into()))
            }
            other => match other.strip_suffix("/list_changed")? {
                list @ ("tools" | "prompts" | "resources") => {
                    Some((Self::ListChanged, json::quote(list)))
                }
                _ => None,
            },
        }
    }
}
