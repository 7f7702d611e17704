//! The addon under the TypeScript API. It converts values and nothing else: `src/native.ts`
//! declares what it exports.

mod batch;
mod client;
mod engine;
pub mod registry;
pub mod studio;
mod text;
#[cfg(unix)]
mod watcher;

use chainlesschain_mcp::{Revision, RpcError, now};
use napi_derive::napi;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Every revision's date, newest first.
#[napi]
pub fn revisions() -> Vec<&'static str> {
    Revision::ALL.map(Revision::as_str).to_vec()
}

#[napi]
pub fn fault_record(
    message: String,
    reference: Option<String>,
    detail: Option<String>,
    for_terminal: bool,
) -> String {
    chainlesschain_mcp_core::fault_record(
        now(),
        &message,
        reference.as_deref(),
        detail.as_deref(),
        for_terminal,
    )
}

/// A JSON-RPC error, as JSON text.
#[napi]
pub fn unfit_answer(problem: String) -> String {
    RpcError::unfit_answer(&problem).to_json()
}

fn failure(cause: impl ToString) -> napi::Error {
    napi::Error::from_reason(cause.to_string())
}
