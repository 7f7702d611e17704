//! A server on stdio that leaves the loop to the library: `cargo run --example blocking`.

use std::sync::{Arc, Mutex};

use chainlesschain_mcp::{Definition, Elicited, Server, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
struct Note {
    /// What to remember.
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct Count {
    notes: usize,
}

#[derive(Deserialize, JsonSchema)]
struct Confirmation {
    sure: bool,
}

fn main() -> std::io::Result<()> {
    let notes = Arc::new(Mutex::new(Vec::new()));
    let to_purge = notes.clone();

    // It waits for the user, so it runs on a worker thread.
    let purge =
        Definition::tool("purge").description("Deletes every note").blocking(move |(), context| {
            match context.elicit("Delete every note?").wait()? {
                Elicited::Accept(Confirmation { sure: true }) => to_purge.lock().unwrap().clear(),
                _ => return Err(ToolError::new("Not confirmed").into()),
            }
            Ok("Deleted")
        });

    Server::builder("notes", "1.0.0")
        .tool("add", "Adds a note", move |Note { text }, _| {
            let mut notes = notes.lock().unwrap();
            notes.push(text);
            Ok(Count { notes: notes.len() })
        })
        .with(purge)
        .run()
}
