//! The one schema of options that every host shares.

use std::net::IpAddr;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::http::{Auth, Cors, RateLimit};
use super::limits::Limits;
use super::results::CacheHints;
use crate::fields::Fields;
use crate::{Error, Millis};

/// How a server meets its clients.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// Lines on standard input and output.
    #[default]
    Stdio,
    /// Streamable HTTP, and the HTTP+SSE transport of 2024-11-05.
    Http,
}

/// A server's checked options. The public ones are for its driver or binding to act on.
pub struct Options {
    /// The transport to start.
    pub transport: Transport,
    /// The address or name to listen on.
    pub host: String,
    /// The port to listen on; 0 takes a free one.
    pub port: u16,
    /// Whether diagnostics that no hook takes are printed.
    pub log_to_stderr: bool,
    /// Whether the process exits once the stdio client has gone.
    pub exit_on_close: bool,
    /// The server's description of itself, with every member of the latest revision.
    pub(crate) info: Map<String, Value>,
    pub(crate) instructions: Option<String>,
    pub(crate) extensions: Option<Map<String, Value>>,
    pub(crate) page_size: usize,
    pub(crate) max_message_size: usize,
    pub(crate) expose_errors: bool,
    pub(crate) cache: CacheHints,
    /// `None` accepts any `Host`.
    pub(crate) allowed_hosts: Option<Vec<String>>,
    pub(crate) cors: Option<Cors>,
    pub(crate) auth: Option<Auth>,
    pub(crate) rate_limit: Option<RateLimit>,
    pub(crate) heartbeat_interval: Millis,
    pub(crate) max_standing_streams: usize,
    pub(crate) limits: Limits,
}

impl Options {
    /// Reads options from a JSON object. An unknown key or an unsafe combination is an error.
    pub fn parse(json: &str) -> Result<Self, Error> {
        let mut fields = Fields::parse("option ", json)?;
        fields.flatten("transport");
        let host: Option<String> = fields.optional("host")?;
        let host = host.as_deref().unwrap_or("127.0.0.1").trim_matches(['[', ']']).to_owned();
        let loopback_names = || ["localhost", "127.0.0.1", "::1", &host].map(String::from).to_vec();
        let mut sse = fields.section("sse")?;
        let options = Self {
            info: read_info(&mut fields)?,
            transport: fields.optional("transport")?.unwrap_or_default(),
            port: fields.optional("port")?.unwrap_or(3000),
            log_to_stderr: fields.optional("logToStderr")?.unwrap_or(true),
            exit_on_close: fields.optional("exitOnClose")?.unwrap_or(true),
            instructions: fields.optional("instructions")?,
            extensions: fields.optional("extensions")?,
            page_size: fields.positive("pageSize")?.unwrap_or(1000),
            max_message_size: fields.positive("maxMessageSize")?.unwrap_or(10 << 20),
            expose_errors: fields.optional("exposeErrors")?.unwrap_or(false),
            cache: CacheHints::read(fields.section("cache")?)?,
            allowed_hosts: (fields.optional("allowedHosts")?)
                .or_else(|| is_loopback(&host).then(loopback_names)),
            cors: Cors::read(&mut fields)?,
            auth: fields.optional("auth")?.map(|auth| Auth::read(auth, &host)).transpose()?,
            rate_limit: RateLimit::read(&mut fields)?,
            heartbeat_interval: sse.positive("heartbeatInterval")?.unwrap_or(30_000),
            max_standing_streams: sse.positive("maxConnections")?.unwrap_or(50),
            limits: Limits::read(fields.section("limits")?)?,
            host,
        };
        let encoding: Option<String> = fields.optional("encoding")?;
        let allow_unauthenticated = fields.optional("allowUnauthenticated")?.unwrap_or(false);
        sse.finish()?;
        fields.finish()?;

        if encoding.is_some_and(|name| !name.replace('-', "").eq_ignore_ascii_case("utf8")) {
            return Err(fields.error("encoding", "must be utf-8: the protocol allows no other"));
        }
        if !is_loopback(&options.host) && options.auth.is_none() && !allow_unauthenticated {
            let problem = "is reachable from other machines: set auth, or allowUnauthenticated";
            return Err(fields.error("host", format!("{:?} {problem}", options.host)));
        }
        Ok(options)
    }

    /// Where a client on this machine reaches `/mcp`, once the server listens on `port`.
    pub fn url(&self, port: u16) -> String {
        match self.host.parse::<IpAddr>() {
            Ok(address) if address.is_unspecified() => format!("http://localhost:{port}/mcp"),
            Ok(IpAddr::V6(address)) => format!("http://[{address}]:{port}/mcp"),
            _ => format!("http://{}:{port}/mcp", self.host),
        }
    }
}

fn read_info(fields: &mut Fields) -> Result<Map<String, Value>, Error> {
    let mut info = Map::new();
    for (key, default) in [("name", "mcp-server"), ("version", "0.0.0")] {
        info.insert(key.into(), fields.optional::<String>(key)?.unwrap_or(default.into()).into());
    }
    for key in ["title", "description", "websiteUrl"] {
        fields.copy::<String>(key, &mut info)?;
    }
    fields.copy::<Vec<Map<String, Value>>>("icons", &mut info)?;
    Ok(info)
}

/// Whether a host name or address can only mean this machine.
pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}
