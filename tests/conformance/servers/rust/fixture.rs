//! The fixture server on the Rust API. ../../README.md states what it must serve.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;
use std::{io, thread};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use chainlesschain_mcp::{
    Context, Definition, Failure, Handler, Kind, LogLevel, Next, Reply, Response, RpcError,
    ServerBuilder, ToolError,
};
use serde_json::{Value, json};

use crate::{asking, tasks};

const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";
const WAV: &str = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA==";
const STEP: Duration = Duration::from_millis(50);

pub static EFFECTS: AtomicU32 = AtomicU32::new(0);
static CANCELLED: AtomicU32 = AtomicU32::new(0);
static CONNECTS: AtomicU32 = AtomicU32::new(0);
static DISCONNECTS: AtomicU32 = AtomicU32::new(0);

pub fn serve(options: &str, variant: &str) -> io::Result<()> {
    let mut builder = ServerBuilder::default()
        .options(serde_json::from_str(options)?)
        .on_connect(|_| count(&CONNECTS))
        .on_disconnect(|_| count(&DISCONNECTS));
    if variant == "custom-auth" {
        builder = builder.authenticate(|admission| {
            let user = admission.head().headers().get("x-user");
            let user = user.and_then(|user| user.to_str().ok()).map(str::to_owned);
            admission.decide(user);
        });
    }
    if variant == "middleware" {
        builder = builder.middleware(middleware);
    }
    if variant == "scoped" {
        let scoped = tool("scoped").set("scopes", json!(["secrets:read"]));
        builder = builder.with(scoped.inline(|(), context| {
            Ok(json!({ "principal": context.principal().map(|it| it.id()) }))
        }));
    }
    let handlers = [
        contents(),
        resources(),
        prompts(),
        notifications(),
        asking::awaited(),
        asking::returned(),
        tasks::tools(),
        transcripts(),
        asking::transcripts(),
    ];
    let serving =
        handlers.into_iter().flatten().fold(builder, ServerBuilder::with).build()?.start()?;
    if let Some(url) = serving.url() {
        println!("{url}");
    }
    serving.run()
}

fn middleware(next: Next) {
    let method = next.context().request().method().into_owned();
    match next.context().meta()["middleware"].as_str() {
        Some("refuse") => next.into_reply().fail(RpcError::new(4003, "Refused by middleware")),
        Some("answer") => {
            let result = json!({ "content": [text("From middleware")] });
            next.into_reply().send(Ok(Response::json(result)));
        }
        _ => next.map(|result| {
            let mut result = result?;
            result["seen"] = method.into();
            Ok(result)
        }),
    }
}

pub fn count(counter: &AtomicU32) {
    counter.fetch_add(1, SeqCst);
}

pub fn tool(name: &str) -> Definition {
    Definition::tool(name).description(name)
}

pub fn prompt(name: &str) -> Definition {
    Definition::prompt(name).description(name)
}

pub fn resource(name: &str, mime_type: &str) -> Definition {
    let definition = Definition::resource(&format!("test://{name}"));
    definition.set("name", name).description(name).set("mimeType", mime_type)
}

pub fn field(name: &str, kind: &str) -> Value {
    json!({ "type": "object", "properties": { name: { "type": kind } }, "required": [name] })
}

pub fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

pub fn messages(blocks: &[Value]) -> Value {
    let message = |block| json!({ "role": "user", "content": block });
    json!({ "messages": blocks.iter().map(message).collect::<Value>() })
}

pub fn parse(json: &str) -> Value {
    serde_json::from_str(json).expect("the fixture's own files are JSON")
}

pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn image() -> Value {
    json!({ "type": "image", "data": PNG, "mimeType": "image/png" })
}

fn embedded(uri: &str, mime_type: &str, text: &str) -> Value {
    json!({ "type": "resource", "resource": { "uri": uri, "mimeType": mime_type, "text": text } })
}

fn constant(definition: Definition, value: impl Into<Value>) -> Handler {
    let value = value.into();
    definition.inline(move |(), _| Ok(value.clone()))
}

fn starting_with(prefix: &str, values: &[&str]) -> Result<Vec<String>, Failure> {
    Ok(values.iter().filter(|value| value.starts_with(prefix)).map(|&value| value.into()).collect())
}

fn contents() -> Vec<Handler> {
    let content = |name, blocks: &[Value]| constant(tool(name), json!({ "content": blocks }));
    let mut region = field("region", "string");
    region["properties"]["region"]["x-mcp-header"] = "Region".into();
    vec![
        constant(tool("test_simple_text"), "This is a simple text response for testing."),
        content("test_image_content", &[image()]),
        content(
            "test_audio_content",
            &[json!({ "type": "audio", "data": WAV, "mimeType": "audio/wav" })],
        ),
        content(
            "test_embedded_resource",
            &[embedded(
                "test://embedded-resource",
                "text/plain",
                "This is an embedded resource content.",
            )],
        ),
        content(
            "test_multiple_content_types",
            &[
                text("Multiple content types test:"),
                image(),
                embedded(
                    "test://mixed-content-resource",
                    "application/json",
                    r#"{"test":"data","value":123}"#,
                ),
            ],
        ),
        tool("test_error_handling").inline(|(), _| -> Result<(), Failure> {
            Err(ToolError::new("This tool intentionally returns an error for testing").into())
        }),
        constant(
            tool("json_schema_2020_12_tool")
                .set("inputSchema", parse(include_str!("../contact.schema.json"))),
            "done",
        ),
        tool("test_custom_header")
            .set("inputSchema", region)
            .inline(|arguments: Value, _| Ok(arguments["region"].clone())),
    ]
}

fn resources() -> Vec<Handler> {
    vec![
        constant(
            resource("static-text", "text/plain"),
            "This is the content of the static text resource.",
        ),
        resource("static-binary", "image/png")
            .inline(|(), _| Ok(Response::Bytes(BASE64_STANDARD.decode(PNG)?))),
        constant(resource("watched-resource", "text/plain"), "watched"),
        Definition::template("test://template/{id}/data")
            .set("name", "template")
            .description("template")
            .set("mimeType", "application/json")
            .complete("id", |prefix, _, _| starting_with(prefix, &["123", "124", "200"]))
            .inline(|variables: Value, _| {
                let id = string(&variables["id"]);
                let data = format!("Data for ID: {id}");
                Ok((id != "missing")
                    .then(|| json!({ "id": id, "templateTest": true, "data": data })))
            }),
    ]
}

fn prompts() -> Vec<Handler> {
    let required = |name| json!({ "name": name, "required": true });
    vec![
        constant(prompt("test_simple_prompt"), "This is a simple prompt for testing."),
        prompt("test_prompt_with_arguments")
            .set("arguments", [required("arg1"), required("arg2")])
            .complete("arg1", |prefix, _, _| {
                starting_with(prefix, &["paris", "park", "party", "rome"])
            })
            .complete("arg2", |_, others, _| {
                Ok(Vec::from_iter(others.get("arg1").map(|it| string(it).into())))
            })
            .inline(|arguments: Value, _| {
                let [first, second] = ["arg1", "arg2"].map(|name| string(&arguments[name]));
                Ok(format!("Prompt with arguments: arg1='{first}', arg2='{second}'"))
            }),
        prompt("test_prompt_with_embedded_resource")
            .set("arguments", [required("resourceUri")])
            .inline(|arguments: Value, _| {
                let uri = string(&arguments["resourceUri"]);
                Ok(messages(&[
                    embedded(uri, "text/plain", "Embedded resource content for testing."),
                    text("Please process the embedded resource above."),
                ]))
            }),
        constant(
            prompt("test_prompt_with_image"),
            messages(&[image(), text("Please analyze the image above.")]),
        ),
    ]
}

fn notifications() -> Vec<Handler> {
    let log_thrice = |(), context: &Context| {
        context.log(LogLevel::Info, "Tool execution started");
        for message in ["Tool processing data", "Tool execution completed"] {
            thread::sleep(STEP);
            context.log(LogLevel::Info, message);
        }
        Ok("done")
    };
    let toggle = |name, kind, define: fn(&str) -> Definition| {
        tool(name).inline(move |(), context| {
            if !context.server().remove(kind, "dynamic") {
                context.server().add(constant(define("dynamic"), "dynamic"))?;
            }
            Ok(())
        })
    };
    vec![
        tool("test_tool_with_logging").blocking(log_thrice),
        tool("test_logging_tool").blocking(log_thrice),
        tool("test_tool_with_progress").blocking(|(), context| {
            context.progress(0.0, Some(100.0), None);
            for done in [50.0, 100.0] {
                thread::sleep(STEP);
                context.progress(done, Some(100.0), None);
            }
            Ok("done")
        }),
        tool("test_reconnection").blocking(|(), context| {
            context.close_stream();
            thread::sleep(2 * STEP);
            Ok("done")
        }),
        toggle("test_trigger_tool_change", Kind::Tool, tool),
        toggle("test_trigger_prompt_change", Kind::Prompt, prompt),
    ]
}

fn wait((): (), reply: Reply<&'static str>) {
    let context = reply.context().clone();
    context.progress(1.0, None, Some("waiting"));
    context.on_cancel(|| {
        count(&CANCELLED);
        reply.context().progress(2.0, None, None);
        reply.send(Ok("too late"));
    });
}

fn transcripts() -> Vec<Handler> {
    let members = parse(include_str!("../typed.tool.json"));
    let members = members.as_object().into_iter().flatten();
    let typed = members.fold(tool("typed"), |typed, (key, value)| typed.set(key, value.clone()));
    vec![
        tool("echo").inline(|mut arguments: Value, _| Ok(arguments["value"].take())),
        typed.inline(|arguments: Value, _| Ok(arguments)),
        tool("fail").inline(|arguments: Value, _| -> Result<(), Failure> {
            let error = r#"{ "code": 4001, "message": "Custom failure", "data": {"why":"asked"} }"#;
            match arguments["protocol"] == true {
                true => Err(RpcError::from_json(error).into()),
                false => Err("secret".into()),
            }
        }),
        tool("context").inline(|(), context| {
            let (request, meta) = (context.request(), context.meta());
            Ok(json!({
                "protocolVersion": request.revision().as_str(),
                "method": request.method(),
                "client": request.client_info().map(|info| parse(info)["name"].take()),
                "principal": context.principal().map(|principal| principal.id()),
                "meta": if meta.is_null() { json!({}) } else { meta },
            }))
        }),
        tool("print").inline(|(), _| {
            print!("printed by a handler");
            Ok(())
        }),
        tool("spawn").blocking(|(), _| {
            let script = r#"printf "child read [%s]" "$(cat)""#;
            std::process::Command::new("sh").args(["-c", script]).status()?;
            Ok(())
        }),
        tool("late").deferred(|(), reply: Reply<&'static str>| {
            let context = reply.context().clone();
            reply.send(Ok("done"));
            thread::spawn(move || {
                context.progress(1.0, None, None);
                context.log(LogLevel::Error, "late");
                count(&EFFECTS);
            });
        }),
        tool("touch").set("inputSchema", field("uri", "string")).inline(
            |arguments: Value, context| {
                context.server().notify_resource_updated(string(&arguments["uri"]));
                Ok(())
            },
        ),
        tool("wait").deferred(wait),
        tool("wait_briefly").set("timeoutMs", 100).deferred(wait),
        Definition::method("fixture/stats").inline(|(), _| {
            Ok(json!({
                "effects": EFFECTS,
                "cancelled": CANCELLED,
                "connects": CONNECTS,
                "disconnects": DISCONNECTS,
            }))
        }),
        Definition::method("fixture/echo")
            .set("inputSchema", field("say", "string"))
            .inline(|params: Value, _| Ok(json!({ "say": params["say"] }))),
    ]
}
