//! Questions for the client, as a handler writes them.

use std::mem;
use std::pin::Pin;
use std::task::{self, Poll};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::shared::lock;
use super::state::{STOPPED, ended};
use super::{Context, Response, serving};
use crate::RpcError;

/// Something to ask the client, now with [`Context::ask`] or by [`Response::input_required`].
#[derive(Clone, Debug)]
pub struct Question(pub(super) Value);

impl Question {
    /// Shows the user a form. Its schema's fields are strings, numbers, booleans and choices.
    pub fn form(message: &str, schema: Value) -> Self {
        Self::new("elicitation/create", json!({ "message": message, "requestedSchema": schema }))
    }

    /// Sends the user to a page, for secrets and anything else that the client must not see.
    pub fn url(message: &str, url: &str) -> Self {
        Self::new("elicitation/create", json!({ "mode": "url", "message": message, "url": url }))
    }

    /// Asks the client's model, with a string or the params of `sampling/createMessage`.
    pub fn sample(prompt: impl Into<Value>) -> Self {
        let params = match prompt.into() {
            Value::String(text) => json!({ "messages": text }),
            params => params,
        };
        Self::new("sampling/createMessage", params)
    }

    /// Asks for the folders that the client works in.
    pub fn roots() -> Self {
        Self::new("roots/list", json!({}))
    }

    fn new(method: &str, params: Value) -> Self {
        Self(json!({ "method": method, "params": params }))
    }
}

/// What the user did with a form.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq)]
#[serde(tag = "action", content = "content", rename_all = "lowercase")]
pub enum Elicited<Form> {
    /// Filled it in.
    Accept(Form),
    /// Said no.
    Decline,
    /// Closed it.
    Cancel,
}

/// A folder that the client works in.
#[derive(Clone, Debug, Deserialize, Serialize, PartialEq, Eq)]
pub struct Root {
    /// A `file:` URI.
    pub uri: String,
    /// What the user calls it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// An answer to come: [`wait`](Self::wait) for it on a thread, or `.await` it in any runtime.
///
/// Either sends every question that the call has made so far, in one round. It gives an error if
/// the client cannot answer or the call is cancelled.
#[must_use = "a question is not sent until it is waited for"]
pub struct Pending<Answer> {
    context: Context,
    receiver: oneshot::AsyncReceiver<Result<String, RpcError>>,
    read: fn(&str) -> serde_json::Result<Answer>,
}

impl<Answer> Pending<Answer> {
    /// Blocks. On the loop's own thread, where no answer could come, it fails at once.
    pub fn wait(self) -> Result<Answer, RpcError> {
        if serving::is_on_loop() {
            return Err(ended("Only a blocking or deferred handler can wait for an answer"));
        }
        pollster::block_on(self)
    }
}

impl<Answer> Future for Pending<Answer> {
    type Output = Result<Answer, RpcError>;

    fn poll(mut self: Pin<&mut Self>, task: &mut task::Context) -> Poll<Self::Output> {
        self.context.send_questions();
        Pin::new(&mut self.receiver).poll(task).map(|received| {
            (self.read)(&received.map_err(|_| ended(STOPPED))??)
                .map_err(|cause| RpcError::unfit_answer(&cause.to_string()))
        })
    }
}

impl Context {
    /// Asks anything, and reads the client's checked answer as an `Answer`.
    pub fn ask<Answer: DeserializeOwned>(&self, question: Question) -> Pending<Answer> {
        self.prepare(question, |json| serde_json::from_str(json))
    }

    /// Asks the client's model, as [`Question::sample`].
    pub fn sample(&self, prompt: impl Into<Value>) -> Pending<Value> {
        self.ask(Question::sample(prompt))
    }

    /// Asks for the folders that the client works in.
    pub fn roots(&self) -> Pending<Vec<Root>> {
        #[derive(Deserialize)]
        struct Listed {
            roots: Vec<Root>,
        }
        self.prepare(Question::roots(), |json| {
            serde_json::from_str(json).map(|it: Listed| it.roots)
        })
    }

    /// Asks in JSON text, as `{ method, params }`. `answered` runs once, on the loop's thread,
    /// unless the loop has ended.
    pub fn ask_raw(
        &self,
        question: String,
        answered: impl FnOnce(Result<String, RpcError>) + Send + 'static,
    ) {
        lock(&self.served.unsent).push((question, Box::new(answered)));
        self.send_questions();
    }

    fn prepare<Answer>(
        &self,
        question: Question,
        read: fn(&str) -> serde_json::Result<Answer>,
    ) -> Pending<Answer> {
        let (sender, receiver) = oneshot::async_channel();
        let waiter = Box::new(|answer| drop(sender.send(answer)));
        lock(&self.served.unsent).push((question.0.to_string(), waiter));
        Pending { context: self.clone(), receiver, read }
    }

    fn send_questions(&self) {
        let (call, unsent) = (self.served.id, mem::take(&mut *lock(&self.served.unsent)));
        if !unsent.is_empty() {
            self.post(move |state| {
                for (question, waiter) in unsent {
                    state.ask(call, &question, waiter);
                }
            });
        }
    }
}

impl Response {
    /// Asks without waiting. The handler runs again from its start, with the answers in
    /// [`Context::input_response`] under the same keys, and `state` in [`Context::state`].
    /// A `state` of `()` is none.
    pub fn input_required<'key>(
        questions: impl IntoIterator<Item = (&'key str, Question)>,
        state: impl Serialize,
    ) -> Self {
        let requests: Map<_, _> =
            questions.into_iter().map(|(key, question)| (key.to_owned(), question.0)).collect();
        match serde_json::to_value(state) {
            Ok(Value::Null) => Self::InputRequired(json!({ "requests": requests }).to_string()),
            Ok(state) => {
                Self::InputRequired(json!({ "requests": requests, "state": state }).to_string())
            }
            Err(cause) => Self::Unserializable(cause.to_string()),
        }
    }
}
