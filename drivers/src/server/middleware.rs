use serde_json::Value;

use super::{Context, Failure, Reply, Response};

/// A request, held by one layer of middleware. Layers are called on the loop's thread, and each
/// may move this to any other. Dropping it fails the request.
#[must_use = "dropping a Next fails its request"]
pub struct Next {
    reply: Reply,
    layer: usize,
}

impl Next {
    pub(super) fn begin(context: Context) {
        Self { reply: Reply::new(context, Some(Vec::new())), layer: 0 }.enter();
    }

    fn enter(self) {
        let server = self.context().server().clone();
        server.0.hooks.middleware[self.layer](self);
    }

    /// The request.
    pub fn context(&self) -> &Context {
        self.reply.context()
    }

    /// Passes the request on, and leaves its result as it is.
    pub fn proceed(self) {
        let (context, layer) = (self.context().clone(), self.layer + 1);
        let Self { reply, .. } = self;
        if layer < context.server().0.hooks.middleware.len() {
            return context
                .post(move |state| state.host.later(move |_| Self { reply, layer }.enter()));
        }
        let is_wanted = reply.layers.as_ref().is_some_and(|layers| !layers.is_empty());
        let waiter = Box::new(move |result| match result {
            Ok(json) if is_wanted => reply.send(Ok(Response::Json(json))),
            Err(error) if is_wanted => reply.fail(error),
            // The engine has kept the result.
            _ => reply.send(Ok(Response::Empty)),
        });
        let call = context.served.id;
        context.post(move |state| state.proceed(call, waiter));
    }

    /// Passes the request on, and answers with what `change` makes of its result. That has the
    /// form of the latest revision, whatever the client speaks. `change` runs on the loop's thread.
    pub fn map(
        self,
        change: impl FnOnce(Result<Value, Failure>) -> Result<Value, Failure> + Send + 'static,
    ) {
        self.then(|result, reply| {
            let result = match result {
                Ok(Response::Json(json)) => serde_json::from_str(&json).map_err(Failure::from),
                Ok(Response::Text(text)) => Ok(text.into()),
                Ok(other) => return reply.send(Ok(other)),
                Err(failure) => Err(failure),
            };
            reply.send(change(result).map(Response::json));
        });
    }

    /// As [`map`](Self::map), but the result is not parsed, and the answer may come later.
    pub fn then(mut self, after: impl FnOnce(Result<Response, Failure>, Reply) + Send + 'static) {
        self.reply.layers.get_or_insert_default().push(Box::new(after));
        self.proceed();
    }

    /// Answers in place of the handler and the layers inside this one.
    pub fn into_reply(self) -> Reply {
        self.reply
    }
}
