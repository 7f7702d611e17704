use std::io;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::handler::Derived;
use super::hooks::Hooks;
use super::shared::Shared;
use super::state::State;
use super::{Admission, Fault, Handler, Next, Server, invalid};
use crate::{Builder, ClusterLink, Connection, Options, now, seed};

/// Describes a [`Server`]. A mistake in an option or a definition is reported by
/// [`build`](Self::build), as [`io::ErrorKind::InvalidInput`].
#[derive(Default)]
#[must_use]
pub struct ServerBuilder {
    options: Vec<Value>,
    handlers: Vec<Handler>,
    hooks: Hooks,
}

impl ServerBuilder {
    /// Sets options from a JSON object, with the keys that every language shares. A key that is
    /// given again replaces the earlier value.
    pub fn options(mut self, options: Value) -> Self {
        self.options.push(options);
        self
    }

    /// Serves HTTP on `port`, on loopback unless `host` is set. Port 0 takes a free one.
    #[cfg(feature = "http")]
    pub fn http(self, port: u16) -> Self {
        self.options(json!({ "transport": "http", "port": port }))
    }

    /// Adds a tool, resource, template, prompt or custom method.
    pub fn with(mut self, handler: Handler) -> Self {
        self.handlers.push(handler);
        self
    }

    /// Adds a layer that sees every request and its result, lists included. The first layer is
    /// the outermost.
    pub fn middleware(mut self, layer: impl Fn(Next) + Send + Sync + 'static) -> Self {
        self.hooks.middleware.push(Box::new(layer));
        self
    }

    /// Judges each HTTP request from its head. It sets `auth` to `custom`, unless that is given.
    pub fn authenticate(mut self, judge: impl Fn(Admission) + Send + Sync + 'static) -> Self {
        self.hooks.authenticate = Some(Box::new(judge));
        self
    }

    /// Runs once for each stdio connection, legacy session and `subscriptions/listen` stream.
    pub fn on_connect(mut self, hook: impl Fn(&Connection) + Send + Sync + 'static) -> Self {
        self.hooks.on_connect.push(Box::new(hook));
        self
    }

    /// Runs when what [`on_connect`](Self::on_connect) announced has ended.
    pub fn on_disconnect(mut self, hook: impl Fn(&Connection) + Send + Sync + 'static) -> Self {
        self.hooks.on_disconnect.push(Box::new(hook));
        self
    }

    /// Takes the faults that would otherwise go to standard error.
    pub fn on_error(mut self, hook: impl Fn(&Fault) + Send + Sync + 'static) -> Self {
        self.hooks.on_error.push(Box::new(hook));
        self
    }

    /// Checks the options and the definitions. It opens nothing.
    pub fn build(mut self) -> io::Result<Server> {
        let mut options = Map::new();
        if self.hooks.authenticate.is_some() {
            options.insert("auth".into(), json!({ "type": "custom" }));
        }
        for given in self.options {
            let Value::Object(given) = given else {
                return Err(invalid("options must be a JSON object"));
            };
            options.extend(given);
        }
        let options = Value::Object(options);
        self.hooks.check_auth(&options["auth"])?;
        let options = Options::parse(&options.to_string()).map_err(invalid)?;
        self.hooks.log_to_stderr = options.log_to_stderr;

        let engine = Builder::new(options).middleware(!self.hooks.middleware.is_empty());
        let engine = engine.build(seed()?, now()).map_err(invalid)?;
        // It checks the URL, and connects only when the engine asks.
        ClusterLink::new(&engine, || ())?;
        let mut state = State { engine, host: Default::default(), has_started: false };
        let mut derived = Derived::default();
        for handler in &self.handlers {
            state.register(handler, &handler.definition(&mut derived)).map_err(invalid)?;
        }
        Ok(Server(Arc::new(Shared::new(state, self.hooks))))
    }

    /// [`build`](Self::build), and then [`Server::run`].
    pub fn run(self) -> io::Result<()> {
        self.build()?.run()
    }
}
