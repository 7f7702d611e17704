//! The one schema of options that every host shares.

use std::net::IpAddr;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::ClusterOptions;
use super::http::{Auth, Cors, RateLimit};
use super::journal::Level;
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

/// A certificate chain and its private key, in PEM.
pub struct Tls {
    /// The server's certificate, followed by any intermediate ones.
    pub cert: String,
    /// Its key, unencrypted.
    pub key: String,
}

/// A server's checked options. The public ones are for its driver or binding to act on.
pub struct Options {
    /// The transport to start.
    pub transport: Transport,
    /// The address or name to listen on.
    pub host: String,
    /// The port to listen on; 0 takes a free one.
    pub port: u16,
    /// Set if the server is to speak HTTPS.
    pub tls: Option<Tls>,
    /// Set if the server is one of several replicas.
    pub cluster: Option<ClusterOptions>,
    /// Past this many open connections, new ones wait.
    pub max_connections: usize,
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
    pub(crate) log_level: Level,
    pub(crate) serves_metrics: bool,
    /// How many proxies stand in front, each adding to the forwarded headers.
    pub(crate) trusted_proxies: usize,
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
        let mut limits = fields.section("limits")?;
        let mut sse = fields.section("sse")?;
        let info = read_info(&mut fields)?;
        let mut options = Self {
            cluster: ClusterOptions::read(&mut fields, info["name"].as_str().unwrap_or_default())?,
            info,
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
            allowed_hosts: fields.optional("allowedHosts")?,
            log_level: fields.optional("logLevel")?.unwrap_or_default(),
            serves_metrics: fields.optional("metrics")?.unwrap_or(false),
            trusted_proxies: read_trusted_proxies(&mut fields)?,
            tls: read_tls(&mut fields)?,
            max_connections: limits.positive("maxConnections")?.unwrap_or(50_000),
            cors: Cors::read(&mut fields)?,
            auth: None,
            rate_limit: RateLimit::read(&mut fields)?,
            heartbeat_interval: sse.positive("heartbeatInterval")?.unwrap_or(30_000),
            max_standing_streams: sse.positive("maxConnections")?.unwrap_or(50),
            limits: Limits::read(limits)?,
            host,
        };
        let is_private = options.is_private();
        options.auth =
            fields.optional("auth")?.map(|auth| Auth::read(auth, is_private)).transpose()?;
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

    /// Whether what a client sends is hidden from the network.
    pub(crate) fn is_private(&self) -> bool {
        is_loopback(&self.host) || self.tls.is_some() || self.trusted_proxies > 0
    }

    /// Where a client on this machine reaches `/mcp`, once the server listens on `port`.
    pub fn url(&self, port: u16) -> String {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        match self.host.parse::<IpAddr>() {
            Ok(address) if address.is_unspecified() => format!("{scheme}://localhost:{port}/mcp"),
            Ok(IpAddr::V6(address)) => format!("{scheme}://[{address}]:{port}/mcp"),
            _ => format!("{scheme}://{}:{port}/mcp", self.host),
        }
    }
}

fn read_trusted_proxies(fields: &mut Fields) -> Result<usize, Error> {
    match fields.optional("trustProxy")?.unwrap_or(Value::Bool(false)) {
        Value::Bool(is_trusted) => Ok(is_trusted.into()),
        count => serde_json::from_value(count)
            .map_err(|_| fields.error("trustProxy", "must be a boolean, or a number of proxies")),
    }
}

fn read_tls(fields: &mut Fields) -> Result<Option<Tls>, Error> {
    let mut tls = match fields.optional("tls")? {
        None => return Ok(None),
        Some(Value::Object(members)) => Fields::new("option tls.", members),
        Some(_) => return Err(fields.error("tls", "must be { cert, key }")),
    };
    let mut pem = |key| match tls.secret(key)?.trim_start_matches('\u{FEFF}') {
        text if text.contains("-----BEGIN ") => Ok(text.to_owned()),
        _ => Err(tls.error(key, "must be the contents of a PEM file, not its path")),
    };
    let (cert, key) = (pem("cert")?, pem("key")?);
    tls.finish().map(|()| Some(Tls { cert, key }))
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
