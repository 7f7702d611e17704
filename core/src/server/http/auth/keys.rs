//! Requests that wait for the issuer's keys, and the fetches that the host makes for them.

use super::Verdict;
use crate::server::{Engine, Event, IoId, Timer};
use crate::{Millis, RpcError};

/// Tokens with made-up key ids must not turn into a flood of requests to the issuer.
const FETCH_INTERVAL: Millis = 1000;
const FETCH_TIMEOUT: Millis = 10_000;
const MAX_DOCUMENT: usize = 1 << 20;

#[derive(Default)]
pub(in crate::server::http) struct KeyFetch {
    waiting: Vec<IoId>,
    is_in_flight: bool,
    /// When the next fetch starts, or the one in flight is given up.
    deadline: Option<Millis>,
    not_before: Millis,
}

impl Engine {
    pub(super) fn await_keys(&mut self, io: IoId) {
        self.http.key_fetch.waiting.push(io);
        match &self.http.key_fetch {
            KeyFetch { deadline: Some(_), .. } => {}
            KeyFetch { not_before, .. } if *not_before > self.now => {
                self.set_key_deadline(Some(*not_before))
            }
            _ => self.key_deadline_passed(),
        }
    }

    pub(in crate::server) fn key_deadline_passed(&mut self) {
        match self.keys_url().map(str::to_owned) {
            Some(url) if !self.http.key_fetch.is_in_flight => {
                self.http.key_fetch.is_in_flight = true;
                self.http.key_fetch.not_before = self.after(FETCH_INTERVAL);
                self.set_key_deadline(Some(self.after(FETCH_TIMEOUT)));
                self.emit(Event::FetchKeys { url });
            }
            _ => self.end_key_fetch(Err(format!("no answer in {FETCH_TIMEOUT} ms"))),
        }
    }

    /// Answers [`Event::FetchKeys`] with the body of a 200 response, or with what went wrong.
    pub fn keys_fetched(&mut self, url: &str, document: Result<&str, &str>) {
        let issuer = self.options.auth.as_mut().and_then(|auth| auth.issuer.as_mut());
        let Some(issuer) = issuer.filter(|issuer| issuer.keys_url == url) else { return };
        let outcome = match document {
            Ok(document) if document.len() > MAX_DOCUMENT => {
                Err(format!("it is over {MAX_DOCUMENT} bytes"))
            }
            Ok(document) => issuer.replace_keys(document, self.now),
            Err(cause) => Err(cause.to_owned()),
        };
        self.end_key_fetch(outcome);
    }

    /// Without keys nobody is let in, and nobody is told that their token is bad.
    fn end_key_fetch(&mut self, outcome: Result<(), String>) {
        let waiting = self.take_key_waiters();
        if let Err(cause) = &outcome {
            let message = format!("The keys at auth.jwt.jwksUri cannot be had: {cause}");
            self.emit(Event::Diagnostic { message, thrown_by: None });
        }
        for io in waiting {
            match self.judge(io) {
                Verdict::AwaitKeys if outcome.is_err() => {
                    self.refuse(
                        io,
                        None,
                        &RpcError::unavailable("The keys of the token's issuer cannot be had"),
                    );
                }
                Verdict::AwaitKeys => self.apply_verdict(
                    io,
                    Verdict::Refuse("the token is not signed by a key of the issuer"),
                ),
                verdict => self.apply_verdict(io, verdict),
            }
        }
    }

    pub(super) fn take_key_waiters(&mut self) -> Vec<IoId> {
        self.set_key_deadline(None);
        self.http.key_fetch.is_in_flight = false;
        std::mem::take(&mut self.http.key_fetch.waiting)
    }

    fn keys_url(&self) -> Option<&str> {
        Some(&self.options.auth.as_ref()?.issuer.as_ref()?.keys_url)
    }

    fn set_key_deadline(&mut self, deadline: Option<Millis>) {
        let previous = std::mem::replace(&mut self.http.key_fetch.deadline, deadline);
        self.move_timer(Timer::Keys, previous, deadline);
    }
}
