//! The engine, and what the application's code is waiting for from it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::context::Served;
use super::handler::Run;
use super::reply::{Ending, Failure, Reply, ToolError};
use super::{Admission, Context, Fault, Handler, Next, Server};
use crate::{CallId, Engine, Error, Event, HandlerId, Kind, QuestionId, Request, RpcError};

/// Code of the application, for the loop to run once it has let go of the state.
pub(super) type Job = Box<dyn FnOnce(&Server) + Send>;

pub(super) type Waiter = Box<dyn FnOnce(Result<String, RpcError>) + Send>;

/// Waiters are numbered from 1, as questions; this one is for middleware that has proceeded.
const PROCEEDING: u32 = 0;

pub(super) const STOPPED: &str = "The server has stopped";
const ENDED: &str = "The call has ended";

pub(super) struct State {
    pub engine: Engine,
    pub host: Host,
    pub has_started: bool,
}

/// Apart from the engine, so that a driver can borrow that while this takes its events.
#[derive(Default)]
pub(super) struct Host {
    pub jobs: Vec<Job>,
    /// Exceptions, until the engine has given each its reference.
    pub thrown: FxHashMap<CallId, Failure>,
    handlers: FxHashMap<HandlerId, Arc<Run>>,
    last_handler: u32,
    running: FxHashMap<CallId, Running>,
}

#[derive(Clone, Copy)]
pub(super) enum Role {
    Middleware,
    Handler,
}

/// Middleware and the handler inside it share one of these.
struct Running {
    served: Arc<Served>,
    /// By [`Role`].
    owes_reply: [bool; 2],
    last_question: u32,
    waiters: Vec<(u32, Waiter)>,
    on_cancel: Vec<Job>,
}

impl State {
    pub fn register(&mut self, handler: &Handler, definition: &str) -> Result<(), Error> {
        let id = HandlerId(self.host.last_handler.wrapping_add(1));
        self.engine.register(handler.kind, definition, id)?;
        self.host.last_handler = id.0;
        self.host.handlers.insert(id, handler.run.clone());
        Ok(())
    }

    pub fn unregister(&mut self, kind: Kind, key: &str) -> Option<Arc<Run>> {
        self.host.handlers.remove(&self.engine.unregister(kind, key)?)
    }

    pub fn ask(&mut self, call: CallId, question: &str, waiter: Waiter) {
        let running = self.host.running.get_mut(&call);
        let Some(running) = running.filter(|it| it.owes_reply[Role::Handler as usize]) else {
            return self.host.wake(waiter, Err(ended("Only a handler that is running can ask")));
        };
        running.last_question += 1;
        running.waiters.push((running.last_question, waiter));
        self.engine.ask(call, QuestionId(running.last_question), question);
    }

    pub fn proceed(&mut self, call: CallId, waiter: Waiter) {
        let Some(running) = self.host.running.get_mut(&call) else {
            return self.host.wake(waiter, Err(ended(ENDED)));
        };
        running.waiters.push((PROCEEDING, waiter));
        self.engine.proceed(call);
    }

    pub fn on_cancel(&mut self, served: &Served, job: Job) {
        match self.host.running.get_mut(&served.id) {
            _ if served.cancellation.get().is_some() => self.host.jobs.push(job),
            Some(running) => running.on_cancel.push(job),
            None => self.host.discard(job),
        }
    }

    pub fn finish(&mut self, call: CallId, role: Role, ending: Ending) {
        match role {
            Role::Middleware => self.engine.conclude(call, ending.outcome()),
            Role::Handler => self.engine.complete(call, ending.outcome()),
        }
        if let Err(failure) = ending.result
            && let Some(earlier) = self.host.thrown.insert(call, failure)
        {
            self.host.discard(earlier);
        }
        let Some(running) = self.host.running.get_mut(&call) else { return };
        running.owes_reply[role as usize] = false;
        if !running.owes_reply.contains(&true) {
            self.host.end(call, None);
        }
    }
}

impl Host {
    pub fn take(&mut self, event: Event) {
        match event {
            Event::Call(mut call) => {
                let served = self.enter(call.id, Role::Handler, &call.request);
                let run = self.handlers.get(&call.handler).cloned();
                self.later(move |server| {
                    let inputs = call.inputs.take().map(Arc::from);
                    let reply = Reply::new(Context::new(server, served, inputs), None);
                    match run {
                        Some(run) => run(&call, reply),
                        None => {
                            reply.fail(ToolError::new("It was removed just after the request came"))
                        }
                    }
                });
            }
            Event::Intercept { call, request } => {
                let served = self.enter(call, Role::Middleware, &request);
                self.later(|server| Next::begin(Context::new(server, served, None)));
            }
            Event::Proceeded { call, result } => self.settle(call, PROCEEDING, result),
            Event::Answer { call, question, result } => self.settle(call, question.0, result),
            Event::Cancel { call, reason } => self.end(call, Some(reason)),
            Event::Authenticate { io, head } => {
                self.later(move |server| Admission::begin(server, io, head));
            }
            Event::Connected(it) => self.later(move |server| server.0.hooks.connected(&it)),
            Event::Disconnected(it) => self.later(move |server| server.0.hooks.disconnected(&it)),
            Event::Diagnostic { message, thrown_by } => {
                let (call, reference) = thrown_by.unzip();
                let error = call.and_then(|call| self.thrown.remove(&call));
                let fault = Fault { summary: message, reference, error };
                self.later(move |server| server.0.hooks.report(&fault));
            }
            Event::Log(line) => self.later(|_| super::hooks::print(line)),
            #[cfg(feature = "jwt")]
            Event::FetchKeys { url } => self.later(|server| super::keys::fetch(server, url)),
            // The driver has performed all I/O, and ends the loop itself.
            _ => {}
        }
    }

    pub fn later(&mut self, job: impl FnOnce(&Server) + Send + 'static) {
        self.jobs.push(Box::new(job));
    }

    pub fn cancel_all(&mut self) {
        for call in self.running.keys().copied().collect::<Vec<_>>() {
            self.end(call, Some(STOPPED));
        }
    }

    /// Dropping is code of the application too.
    pub fn discard(&mut self, value: impl Send + 'static) {
        self.later(|_| drop(value));
    }

    fn enter(&mut self, call: CallId, role: Role, request: &Arc<Request>) -> Arc<Served> {
        let running = self.running.entry(call).or_insert_with(|| Running {
            served: Arc::new(Served::new(call, request.clone())),
            owes_reply: [false; 2],
            last_question: PROCEEDING,
            waiters: Vec::new(),
            on_cancel: Vec::new(),
        });
        running.owes_reply[role as usize] = true;
        running.served.clone()
    }

    fn settle(&mut self, call: CallId, number: u32, result: Result<String, RpcError>) {
        let Some(running) = self.running.get_mut(&call) else { return };
        let found = running.waiters.extract_if(.., |(own, _)| *own == number).next();
        if let Some((_, waiter)) = found {
            self.wake(waiter, result);
        }
    }

    fn wake(&mut self, waiter: Waiter, result: Result<String, RpcError>) {
        self.later(|_| waiter(result));
    }

    fn end(&mut self, call: CallId, cancellation: Option<&'static str>) {
        let Some(running) = self.running.remove(&call) else { return };
        if let Some(reason) = cancellation {
            running.served.cancellation.get_or_init(|| reason);
            self.jobs.extend(running.on_cancel);
        } else if !running.on_cancel.is_empty() {
            self.discard(running.on_cancel);
        }
        for (_, waiter) in running.waiters {
            self.wake(waiter, Err(ended(cancellation.unwrap_or(ENDED))));
        }
    }
}

pub(super) fn ended(reason: &str) -> RpcError {
    RpcError::new(RpcError::INTERNAL_ERROR, reason)
}
