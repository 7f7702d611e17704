//! Hands the studio's commands to JavaScript. `src/studio/launch.ts` is its other half.

use std::sync::mpsc::{Sender, channel};

use napi::bindgen_prelude::Function;
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use napi_derive::napi;

#[napi]
pub struct StudioCall {
    #[napi(readonly)]
    pub json: String,
    outcome: Sender<String>,
}

#[napi]
impl StudioCall {
    #[napi]
    pub fn answer(&self, json: String) {
        _ = self.outcome.send(json);
    }
}

#[napi(catch_unwind)]
pub fn serve_studio(
    pages: String,
    port: u16,
    receive: Function<StudioCall, ()>,
) -> napi::Result<String> {
    let receive = receive.build_threadsafe_function::<StudioCall>().build()?;
    chainlesschain_mcp_cli::serve_studio(pages.into(), port, move |json| {
        let (outcome, answered) = channel();
        receive.call(StudioCall { json, outcome }, ThreadsafeFunctionCallMode::NonBlocking);
        answered.recv().ok()
    })
    .map_err(crate::failure)
}

#[napi(catch_unwind)]
pub fn node_command(words: Vec<String>) -> Option<String> {
    chainlesschain_mcp_cli::node_command(&words)
}
