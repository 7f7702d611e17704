//! The registry and the command line. `src/registry.ts` and `src/cli.ts` are their other halves.

use std::panic::{AssertUnwindSafe, catch_unwind};

use napi::bindgen_prelude::Function;
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi_derive::napi;
use serde_json::json;

/// Sends `receive` any number of `{ progress }`, then one `{ result }` or `{ error }`.
#[napi(catch_unwind)]
pub fn call_registry(call: String, receive: Function<String, ()>) -> napi::Result<()> {
    let receive = receive.build_threadsafe_function::<String>().build()?;
    // An install would hold one of libuv's four threads for minutes.
    std::thread::spawn(move || {
        let send = |message| _ = receive.call(message, ThreadsafeFunctionCallMode::NonBlocking);
        let progress = |step: &str| send(json!({ "progress": step }).to_string());
        let work = AssertUnwindSafe(|| chainlesschain_mcp_catalog::call_json(&call, &progress));
        let panicked = json!({ "error": { "kind": "failed", "message": "The registry panicked" } });
        send(catch_unwind(work).unwrap_or_else(|_| panicked.to_string()));
    });
    Ok(())
}

#[napi(catch_unwind)]
pub fn run_command(launcher: Vec<String>, words: Vec<String>) -> i32 {
    chainlesschain_mcp_cli::main(launcher, words)
}
