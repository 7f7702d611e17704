//! The parts of MCP that depend on the revision.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};

use crate::workload::{Kind, Workload};

pub const INITIALIZED: &[u8] = br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Era {
    /// 2026-07-28: each request stands alone
    Modern,
    /// 2025-06-18, the newest that every peer speaks: a handshake opens a session
    Legacy,
}

impl Era {
    pub fn revision(self) -> &'static str {
        match self {
            Self::Modern => "2026-07-28",
            Self::Legacy => "2025-06-18",
        }
    }

    pub fn request(self, id: u32, workload: &Workload, params: Value) -> Vec<u8> {
        match self {
            Self::Modern => modern_request(id, workload.method(), params, capabilities(workload)),
            Self::Legacy => request(id, workload.method(), params),
        }
    }
}

pub fn modern_request(id: u32, method: &str, mut params: Value, capabilities: Value) -> Vec<u8> {
    let meta = &mut params["_meta"];
    meta["io.modelcontextprotocol/protocolVersion"] = Era::Modern.revision().into();
    meta["io.modelcontextprotocol/clientInfo"] = client_info();
    meta["io.modelcontextprotocol/clientCapabilities"] = capabilities;
    request(id, method, params)
}

pub fn initialize(workload: &Workload) -> Vec<u8> {
    let params = json!({
        "protocolVersion": Era::Legacy.revision(),
        "clientInfo": client_info(),
        "capabilities": capabilities(workload),
    });
    request(0, "initialize", params)
}

pub fn check_initialize_reply(reply: &[u8]) -> Result<()> {
    let reply: Value = serde_json::from_slice(reply)?;
    let revision = &reply["result"]["protocolVersion"];
    ensure!(revision == Era::Legacy.revision(), "the handshake failed: {reply}");
    Ok(())
}

fn request(id: u32, method: &str, params: Value) -> Vec<u8> {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string().into()
}

fn capabilities(workload: &Workload) -> Value {
    if workload.kind == Kind::Question { json!({ "elicitation": {} }) } else { json!({}) }
}

fn client_info() -> Value {
    json!({ "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") })
}
