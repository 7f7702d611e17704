//! The stored copy of a task's last state, which answers for it once its replica has gone.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};

use super::{ClusterOrder, link_is_down};
use crate::server::cipher::digest;
use crate::server::request::Method;
use crate::server::results::Reply;
use crate::server::{CallId, Engine, Principal, tasks};
use crate::{Millis, RpcError};

/// What a record holds, and its version: the members of a `tasks/get` result.
const FORMAT: &str = "task.1";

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
        ttl: Millis,
    ) {
        let value = self.encrypt(&context(task_id, principal), members.as_bytes());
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
        let request = &call.request;
        let open = || {
            let task_id = request.target().ok()?;
            String::from_utf8(self.decrypt(&context(&task_id, request.principal()), &value?)?).ok()
        };
        // A task that has ended only acknowledges an update or a cancellation.
        let is_get = request.method == Method::GetTask;
        let result =
            open().map(|members| if is_get { Reply::new(members) } else { Reply::default() });
        self.settle(id, result.ok_or_else(tasks::not_found));
    }

    pub(super) fn fail_loads(&mut self) {
        for id in std::mem::take(&mut self.cluster().loading) {
            self.settle(id, Err(link_is_down()));
        }
    }
}
