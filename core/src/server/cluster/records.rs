//! The stored copy of a task's last state, which answers for it once its replica has gone.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};

use super::{ClusterOrder, Replica, link_is_down};
use crate::json::{self, Object};
use crate::server::cipher::digest;
use crate::server::request::Method;
use crate::server::results::Reply;
use crate::server::{CallId, Engine, Principal, Request, tasks};
use crate::{Millis, RpcError};

/// The version of a record: `{ isFinal, task }`, where `task` is a `tasks/get` result.
const FORMAT: &str = "task.1";
/// A replica that is missing may only be cut off, and its tasks still running. To call one failed
/// could have its work done twice, so until then its client is told to try again.
const PRESUMED_DEAD_AFTER: Millis = 30_000;

/// Without auth the id is all that guards a task, so the store does not see it.
fn key(task_id: &str) -> String {
    format!("{FORMAT}:{}", BASE64_URL_SAFE_NO_PAD.encode(digest(&[task_id])))
}

fn context<'a>(task_id: &'a str, principal: Option<&'a Principal>) -> [&'a str; 3] {
    [FORMAT, task_id, principal.map_or("", Principal::id)]
}

impl Engine {
    pub(in crate::server) fn store_task(
        &mut self,
        task_id: &str,
        principal: Option<&Principal>,
        members: &str,
        is_final: bool,
        ttl: Millis,
    ) {
        let record = format!(r#"{{"isFinal":{is_final},"task":{{{members}}}}}"#);
        let value = self.encrypt(&context(task_id, principal), record.as_bytes());
        self.order(ClusterOrder::Store { key: key(task_id), value, ttl });
    }

    pub(in crate::server) fn delete_task(&mut self, task_id: &str) {
        self.order(ClusterOrder::Delete { key: key(task_id) });
    }

    /// Leaves `call` open until the record has come.
    pub(in crate::server) fn load_task(
        &mut self,
        call: CallId,
        task_id: &str,
    ) -> Result<(), RpcError> {
        self.check_cluster_link()?;
        self.cluster().loading.insert(call);
        self.order(ClusterOrder::Load { key: key(task_id), call });
        Ok(())
    }

    pub(super) fn task_loaded(&mut self, id: CallId, value: Option<Vec<u8>>) {
        let was_loading = self.cluster().loading.remove(&id);
        let Some(call) = self.calls.get(&id).filter(|_| was_loading) else { return };
        let result = self.answer_from_record(&call.request.clone(), &value.unwrap_or_default());
        self.settle(id, result);
    }

    fn answer_from_record(&mut self, request: &Request, sealed: &[u8]) -> Result<Reply, RpcError> {
        let task_id = request.target()?;
        let record = self.decrypt(&context(&task_id, request.principal()), sealed);
        let record =
            record.and_then(|it| String::from_utf8(it).ok()).ok_or_else(tasks::not_found)?;
        let [is_final, task] = json::pick(&record, ["isFinal", "task"]);
        if let Some(owner) = Replica::named_in(&task_id).filter(|_| is_final != Some("true")) {
            let now = self.now;
            if now - *self.cluster().absent_since.entry(owner).or_insert(now) < PRESUMED_DEAD_AFTER
            {
                return Err(RpcError::unavailable(
                    "The replica that runs the task cannot be reached: try again",
                ));
            }
        }
        // A task that has ended only acknowledges an update or a cancellation.
        let task = task.filter(|_| request.method == Method::GetTask).and_then(Object::parse);
        Ok(task.unwrap_or_default().into())
    }

    pub(super) fn fail_loads(&mut self) {
        for id in std::mem::take(&mut self.cluster().loading) {
            self.settle(id, Err(link_is_down()));
        }
    }
}
