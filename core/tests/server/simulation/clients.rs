//! Clients of every era and transport, which check each message that they are sent.

use chainlesschain_mcp_core::IoId;
use serde_json::{Value, json};

use super::World;
use crate::support::*;

pub struct Client {
    is_modern: bool,
    route: Route,
    has_left: bool,
}

#[derive(Clone)]
enum Route {
    Stream(IoId),
    /// Streamable HTTP, with a session's id in the legacy era.
    Posts(Option<String>),
    /// The 2024-11-05 transport: a stream, and the endpoint that it announced.
    Sse(IoId, String),
}

/// One tool call as its user sees it. In the modern era it may take several requests.
#[derive(Debug)]
pub struct Job {
    client: usize,
    tool: &'static str,
    /// Its newest request, and the connection on which that is answered.
    request: (u64, IoId),
    pub questions: Vec<Value>,
    pub is_answered: bool,
    pub has_succeeded: bool,
    /// Its client has given it up, and expects nothing more.
    pub is_abandoned: bool,
    /// Its cancellation is known to have reached the engine.
    is_cancelled: bool,
    /// Why the engine has told the host to stop it.
    pub cancellation: Option<&'static str>,
}

impl World {
    pub fn connect(&mut self) {
        self.observe();
        self.pair.engine.set_middleware(false);
        let (is_modern, route) = match self.dice.below(5) {
            0 => (true, Route::Stream(self.pair.engine.open_stream())),
            1 => (false, Route::Stream(self.pair.legacy_stream(LEGACY))),
            2 => (true, Route::Posts(None)),
            3 => {
                let revision = [LEGACY, "2025-06-18"][self.dice.below(2)];
                (false, Route::Posts(Some(self.pair.session(revision, &[]))))
            }
            _ => {
                let stream = self.pair.open("GET", "/mcp/v1/sse", &[]);
                let event = self.pair.wire(stream).text;
                let endpoint = event.trim().rsplit(' ').next().unwrap().to_owned();
                self.pair.post_to(&endpoint, &[], initialize(LEGACY));
                assert!(self.pair.wire(stream).message()["result"].is_object());
                (false, Route::Sse(stream, endpoint))
            }
        };
        self.pair.engine.set_middleware(self.has_middleware);
        if let Route::Stream(io) | Route::Sse(io, _) = route {
            self.connections.insert(io, self.clients.len());
        }
        self.clients.push(Client { is_modern, route, has_left: false });
    }

    pub fn start_job(&mut self) {
        self.observe();
        let Some(client) = self.pick_client() else { return };
        self.jobs.push(Job {
            client,
            tool: ["work", "timed"][self.dice.below(2)],
            request: (0, IoId(0)),
            questions: Vec::new(),
            is_answered: false,
            has_succeeded: false,
            is_abandoned: false,
            is_cancelled: false,
            cancellation: None,
        });
        self.request(self.jobs.len() - 1, json!({}));
    }

    pub fn answer_question(&mut self) {
        self.observe();
        let asked = (0..self.jobs.len()).filter(|job| !self.jobs[*job].questions.is_empty());
        let Some(job) = self.dice.pick(asked) else { return };
        let (question, client) = (self.jobs[job].questions.remove(0), self.jobs[job].client);
        let answer = json!({ "action": "accept", "content": { "job": job } });
        if self.clients[client].is_modern {
            let keys = question["inputRequests"].as_object().unwrap().keys();
            let answers: Value = keys.map(|key| (key.clone(), answer.clone())).collect();
            let state = &question["requestState"];
            self.request(job, json!({ "requestState": state, "inputResponses": answers }));
        } else {
            self.send(client, json!({ "jsonrpc": "2.0", "id": question["id"], "result": answer }));
        }
    }

    /// Now and then it is too late.
    pub fn cancel_job(&mut self) {
        self.observe();
        let present = (0..self.jobs.len()).filter(|job| !self.jobs[*job].is_abandoned);
        let Some(job) = self.dice.pick(present.rev().take(10)) else { return };
        let Job { client, request: (id, io), .. } = self.jobs[job];
        self.abandon(|job| job.request.0 == id);
        // A stream is read at the next poll, which a handler may race, and not while it is stalled.
        let is_stream = matches!(self.clients[client].route, Route::Stream(_));
        self.jobs[job].is_cancelled =
            !is_stream || !self.stalled.contains(&io) && self.dice.one_in(2);
        match self.clients[client].route {
            Route::Posts(None) => self.close(io),
            _ => _ = self.send(client, cancel(id)),
        }
        if self.jobs[job].is_cancelled {
            self.observe();
        }
    }

    pub fn drop_connection(&mut self) {
        self.observe();
        if let Some(io) = self.dice.pick(self.connections.keys().copied()) {
            self.close(io);
        }
    }

    pub fn leave(&mut self) {
        self.observe();
        let Some(client) = self.pick_client() else { return };
        self.clients[client].has_left = true;
        self.abandon(|job| job.client == client);
        match &self.clients[client].route {
            Route::Stream(io) => self.pair.engine.receive_end(*io),
            Route::Posts(Some(id)) => {
                self.pair.open("DELETE", "/mcp", &[("mcp-session-id", id)]);
            }
            Route::Posts(None) | Route::Sse(..) => {}
        }
    }

    pub fn stall_or_resume(&mut self) {
        self.observe();
        if let Some(io) = self.dice.pick(self.connections.keys().copied()) {
            let is_writable = !self.dice.one_in(3);
            self.pair.engine.set_writable(io, is_writable);
            _ = if is_writable { self.stalled.remove(&io) } else { self.stalled.insert(io) };
        }
    }

    pub fn abandon_upload(&mut self) {
        let io = self.pair.open("POST", "/mcp", &[]);
        self.pair.engine.receive(io, br#"{"jsonrpc":"#);
        self.pair.engine.closed(io);
    }

    pub fn read_connections(&mut self) {
        for (io, client) in self.connections.clone() {
            let wire = self.pair.wire(io);
            wire.messages().into_iter().for_each(|message| self.check(io, message));
            *self.output.entry(io).or_default() += &wire.text;
            assert!(!wire.is_aborted);
            // Its session has expired.
            if wire.status == 404 {
                self.clients[client].has_left = true;
                self.abandon(|job| job.request.1 == io);
            }
            if wire.is_ended {
                self.connections.remove(&io);
            }
        }
    }

    fn check(&mut self, io: IoId, message: Value) {
        let params = &message["params"];
        let number = match message["method"].as_str() {
            Some("notifications/progress") => params["progressToken"].as_u64().unwrap() as usize,
            Some("elicitation/create") => params["message"].as_str().unwrap().parse().unwrap(),
            Some(_) => return,
            None => {
                let Some(id) = message["id"].as_u64() else { return };
                let (job, is_answered) = &mut self.requests[id as usize];
                assert!(!std::mem::replace(is_answered, true), "a second answer: {message}");
                *job
            }
        };
        let job = &mut self.jobs[number];
        assert_eq!(io, job.request.1, "on another's connection: {message}");
        assert!(!job.is_answered, "after the answer: {message}");
        assert!(!job.is_cancelled, "after its cancellation: {message}");
        let result = &message["result"];
        let is_failure = message["error"].is_object() || result["isError"] == true;
        // A retry of a call that expired while parked is told so.
        let is_refused_retry = message["error"]["code"] == -32602;
        assert!(job.cancellation.is_none() || is_refused_retry, "after {job:?}: {message}");
        if message["method"] == "elicitation/create" {
            job.questions.extend((!job.is_abandoned).then_some(message));
        } else if result["resultType"] == "input_required" {
            job.questions.extend((!job.is_abandoned).then(|| result.clone()));
        } else if message["method"].is_null() {
            let text = result["content"][0]["text"].as_str();
            assert!(is_failure || text == Some(&number.to_string()), "{message}");
            (job.is_answered, job.has_succeeded) = (true, !is_failure);
        }
    }

    fn pick_client(&mut self) -> Option<usize> {
        self.dice.pick((0..self.clients.len()).filter(|client| !self.clients[*client].has_left))
    }

    fn abandon(&mut self, is_meant: impl Fn(&Job) -> bool) {
        for job in self.jobs.iter_mut().filter(|job| is_meant(job)) {
            job.is_abandoned = true;
            job.questions.clear();
        }
    }

    fn close(&mut self, io: IoId) {
        self.pair.engine.closed(io);
        self.abandon(|job| job.request.1 == io);
        if let Some(client) = self.connections.remove(&io).map(|client| &mut self.clients[client]) {
            client.has_left |= !matches!(client.route, Route::Posts(_));
        }
    }

    fn request(&mut self, job: usize, mut params: Value) {
        let (id, client) = (self.requests.len() as u64, self.jobs[job].client);
        self.requests.push((job, false));
        params["name"] = self.jobs[job].tool.into();
        params["arguments"] = json!({ "job": job, "text": "世界\n" });
        params["_meta"] = json!({ "progressToken": job });
        let message = request(id, "tools/call", params);
        let message = if self.clients[client].is_modern { modern(message) } else { message };
        self.jobs[job].request = (id, self.send(client, message));
    }

    /// Gives the connection on which an answer is due.
    fn send(&mut self, client: usize, message: Value) -> IoId {
        let route = self.clients[client].route.clone();
        let io = match &route {
            Route::Stream(io) => *io,
            Route::Sse(_, endpoint) => self.pair.open("POST", endpoint, &[]),
            Route::Posts(Some(id)) => self.pair.open("POST", "/mcp", &[("mcp-session-id", id)]),
            Route::Posts(None) => {
                let name = ("mcp-name", message["params"]["name"].as_str().unwrap());
                let (method, version) = ("tools/call", MODERN);
                let headers = [name, ("mcp-method", method), ("mcp-protocol-version", version)];
                self.pair.open("POST", "/mcp", &headers)
            }
        };
        let line = format!("{message}\n");
        let mut rest = line.as_bytes();
        while !rest.is_empty() {
            let length = self.knife.as_mut().map_or(rest.len(), |it| 1 + it.below(rest.len()));
            self.pair.engine.receive(io, rest.split_off(..length).unwrap());
            if !rest.is_empty() {
                self.pair.settle();
            }
        }
        if !matches!(route, Route::Stream(_)) {
            self.pair.engine.receive_end(io);
            self.connections.insert(io, client);
        }
        if let Route::Sse(stream, _) = route { stream } else { io }
    }
}
