use std::sync::mpsc::channel;
use std::sync::{Arc, Barrier};
use std::thread;

use chainlesschain_mcp::{Definition, Kind, Reply};
use serde_json::json;

use crate::client::{answer, builder, next, send, start, text};

#[test]
fn an_inline_handler_runs_on_the_loop_while_another_blocks() {
    let gate = Arc::new(Barrier::new(2));
    let inner = gate.clone();
    let slow = Definition::tool("slow").blocking(move |(), _| {
        inner.wait();
        inner.wait();
        Ok("slow")
    });
    let thread_name = |(), _: &_| Ok(thread::current().name().map(str::to_owned));
    let running = start(builder().with(slow).tool("quick", "", thread_name));

    let slow = running.begin_call("slow");
    gate.wait();
    assert_eq!(text(&running.call("quick", json!({}))), "loop");
    gate.wait();
    assert_eq!(text(&answer(slow)["result"]), "slow");
}

#[test]
fn a_client_that_goes_away_cancels_its_call() {
    let (hand_over, replies) = channel();
    let hold =
        Definition::tool("hold").deferred(move |(), it: Reply<()>| hand_over.send(it).unwrap());
    let running = start(builder().with(hold));
    let connection = running.begin_call("hold");
    let reply = next(&replies);
    let (tell, told) = channel();
    let watch = || {
        let tell = tell.clone();
        reply.context().on_cancel(move || tell.send(()).unwrap());
    };

    watch();
    assert!(!reply.context().is_cancelled());
    drop(connection);
    next(&told);
    assert!(reply.context().is_cancelled());
    watch();
    next(&told);

    reply.send(Ok(()));
    assert!(running.request("tools/list", json!({}))["result"].is_object());
}

#[test]
fn many_threads_change_a_running_server() {
    let running = start(builder());
    thread::scope(|scope| {
        for worker in 0..4 {
            let running = &running;
            scope.spawn(move || {
                let name = format!("tool{worker}");
                for round in 0..50 {
                    let tool = || Definition::tool(&name).blocking(move |(), _| Ok(round));
                    running.server.add(tool()).unwrap();
                    let again = running.server.add(tool()).unwrap_err();
                    assert!(again.to_string().contains("already registered"));
                    assert_eq!(running.call(&name, json!({}))["structuredContent"], round);
                    assert!(running.server.remove(Kind::Tool, &name));
                    assert!(!running.server.remove(Kind::Tool, &name));
                }
            });
        }
    });
    assert_eq!(running.request("tools/list", json!({}))["result"]["tools"], json!([]));
}

#[test]
fn stopping_lets_a_running_call_finish() {
    let (hand_over, replies) = channel();
    let hold = Definition::tool("hold").deferred(move |(), reply| hand_over.send(reply).unwrap());
    let running = start(builder().with(hold));
    let connection = running.begin_call("hold");
    let reply = next(&replies);
    running.server.stop();
    reply.send(Ok("done"));
    assert_eq!(text(&answer(connection)["result"]), "done");
}

#[test]
fn dropping_the_loop_cancels_what_is_left() {
    let (hand_over, replies) = channel();
    let hold =
        Definition::tool("hold").deferred(move |(), it: Reply<()>| hand_over.send(it).unwrap());
    let server = builder().with(hold).build().unwrap();
    let mut serving = server.start().unwrap();
    let _connection =
        send(serving.local_addr().unwrap(), "tools/call", json!({ "name": "hold" }), "");
    let reply = loop {
        serving.turn(None).unwrap();
        if let Ok(reply) = replies.try_recv() {
            break reply;
        }
    };

    drop(serving);
    assert!(reply.context().is_cancelled());
    assert!(reply.context().roots().wait().unwrap_err().message().contains("stopped"));
    assert!(server.start().err().unwrap().to_string().contains("started before"));
}

#[test]
fn a_port_that_is_taken_is_named() {
    let running = start(builder());
    let port = running.address.port();
    let error = builder().http(port).run().unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::AddrInUse);
    assert!(error.to_string().contains(&port.to_string()));
}
