use super::*;

#[test]
fn a_session_is_served_by_its_owner_through_any_replica() {
    let mut cluster = Cluster::new(json!({}));
    let session = cluster.at(A).session(LEGACY, &[ADA]);
    let (io, call) = cluster.relayed_call(&session);
    cluster.at(A).engine.ask(call, QuestionId(0), ROOTS);
    let question = cluster.at(B).wire(io).message();
    let answer = json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "roots": [] } });
    assert_eq!(cluster.response(B, &in_session(&session), answer).status, 202);
    assert!(matches!(cluster.at(A).events()[..], [Event::Answer { result: Ok(_), .. }]));
    cluster.at(A).engine.complete(call, Outcome::Text("done"));
    let wire = cluster.at(B).wire(io);
    assert!(wire.is_ended && wire.message()["result"]["content"][0]["text"] == "done");

    let (_, call) = cluster.relayed_call(&session);
    cluster.response(B, &in_session(&session), cancel(7));
    assert_eq!(cluster.at(A).cancelled(), [call]);
    assert_eq!(cluster.response(B, &[BOB, ("mcp-session-id", &session)], ping()).status, 404);

    let io = cluster.at(B).open("DELETE", "/mcp", &in_session(&session));
    assert_eq!(cluster.at(B).wire(io).status, 204);
    assert!(cluster.at(A).engine.is_idle() && cluster.at(B).engine.is_idle());
    for (_, packet) in &cluster.traffic {
        assert!(!String::from_utf8_lossy(packet).contains(&session));
    }
}

#[test]
fn a_stream_is_resumed_through_the_other_replica() {
    let mut cluster = Cluster::new(json!({}));
    let session = cluster.at(A).session(LEGACY, &[ADA]);
    let (io, call) = cluster.relayed_call(&session);
    cluster.at(A).engine.progress(call, 1.0, None, None);
    let seen = cluster.at(B).wire(io).event_ids().pop().unwrap();
    cluster.at(B).engine.closed(io);
    cluster.at(A).engine.progress(call, 2.0, None, None);

    let headers = [ADA, ("mcp-session-id", &session), ("last-event-id", &seen)];
    let io = cluster.at(B).open("GET", "/mcp", &headers);
    cluster.at(A).engine.complete(call, Outcome::Text("done"));
    let [progress, result] = cluster.at(B).wire(io).messages().try_into().unwrap();
    assert_eq!((&progress["params"]["progress"], &result["id"]), (&json!(2), &json!(7)));
}

#[test]
fn a_parked_call_resumes_once_and_stateless_state_opens_anywhere() {
    let mut cluster = Cluster::new(json!({}));
    let ask = |pair: &mut Pair, call| pair.engine.ask(call, QuestionId(0), ROOTS);
    let (call, parked) = cluster.start(modern(work(1)), ask);
    let io = cluster.at(B).post(&[ADA], retry(&parked));
    assert_error(&cluster.response(B, &[ADA], retry(&parked)).message(), -32602, "already used");
    cluster.at(B).engine.closed(io);
    assert_eq!(cluster.at(A).cancelled(), [call]);

    let (_, parked) = cluster.start(modern(work(1)), ask);
    let (_, stateless) = cluster.start(modern(work(1)), |pair, call| {
        pair.engine.complete(call, Outcome::InputRequired(r#"{"state":"kept"}"#));
    });
    cluster.kill(A);
    assert_error(&cluster.response(B, &[ADA], retry(&parked)).message(), -32602, "stopped");
    cluster.at(B).post(&[ADA], retry(&stateless));
    assert!(cluster.at(B).call().inputs.unwrap().contains("kept"));

    let mut stranger = replica(3, json!({}), "another sixteen characters");
    assert_error(&stranger.response(&[ADA], retry(&stateless)).message(), -32602, "not issued");
}

#[test]
fn notifications_reach_every_replica_once() {
    let mut cluster = Cluster::new(json!({}));
    let filter = json!({ "toolsListChanged": true, "resourceSubscriptions": ["a://b"] });
    let listen = modern(request(1, "subscriptions/listen", json!({ "notifications": filter })));
    let listener = cluster.at(B).post(&[ADA], listen);
    let stream = cluster.at(B).open("GET", "/mcp/v1/sse", &[ADA]);
    let endpoint = cluster.at(B).wire(stream).text;
    let endpoint = endpoint.lines().find_map(|line| line.strip_prefix("data: ")).unwrap();
    cluster.at(B).wire(listener);

    cluster.at(A).register(Kind::Tool, json!({ "name": "before any client" }));
    let posted = cluster.at(A).post_to(endpoint, &[ADA], ping());
    assert_eq!(cluster.at(A).wire(posted).status, 202);
    assert_eq!(cluster.at(B).wire(stream).message()["id"], 99);

    cluster.at(A).engine.register(Kind::Tool, r#"{"name":"new"}"#, HandlerId(2)).unwrap();
    cluster.at(A).engine.notify_resource_updated("a://b");
    cluster.at(A).engine.notify("news", "{}").unwrap();
    let session = endpoint.split_once("sessionId=").unwrap().1;
    assert_eq!(cluster.at(A).engine.send_sse_event(Some(session), "own", "1"), Ok(1));
    cluster.at(A).engine.send_sse_event(None, "all", "2").unwrap();
    cluster.at(A);
    for (_, packet) in cluster.traffic.clone() {
        cluster.report(B, ClusterReport::Received(packet));
    }

    let heard = cluster.at(B).wire(listener).messages();
    let methods: Vec<_> = heard.iter().map(|it| it["method"].as_str().unwrap()).collect();
    assert_eq!(methods, ["notifications/tools/list_changed", "notifications/resources/updated"]);
    let text = cluster.at(B).wire(stream).text;
    assert_eq!(["\"news\"", "event: own", "event: all"].map(|it| text.matches(it).count()), [1; 3]);
}

#[test]
fn the_rate_limit_is_shared() {
    let mut cluster = Cluster::new(json!({ "rateLimit": { "maxRequests": 4 } }));
    let mut statuses = Vec::new();
    for index in [A, B, A, B, A, B] {
        let discover = modern(request(1, "server/discover", json!({})));
        statuses.push(cluster.response(index, &[ADA], discover).status);
        cluster.advance(20);
    }
    assert_eq!(statuses, [200, 200, 200, 200, 429, 429]);
}

#[test]
fn a_task_is_followed_anywhere_and_its_result_outlives_its_replica() {
    let mut cluster = Cluster::new(json!({}));
    let [(call, finished), (_, unfinished)] = [(); 2].map(|()| cluster.start_task());
    let get = |cluster: &mut Cluster, caller, task| {
        cluster.response(B, &[caller], about("tasks/get", task)).message()
    };
    assert_eq!(get(&mut cluster, ADA, &finished)["result"]["status"], "working");

    cluster.report(A, ClusterReport::Down("restarting".into()));
    cluster.at(A).engine.complete(call, Outcome::Text("done"));
    cluster.at(A);
    cluster.store.clear();
    cluster.report(A, ClusterReport::Up);
    cluster.kill(A);

    let result = &get(&mut cluster, ADA, &finished)["result"]["result"];
    assert_eq!(result["content"][0]["text"], "done");
    assert_error(&get(&mut cluster, BOB, &finished), -32602, "not found");
    // It may only be cut off.
    for method in ["tasks/get", "tasks/cancel"] {
        assert_eq!(cluster.response(B, &[ADA], about(method, &unfinished)).status, 503);
    }
    cluster.advance(30_000);
    assert_error(&get(&mut cluster, ADA, &unfinished)["result"], -32603, "replica");
}

#[test]
fn a_dead_replica_leaves_no_client_waiting() {
    let mut cluster = Cluster::new(json!({}));
    let session = cluster.at(A).session(LEGACY, &[ADA]);
    let (waiting, _) = cluster.relayed_call(&session);
    let stream = cluster.at(B).open("GET", "/mcp", &in_session(&session));
    cluster.kill(A);
    cluster.advance(1000);
    let wire = cluster.at(B).wire(waiting);
    // After a 404 its client would send it again, although it may have been served.
    assert_eq!((wire.status, &wire.message()["id"]), (503, &json!(7)));
    assert!(cluster.at(B).wire(stream).is_aborted);
    assert_eq!(cluster.response(B, &in_session(&session), ping()).status, 404);
    assert!(cluster.at(B).engine.is_idle());
}

#[test]
fn a_lost_packet_is_noticed_whichever_way_it_went() {
    for loser in [A, B] {
        let mut cluster = Cluster::new(json!({}));
        let session = cluster.at(A).session(LEGACY, &[ADA]);
        cluster.losses[loser] = 1;
        let io = cluster.at(B).post(&in_session(&session), ping());
        assert_eq!(cluster.at(B).wire(io).status, 0);
        cluster.advance(1000);
        assert_eq!(cluster.at(B).wire(io).status, 503);
        assert_eq!(cluster.response(B, &in_session(&session), ping()).status, 200);
    }
}

#[test]
fn without_the_link_only_what_needs_it_fails() {
    let mut cluster = Cluster::new(json!({}));
    let session = cluster.at(A).session(LEGACY, &[ADA]);
    let (waiting, _) = cluster.relayed_call(&session);
    cluster.losses[B] = 1;
    cluster.report(B, ClusterReport::Down("refused".into()));
    assert_eq!(cluster.at(B).wire(waiting).status, 503);
    assert_error(
        &cluster.response(B, &in_session(&session), ping()).message(),
        -32603,
        "link is down",
    );
    let health = cluster.at(B).fetch("GET", "/mcp/v1/health", &[]);
    assert_eq!((health.status, &health.message()["cluster"]), (200, &json!("down")));
    let discover = modern(request(1, "server/discover", json!({})));
    assert_eq!(cluster.response(B, &[ADA], discover).status, 200);

    cluster.report(B, ClusterReport::Up);
    assert_eq!(cluster.response(B, &in_session(&session), ping()).status, 200);
    assert_eq!(
        cluster.at(B).fetch("GET", "/mcp/v1/health", &[]).message(),
        json!({"status": "ok"})
    );
}

#[test]
fn a_shutdown_waits_for_the_requests_that_it_passed_on() {
    let mut cluster = Cluster::new(json!({}));
    let session = cluster.at(A).session(LEGACY, &[ADA]);
    let stream = cluster.at(B).open("GET", "/mcp", &in_session(&session));
    let [(quick, call), (slow, _)] = [(); 2].map(|()| cluster.relayed_call(&session));
    cluster.at(B).engine.shutdown();
    assert!(cluster.at(B).wire(stream).is_ended);
    cluster.at(A).engine.complete(call, Outcome::Text("done"));
    assert_eq!(cluster.at(B).wire(quick).status, 200);
    cluster.advance(5000);
    assert_eq!(cluster.at(B).wire(slow).status, 503);
    assert!(matches!(cluster.at(B).events()[..], [Event::Drained]));
    cluster.at(B).engine.notify_resource_updated("a://b");
    cluster.at(B);
    assert_eq!(cluster.names[B], None);
}

#[test]
fn a_revoked_key_loses_the_stream_that_was_passed_on_for_it() {
    let mut cluster = Cluster::new(json!({}));
    let session = cluster.at(A).session(LEGACY, &[ADA]);
    let stream = cluster.at(B).open("GET", "/mcp", &in_session(&session));
    for (token, is_ended) in [("ada-secret", false), ("new", true)] {
        let auth = json!({ "type": "bearer", "token": token });
        cluster.at(B).engine.set_auth(&auth.to_string()).unwrap();
        assert_eq!(cluster.at(B).wire(stream).is_ended, is_ended);
    }
}

#[test]
fn a_weak_or_missing_secret_is_refused_and_not_quoted() {
    for (cluster, cause) in [
        (json!({ "url": "redis://h", "secret": "hunter2" }), "at least 16"),
        (json!({ "url": "redis://h" }), "cluster.secret must be a string"),
        (json!("redis://:hunter2@h"), "must be { url, secret }"),
    ] {
        let error = Options::parse(&json!({ "cluster": cluster }).to_string()).err().unwrap();
        assert!(error.to_string().contains(cause) && !error.to_string().contains("hunter2"));
    }
}
