//! The application's code that belongs to no one handler.

use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};

use chainlesschain_mcp_core::fault_record;
use serde::Serialize;
use serde_json::Value;

use super::{Failure, Next, Server, invalid};
use crate::{Connection, IoId, now};

type Hook<Subject> = Box<dyn Fn(&Subject) + Send + Sync>;

#[derive(Default)]
pub(super) struct Hooks {
    pub middleware: Vec<Box<dyn Fn(Next) + Send + Sync>>,
    pub authenticate: Option<Box<dyn Fn(Admission) + Send + Sync>>,
    pub on_connect: Vec<Hook<Connection>>,
    pub on_disconnect: Vec<Hook<Connection>>,
    pub on_error: Vec<Hook<Fault>>,
    pub log_to_stderr: bool,
}

impl Hooks {
    pub fn check_auth(&self, auth: &Value) -> io::Result<()> {
        match auth["type"] == "custom" && self.authenticate.is_none() {
            true => Err(invalid("option auth.type is custom, which needs an authenticate hook")),
            false => Ok(()),
        }
    }

    pub fn connected(&self, connection: &Connection) {
        self.on_connect.iter().for_each(|hook| hook(connection));
    }

    pub fn disconnected(&self, connection: &Connection) {
        self.on_disconnect.iter().for_each(|hook| hook(connection));
    }

    pub fn report(&self, fault: &Fault) {
        let tell = || self.on_error.iter().for_each(|hook| hook(fault));
        let is_told = !self.on_error.is_empty() && catch_unwind(AssertUnwindSafe(tell)).is_ok();
        if !is_told && self.log_to_stderr {
            let (reference, for_terminal) =
                (fault.reference.as_deref(), io::stderr().is_terminal());
            print(fault_record(now(), &fault.to_string(), reference, None, for_terminal));
        }
    }
}

pub(super) fn print(line: String) {
    // With standard error gone too, there is nobody left to tell.
    let _ = io::stderr().write_all((line + "\n").as_bytes());
}

/// Something for the operator's log. It displays as one line, whatever a client put in it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fault {
    /// What went wrong.
    pub summary: String,
    /// For a handler's error: what the client was given in place of its message.
    pub reference: Option<String>,
    /// The error behind it, if there is one.
    pub error: Option<Failure>,
}

impl Fault {
    pub(super) fn new(summary: &str, error: Failure) -> Self {
        Self { summary: summary.into(), reference: None, error: Some(error) }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let error = self.error.as_deref().map(|error| error as &dyn std::error::Error);
        let causes = std::iter::successors(error, |error| error.source());
        let text = causes.fold(self.summary.clone(), |text, cause| format!("{text}: {cause}"));
        text.chars().try_for_each(|letter| match letter.is_control() {
            true => write!(formatter, "{}", letter.escape_default()),
            false => write!(formatter, "{letter}"),
        })
    }
}

/// An HTTP request that waits for custom auth. It may be moved to any thread, and dropping it
/// refuses the request.
pub struct Admission {
    server: Server,
    io: IoId,
    head: Box<http::Request<()>>,
    verdict: Option<serde_json::Result<String>>,
}

impl Admission {
    pub(super) fn begin(server: &Server, io: IoId, head: Box<http::Request<()>>) {
        let admission = Self { server: server.clone(), io, head, verdict: None };
        if let Some(judge) = &server.0.hooks.authenticate {
            judge(admission);
        }
    }

    /// The request's method, target and headers.
    pub fn head(&self) -> &http::Request<()> {
        &self.head
    }

    /// Takes a boolean, a principal's id, an object with a string `id`, or an `Option` of those.
    pub fn decide(mut self, verdict: impl Serialize) {
        self.verdict = Some(serde_json::to_string(&verdict));
    }
}

impl Drop for Admission {
    fn drop(&mut self) {
        let (io, verdict) = (self.io, self.verdict.take().unwrap_or_else(|| Ok("false".into())));
        self.server.0.post(move |state| {
            let taken = state.engine.authenticated(io, verdict.as_deref().unwrap_or("false"));
            if let Some(error) = verdict.err().map(Failure::from).or(taken.err().map(Into::into)) {
                let fault = Fault::new("The authenticate hook failed", error);
                state.host.later(move |server| server.0.hooks.report(&fault));
            }
        });
    }
}
