//! One question for the client: whether it can be asked, and whether an answer fits it.

use super::{form, sampling};
use crate::RpcError;
use crate::json::{self, Object};
use crate::revision::Feature;
use crate::schema::{self, Schema};
use crate::server::{QuestionId, Request};

const ELICIT: &str = "elicitation/create";
const SAMPLE: &str = "sampling/createMessage";
const LIST_ROOTS: &str = "roots/list";

pub(super) struct Question {
    /// Its name in `inputRequests` and `inputResponses`.
    pub key: String,
    /// Set when a running handler awaits the answer.
    pub awaited_as: Option<QuestionId>,
    /// Once sent to a legacy client: the id of that request. In a task: its key.
    pub sent_as: Option<u64>,
    pub method: &'static str,
    pub params: String,
    form: Option<Schema>,
}

impl Question {
    /// Reads `{ method, params }` and fits it to the client of `request`. `generated: true` marks
    /// a form that a schema library made. `new_id` names a URL elicitation.
    pub fn new(
        key: String,
        json: &str,
        request: &Request,
        new_id: impl FnOnce() -> String,
    ) -> Result<Self, RpcError> {
        let [method, params, generated] = json::pick(json, ["method", "params", "generated"]);
        let mut params = Object::parse(params.unwrap_or("{}"))
            .ok_or_else(|| bad_question("params must be an object"))?;
        let mut form = None;
        let method = match method.and_then(json::as_str).as_deref() {
            Some(ELICIT) if !params.get("message").is_some_and(json::is_string) => {
                return Err(bad_question("an elicitation needs a message"));
            }
            Some(ELICIT) if params.get("mode") == Some(r#""url""#) => {
                fit_url(&mut params, request, new_id)?;
                ELICIT
            }
            Some(ELICIT) => {
                form = Some(form::fit(&mut params, request, generated == Some("true"))?);
                ELICIT
            }
            Some(SAMPLE) => sampling::fit(&mut params, request).map(|()| SAMPLE)?,
            Some(LIST_ROOTS) => require(request, &["roots"]).map(|()| LIST_ROOTS)?,
            _ => {
                return Err(bad_question(format!(
                    "method must be {ELICIT}, {SAMPLE} or {LIST_ROOTS}"
                )));
            }
        };
        Ok(Self { key, awaited_as: None, sent_as: None, method, params: params.to_json(), form })
    }

    pub fn to_json(&self) -> String {
        format!(r#"{{"method":"{}","params":{}}}"#, self.method, self.params)
    }

    /// The answer as the handler may trust it.
    pub fn check(&self, answer: &str) -> Result<String, RpcError> {
        let invalid = |problem: &str| {
            RpcError::invalid_params(format!("The client's answer to {} {problem}", self.method))
        };
        let mut answer = Object::parse(answer).ok_or_else(|| invalid("is not an object"))?;
        let is_root = |root: &str| json::pick(root, ["uri"])[0].is_some_and(json::is_string);
        let problem = match self.method {
            ELICIT => {
                let content = answer.remove("content").unwrap_or("{}".into());
                match (answer.get("action").and_then(json::as_str).as_deref(), &self.form) {
                    (Some("accept"), Some(form)) => {
                        let problem = form.check(&content).err();
                        answer.set("content", content);
                        problem.map(|broken| {
                            format!("does not match the form:{}", schema::describe(&broken))
                        })
                    }
                    (Some("accept" | "decline" | "cancel"), _) => None,
                    _ => Some("has no valid action".into()),
                }
            }
            SAMPLE => (["role", "content", "model"].into_iter())
                .find(|key| answer.get(key).is_none())
                .map(|key| format!("has no {key}")),
            _ => match answer.get("roots").and_then(json::elements) {
                Some(roots) if roots.iter().copied().all(is_root) => None,
                _ => Some("has no list of roots".into()),
            },
        };
        problem.map_or_else(|| Ok(answer.to_json()), |problem| Err(invalid(&problem)))
    }
}

impl RpcError {
    /// For an answer that passed the engine's checks, but not those of the host's own types.
    pub fn unfit_answer(problem: &str) -> Self {
        Self::invalid_params(format!("The client's answer does not fit: {problem}"))
    }
}

fn fit_url(
    params: &mut Object,
    request: &Request,
    new_id: impl FnOnce() -> String,
) -> Result<(), RpcError> {
    let needed = ["elicitation", "url"];
    if !request.revision.has(Feature::RichElicitation) {
        return Err(missing(&needed));
    }
    require(request, &needed)?;
    let url = params.get("url").and_then(json::as_str).unwrap_or_default();
    fluent_uri::Iri::parse(&*url)
        .map_err(|cause| bad_question(format!("url is not a URL: {cause}")))?;
    let own_id = params.remove("elicitationId");
    if !request.revision.is_modern() {
        params.set("elicitationId", own_id.unwrap_or_else(|| json::quote(&new_id()).into()));
    }
    Ok(())
}

/// Whether the client declared the capability at this path.
pub(in crate::server) fn declares(request: &Request, path: &[&str]) -> bool {
    path.iter()
        .try_fold(request.client_capabilities(), |level, key| json::pick(level, [key])[0])
        .is_some()
}

pub(super) fn require(request: &Request, path: &[&str]) -> Result<(), RpcError> {
    if declares(request, path) { Ok(()) } else { Err(missing(path)) }
}

pub(in crate::server) fn missing(path: &[&str]) -> RpcError {
    let required =
        path.iter().rfold("{}".to_owned(), |inner, key| format!(r#"{{"{key}":{inner}}}"#));
    RpcError::new(
        RpcError::MISSING_CAPABILITY,
        format!("The client does not support {}", path.join(".")),
    )
    .with_data(format!(r#"{{"requiredCapabilities":{required}}}"#))
}

/// The handler's mistake, not the client's.
pub(super) fn bad_question(problem: impl std::fmt::Display) -> RpcError {
    RpcError::internal(format!("Invalid question: {problem}"))
}
