//! The addon under the TypeScript API. It converts values and nothing else: `src/native.ts`
//! declares what it exports.

mod batch;
mod client;
mod engine;
mod text;
#[cfg(unix)]
mod watcher;

use chainlesschain_mcp::Revision;
use napi_derive::napi;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Every revision's date, newest first.
#[napi]
pub fn revisions() -> Vec<&'static str> {
    Revision::ALL.map(Revision::as_str).to_vec()
}

fn failure(cause: impl ToString) -> napi::Error {
    napi::Error::from_reason(cause.to_string())
}
