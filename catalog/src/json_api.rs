//! The registry as one function on JSON text, which is all that a binding has to carry.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Error, ErrorKind, Permissions, Registry, Request, Result};

#[derive(Deserialize)]
struct Envelope {
    home: Option<PathBuf>,
    #[serde(flatten)]
    call: Call,
}

#[derive(Deserialize)]
#[serde(tag = "method", rename_all = "camelCase", deny_unknown_fields)]
enum Call {
    Search { query: String },
    Detail { id: String },
    Plan { id: String, request: Request },
    Install { id: String, request: Request, approved: Option<Permissions> },
    Uninstall { id: String, purge: Option<bool> },
    Installed,
    CheckUpdates,
    Refresh { url: Option<String> },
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
            let plan = registry.plan(&id, &request)?;
            if approved.is_some_and(|approved| !approved.covers(&plan.permissions)) {
                let message = format!("The permissions of {id} grew after they were approved");
                return Err(Error::new(ErrorKind::Refused, message));
            }
            value(registry.stage(plan, progress)?.commit()?)
        }
        Call::Uninstall { id, purge } => {
            let removed = registry.uninstall(&id, purge.unwrap_or(false))?;
            Ok(json!({ "id": id, "removed": removed }))
        }
        Call::Installed => value(registry.installed()?),
        Call::CheckUpdates => value(registry.check_updates()?),
        Call::Refresh { url } => value(registry.refresh(url.as_deref(), progress)?),
    }
}

fn value(result: impl Serialize) -> Result<Value> {
    serde_json::to_value(result).map_err(Error::failed)
}
