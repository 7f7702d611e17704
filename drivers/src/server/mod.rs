//! The server that applications embed: closures in place of the engine's events.
//!
//! `state` holds the engine and turns its events into jobs, which `serving` runs with no lock
//! held. `shared` is how other threads, and the jobs themselves, reach that state. `typed` adds
//! serde and schemars on top; the C library is built on the rest alone.

mod asking;
mod builder;
mod context;
mod handler;
mod hooks;
#[cfg(feature = "jwt")]
mod keys;
mod middleware;
mod reply;
mod serving;
mod shared;
#[cfg_attr(not(unix), path = "no_signals.rs")]
mod signals;
mod state;
#[cfg(feature = "schemars")]
mod typed;

use std::io;
use std::sync::Arc;

use serde::Serialize;

use crate::Kind;
pub use asking::{Elicited, Pending, Question, Root};
pub use builder::ServerBuilder;
pub use context::Context;
use handler::Derived;
pub use handler::Handler;
pub use hooks::{Admission, Fault};
pub use middleware::Next;
pub use reply::{Failure, IntoResponse, Reply, Response, ToolError};
pub use serving::Serving;
#[cfg(feature = "schemars")]
pub use typed::{Arguments, Definition};

/// A server for every revision. Its clones are that same server, and work from any thread, inside
/// a handler or not.
#[derive(Clone)]
pub struct Server(Arc<shared::Shared>);

impl Server {
    /// Starts to describe a server, on stdio unless its options say otherwise.
    pub fn builder(name: &str, version: &str) -> ServerBuilder {
        ServerBuilder::default().options(serde_json::json!({ "name": name, "version": version }))
    }

    /// Opens the transport. A server starts once.
    pub fn start(&self) -> io::Result<Serving> {
        Serving::open(self)
    }

    /// [`start`](Self::start), and then [`Serving::run`].
    pub fn run(&self) -> io::Result<()> {
        self.start()?.run()
    }

    /// Ends streams, gives running calls `limits.shutdownGraceMs`, and then ends the loop. It does
    /// not wait for that.
    pub fn stop(&self) {
        self.0.post(|state| state.engine.shutdown());
    }

    /// Adds a handler and tells the clients that listen for it.
    pub fn add(&self, handler: Handler) -> io::Result<()> {
        let definition = handler.definition(&mut Derived::default());
        self.0.with(|state| state.register(&handler, &definition)).map_err(invalid)
    }

    /// Removes a handler by its name, URI or template, and gives whether there was one. Calls that
    /// are running go on.
    pub fn remove(&self, kind: Kind, key: &str) -> bool {
        self.0.with(|state| state.unregister(kind, key)).is_some()
    }

    /// Tells the clients that subscribed to `uri`, in every revision and on every transport.
    pub fn notify_resource_updated(&self, uri: &str) {
        let uri = uri.to_owned();
        self.0.post(move |state| state.engine.notify_resource_updated(&uri));
    }

    /// Sends to every legacy client, and to the modern ones that listen for this change.
    pub fn send_notification(&self, method: &str, params: impl Serialize) -> io::Result<()> {
        let params = serde_json::to_string(&params).map_err(invalid)?;
        self.0.with(|state| state.engine.notify(method, &params)).map_err(invalid)
    }

    /// Sends an event to the 2024-11-05 stream with this [`Connection`](crate::Connection) id, or
    /// to all of them, and gives how many it reached.
    pub fn send_sse_event(&self, to: Option<&str>, name: &str, data: &str) -> io::Result<usize> {
        self.0.with(|state| state.engine.send_sse_event(to, name, data)).map_err(invalid)
    }

    /// Counts and latencies by method and tool: see [`Engine::metrics`](crate::Engine::metrics).
    pub fn metrics(&self) -> serde_json::Value {
        serde_json::from_str(&self.0.with(|state| state.engine.metrics())).unwrap_or_default()
    }

    /// Replaces the `auth` option from the next request on, for instance to rotate a key.
    pub fn set_auth(&self, auth: impl Serialize) -> io::Result<()> {
        let auth = serde_json::to_value(auth).map_err(invalid)?;
        self.0.hooks.check_auth(&auth)?;
        self.0.with(|state| state.engine.set_auth(&auth.to_string())).map_err(invalid)
    }
}

/// The caller's mistake, as opposed to the operating system's refusal.
fn invalid(cause: impl Into<Failure>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, cause)
}
