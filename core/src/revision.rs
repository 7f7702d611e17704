//! The protocol revisions, and the one table of what differs between them.

use std::fmt;

/// A published revision of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

/// Something that only some revisions have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Feature {
    /// `initialize` and sessions, with `ping`, `logging/setLevel` and `resources/subscribe`.
    Handshake,
    /// Per-request `_meta`, `resultType`, cache hints, `input_required` and `subscriptions/listen`.
    Stateless,
    Batches,
    Audio,
    CompletionsCapability,
    ProgressMessages,
    ToolAnnotations,
    Elicitation,
    /// `_meta` on definitions and content, and `lastModified` in annotations.
    Metadata,
    ResourceLinks,
    StructuredContent,
    Titles,
    /// `description` and `websiteUrl` in the server's description of itself.
    DetailedInfo,
    /// An error that answers no readable request omits `id` instead of making it `null`.
    ErrorsWithoutId,
    Icons,
    /// Elicitation by URL, and choices with titles or several values.
    RichElicitation,
    /// Tools, and several blocks in one message.
    RichSampling,
    /// A stream opens with an empty event, and the server may close it for the client to resume.
    StreamPolling,
    StructuredContentOfAnyType,
}

impl Revision {
    /// Every revision, newest first.
    pub const ALL: [Self; 5] = [
        Self::V2026_07_28,
        Self::V2025_11_25,
        Self::V2025_06_18,
        Self::V2025_03_26,
        Self::V2024_11_05,
    ];
    /// The newest revision.
    pub const LATEST: Self = Self::V2026_07_28;
    /// The newest revision that opens with `initialize`.
    pub const LATEST_LEGACY: Self = Self::V2025_11_25;

    pub(crate) fn has(self, feature: Feature) -> bool {
        use Feature::*;
        match feature {
            Handshake => self <= Self::V2025_11_25,
            Batches => self == Self::V2025_03_26,
            StreamPolling => self == Self::V2025_11_25,
            Audio | CompletionsCapability | ProgressMessages | ToolAnnotations => {
                self >= Self::V2025_03_26
            }
            Elicitation | Metadata | ResourceLinks | StructuredContent | Titles => {
                self >= Self::V2025_06_18
            }
            DetailedInfo | ErrorsWithoutId | Icons | RichElicitation | RichSampling => {
                self >= Self::V2025_11_25
            }
            Stateless | StructuredContentOfAnyType => self >= Self::V2026_07_28,
        }
    }

    /// Whether each request stands alone, with no handshake.
    pub fn is_modern(self) -> bool {
        self.has(Feature::Stateless)
    }

    /// The revision with this date, if there is one.
    pub fn parse(date: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|revision| revision.as_str() == date)
    }

    /// The date that names the revision on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::V2024_11_05 => "2024-11-05",
            Self::V2025_03_26 => "2025-03-26",
            Self::V2025_06_18 => "2025-06-18",
            Self::V2025_11_25 => "2025-11-25",
            Self::V2026_07_28 => "2026-07-28",
        }
    }

    /// Every revision's date, as a JSON array.
    pub(crate) fn all_as_json() -> String {
        crate::json::array(Self::ALL.map(|revision| format!("\"{revision}\"")))
    }
}

impl fmt::Display for Revision {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}
