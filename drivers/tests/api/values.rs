use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::mpsc::channel;

use chainlesschain_mcp::{Definition, Failure, Reply, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::client::{builder, next, start, text};

#[derive(Deserialize, Serialize, JsonSchema)]
struct Order {
    /// How many.
    count: u64,
    to: Place,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Place {
    host: Ipv4Addr,
}

#[test]
fn schemas_are_derived_in_the_form_that_clients_accept() {
    let running = start(
        builder()
            .tool("order", "", |order: Order, _| Ok(order))
            .tool("text", "", |(), _| Ok("text"))
            .tool("maybe", "", |_: Value, _| Ok(None::<Place>)),
    );
    let tools = &running.request("tools/list", json!({}))["result"]["tools"];
    let schema = json!({
        "type": "object",
        "properties": {
            "count": { "description": "How many.", "type": "integer", "minimum": 0 },
            "to": {
                "type": "object",
                "properties": { "host": { "type": "string", "format": "ipv4" } },
                "required": ["host"],
            },
        },
        "required": ["count", "to"],
    });
    assert_eq!([&tools[0]["inputSchema"], &tools[0]["outputSchema"]], [&schema, &schema]);
    for tool in [&tools[1], &tools[2]] {
        assert_eq!(tool["inputSchema"], json!({ "type": "object" }));
        assert_eq!(tool.get("outputSchema"), None);
    }
}

#[test]
fn plain_values_become_results() {
    let running = start(
        builder()
            .tool("order", "", |order: Order, _| Ok(order))
            .tool("text", "", |(), _| Ok("a \"b\"".to_owned()))
            .tool("nothing", "", |(), _| Ok(())),
    );
    let order = json!({ "count": 9007199254740993_u64, "to": { "host": "10.0.0.1" } });
    assert_eq!(running.call("order", order.clone())["structuredContent"], order);
    assert_eq!(text(&running.call("text", json!({}))), "a \"b\"");
    assert_eq!(running.call("nothing", json!({}))["content"], json!([]));
}

#[test]
fn a_type_that_is_stricter_than_its_schema_names_the_path() {
    let running = start(builder().tool("order", "", |order: Order, _| Ok(order)));
    let result = running.call("order", json!({ "count": 1, "to": { "host": "nowhere" } }));
    assert_eq!(result["isError"], true);
    assert!(text(&result).contains("to.host"), "{result}");
}

#[test]
fn a_templates_variables_become_their_types() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Id(u32);
    #[derive(Deserialize, JsonSchema)]
    struct Note {
        id: Id,
        title: String,
        loud: Option<bool>,
        #[serde(default)]
        page: Vec<f64>,
    }
    let note = Definition::template("notes://{id}/{title}{?loud,page*}")
        .inline(|Note { id, title, loud, page }, _| Ok(json!([id, title, loud, page]).to_string()));
    let running = start(builder().with(note));
    let read = |uri| running.request("resources/read", json!({ "uri": uri }));
    let found = read("notes://7/1984?loud=true&page=1&page=2.5");
    assert_eq!(found["result"]["contents"][0]["text"], r#"[7,"1984",true,[1.0,2.5]]"#, "{found}");
    let refused = read("notes://seven/1984");
    assert!(refused["error"]["message"].as_str().unwrap().contains("expected u32"), "{refused}");
}

#[test]
fn what_json_cannot_hold_is_an_error() {
    let running = start(
        builder()
            .tool("nan", "", |(), _| Ok(f64::NAN))
            .tool("nested", "", |(), _| Ok(vec![f64::INFINITY]))
            .tool("keys", "", |(), _| Ok(HashMap::from([((1, 2), 3)]))),
    );
    for (name, cause) in [("nan", "NaN"), ("nested", "number"), ("keys", "key must be a string")] {
        let result = running.call(name, json!({}));
        assert!(result["isError"] == true && text(&result).contains(cause), "{result}");
    }
}

#[test]
fn only_a_tool_error_reaches_the_client() {
    let (log, faults) = channel();
    let running = start(
        builder()
            .on_error(move |fault| log.send((fault.to_string(), fault.reference.clone())).unwrap())
            .tool("told", "", |(), _| Err::<(), _>(ToolError::new("Try later").into()))
            .tool("error", "", |(), _| Err::<(), _>("secret\nline".into()))
            .tool("panic", "", |(), _| -> Result<(), Failure> { panic!("secret") })
            .with(
                Definition::tool("worker").blocking(|(), _| -> Result<(), _> { panic!("secret") }),
            )
            .with(Definition::tool("dropped").deferred(|(), _: Reply| {})),
    );
    assert_eq!(text(&running.call("told", json!({}))), "Try later");
    let causes = [
        ("error", r"secret\nline"),
        ("panic", "panic: secret"),
        ("worker", "panic: secret"),
        ("dropped", "its Reply was dropped"),
    ];
    for (name, cause) in causes {
        let result = running.call(name, json!({}));
        let (line, reference) = next(&faults);
        assert!(line.ends_with(cause), "{line}");
        assert_eq!(text(&result), format!("Internal error (reference {})", reference.unwrap()));
    }
}

#[test]
fn a_mistake_in_the_description_is_named_by_build() {
    let cause =
        |builder: chainlesschain_mcp::ServerBuilder| builder.build().err().unwrap().to_string();
    assert!(cause(builder().options(json!({ "prot": 1 }))).contains("port"));
    assert!(cause(builder().options(json!([]))).contains("object"));
    assert!(cause(builder().options(json!({ "auth": { "type": "custom" } }))).contains("hook"));
    assert!(cause(builder().tool("t", "", |_: u8, _| Ok(()))).contains("must describe an object"));
}

#[test]
fn a_handler_that_is_added_later_derives_its_schema_afresh() {
    static VERSION: AtomicU32 = AtomicU32::new(1);
    #[derive(Deserialize, JsonSchema)]
    #[schemars(extend("title" = VERSION.load(Relaxed).to_string()))]
    struct Versioned {}
    let tool = |name| Definition::tool(name).inline(|_: Versioned, _| Ok(()));

    let running = start(builder().with(tool("a")).with(tool("b")));
    VERSION.store(2, Relaxed);
    running.server.add(tool("c")).unwrap();
    let listed = running.request("tools/list", json!({}));
    let title = |at: usize| &listed["result"]["tools"][at]["inputSchema"]["title"];
    assert_eq!([title(0), title(1), title(2)], ["1", "1", "2"]);
}
