//! Serves a request: the engine answers it, or finds its handler and checks its arguments.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::definition::{Definition, Kind};
use super::limits::MAX_URI;
use super::request::Method;
use super::results::{self, Reply};
use super::{Call, CallId, Engine, Event, Request};
use crate::error::excerpt;
use crate::{RpcError, json};

enum Step {
    Reply(Reply),
    /// Run a handler, with these arguments if they are not the request's own.
    Run(Arc<Definition>, Option<String>),
    /// The request stays open.
    Wait,
}

impl Engine {
    pub(super) fn dispatch(&mut self, id: CallId) {
        let Some(call) = self.calls.get(&id) else { return };
        let request = call.request.clone();
        match self.step_for(id, &request) {
            Ok(Step::Run(definition, arguments)) => self.run(id, request, definition, arguments),
            Ok(Step::Reply(reply)) => self.settle(id, Ok(reply)),
            Ok(Step::Wait) => {}
            Err(error) => self.settle(id, Err(error)),
        }
    }

    fn step_for(&mut self, id: CallId, request: &Request) -> Result<Step, RpcError> {
        if !request.method.exists_in(request.revision) {
            return Err(method_not_found(request));
        }
        let session = self.calls[&id].session;
        let done = |()| Step::Reply(Reply::default());
        match request.method {
            Method::CallTool => self.tool(id, request),
            Method::GetPrompt => self.checked(Kind::Prompt, request),
            Method::ReadResource => self.resource(request),
            Method::Complete => self.completion(request),
            Method::Custom => self.custom_method(request),
            Method::List(kind) => self.list(kind, request).map(Step::Reply),
            Method::Initialize => Ok(Step::Reply(self.initialize_result(request.revision))),
            Method::Discover => Ok(Step::Reply(self.discover_result(request.revision))),
            Method::Ping => Ok(done(())),
            Method::SetLevel => self.set_log_level(session, request).map(done),
            Method::Subscribe | Method::Unsubscribe => {
                self.change_subscription(session, request).map(done)
            }
            Method::Listen => self.listen(id, request).map(|()| Step::Wait),
            Method::GetTask | Method::UpdateTask | Method::CancelTask => {
                Ok(self.serve_task(id, request)?.map_or(Step::Wait, Step::Reply))
            }
        }
    }

    fn run(
        &mut self,
        id: CallId,
        request: Arc<Request>,
        definition: Arc<Definition>,
        arguments: Option<String>,
    ) {
        let Some(call) = self.calls.get_mut(&id) else { return };
        let (handler, timeout) = (definition.handler, definition.timeout);
        call.definition = Some(definition);
        call.is_running = true;
        let inputs = call.asking.as_ref().and_then(|asking| asking.inputs());
        if timeout.is_some() {
            self.set_call_deadline(id, timeout.map(|timeout| self.after(timeout)));
        }
        let is_completion = request.method == Method::Complete;
        self.emit(Event::Call(Call { id, handler, is_completion, request, inputs, arguments }));
    }

    fn tool(&mut self, id: CallId, request: &Request) -> Result<Step, RpcError> {
        let step = self.checked(Kind::Tool, request)?;
        let Step::Run(tool, _) = &step else { return Ok(step) };
        match self.reserve_task(id, tool) {
            Ok(()) => Ok(step),
            Err(error) if request.revision.is_modern() => Err(error),
            // An older revision has no such error, but its model can read the message.
            Err(error) => results::failure(request.method, error).map(Step::Reply),
        }
    }

    fn checked(&self, kind: Kind, request: &Request) -> Result<Step, RpcError> {
        let definition = self.catalog.find(kind, &request.target()?)?;
        if request.is_guarded {
            Self::check_scopes(definition, request.principal())?;
        }
        if !json::is_object(request.arguments()) {
            return Err(RpcError::invalid_params("params.arguments must be an object"));
        }
        match check_arguments(definition, request.arguments()) {
            Ok(Cow::Borrowed(_)) => Ok(Step::Run(definition.clone(), None)),
            Ok(Cow::Owned(decoded)) => Ok(Step::Run(definition.clone(), Some(decoded))),
            Err(error) => results::failure(request.method, error).map(Step::Reply),
        }
    }

    fn custom_method(&self, request: &Request) -> Result<Step, RpcError> {
        let definition = self.catalog.get(Kind::Method, &request.method());
        let definition = definition.ok_or_else(|| method_not_found(request))?;
        let mut params = json::Object::parse(request.params()).unwrap_or_default();
        params.remove("_meta");
        let params = check_arguments(definition, &params.to_json())?.into_owned();
        Ok(Step::Run(definition.clone(), Some(params)))
    }

    /// A resource with exactly this URI comes before any template; templates go in their order.
    fn resource(&self, request: &Request) -> Result<Step, RpcError> {
        let uri = request.target()?;
        check_uri(&uri)?;
        if let Some(definition) = self.catalog.get(Kind::Resource, &uri) {
            return Ok(Step::Run(definition.clone(), Some("{}".into())));
        }
        let (definition, found) = (self.catalog.all(Kind::Template))
            .find_map(|definition| Some((definition, definition.template.as_ref()?.matches(&uri)?)))
            .ok_or_else(|| results::resource_not_found(request))?;
        if let Some(variable) = found.traversal.filter(|_| !definition.allows_traversal) {
            let message = format!("The URI's {variable} is a path that leads outside its folder");
            return Err(RpcError::invalid_params(message));
        }
        Ok(Step::Run(definition.clone(), Some(Value::Object(found.variables).to_string())))
    }

    fn completion(&self, request: &Request) -> Result<Step, RpcError> {
        #[derive(Deserialize)]
        struct Params {
            r#ref: Reference,
            argument: Argument,
            context: Option<Context>,
        }
        #[derive(Deserialize)]
        #[serde(tag = "type")]
        enum Reference {
            #[serde(rename = "ref/prompt")]
            Prompt { name: String },
            #[serde(rename = "ref/resource")]
            Resource { uri: String },
        }
        #[derive(Deserialize)]
        struct Argument {
            name: String,
            value: String,
        }
        #[derive(Deserialize)]
        struct Context {
            arguments: Option<Map<String, Value>>,
        }

        let Params { r#ref, argument: Argument { name, value }, context } = request.params_as()?;
        let definition = match r#ref {
            Reference::Prompt { name } => self.catalog.find(Kind::Prompt, &name)?,
            Reference::Resource { uri } => (self.catalog.find(Kind::Resource, &uri))
                .or_else(|_| self.catalog.find(Kind::Template, &uri))?,
        };
        if !definition.completers.contains(&name) {
            return Ok(Step::Reply(results::suggestions(&[])));
        }
        let others = context.and_then(|context| context.arguments).unwrap_or_default();
        let arguments = json!({ "name": name, "value": value, "arguments": others });
        Ok(Step::Run(definition.clone(), Some(arguments.to_string())))
    }
}

fn check_arguments<'a>(
    definition: &Definition,
    arguments: &'a str,
) -> Result<Cow<'a, str>, RpcError> {
    let Some(schema) = &definition.input else { return Ok(Cow::Borrowed(arguments)) };
    schema
        .checker
        .check_arguments(arguments)
        .map_err(|violations| results::invalid_arguments(&violations))
}

pub(super) fn check_uri(uri: &str) -> Result<(), RpcError> {
    if uri.len() > MAX_URI {
        return Err(RpcError::invalid_params(format!(
            "The URI is longer than the limit of {MAX_URI} bytes"
        )));
    }
    // Looser than RFC 3986: clients fill in templates without encoding spaces and the like.
    let has_scheme = uri
        .split_once(':')
        .is_some_and(|(scheme, _)| fluent_uri::component::Scheme::new(scheme).is_some());
    if !has_scheme || uri.contains(char::is_control) {
        return Err(RpcError::invalid_params(format!("Not a URI: {}", excerpt(uri))));
    }
    Ok(())
}

fn method_not_found(request: &Request) -> RpcError {
    let message = format!("Method not found: {}", excerpt(&request.method()));
    RpcError::new(RpcError::METHOD_NOT_FOUND, message)
}
