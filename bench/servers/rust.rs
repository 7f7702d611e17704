//! The benchmark server in Rust. It is built into `mcp-rust-servers`, with the conformance fixture.

#[path = "extras.rs"]
mod extras;

use std::{env, io};

use chainlesschain_mcp::{Context, Definition, Failure, Server};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Deserialize, JsonSchema)]
struct Echo {
    message: String,
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    #[schemars(length(min = 1))]
    query: String,
    #[schemars(range(min = 1, max = 100))]
    limit: u32,
    tags: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Found {
    rows: Vec<Row>,
}

#[derive(Serialize, JsonSchema)]
struct Row {
    id: u32,
    title: String,
    score: f64,
    tags: Vec<String>,
}

fn search(Search { query, limit, tags }: Search, _: &Context) -> Result<Found, Failure> {
    let row = |id| Row {
        id,
        title: format!("{query} {id}"),
        score: 1.0 / f64::from(id + 2),
        tags: tags.clone(),
    };
    Ok(Found { rows: (0..limit).map(row).collect() })
}

/// With no `port` it serves stdio.
pub fn serve(port: Option<u16>) -> io::Result<()> {
    let fillers = env::var("BENCH_FILLERS").map_or(Ok(0), |count| count.parse());
    let fillers = (0..fillers.map_err(io::Error::other)?).map(|index| format!("filler_{index}"));

    let mut builder = Server::builder("bench", "1.0.0").tool(
        "echo",
        "Return the message",
        |Echo { message }, _| Ok(message),
    );
    for name in ["search".to_owned()].into_iter().chain(fillers) {
        let definition = Definition::tool(&name).description("Find rows that match a query");
        builder = builder.with(definition.inline(search));
    }
    if let Ok(templates) = env::var("BENCH_EXTRAS") {
        builder = extras::add(builder, templates.parse().map_err(io::Error::other)?);
    }
    if let Some(port) = port {
        let options =
            json!({ "rateLimit": { "enabled": false }, "sse": { "maxConnections": 20_000 } });
        builder = builder.http(port).options(options);
    }
    builder.run()
}
