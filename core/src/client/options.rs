//! The one schema of client options that every host shares.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Callback;
use super::http::Url;
use crate::fields::Fields;
use crate::{Error, LogLevel, Millis, Revision};

#[derive(Clone, Copy, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(super) enum HttpTransport {
    Http,
    Sse,
}

/// A client's checked options.
///
/// | Key | Default | Meaning |
/// |---|---|---|
/// | `url` | none | The server's address. Without it, messages travel on a line stream |
/// | `transport` | detected | With `url`: `http` (Streamable HTTP) or `sse` (that of 2024-11-05) |
/// | `headers` | none | Sent with every HTTP request, and only ever to the origin of `url` |
/// | `protocolVersion` | detected | The only revision to speak |
/// | `name`, `version` | `mcp-client`, `0.0.0` | The client's description of itself |
/// | `onElicit`, `onLog`, … | `false` | Whether the host has that [`Callback`] |
/// | `capabilities` | from the callbacks | More of them, or more about one |
/// | `tasks` | `true` | Whether a modern server may answer a call with a task |
/// | `logLevel` | `info` with `onLog` | The least severe log messages to ask for |
/// | `timeoutMs` | 60,000 | The silence that ends a request. Progress, a live task and open questions extend it |
/// | `maxTotalTimeoutMs` | 3,600,000 | How far they can extend it |
/// | `probeTimeoutMs` | 5,000 | The silence that marks a server on a line stream as legacy |
/// | `restartable` | `false` | Whether the host acts on [`Event::Restart`](super::Event::Restart) |
/// | `maxMessageSize` | 10 MiB | The largest message to read |
pub struct Options {
    pub(super) url: Option<Url>,
    pub(super) transport: Option<HttpTransport>,
    pub(super) headers: HeaderMap,
    pub(super) revision: Option<Revision>,
    pub(super) callbacks: Vec<Callback>,
    /// JSON text, as are the capabilities and `log_level`.
    pub(super) info: String,
    pub(super) legacy_capabilities: String,
    pub(super) modern_capabilities: String,
    pub(super) log_level: Option<String>,
    pub(super) list_changes: bool,
    pub(super) timeout: Millis,
    pub(super) max_total_timeout: Millis,
    pub(super) probe_timeout: Millis,
    pub(super) restartable: bool,
    pub(super) max_message_size: usize,
}

/// How to make one request.
#[derive(Clone, Copy, Debug, Default)]
pub struct RequestOptions {
    /// In place of the client's `timeoutMs`.
    pub timeout: Option<Millis>,
    /// Whether to ask for [`Event::Progress`](super::Event::Progress).
    pub progress: bool,
    /// For the four list methods: whether to follow `nextCursor` and give one joined result.
    pub all_pages: bool,
}

impl Options {
    /// Reads options from a JSON object. An unknown key is an error.
    pub fn parse(json: &str) -> Result<Self, Error> {
        let mut fields = Fields::parse("option ", json)?;
        let name = fields.optional::<String>("name")?.unwrap_or("mcp-client".into());
        let version = fields.optional::<String>("version")?.unwrap_or("0.0.0".into());
        let mut callbacks = Vec::new();
        for callback in Callback::ALL {
            callbacks
                .extend(fields.optional(callback.option())?.unwrap_or(false).then_some(callback));
        }
        let has = |callback| callbacks.contains(&callback);
        let (legacy_capabilities, modern_capabilities) =
            read_capabilities(&mut fields, &callbacks)?;
        let options = Self {
            url: read(&mut fields, "url", Url::parse)?,
            transport: fields.optional("transport")?,
            headers: read_headers(&mut fields)?,
            revision: read(&mut fields, "protocolVersion", |date| {
                Revision::parse(date)
                    .ok_or_else(|| format!("must be one of {}", Revision::all_as_json()))
            })?,
            info: json!({ "name": name, "version": version }).to_string(),
            legacy_capabilities,
            modern_capabilities,
            log_level: (fields.optional("logLevel")?)
                .or(has(Callback::Log).then_some(LogLevel::Info))
                .map(|level| json!(level).to_string()),
            list_changes: has(Callback::ListChanged) || has(Callback::Notification),
            callbacks,
            timeout: fields.positive("timeoutMs")?.unwrap_or(60_000),
            max_total_timeout: fields.positive("maxTotalTimeoutMs")?.unwrap_or(60 * 60_000),
            probe_timeout: fields.positive("probeTimeoutMs")?.unwrap_or(5000),
            restartable: fields.optional("restartable")?.unwrap_or(false),
            max_message_size: fields.positive("maxMessageSize")?.unwrap_or(10 << 20),
        };
        fields.finish()?;

        if options.url.is_none() && options.transport.is_some() {
            return Err(fields.error("transport", "applies only to a URL"));
        }
        if options.transport == Some(HttpTransport::Sse)
            && let Some(revision) = options.revision.filter(|revision| revision.is_modern())
        {
            return Err(fields.error("transport", format!("sse does not exist in {revision}")));
        }
        Ok(options)
    }
}

fn read<T>(
    fields: &mut Fields,
    key: &'static str,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>, Error> {
    let text: Option<String> = fields.optional(key)?;
    text.map(|text| parse(&text).map_err(|problem| fields.error(key, problem))).transpose()
}

/// For a legacy server and for a modern one: only the second can make tasks.
fn read_capabilities(
    fields: &mut Fields,
    callbacks: &[Callback],
) -> Result<(String, String), Error> {
    let mut all: Map<String, Value> = fields.optional("capabilities")?.unwrap_or_default();
    for (_, capability) in callbacks.iter().filter_map(|callback| callback.question()) {
        all.entry(capability).or_insert(json!({}));
    }
    let legacy = json!(all).to_string();
    if fields.optional("tasks")?.unwrap_or(true) {
        let extensions = all.entry("extensions").or_insert(json!({})).as_object_mut();
        let extensions = extensions
            .ok_or_else(|| fields.error("capabilities.extensions", "must be an object"))?;
        extensions.entry(crate::message::TASKS_EXTENSION).or_insert(json!({}));
    }
    Ok((legacy, json!(all).to_string()))
}

/// An error never quotes a value, which is likely a secret.
fn read_headers(fields: &mut Fields) -> Result<HeaderMap, Error> {
    let given: Value = fields.optional("headers")?.unwrap_or(json!({}));
    let given: BTreeMap<String, String> = serde_json::from_value(given)
        .map_err(|_| fields.error("headers", "must be an object of strings"))?;
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        let error = |problem| fields.error("headers", format!("has {name:?}, {problem}"));
        let name = HeaderName::try_from(&name).map_err(|_| error("which is no header name"))?;
        let mut value = (HeaderValue::try_from(value).ok().filter(|value| value.to_str().is_ok()))
            .ok_or_else(|| error("whose value is not printable ASCII"))?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}
