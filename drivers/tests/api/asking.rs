use std::sync::mpsc::channel;

use chainlesschain_mcp::{Context, Definition, Elicited, Failure, Reply};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::client::{builder, next, start, text};

#[derive(Debug, Deserialize, JsonSchema)]
struct Form {
    size: Size,
    #[serde(default)]
    spare: Option<Size>,
    note: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
enum Size {
    Small,
    Large,
}

async fn ask(context: &Context) -> Result<String, Failure> {
    let (form, roots) = (context.elicit("Which?"), context.roots());
    let Elicited::Accept(Form { size, spare, note }) = form.await? else { panic!("refused") };
    Ok(format!("{size:?} {spare:?} {note:?} {}", roots.await?[0].uri))
}

#[test]
fn a_future_asks_two_questions_in_one_round() {
    let tool = Definition::tool("ask").deferred(|(), reply: Reply<String>| {
        let task = async move {
            let result = ask(reply.context()).await;
            reply.send(result);
        };
        std::thread::spawn(|| pollster::block_on(task));
    });
    let running = start(builder().with(tool));

    let asked = running.call("ask", json!({}));
    let choice = json!({ "type": "string", "enum": ["Small", "Large"] });
    assert_eq!(
        asked["inputRequests"]["q1"]["params"]["requestedSchema"]["properties"],
        json!({ "size": choice, "spare": choice, "note": { "type": "string" } })
    );
    let retry = json!({
        "name": "ask",
        "arguments": {},
        "requestState": asked["requestState"],
        "inputResponses": {
            "q1": { "action": "accept", "content": { "size": "Large" } },
            "q2": { "roots": [{ "uri": "file:///a" }] },
        },
    });
    assert_eq!(text(&running.request("tools/call", retry)["result"]), "Large None None file:///a");
}

#[test]
fn waiting_on_the_loop_fails_instead_of_hanging() {
    let running = start(builder().tool("ask", "", |(), context| {
        Ok(context.roots().wait().unwrap_err().message().to_owned())
    }));
    assert!(text(&running.call("ask", json!({}))).contains("blocking or deferred"));
}

#[test]
fn a_question_that_expires_frees_its_thread() {
    let (tell, told) = channel();
    let ask = Definition::tool("ask").blocking(move |(), context| {
        let error = context.roots().wait().unwrap_err();
        Ok(tell.send((error.message().to_owned(), context.is_cancelled()))?)
    });
    let running =
        start(builder().options(json!({ "limits": { "questionTimeoutMs": 1 } })).with(ask));
    assert_eq!(running.call("ask", json!({}))["resultType"], "input_required");
    let (message, is_cancelled) = next(&told);
    assert!(message.contains("questionTimeoutMs") && is_cancelled, "{message}");
}
