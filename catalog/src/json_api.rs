//! The registry as one function on JSON text, which is all that a binding has to carry.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Client, Error, ErrorKind, Permissions, Plan, Registry, Request, Result};

#[derive(Deserialize)]
struct Envelope {
    home: Option<PathBuf>,
    #[serde(flatten)]
    call: Call,
}

#[derive(Deserialize)]
#[serde(tag = "method", rename_all = "camelCase", deny_unknown_fields)]
enum Call {
    Search {
        query: String,
    },
    Detail {
        id: String,
    },
    Plan {
        id: String,
        request: Request,
    },
    Install {
        id: String,
        request: Request,
        approved: Option<Permissions>,
    },
    Uninstall {
        id: String,
        purge: Option<bool>,
    },
    Installed,
    CheckUpdates,
    Refresh {
        url: Option<String>,
    },
    // In these two, `tools` are those of the review that the user saw.
    InstallReviewed {
        id: String,
        request: Request,
        approved: Permissions,
        tools: Option<Vec<Value>>,
    },
    Approve {
        id: String,
        tools: Vec<Value>,
    },
    Review {
        id: String,
    },
    Audit {
        id: String,
    },
    AddToClient {
        id: String,
        client: Client,
        launcher: Vec<String>,
    },
    Home,
}

/// Takes `{ home?, method, … }`, and gives `{ result }` or `{ error: { kind, message } }`.
pub fn call_json(call: &str, progress: &dyn Fn(&str)) -> String {
    let outcome = serde_json::from_str(call).map_err(Error::invalid).and_then(|envelope| {
        let Envelope { home, call } = envelope;
        dispatch(&Registry::open(home)?, call, progress)
    });
    match outcome {
        Ok(result) => json!({ "result": result }),
        Err(error) => json!({ "error": error }),
    }
    .to_string()
}

fn dispatch(registry: &Registry, call: Call, progress: &dyn Fn(&str)) -> Result<Value> {
    match call {
        Call::Search { query } => value(registry.search(&query)?),
        Call::Detail { id } => value(registry.detail(&id)?),
        Call::Plan { id, request } => {
            let plan = registry.plan(&id, &request)?;
            plan.check()?;
            value(plan)
        }
        Call::Install { id, request, approved } => {
            let plan = approved_plan(registry, &id, &request, approved)?;
            value(registry.stage(plan, progress)?.commit()?)
        }
        Call::Uninstall { id, purge } => {
            let removed = registry.uninstall(&id, purge.unwrap_or(false))?;
            Ok(json!({ "id": id, "removed": removed }))
        }
        Call::Installed => value(registry.installed()?),
        Call::CheckUpdates => value(registry.check_updates()?),
        Call::Refresh { url } => value(registry.refresh(url.as_deref(), progress)?),
        Call::InstallReviewed { id, request, approved, tools } => {
            let plan = approved_plan(registry, &id, &request, Some(approved))?;
            let is_first = plan.installed.is_none();
            let staged = registry.stage(plan, progress)?;
            let review = staged.review();
            if review.is_news(is_first) && tools.as_ref() != Some(&review.tools) {
                return Ok(json!({ "review": review }));
            }
            staged.commit().map(|_| json!({ "review": null }))
        }
        Call::Approve { id, tools } => {
            let review = registry.review(&id)?;
            if review.tools != tools {
                let message = format!("The tools of {id} changed after this review. Try again");
                return Err(Error::new(ErrorKind::Busy, message));
            }
            value(registry.approve(review)?)
        }
        Call::Review { id } => value(registry.review(&id)?),
        Call::Audit { id } => value(registry.audit_log(Some(&id))?),
        Call::AddToClient { id, client, launcher } => {
            value(registry.add_to_client(&id, client, &launcher)?)
        }
        Call::Home => value(registry.home()),
    }
}

fn approved_plan(
    registry: &Registry,
    id: &str,
    request: &Request,
    approved: Option<Permissions>,
) -> Result<Plan> {
    let plan = registry.plan(id, request)?;
    if approved.is_some_and(|approved| !approved.covers(&plan.permissions)) {
        let message = format!("The permissions of {id} grew after they were approved");
        return Err(Error::new(ErrorKind::Refused, message));
    }
    Ok(plan)
}

fn value(result: impl Serialize) -> Result<Value> {
    serde_json::to_value(result).map_err(Error::failed)
}
