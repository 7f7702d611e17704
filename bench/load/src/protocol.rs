//! The parts of MCP that depend on the revision.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};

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

    pub fn request(self, id: u32, method: &str, mut params: Value) -> Vec<u8> {
        if self == Self::Modern {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": self.revision(),
                "io.modelcontextprotocol/clientInfo": client_info(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
        }
        json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string().into()
    }
}

pub fn initialize() -> Vec<u8> {
    let params = json!({
        "protocolVersion": Era::Legacy.revision(),
        "clientInfo": client_info(),
        "capabilities": {},
    });
    Era::Legacy.request(0, "initialize", params)
}

pub fn check_initialize_reply(reply: &[u8]) -> Result<()> {
    let reply: Value = serde_json::from_slice(reply)?;
    let revision = &reply["result"]["protocolVersion"];
    ensure!(revision == Era::Legacy.revision(), "the handshake failed: {reply}");
    Ok(())
}

fn client_info() -> Value {
    json!({ "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") })
}
