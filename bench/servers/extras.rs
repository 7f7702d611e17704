//! What the Rust server adds for the cases beyond the main table.

use chainlesschain_mcp::{Definition, Elicited, Response, ServerBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Echo;

#[derive(Deserialize, JsonSchema)]
struct Count {
    message: String,
    steps: u32,
}

#[derive(Deserialize, JsonSchema)]
struct Form {
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Blob {
    size: usize,
}

#[derive(Deserialize, JsonSchema)]
struct Item {
    id: String,
}

pub fn add(builder: ServerBuilder, templates: usize) -> ServerBuilder {
    let count = Definition::tool("count").inline(|Count { message, steps }, context| {
        (1..=steps).for_each(|step| context.progress(step.into(), Some(steps.into()), None));
        Ok(message)
    });
    let ask = Definition::tool("ask").blocking(|Echo { message }, context| {
        let answer = context.elicit(&message).wait()?;
        Ok(if let Elicited::Accept(Form { text }) = answer { text } else { String::new() })
    });
    let touch = Definition::tool("touch").inline(|Echo { message }, context| {
        context.server().notify_resource_updated("bench://news");
        Ok(message)
    });
    let blob = Definition::template("bench://blob/{size}")
        .inline(|Blob { size }, _| Ok(Response::Bytes(b"abc".repeat(size / 3))));
    let shelves = (1..=templates).map(|shelf| {
        Definition::template(&format!("bench://shelf/{shelf}/{{id}}"))
            .inline(move |Item { id }, _| Ok(format!("{shelf} {id}")))
    });
    [count, ask, touch, blob].into_iter().chain(shelves).fold(builder, ServerBuilder::with)
}
