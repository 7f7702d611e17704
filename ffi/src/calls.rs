//! A server's calls. C holds only their numbers, in one table for the process, so a late answer
//! finds nothing rather than freed memory, even after its server has gone.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use chainlesschain_mcp::{
    Admission, Context, Failure, Next, Outcome, Reply, Response, RpcError, ToolError,
};
use serde_json::Value;

use crate::result::*;
use crate::text::{ccmcp_str, ccmcp_string};
use crate::values::*;

/// One run of a handler.
#[repr(C)]
pub struct ccmcp_request {
    /// What to answer. Keep it to answer later.
    call: ccmcp_call,
    /// A JSON object: a tool's or prompt's checked arguments, a template's variables, or a custom
    /// method's params.
    arguments: ccmcp_str,
    /// After CCMCP_INPUT_REQUIRED: `{"inputResponses", "state"}`. Otherwise empty.
    inputs: ccmcp_str,
    /// Whether to suggest values, as a JSON array of strings, for an argument that the definition
    /// lists in `complete`. `arguments` is then `{"name", "value", "arguments"}`.
    is_completion: bool,
}

/// Serves a request, on the loop, so it must not block. Call ccmcp_reply once, now or later.
pub type ccmcp_handler = Option<extern "C" fn(data: *mut c_void, request: &ccmcp_request)>;

/// Takes what `call` waited for, on the loop: CCMCP_JSON or CCMCP_RPC_ERROR, with its value.
pub type ccmcp_continuation = Option<
    extern "C" fn(data: *mut c_void, call: ccmcp_call, outcome: ccmcp_outcome, value: ccmcp_str),
>;

/// Is told, on the loop, that `call` was cancelled.
pub type ccmcp_cancel_callback = Option<extern "C" fn(data: *mut c_void, call: ccmcp_call)>;

/// C's pointer, which is only ever passed back.
#[derive(Clone, Copy)]
pub struct Data(usize);

impl Data {
    pub fn new(pointer: *mut c_void) -> Self {
        Self(pointer.expose_provenance())
    }

    pub fn get(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

pub enum Duty {
    Reply(Reply),
    Next(Next),
    Admission(Admission),
}

impl Duty {
    fn context(&self) -> Option<&Context> {
        match self {
            Self::Reply(reply) => Some(reply.context()),
            Self::Next(next) => Some(next.context()),
            Self::Admission(_) => None,
        }
    }
}

struct Open {
    duty: Duty,
    on_cancel: Option<(extern "C" fn(*mut c_void, ccmcp_call), Data)>,
}

fn table() -> MutexGuard<'static, BTreeMap<ccmcp_call, Open>> {
    static TABLE: Mutex<BTreeMap<ccmcp_call, Open>> = Mutex::new(BTreeMap::new());
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn offer(
    duty: Duty,
    handler: extern "C" fn(*mut c_void, &ccmcp_request),
    data: Data,
    arguments: &str,
    inputs: Option<&str>,
    is_completion: bool,
) {
    // Far above a bare engine's numbers, so that one of those is stale here.
    static LAST_CALL: AtomicU64 = AtomicU64::new(1 << 52);
    let call = LAST_CALL.fetch_add(1, Ordering::Relaxed) + 1;
    let (arguments, inputs) = (ccmcp_str::new(arguments), ccmcp_str::new(inputs.unwrap_or("")));
    let request = ccmcp_request { call, arguments, inputs, is_completion };
    lend(call, duty, || handler(data.get(), &request));
}

/// Whoever takes a call out of the table ends it: C by answering, or its cancellation.
fn lend(call: ccmcp_call, duty: Duty, callback: impl FnOnce()) {
    table().insert(call, Open { duty, on_cancel: None });
    callback();
    if let Some(context) = table().get(&call).and_then(|open| open.duty.context()) {
        context.on_cancel(move || {
            let open = table().remove(&call);
            if let Some(Open { on_cancel: Some((callback, data)), .. }) = open {
                callback(data.get(), call);
            }
        });
    }
}

fn with_open<Value>(
    call: ccmcp_call,
    action: impl FnOnce(&mut Open, Context) -> Value,
) -> Checked<Value> {
    let mut table = table();
    let open = table.get_mut(&call).ok_or_else(|| stale(call))?;
    let context = open.duty.context().cloned();
    let reply_only = || CCMCP_INVALID_ARGUMENT.because("authenticate's call takes only a reply");
    Ok(action(open, context.ok_or_else(reply_only)?))
}

fn with(call: ccmcp_call, action: impl FnOnce(Context) -> Checked) -> ccmcp_result {
    guard(|| action(with_open(call, |_, context| context)?))
}

fn owned(outcome: Outcome) -> Result<Response, Failure> {
    match outcome {
        Outcome::Empty => Ok(Response::Empty),
        Outcome::Text(text) => Ok(Response::Text(text.into())),
        Outcome::Bytes(bytes) => Ok(Response::Bytes(bytes.into())),
        Outcome::Json(json) => Ok(Response::Json(json.into())),
        Outcome::InputRequired(wanted) => Ok(Response::InputRequired(wanted.into())),
        Outcome::InvalidArguments(issues) => Ok(Response::InvalidArguments(issues.into())),
        Outcome::Unserializable(cause) => Ok(Response::Unserializable(cause.into())),
        Outcome::ToolError(message) => Err(ToolError::new(message).into()),
        Outcome::Error(error) => Err(error.into()),
        Outcome::Exception(message) => Err(message.into()),
    }
}

fn resume(
    continuation: extern "C" fn(*mut c_void, ccmcp_call, ccmcp_outcome, ccmcp_str),
    data: Data,
    call: ccmcp_call,
    result: Result<String, RpcError>,
) {
    let (outcome, value) =
        result.map_or_else(|error| (CCMCP_RPC_ERROR, error.to_json()), |json| (CCMCP_JSON, json));
    continuation(data.get(), call, outcome, ccmcp_str::new(&value));
}

/// Ends a server's call. If `outcome` or `value` is refused, the call ends too, with an error that
/// names the cause. A result in CCMCP_JSON is read later, on the loop: a fault in it goes to the
/// client and to `on_error`. It never waits for the loop. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_reply(
    call: ccmcp_call,
    outcome: ccmcp_outcome,
    value: ccmcp_str,
) -> ccmcp_result {
    guard(|| {
        let open = table().remove(&call).ok_or_else(|| stale(call))?;
        let read = read_outcome(outcome, &value);
        let outcome =
            read.as_ref().map_or_else(|it| Outcome::Unserializable(&it.message), Clone::clone);
        match (open.duty, outcome) {
            (Duty::Reply(reply), outcome) => reply.send(owned(outcome)),
            (Duty::Next(next), outcome) => next.into_reply().send(owned(outcome)),
            (Duty::Admission(admission), Outcome::Text(id)) => admission.decide(id),
            (Duty::Admission(admission), Outcome::Json(_)) => {
                admission.decide(value.parse::<Value>("value")?)
            }
            (Duty::Admission(admission), _) => admission.decide(false),
        }
        read.map(drop)
    })
}

/// Passes on a request that middleware holds. With a NULL `after` that is all. Otherwise `after`
/// gets the result, once, and must reply to `call`: CCMCP_EMPTY keeps the result. Until then `call`
/// is stale. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_proceed(
    call: ccmcp_call,
    after: ccmcp_continuation,
    data: *mut c_void,
) -> ccmcp_result {
    guard(|| {
        let mut table = table();
        let next = match table.remove(&call).ok_or_else(|| stale(call))? {
            Open { duty: Duty::Next(next), .. } => next,
            other => {
                table.insert(call, other);
                return Err(CCMCP_INVALID_ARGUMENT.because("only middleware can proceed, once"));
            }
        };
        drop(table);
        let data = Data::new(data);
        match after {
            None => next.proceed(),
            Some(after) => next.then(move |result, reply| {
                // With one layer, the result is always the engine's own.
                let result = match result.map_err(|failure| failure.downcast::<RpcError>()) {
                    Ok(Response::Json(json)) => Ok(json),
                    Err(Ok(error)) => Err(*error),
                    other => unreachable!("the engine proceeded to {other:?}"),
                };
                lend(call, Duty::Reply(reply), || resume(after, data, call, result));
            }),
        }
        Ok(())
    })
}

/// Asks the client: `question` is `{"method", "params"}` for `elicitation/create`,
/// `sampling/createMessage` or `roots/list`. After CCMCP_OK, `answered` runs once, with the checked
/// answer or an error, even if the call is cancelled. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_ask(
    call: ccmcp_call,
    question: ccmcp_str,
    answered: ccmcp_continuation,
    data: *mut c_void,
) -> ccmcp_result {
    with(call, |context| {
        let (answered, data) = (required("answered", answered)?, Data::new(data));
        let question = question.json("question")?.to_owned();
        context.ask_raw(question, move |result| resume(answered, data, call, result));
        Ok(())
    })
}

/// Sets what runs if the client cancels or goes away, or the call times out; NULL unsets it.
/// Either it runs or ccmcp_reply ends the call, never both. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_on_cancel(
    call: ccmcp_call,
    cancelled: ccmcp_cancel_callback,
    data: *mut c_void,
) -> ccmcp_result {
    guard(|| with_open(call, |open, _| open.on_cancel = cancelled.zip(Some(Data::new(data)))))
}

/// Describes the request: `{"protocolVersion", "sessionId", "principal", "clientInfo",
/// "clientCapabilities", "message"}`, without those that it lacks. Free `json`. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_context(
    call: ccmcp_call,
    json: Option<&mut MaybeUninit<ccmcp_string>>,
) -> ccmcp_result {
    with(call, |context| {
        required("json", json)?.write(describe_request(context.request()));
        Ok(())
    })
}

/// Reports progress, if the client asked for it. `done` must grow from call to call. A negative
/// `total` and an empty `message` are left out. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_progress(
    call: ccmcp_call,
    done: f64,
    total: f64,
    message: ccmcp_str,
) -> ccmcp_result {
    with(call, |context| {
        read_progress(total, &message)
            .map(|(total, message)| context.progress(done, total, message))
    })
}

/// Sends a JSON value as a log message, if the client wants this `level`: "debug", "info",
/// "notice", "warning", "error", "critical", "alert" or "emergency". Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_log(call: ccmcp_call, level: ccmcp_str, json: ccmcp_str) -> ccmcp_result {
    with(call, |context| {
        context.log(level.text("level")?.parse()?, json.parse::<Value>("json")?);
        Ok(())
    })
}

/// Frees the HTTP connection during long work; the client comes back for the result. Only
/// 2025-11-25 sessions can, and for others nothing happens. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_close_stream(call: ccmcp_call) -> ccmcp_result {
    with(call, |context| {
        context.close_stream();
        Ok(())
    })
}
