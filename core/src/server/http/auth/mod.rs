//! Who is calling: from a request's head to a principal, or to a refusal.

mod jwt;
mod keys;
mod oauth;
mod principal;
mod schemes;
mod signature;

use http::{StatusCode, header};

use super::rate::Caller;
use super::{Exchange, Phase};
use crate::server::link::LinkKind;
use crate::server::shutdown::sorted;
use crate::server::{Engine, Event, IoId};
use crate::{Error, RpcError, json};
pub(super) use keys::KeyFetch;
pub use principal::Principal;
pub(crate) use schemes::Auth;
use schemes::Scheme;

#[derive(Clone)]
enum Verdict {
    Admit(Option<Principal>),
    /// The request has no credentials.
    Missing,
    Refuse(&'static str),
    AskHost,
    AwaitKeys,
}

impl Verdict {
    const REFUSED: Self = Self::Refuse("the credentials are not valid");
}

impl Engine {
    /// Replaces the `auth` option, here a JSON object. It applies to every request that has not
    /// fully arrived, and a stream that only the old option admitted ends.
    pub fn set_auth(&mut self, auth: &str) -> Result<(), Error> {
        let auth =
            Auth::read(serde_json::from_str(auth).unwrap_or_default(), self.options.is_private())?;
        let earlier = self.options.auth.take();
        let is_revoked = |principal: Option<&Principal>| {
            !principal.is_some_and(|it| auth.still_admits(it, earlier.as_ref()))
        };
        self.end_streams(is_revoked);
        self.end_relayed_streams(is_revoked);
        self.options.auth = Some(auth);
        self.take_key_waiters();
        for io in sorted(self.links.keys()) {
            let Some(arrival) = self.arrival(io) else { continue };
            arrival.is_authenticating = true;
            let verdict = self.judge(io);
            self.apply_verdict(io, verdict);
        }
        Ok(())
    }

    /// Answers [`Event::Authenticate`] with JSON text: `true`, `false`, or a principal, which is
    /// an object with a string `id`, or that id alone. Anything else refuses the request too.
    pub fn authenticated(&mut self, io: IoId, verdict: &str) -> Result<(), Error> {
        let verdict = match &*json::replace_lone_surrogates(verdict.trim()) {
            "true" => Ok(Verdict::Admit(None)),
            "false" | "null" | r#""""# => Ok(Verdict::REFUSED),
            principal => Principal::parse(principal).map(Some).map(Verdict::Admit),
        };
        self.apply_verdict(io, verdict.clone().unwrap_or(Verdict::REFUSED));
        verdict.map(drop)
    }

    pub(super) fn authenticate(&mut self, io: IoId) -> Result<(), RpcError> {
        self.check_failed_logins(io)?;
        let verdict = self.judge(io);
        self.apply_verdict(io, verdict);
        Ok(())
    }

    /// An address that has guessed too often does not learn whether this guess is right.
    fn check_failed_logins(&mut self, io: IoId) -> Result<(), RpcError> {
        match self.options.auth {
            Some(_) => self.spend(io, Caller::failed_logins(self.peer_of(io)), 0),
            None => Ok(()),
        }
    }

    fn judge(&mut self, io: IoId) -> Verdict {
        match (&mut self.options.auth, self.links.get(&io).map(|link| &link.kind)) {
            (None, _) => Verdict::Admit(None),
            (
                Some(auth),
                Some(LinkKind::Http(Exchange { phase: Phase::Arriving(arrival), .. })),
            ) => auth.judge(arrival.request.head.headers(), self.now),
            (Some(_), _) => Verdict::REFUSED,
        }
    }

    fn apply_verdict(&mut self, io: IoId, verdict: Verdict) {
        let Some(arrival) = self.arrival(io).filter(|arrival| arrival.is_authenticating) else {
            return;
        };
        let admitted = match verdict {
            Verdict::AskHost => {
                let head = Box::new(arrival.request.head.clone());
                return self.emit(Event::Authenticate { io, head });
            }
            Verdict::AwaitKeys => return self.await_keys(io),
            Verdict::Admit(principal) => {
                (arrival.is_authenticating, arrival.principal) = (false, principal);
                // Again, since guesses that were made together have been counted meanwhile.
                self.check_failed_logins(io).and_then(|()| self.check_body_headers(io))
            }
            Verdict::Missing => Err(self.unauthorized(io, None)),
            Verdict::Refuse(reason) => Err(self.unauthorized(io, Some(reason))),
        };
        match admitted {
            Ok(()) => self.serve_if_ready(io),
            Err(refusal) => self.refuse(io, None, &refusal),
        }
    }

    fn unauthorized(&mut self, io: IoId, reason: Option<&str>) -> RpcError {
        if let Err(too_many) = self.spend(io, Caller::failed_logins(self.peer_of(io)), 1) {
            return too_many;
        }
        let advice = match self.options.auth.as_ref().map(|auth| auth.scheme) {
            Some(Scheme::ApiKey) => "send an X-API-Key header",
            Some(Scheme::Basic) => "send an Authorization: Basic header",
            _ => "send an Authorization: Bearer header",
        };
        if let Some(LinkKind::Http(Exchange { phase: Phase::Arriving(arrival), .. })) =
            self.links.get(&io).map(|link| &link.kind)
        {
            let challenge = self.challenge_to_sign_in(&arrival.request, reason);
            self.add_header(io, header::WWW_AUTHENTICATE, challenge);
        }
        RpcError::refusal(
            StatusCode::UNAUTHORIZED,
            format!("Unauthorized: {}", reason.unwrap_or(advice)),
        )
    }

    /// Ends the standing streams whose latest credentials are no longer good. They were checked
    /// when they opened, and might otherwise hear of changes for ever.
    pub(super) fn end_streams(&mut self, is_revoked: impl Fn(Option<&Principal>) -> bool) {
        for id in sorted(self.http.standing.iter()) {
            let Some(link) = self.links.get(&id) else { continue };
            let LinkKind::Http(exchange) = &link.kind else { continue };
            let principal = match link.session.and_then(|session| self.sessions.get(&session)) {
                Some(session) => session.connection.principal.as_ref(),
                None => exchange.call.and_then(|call| self.calls.get(&call)?.request.principal()),
            };
            if is_revoked(principal) {
                self.end_connection(id);
                self.exchange_disconnected(id);
            }
        }
    }
}
