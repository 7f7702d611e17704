use std::sync::{Arc, Mutex, OnceLock};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::state::{State, Waiter};
use super::{Fault, Server};
use crate::{CallId, LogLevel, Principal, Request};

/// One request, as its handler and middleware see it. Clones work from any thread, and do nothing
/// once the call has ended.
#[derive(Clone)]
pub struct Context {
    server: Server,
    pub(super) served: Arc<Served>,
    inputs: Option<Arc<str>>,
}

pub(super) struct Served {
    pub id: CallId,
    request: Arc<Request>,
    pub cancellation: OnceLock<&'static str>,
    /// Questions that nobody has begun to wait for.
    pub unsent: Mutex<Vec<(String, Waiter)>>,
}

impl Served {
    pub fn new(id: CallId, request: Arc<Request>) -> Self {
        Self { id, request, cancellation: OnceLock::new(), unsent: Mutex::default() }
    }
}

impl Context {
    pub(super) fn new(server: &Server, served: Arc<Served>, inputs: Option<Arc<str>>) -> Self {
        Self { server: server.clone(), served, inputs }
    }

    pub(super) fn post(&self, task: impl FnOnce(&mut State) + Send + 'static) {
        self.server.0.post(task);
    }

    /// The server, for live changes and notifications.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// The method, the params, the revision, and what the client says about itself.
    pub fn request(&self) -> &Request {
        &self.served.request
    }

    /// Who authenticated this request, where auth is set.
    pub fn principal(&self) -> Option<&Principal> {
        self.request().principal()
    }

    /// The request's `_meta`, or `Null`.
    pub fn meta(&self) -> Value {
        member(self.request().params(), &["_meta"]).unwrap_or_default()
    }

    /// Whether the client has cancelled or gone away, or the call has timed out.
    pub fn is_cancelled(&self) -> bool {
        self.served.cancellation.get().is_some()
    }

    /// Runs `stop` on the loop's thread if the call is, or has been, cancelled.
    pub fn on_cancel(&self, stop: impl FnOnce() + Send + 'static) {
        let served = self.served.clone();
        self.post(move |state| state.on_cancel(&served, Box::new(|_| stop())));
    }

    /// Reports progress, if the client asked for it. `done` must grow from call to call.
    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        let (call, message) = (self.served.id, message.map(str::to_owned));
        self.post(move |state| state.engine.progress(call, done, total, message.as_deref()));
    }

    /// Sends a log message, if the client wants this level.
    pub fn log(&self, level: LogLevel, data: impl Serialize) {
        let (call, data) = (self.served.id, serde_json::to_string(&data));
        self.post(move |state| {
            let send = || Ok(state.engine.log(call, level, &data?)?);
            if let Err(error) = send() {
                let fault = Fault::new("A log message was not sent", error);
                state.host.later(move |server| server.0.hooks.report(&fault));
            }
        });
    }

    /// Frees the HTTP connection during long work; the client comes back for the result. Only
    /// 2025-11-25 sessions can, and for others nothing happens.
    pub fn close_stream(&self) {
        let call = self.served.id;
        self.post(move |state| state.engine.close_stream(call));
    }

    /// After [`Response::input_required`](super::Response::input_required):
    /// `{ inputResponses, state }`, as JSON text.
    pub fn inputs(&self) -> Option<&str> {
        self.inputs.as_deref()
    }

    /// The checked answer under `key`, if there is one and it is an `Answer`.
    pub fn input_response<Answer: DeserializeOwned>(&self, key: &str) -> Option<Answer> {
        member(self.inputs()?, &["inputResponses", key])
    }

    /// The `state` that came with those questions. The client could neither read nor change it.
    pub fn state<Kept: DeserializeOwned>(&self) -> Option<Kept> {
        member(self.inputs()?, &["state"])
    }
}

fn member<Found: DeserializeOwned>(json: &str, path: &[&str]) -> Option<Found> {
    let root: Value = serde_json::from_str(json).ok()?;
    Found::deserialize(path.iter().try_fold(&root, |object, key| object.get(key))?).ok()
}
