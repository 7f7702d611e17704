//! The fixture's tools for the Tasks extension.

use std::sync::mpsc;
use std::time::Duration;

use chainlesschain_mcp::{Context, Failure, Handler, Question, RpcError, ToolError};
use serde_json::Value;

use crate::asking::{ask_twice, greet_by_name};
use crate::fixture::{field, string, tool};

fn slow_compute(arguments: Value, context: &Context) -> Result<&'static str, Failure> {
    let seconds = arguments["seconds"].as_f64().unwrap_or_default();
    let (cancel, cancelled) = mpsc::channel();
    context.progress(0.0, Some(seconds), None);
    context.on_cancel(move || _ = cancel.send(()));
    _ = cancelled.recv_timeout(Duration::try_from_secs_f64(seconds)?);
    Ok("done")
}

fn confirm_delete((): (), context: &Context) -> Result<&'static str, Failure> {
    let answer: Value =
        context.ask(Question::form("Delete?", field("confirm", "boolean"))).wait()?;
    Ok(if answer["content"]["confirm"] == true { "deleted" } else { "kept" })
}

pub fn tools() -> Vec<Handler> {
    let task = |name| tool(name).set("task", true);
    let required = |name| tool(name).set("task", "required");
    vec![
        tool("greet")
            .inline(|arguments: Value, _| Ok(format!("Hello, {}!", string(&arguments["name"])))),
        task("slow_compute").set("inputSchema", field("seconds", "number")).blocking(slow_compute),
        required("failing_job")
            .inline(|(), _| Err::<(), _>(ToolError::new("The job failed").into())),
        task("protocol_error_job")
            .inline(|(), _| Err::<(), _>(RpcError::new(4001, "The job broke").into())),
        task("confirm_delete").blocking(confirm_delete),
        task("multi_input").blocking(|(), context| ask_twice(true, context)),
        greet_by_name(required("test_tool_with_task")),
    ]
}
