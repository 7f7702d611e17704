use std::thread;

use chainlesschain_mcp::{Next, Response};
use serde_json::json;

use crate::client::{answer, builder, send, start, text};

fn signing(letter: &'static str) -> impl Fn(Next) {
    move |next| {
        next.map(move |result| {
            let mut result = result?;
            result["trail"] = format!("{}{letter}", result["trail"].as_str().unwrap_or("")).into();
            Ok(result)
        })
    }
}

#[test]
fn layers_nest_and_may_go_on_from_another_thread() {
    let running = start(
        builder()
            .middleware(signing("a"))
            .middleware(|next| drop(thread::spawn(|| next.proceed())))
            .middleware(signing("b"))
            .tool("hello", "", |(), _| Ok("Hello")),
    );
    let result = running.call("hello", json!({}));
    assert_eq!((text(&result), &result["trail"]), ("Hello", &json!("ba")));
    assert_eq!(running.request("tools/list", json!({}))["result"]["trail"], "ba");
    assert_eq!(running.request("tools/call", json!({ "name": "no" }))["error"]["code"], -32602);
}

#[test]
fn a_layer_that_proceeds_changes_nothing() {
    let running = start(builder().middleware(Next::proceed).tool("one", "", |(), _| Ok(1)));
    assert_eq!(running.call("one", json!({}))["structuredContent"], 1);
    assert_eq!(running.request("tools/call", json!({ "name": "no" }))["error"]["code"], -32602);
}

#[test]
fn an_outer_layer_sees_an_inner_one_fail() {
    let recover = |next: Next| {
        next.then(|result, reply| reply.send(Ok(Response::Text(result.unwrap_err().to_string()))));
    };
    let running = start(builder().middleware(recover).middleware(|_next| panic!("broken")));
    assert_eq!(text(&running.call("any", json!({}))), "it panicked before it replied");
}

#[test]
fn custom_auth_refuses_unless_it_decides() {
    let running = start(
        builder()
            .authenticate(|admission| match admission.head().headers().get("x-user") {
                Some(user) if user == "ada" => drop(thread::spawn(|| admission.decide("ada"))),
                Some(user) if user == "number" => admission.decide(7),
                Some(_) => panic!("broken"),
                None => drop(admission),
            })
            .tool("who", "", |(), context| Ok(context.principal().map(|it| it.id().to_owned()))),
    );
    let call =
        |header| answer(send(running.address, "tools/call", json!({ "name": "who" }), header));
    for header in ["", "X-User: number\r\n", "X-User: other\r\n"] {
        assert!(call(header)["error"]["message"].to_string().contains("Unauthorized"), "{header}");
    }
    assert_eq!(text(&call("X-User: ada\r\n")["result"]), "ada");

    running.server.set_auth(json!({ "type": "bearer", "token": "new" })).unwrap();
    assert!(call("X-User: ada\r\n")["error"].is_object());
    assert!(call("Authorization: Bearer new\r\n")["result"].is_object());
}

#[test]
fn a_layer_cannot_ask_the_user() {
    let ask = |next: Next| {
        let error = next.context().roots().wait().unwrap_err();
        next.into_reply().fail(error);
    };
    let running = start(builder().middleware(move |next| drop(thread::spawn(move || ask(next)))));
    let error = &running.request("tools/call", json!({ "name": "any" }))["error"];
    assert_eq!(error["message"], "Only a handler that is running can ask");
}
