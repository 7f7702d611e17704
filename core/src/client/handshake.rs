//! Finds the server's era and transport: `server/discover`, else `initialize`, else, on HTTP, the
//! event stream of 2024-11-05.

use super::calls::Purpose;
use super::options::HttpTransport;
use super::timers::Timer;
use super::{Engine, Event, Failure, FailureKind, Phase, RequestOptions, Server};
use crate::error::excerpt;
use crate::json::{self, Object};
use crate::message::{self, meta};
use crate::{Millis, Revision, RpcError};

/// How long requests wait for the notification streams. Some servers hold back a stream's head
/// until its first event.
const SETTLE_TIMEOUT: Millis = 1000;

#[derive(Default)]
pub(super) struct Detection {
    probes: u32,
    /// The server may be modern after all, and only slow to start.
    probe_timed_out: bool,
    /// Why Streamable HTTP was given up: the better error if the old transport fails as well.
    pub refusal: Option<Failure>,
}

impl Engine {
    pub(super) fn connect(&mut self) {
        if self.options.transport == Some(HttpTransport::Sse) {
            self.revision = self.revision.min(Revision::LATEST_LEGACY);
            self.open_old_transport();
        } else if self.revision.is_modern() {
            self.discover();
        } else {
            self.initialize(self.revision);
        }
    }

    fn discover(&mut self) {
        self.revision = self.options.revision.unwrap_or(Revision::LATEST);
        let may_be_ignored = self.is_probing_stream() && self.detection.probes == 0;
        self.detection.probes += 1;
        let timeout = may_be_ignored.then(|| self.options.probe_timeout.min(self.options.timeout));
        let options = RequestOptions { timeout, ..Default::default() };
        self.start(Purpose::Discover, "server/discover", "{}".into(), options);
    }

    pub(super) fn is_probing_stream(&self) -> bool {
        self.phase == Phase::Handshake
            && self.revision.is_modern()
            && self.options.revision.is_none()
            && !self.is_http()
    }

    pub(super) fn discovered(&mut self, result: Result<String, Failure>) {
        let failure = match result {
            Ok(result) => {
                let [versions, all] = json::pick(&result, ["supportedVersions", "_meta"]);
                match self.choose_revision(versions) {
                    Some(Ok(revision)) if revision.is_modern() => {
                        let info = all.and_then(|all| json::pick(all, [meta::SERVER_INFO])[0]);
                        return self.settle(revision, info, &result);
                    }
                    Some(Ok(revision)) => return self.initialize(revision),
                    Some(Err(failure)) => return self.shut_down(Some(failure)),
                    None => Failure::protocol("The answer lists no supportedVersions"),
                }
            }
            Err(failure) => failure,
        };
        let code = failure.error.code();
        if code == RpcError::UNSUPPORTED_REVISION {
            let supported = json::pick(failure.error.data().unwrap_or("{}"), ["supported"])[0];
            return match self.choose_revision(supported) {
                Some(Ok(revision)) if !revision.is_modern() => self.initialize(revision),
                Some(Ok(_)) if self.detection.probes == 1 => self.discover(),
                Some(Err(failure)) => self.shut_down(Some(failure)),
                _ => self.shut_down(Some(failure)),
            };
        }
        let says_nothing_of_the_era = failure.has_status(&[401, 403, 429])
            || failure.status.is_some_and(|status| status.is_redirection())
            || (self.is_http() && failure.status.is_none() && failure.is_transient());
        if says_nothing_of_the_era
            || matches!(code, RpcError::HEADER_MISMATCH | RpcError::MISSING_CAPABILITY)
        {
            return self.shut_down(Some(failure));
        }
        if let Some(pinned) = self.options.revision {
            let message = format!("The server does not speak {pinned}: {failure}");
            return self
                .shut_down(Some(Failure { status: failure.status, ..Failure::protocol(message) }));
        }
        self.detection.probe_timed_out =
            failure.kind == FailureKind::Timeout && self.detection.probes == 1;
        self.initialize(Revision::LATEST_LEGACY);
    }

    /// The newest of the server's revisions that will do; `None` if `offered` is not a list.
    fn choose_revision(&self, offered: Option<&str>) -> Option<Result<Revision, Failure>> {
        let offered = offered?;
        let known = json::elements(offered)?
            .into_iter()
            .filter_map(|date| Revision::parse(&json::as_str(date)?))
            .filter(|revision| self.options.revision.is_none_or(|pinned| pinned == *revision));
        Some(known.max().ok_or_else(|| self.no_shared_revision(offered)))
    }

    fn no_shared_revision(&self, offered: &str) -> Failure {
        let ours = self.options.revision.map_or_else(Revision::all_as_json, |one| one.to_string());
        let [ours, offered] = [&ours, offered].map(|dates| excerpt(&dates.replace('"', "")));
        Failure::protocol(format!("The server speaks {offered}, and this client {ours}"))
    }

    pub(super) fn initialize(&mut self, revision: Revision) {
        self.phase = Phase::Handshake;
        self.timers.clear(Timer::Settle);
        self.revision = revision;
        let params = Object::default()
            .with("protocolVersion", json::quote(revision.as_str()))
            .with("capabilities", self.options.legacy_capabilities.as_str())
            .with("clientInfo", self.options.info.as_str())
            .to_json();
        self.start(Purpose::Initialize, "initialize", params, RequestOptions::default());
    }

    pub(super) fn initialized(&mut self, result: Result<String, Failure>) {
        let result = match result {
            Ok(result) => result,
            Err(failure) => return self.initialize_failed(failure),
        };
        let [version, info] = json::pick(&result, ["protocolVersion", "serverInfo"]);
        let version = version.unwrap_or("null");
        match self.choose_revision(Some(&json::array([version]))) {
            Some(Ok(revision)) if !revision.is_modern() => self.settle(revision, info, &result),
            _ => self.shut_down(Some(self.no_shared_revision(version))),
        }
    }

    fn initialize_failed(&mut self, failure: Failure) {
        let is_first_try = self.server.is_none() && self.detection.refusal.is_none();
        if failure.kind == FailureKind::Remote
            && std::mem::take(&mut self.detection.probe_timed_out)
        {
            self.discover();
        } else if is_first_try
            && self.options.transport.is_none()
            && failure.has_status(&[400, 404, 405])
            && failure.error.code() != RpcError::UNSUPPORTED_REVISION
        {
            self.detection.refusal = Some(failure);
            self.open_old_transport();
        } else {
            self.shut_down(Some(failure));
        }
    }

    fn settle(&mut self, revision: Revision, info: Option<&str>, result: &str) {
        let [capabilities, instructions] = json::pick(result, ["capabilities", "instructions"]);
        self.revision = revision;
        self.phase = Phase::Settling;
        self.server = Some(Server {
            revision,
            transport: if self.is_http() { self.http.transport_name() } else { "stream" },
            info: info.filter(|info| json::is_object(info)).map(Into::into),
            capabilities: capabilities.filter(|all| json::is_object(all)).unwrap_or("{}").into(),
            instructions: instructions.and_then(json::as_str).map(Into::into),
        });
        let initialized = message::notification("notifications/initialized", "{}");
        if revision.is_modern() {
            self.restore_settings();
        } else if self.is_http() {
            self.post_initialized(initialized);
        } else {
            self.write_line(initialized);
            self.restore_settings();
        }
    }

    /// Opens the notification streams and sets what the host asked for in an earlier session.
    pub(super) fn restore_settings(&mut self) {
        self.set_timer(Timer::Settle, SETTLE_TIMEOUT);
        self.open_standing_stream();
        self.restore_subscriptions();
    }

    pub(super) fn become_ready_if_settled(&mut self) {
        if self.phase == Phase::Settling
            && !self.http.is_settling()
            && !self.subscriptions.is_opening()
            && !self.calls.values().any(|call| matches!(call.purpose, Purpose::Restore))
        {
            self.become_ready();
        }
    }

    pub(super) fn become_ready(&mut self) {
        self.phase = Phase::Ready;
        self.has_connected = true;
        self.timers.clear(Timer::Settle);
        self.events.extend(self.server.clone().map(Event::Connected));
        for notification in std::mem::take(&mut self.held_notifications) {
            self.send(notification);
        }
        for call in std::mem::take(&mut self.held) {
            self.attempt(call);
        }
    }
}
