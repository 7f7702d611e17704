//! How a handler ends.

use std::any::Any;
use std::marker::PhantomData;
use std::{fmt, mem, thread};

use serde::Serialize;

use super::Context;
use super::state::Role;
use crate::{Outcome, RpcError};

/// Any error, so `?` works in a handler. What the client sees depends on its type:
///
/// | Error | The client gets |
/// |---|---|
/// | [`ToolError`] | Its message, for the model to read |
/// | [`RpcError`] | That protocol error |
/// | Any other, or a panic | A reference. The error goes to `on_error`, else to standard error |
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// A failure whose message is meant for the model. It reaches the client as an `isError` result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolError(String);

impl ToolError {
    /// `message` should help the model to do better next time.
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for ToolError {}

/// A result in any form, for a handler that has more than one or that gives bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Response {
    /// No content. From a resource it means "not found".
    Empty,
    /// Text content.
    Text(String),
    /// A resource's bytes.
    Bytes(Vec<u8>),
    /// JSON text: a full result, or any other value as structured content.
    Json(String),
    /// What [`input_required`](Self::input_required) gives.
    InputRequired(String),
    /// The arguments are refused: `[{ path, message }]` as JSON text.
    InvalidArguments(String),
    /// The result could not be written, for this reason.
    Unserializable(String),
}

impl Response {
    /// A full result, or any other value as structured content.
    pub fn json(value: impl Serialize) -> Self {
        serde_json::to_string(&value)
            .map_or_else(|cause| Self::Unserializable(cause.to_string()), Self::Json)
    }
}

/// What a handler can return: a [`Response`] or, with the `schemars` feature, any value that is
/// `Serialize` and `JsonSchema`.
pub trait IntoResponse: 'static {
    /// Converts it.
    fn into_response(self) -> Response;

    /// The `outputSchema` of a tool that returns it.
    fn output_schema() -> Option<serde_json::Value> {
        None
    }
}

impl IntoResponse for Response {
    fn into_response(self) -> Response {
        self
    }
}

/// What a layer of middleware does with the result from inside it.
pub(super) type After = Box<dyn FnOnce(Result<Response, Failure>, Reply) + Send>;

/// The duty to answer one call. It may be moved to any thread or task. Dropping it fails the call.
#[must_use = "dropping a Reply fails its call"]
pub struct Reply<Output = Response> {
    /// `None` once the duty is done.
    context: Option<Context>,
    /// For middleware: the layers around it that want the result, outermost first.
    pub(super) layers: Option<Vec<After>>,
    output: PhantomData<fn(Output)>,
}

impl<Output> Reply<Output> {
    pub(super) fn new(context: Context, layers: Option<Vec<After>>) -> Self {
        Self { context: Some(context), layers, output: PhantomData }
    }

    /// The call that it answers.
    pub fn context(&self) -> &Context {
        self.context.as_ref().expect("only methods that consume the reply take its context")
    }

    /// Ends the call. It never waits, and does nothing if the call was cancelled.
    pub fn send(mut self, result: Result<Output, Failure>)
    where
        Output: IntoResponse,
    {
        self.finish(result.map(Output::into_response));
    }

    /// Ends the call with an error.
    pub fn fail(mut self, failure: impl Into<Failure>) {
        self.finish(Err(failure.into()));
    }

    #[cfg(feature = "schemars")]
    pub(super) fn cast<Other>(mut self) -> Reply<Other> {
        Reply { context: self.context.take(), layers: self.layers.take(), output: PhantomData }
    }

    fn finish(&mut self, result: Result<Response, Failure>) {
        let Some(context) = self.context.take() else { return };
        let (call, mut layers) = (context.served.id, mem::take(&mut self.layers));
        let role = if layers.is_some() { Role::Middleware } else { Role::Handler };
        match layers.as_mut().and_then(Vec::pop) {
            None => {
                let ending = Ending::new(result);
                context.post(move |state| state.finish(call, role, ending));
            }
            Some(after) => {
                let reply = Reply::new(context.clone(), layers);
                context.post(|state| state.host.later(|_| after(result, reply)));
            }
        }
    }
}

impl<Output> Drop for Reply<Output> {
    fn drop(&mut self) {
        if self.context.is_some() {
            self.finish(Err(match thread::panicking() {
                true => "it panicked before it replied".into(),
                false => "its Reply was dropped".into(),
            }));
        }
    }
}

/// A result for the engine. An error is displayed beforehand, as that is code of the application.
pub(super) struct Ending {
    pub result: Result<Response, Failure>,
    message: String,
}

impl Ending {
    fn new(result: Result<Response, Failure>) -> Self {
        let message = result.as_ref().err().map(Failure::to_string).unwrap_or_default();
        Self { result, message }
    }

    pub fn outcome(&self) -> Outcome<'_> {
        match &self.result {
            Ok(Response::Empty) => Outcome::Empty,
            Ok(Response::Text(text)) => Outcome::Text(text),
            Ok(Response::Bytes(bytes)) => Outcome::Bytes(bytes),
            Ok(Response::Json(json)) => Outcome::Json(json),
            Ok(Response::InputRequired(wanted)) => Outcome::InputRequired(wanted),
            Ok(Response::InvalidArguments(issues)) => Outcome::InvalidArguments(issues),
            Ok(Response::Unserializable(cause)) => Outcome::Unserializable(cause),
            Err(failure) if failure.is::<ToolError>() => Outcome::ToolError(&self.message),
            Err(failure) => (failure.downcast_ref::<RpcError>().cloned())
                .map_or(Outcome::Exception(&self.message), Outcome::Error),
        }
    }
}

pub(super) fn panicked(panic: Box<dyn Any + Send>) -> Failure {
    let message = (panic.downcast_ref::<&str>().copied())
        .or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    format!("panic: {}", message.unwrap_or("no message")).into()
}
