//! Seals `requestState`. It passes through the client, which must neither read nor change it, nor
//! use it for another request or as another principal.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};

use crate::server::{Engine, Principal, Replica, Request};
use crate::{Millis, RpcError, json, schema};

impl Engine {
    /// `base64(encrypted(expiry ‖ contents))`, which any replica can open. State that only its
    /// `owner` can use has that name and a dot before it.
    pub(super) fn seal(
        &mut self,
        request: &Request,
        owner: Option<Replica>,
        contents: &str,
    ) -> String {
        let expiry = self.after(self.options.limits.question_timeout);
        let plain = [&expiry.to_be_bytes(), contents.as_bytes()].concat();
        let prefix = owner.map(|owner| format!("{owner}.")).unwrap_or_default();
        let sealed = bound_to(request, &prefix, |context| self.encrypt(context, &plain));
        prefix + &BASE64_URL_SAFE_NO_PAD.encode(sealed)
    }

    pub(super) fn unseal(&self, request: &Request) -> Result<String, RpcError> {
        let state = request.request_state().and_then(json::as_str).unwrap_or_default();
        let (prefix, encoded) = state.split_at(state.find('.').map_or(0, |dot| dot + 1));
        let open = || {
            let sealed = BASE64_URL_SAFE_NO_PAD.decode(encoded).ok()?;
            let plain = bound_to(request, prefix, |context| self.decrypt(context, &sealed))?;
            let (expiry, contents) = plain.split_first_chunk()?;
            Some((Millis::from_be_bytes(*expiry), String::from_utf8(contents.to_vec()).ok()?))
        };
        let problem = match open() {
            None => "was not issued by this server, for this request and principal",
            Some((expiry, _)) if expiry <= self.now => "has expired: send the request afresh",
            Some(_) if Replica::named_in(prefix).is_some_and(|owner| owner != self.replica) => {
                "is for a call that ended when its server stopped"
            }
            Some((_, contents)) => return Ok(contents),
        };
        Err(RpcError::invalid_params(format!("requestState {problem}")))
    }
}

/// Gives `cipher` what a retry must have in common with the request that it continues.
fn bound_to<T>(request: &Request, prefix: &str, cipher: impl FnOnce(&[&str]) -> T) -> T {
    cipher(&[
        "requestState",
        prefix,
        request.principal().map_or("", Principal::id),
        &request.method(),
        &request.target().unwrap_or_default(),
        &schema::canonical(request.arguments()),
    ])
}
