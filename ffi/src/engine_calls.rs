//! A bare engine's calls.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::sync::Arc;

use chainlesschain_mcp::{CallId, Engine, Event, Outcome, QuestionId, Request};

use crate::engine::{Bare, ccmcp_engine, with_bare};
use crate::result::*;
use crate::text::{ccmcp_str, ccmcp_string};
use crate::values::*;

/// The calls that C has been given and has yet to end.
#[derive(Default)]
pub struct OpenCalls {
    handling: HashMap<ccmcp_call, Arc<Request>>,
    intercepted: HashMap<ccmcp_call, Arc<Request>>,
}

impl OpenCalls {
    pub fn follow(&mut self, event: &Event) {
        match event {
            Event::Call(call) => _ = self.handling.insert(call.id.0, call.request.clone()),
            Event::Intercept { call, request } => {
                self.intercepted.insert(call.0, request.clone());
            }
            Event::Cancel { call, .. } => {
                self.handling.remove(&call.0);
                self.intercepted.remove(&call.0);
            }
            _ => {}
        }
    }
}

fn with_call(
    engine: Option<&ccmcp_engine>,
    call: ccmcp_call,
    action: impl FnOnce(&mut Engine, &Request) -> Checked,
) -> ccmcp_result {
    with_bare(engine, |Bare { engine, calls, .. }| {
        let request = calls.handling.get(&call).or(calls.intercepted.get(&call));
        action(engine, request.ok_or_else(|| stale(call))?)
    })
}

/// An outcome that is refused still ends its call, so that no client is left waiting.
fn end_with(outcome: ccmcp_outcome, value: &ccmcp_str, end: impl FnOnce(Outcome)) -> Checked {
    let read = read_outcome(outcome, value);
    end(read.as_ref().map_or_else(|it| Outcome::Unserializable(&it.message), Clone::clone));
    read.map(drop)
}

/// As ccmcp_reply, for a call from CCMCP_EVENT_CALL. An engine numbers its own calls: give them
/// only to that engine.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_complete(
    engine: Option<&ccmcp_engine>,
    call: ccmcp_call,
    outcome: ccmcp_outcome,
    value: ccmcp_str,
) -> ccmcp_result {
    with_bare(engine, |Bare { engine, calls, .. }| {
        calls.handling.remove(&call).ok_or_else(|| stale(call))?;
        end_with(outcome, &value, |outcome| engine.complete(CallId(call), outcome))
    })
}

/// Passes on a call from CCMCP_EVENT_INTERCEPT. CCMCP_EVENT_PROCEEDED follows, after
/// CCMCP_EVENT_CALL if a handler serves it.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_proceed(
    engine: Option<&ccmcp_engine>,
    call: ccmcp_call,
) -> ccmcp_result {
    with_bare(engine, |Bare { engine, calls, .. }| {
        calls.intercepted.get(&call).ok_or_else(|| stale(call))?;
        engine.proceed(CallId(call));
        Ok(())
    })
}

/// Ends a call from CCMCP_EVENT_INTERCEPT, whether it has proceeded or not. It is as
/// ccmcp_engine_complete, but CCMCP_EMPTY keeps the result that it proceeded to.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_conclude(
    engine: Option<&ccmcp_engine>,
    call: ccmcp_call,
    outcome: ccmcp_outcome,
    value: ccmcp_str,
) -> ccmcp_result {
    with_bare(engine, |Bare { engine, calls, .. }| {
        calls.intercepted.remove(&call).ok_or_else(|| stale(call))?;
        end_with(outcome, &value, |outcome| engine.conclude(CallId(call), outcome))
    })
}

/// As ccmcp_ask. `number` is your own, unique within the call. One CCMCP_EVENT_ANSWER follows,
/// unless the call ends first.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_ask(
    engine: Option<&ccmcp_engine>,
    call: ccmcp_call,
    number: u32,
    question: ccmcp_str,
) -> ccmcp_result {
    with_call(engine, call, |engine, _| {
        engine.ask(CallId(call), QuestionId(number), question.json("question")?);
        Ok(())
    })
}

/// As ccmcp_context. Free `json`.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_context(
    engine: Option<&ccmcp_engine>,
    call: ccmcp_call,
    json: Option<&mut MaybeUninit<ccmcp_string>>,
) -> ccmcp_result {
    with_call(engine, call, |_, request| {
        required("json", json)?.write(describe_request(request));
        Ok(())
    })
}

/// As ccmcp_progress.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_progress(
    engine: Option<&ccmcp_engine>,
    call: ccmcp_call,
    done: f64,
    total: f64,
    message: ccmcp_str,
) -> ccmcp_result {
    with_call(engine, call, |engine, _| {
        let (total, message) = read_progress(total, &message)?;
        engine.progress(CallId(call), done, total, message);
        Ok(())
    })
}

/// As ccmcp_log.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_log(
    engine: Option<&ccmcp_engine>,
    call: ccmcp_call,
    level: ccmcp_str,
    json: ccmcp_str,
) -> ccmcp_result {
    with_call(engine, call, |engine, _| {
        Ok(engine.log(CallId(call), level.text("level")?.parse()?, json.json("json")?)?)
    })
}

/// As ccmcp_close_stream.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_close_stream(
    engine: Option<&ccmcp_engine>,
    call: ccmcp_call,
) -> ccmcp_result {
    with_call(engine, call, |engine, _| {
        engine.close_stream(CallId(call));
        Ok(())
    })
}
