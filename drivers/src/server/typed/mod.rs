//! Handlers on Rust types: serde reads and writes their values, and schemars describes them.

mod values;

use std::any::TypeId;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::handler::Derivation;
use super::{Context, Failure, Handler, IntoResponse, Reply, Response, ServerBuilder, reply};
use crate::Kind;
pub use values::Arguments;

type Completer = dyn Fn(&str, &Map<String, Value>, Reply) + Send + Sync;

/// Describes a tool, resource, template, prompt or custom method. One of three calls makes it a
/// [`Handler`]:
///
/// | Call | The function runs | For |
/// |---|---|---|
/// | [`inline`](Self::inline) | On the loop's thread | Work that takes microseconds |
/// | [`blocking`](Self::blocking) | On a worker thread | Files, databases, waiting for the user |
/// | [`deferred`](Self::deferred) | On the loop's thread, and answers later | Async runtimes |
///
/// Its `inputSchema` comes from the function's [`Arguments`]. A tool's `outputSchema` comes from
/// its result, unless that can be a string or null. A schema that is [`set`](Self::set) stands.
#[must_use]
pub struct Definition {
    kind: Kind,
    members: Map<String, Value>,
    derivations: Vec<Derivation>,
    completers: Vec<(String, Box<Completer>)>,
}

impl Definition {
    /// A tool.
    pub fn tool(name: &str) -> Self {
        Self::new(Kind::Tool).set("name", name)
    }

    /// A resource. Its function takes `()`.
    pub fn resource(uri: &str) -> Self {
        Self::new(Kind::Resource).set("uri", uri)
    }

    /// Resources that match an RFC 6570 template. Its function takes the variables, as strings,
    /// numbers or booleans, or for `{name*}` as a list of those.
    pub fn template(uri_template: &str) -> Self {
        Self::new(Kind::Template).set("uriTemplate", uri_template)
    }

    /// A prompt. Its arguments are strings.
    pub fn prompt(name: &str) -> Self {
        Self::new(Kind::Prompt).set("name", name)
    }

    /// A request that the protocol does not define. Its function gives an object, or `()`.
    pub fn method(name: &str) -> Self {
        Self::new(Kind::Method).set("name", name)
    }

    fn new(kind: Kind) -> Self {
        Self { kind, members: Map::new(), derivations: Vec::new(), completers: Vec::new() }
    }

    /// What the model, or the user, is told about it.
    pub fn description(self, description: &str) -> Self {
        self.set("description", description)
    }

    /// Sets any other member, such as `title`, `mimeType`, `annotations` or `timeoutMs`. [`Kind`]
    /// lists those that the protocol does not.
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.members.insert(key.into(), value.into());
        self
    }

    /// Suggests values for one argument of a prompt or template, from what the user has typed and
    /// the other arguments that are filled in. It runs on a worker thread.
    pub fn complete<Suggest>(mut self, argument: &str, suggest: Suggest) -> Self
    where
        Suggest: Fn(&str, &Map<String, Value>, &Context) -> Result<Vec<String>, Failure>,
        Suggest: Send + Sync + 'static,
    {
        let suggest = Arc::new(suggest);
        let completer = move |prefix: &str, others: &Map<String, Value>, reply: Reply| {
            let (suggest, prefix, others) = (suggest.clone(), prefix.to_owned(), others.clone());
            on_worker(reply.cast(), move |context| suggest(&prefix, &others, context));
        };
        self.completers.push((argument.into(), Box::new(completer)));
        self
    }

    /// Runs `handler` on the loop's thread, where nothing else happens until it returns.
    pub fn inline<Input: Arguments, Output: IntoResponse>(
        self,
        handler: impl Fn(Input, &Context) -> Result<Output, Failure> + Send + Sync + 'static,
    ) -> Handler {
        self.deferred(move |input, reply| answer(reply, |context| handler(input, context)))
    }

    /// Runs `handler` on a pool of threads, which start as they are needed.
    pub fn blocking<Input: Arguments + Send, Output: IntoResponse>(
        self,
        handler: impl Fn(Input, &Context) -> Result<Output, Failure> + Send + Sync + 'static,
    ) -> Handler {
        let handler = Arc::new(handler);
        self.deferred(move |input, reply| {
            let handler = handler.clone();
            on_worker(reply, move |context| handler(input, context));
        })
    }

    /// Runs `handler` on the loop's thread, for it to hand the [`Reply`] to a task or a thread.
    pub fn deferred<Input: Arguments, Output: IntoResponse>(
        mut self,
        handler: impl Fn(Input, Reply<Output>) + Send + Sync + 'static,
    ) -> Handler {
        if matches!(self.kind, Kind::Tool | Kind::Prompt | Kind::Method)
            && !self.members.contains_key("arguments")
        {
            self.derive::<Input>("inputSchema", values::input_schema::<Input>);
        }
        if self.kind == Kind::Tool {
            self.derive::<Output>("outputSchema", Output::output_schema);
        }
        let Self { kind, mut members, derivations, completers } = self;
        members.insert("generated".into(), derivations.iter().map(|(key, ..)| *key).collect());
        if !completers.is_empty() {
            members.insert("complete".into(), completers.iter().map(|it| &*it.0).collect());
        }
        let variables = (kind == Kind::Template).then(values::input_schema::<Input>).flatten();
        let mut handler =
            Handler::raw(kind, Value::Object(members).to_string(), move |call, reply| {
                if call.is_completion {
                    return suggest(&completers, call.arguments(), reply);
                }
                let typed = variables.as_ref().and_then(|it| values::unquote(call.arguments(), it));
                match values::read(typed.as_deref().unwrap_or(call.arguments())) {
                    Ok(input) => handler(input, reply.cast()),
                    Err(issues) => reply.send(Ok(Response::InvalidArguments(issues))),
                }
            });
        handler.derivations = derivations;
        handler
    }

    fn derive<Type: 'static>(&mut self, key: &'static str, schema: fn() -> Option<Value>) {
        if !self.members.contains_key(key) {
            self.derivations.push((key, TypeId::of::<Type>(), schema));
        }
    }
}

impl ServerBuilder {
    /// Adds a tool that answers at once: short for a [`Definition`] that is
    /// [`inline`](Definition::inline). Work that waits belongs in one that is
    /// [`blocking`](Definition::blocking).
    pub fn tool<Input: Arguments, Output: IntoResponse>(
        self,
        name: &str,
        description: &str,
        handler: impl Fn(Input, &Context) -> Result<Output, Failure> + Send + Sync + 'static,
    ) -> Self {
        self.with(Definition::tool(name).description(description).inline(handler))
    }
}

fn answer<Output: IntoResponse>(
    reply: Reply<Output>,
    work: impl FnOnce(&Context) -> Result<Output, Failure>,
) {
    let result = catch_unwind(AssertUnwindSafe(|| work(reply.context())));
    reply.send(result.unwrap_or_else(|panic| Err(reply::panicked(panic))));
}

fn on_worker<Output: IntoResponse>(
    reply: Reply<Output>,
    work: impl FnOnce(&Context) -> Result<Output, Failure> + Send + 'static,
) {
    let unless_cancelled = move || {
        if !reply.context().is_cancelled() {
            answer(reply, work);
        }
    };
    blocking::unblock(unless_cancelled).detach();
}

fn suggest(completers: &[(String, Box<Completer>)], arguments: &str, reply: Reply) {
    #[derive(Deserialize)]
    struct Wanted {
        name: String,
        value: String,
        arguments: Map<String, Value>,
    }
    match serde_json::from_str(arguments) {
        Ok(Wanted { name, value, arguments }) => match completers.iter().find(|it| it.0 == name) {
            Some((_, completer)) => completer(&value, &arguments, reply),
            None => reply.send(Ok(Response::Empty)),
        },
        Err(cause) => reply.fail(cause),
    }
}
