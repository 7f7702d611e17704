//! The bare engine: bytes and time in, events out.

use std::mem::MaybeUninit;
use std::sync::Mutex;

use chainlesschain_mcp::{Builder, Engine, HandlerId, HttpRequest, IoId, Options, now, seed};

use crate::engine_calls::OpenCalls;
use crate::event::{Lent, ccmcp_event, ccmcp_header, ccmcp_io};
use crate::result::*;
use crate::text::{array, ccmcp_str, ccmcp_string};
use crate::values::*;

/// The protocol alone: it has no descriptor, thread, clock or callback, and leaves signals and
/// standard output alone. Inputs are legal in any order; poll after them. One that names an `io`
/// that has ended is ignored. Any thread may use an engine, but only one at a time.
pub struct ccmcp_engine(Mutex<Bare>);

pub struct Bare {
    pub engine: Engine,
    pub calls: OpenCalls,
    lent: Lent,
}

pub fn with_bare(
    engine: Option<&ccmcp_engine>,
    action: impl FnOnce(&mut Bare) -> Checked,
) -> ccmcp_result {
    guard(|| action(&mut *exclusive("the engine", &required("engine", engine)?.0)?))
}

fn with(
    engine: Option<&ccmcp_engine>,
    action: impl FnOnce(&mut Engine) -> Checked,
) -> ccmcp_result {
    with_bare(engine, |bare| action(&mut bare.engine))
}

/// For what cannot fail.
fn tell(engine: Option<&ccmcp_engine>, action: impl FnOnce(&mut Engine)) -> ccmcp_result {
    with(engine, |engine| {
        action(engine);
        Ok(())
    })
}

/// Milliseconds since the Unix epoch, on a clock that never goes back. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_now() -> u64 {
    now()
}

/// Makes an engine from the options of ccmcp_server_new, but for `cluster`. It takes a secret seed
/// from the operating system, so make it after any fork. Free `engine` with ccmcp_engine_free.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_new(
    options: ccmcp_str,
    now_ms: u64,
    engine: Option<&mut MaybeUninit<*mut ccmcp_engine>>,
) -> ccmcp_result {
    guard(|| {
        let out = required("engine", engine)?;
        let options = Options::parse(options.json("options")?)?;
        if options.cluster.is_some() {
            let problem = "option cluster needs ccmcp_server: a bare engine does no I/O";
            return Err(CCMCP_INVALID_ARGUMENT.because(problem));
        }
        let engine = Builder::new(options).build(seed()?, now_ms)?;
        let bare = Bare { engine, calls: OpenCalls::default(), lent: Lent::default() };
        out.write(Box::into_raw(Box::new(ccmcp_engine(Mutex::new(bare)))));
        Ok(())
    })
}

/// NULL is ignored. No other call may be using `engine`.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_free(engine: Option<Box<ccmcp_engine>>) {
    guard(|| {
        drop(engine);
        Ok(())
    });
}

/// As ccmcp_server_add. `handler` is a number of your own, which CCMCP_EVENT_CALL gives back.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_add(
    engine: Option<&ccmcp_engine>,
    kind: ccmcp_kind,
    definition: ccmcp_str,
    handler: u32,
) -> ccmcp_result {
    with(engine, |engine| {
        let definition = definition.json("definition")?;
        Ok(engine.register(read_kind(kind)?, definition, HandlerId(handler))?)
    })
}

/// As ccmcp_server_remove.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_remove(
    engine: Option<&ccmcp_engine>,
    kind: ccmcp_kind,
    key: ccmcp_str,
) -> ccmcp_result {
    with(engine, |engine| {
        let key = key.text("key")?;
        engine.unregister(read_kind(kind)?, key).map(drop).ok_or_else(|| not_registered(key))
    })
}

/// Whether each request, lists included, first comes as CCMCP_EVENT_INTERCEPT.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_set_middleware(
    engine: Option<&ccmcp_engine>,
    is_enabled: bool,
) -> ccmcp_result {
    tell(engine, |engine| engine.set_middleware(is_enabled))
}

/// Moves the clock. Other inputs take the time of the last tick, so tick before them.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_tick(engine: Option<&ccmcp_engine>, now_ms: u64) -> ccmcp_result {
    tell(engine, |engine| engine.tick(now_ms))
}

/// Takes the next event. After any input, call it until that is CCMCP_EVENT_NONE.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_poll(
    engine: Option<&ccmcp_engine>,
    event: Option<&mut MaybeUninit<ccmcp_event>>,
) -> ccmcp_result {
    with_bare(engine, |Bare { engine, calls, lent }| {
        let (out, event) = (required("event", event)?, engine.poll());
        event.iter().for_each(|event| calls.follow(event));
        *lent = Lent::default();
        out.write(
            event.map_or_else(|| ccmcp_event::none(engine.next_deadline()), |it| lent.lend(it)),
        );
        Ok(())
    })
}

/// Starts to serve a byte stream that carries one message a line, as stdio does.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_open_stream(
    engine: Option<&ccmcp_engine>,
    io: Option<&mut MaybeUninit<ccmcp_io>>,
) -> ccmcp_result {
    with(engine, |engine| {
        required("io", io)?.write(engine.open_stream().0);
        Ok(())
    })
}

/// Starts an HTTP exchange that your own server has parsed. Give it the body, and then its end; the
/// response may come before that. `peer` is the client's IP address, for the rate limit, or empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ccmcp_engine_open_http(
    engine: Option<&ccmcp_engine>,
    method: ccmcp_str,
    target: ccmcp_str,
    headers: *const ccmcp_header,
    header_count: usize,
    peer: ccmcp_str,
    io: Option<&mut MaybeUninit<ccmcp_io>>,
) -> ccmcp_result {
    with(engine, |engine| {
        let out = required("io", io)?;
        let mut head =
            http::Request::builder().method(method.bytes("method")?).uri(target.bytes("target")?);
        // SAFETY: C gives `header_count` headers that stay as they are during its call.
        for header in unsafe { array("headers", headers, header_count) }? {
            head = head.header(header.name.bytes("a name")?, header.value.bytes("a value")?);
        }
        let head = head.body(()).map_err(|cause| CCMCP_INVALID_ARGUMENT.because(cause))?;
        let peer = Some(peer.text("peer")?).filter(|peer| !peer.is_empty()).map(str::parse);
        let peer = peer.transpose().map_err(|cause| CCMCP_INVALID_ARGUMENT.because(cause))?;
        out.write(engine.open_http(HttpRequest { head, peer, ..HttpRequest::default() }).0);
        Ok(())
    })
}

/// Gives it bytes of a stream, or of an HTTP request's body.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_receive(
    engine: Option<&ccmcp_engine>,
    io: ccmcp_io,
    bytes: ccmcp_str,
) -> ccmcp_result {
    with(engine, |engine| bytes.bytes("bytes").map(|bytes| engine.receive(IoId(io), bytes)))
}

/// Reports the end of that input. Output goes on.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_receive_end(
    engine: Option<&ccmcp_engine>,
    io: ccmcp_io,
) -> ccmcp_result {
    tell(engine, |engine| engine.receive_end(IoId(io)))
}

/// Whether to read more for `io`. Bytes that you give it anyway are kept.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_wants_input(
    engine: Option<&ccmcp_engine>,
    io: ccmcp_io,
    wants_input: Option<&mut MaybeUninit<bool>>,
) -> ccmcp_result {
    with(engine, |engine| {
        required("wants_input", wants_input)?.write(engine.wants_input(IoId(io)));
        Ok(())
    })
}

/// Reports back-pressure. While `io` is not writable no request is read from it, and only a bounded
/// amount is written to it.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_set_writable(
    engine: Option<&ccmcp_engine>,
    io: ccmcp_io,
    is_writable: bool,
) -> ccmcp_result {
    tell(engine, |engine| engine.set_writable(IoId(io), is_writable))
}

/// Reports that the connection is gone. Not needed after CCMCP_EVENT_END or CCMCP_EVENT_ABORT.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_closed(engine: Option<&ccmcp_engine>, io: ccmcp_io) -> ccmcp_result {
    tell(engine, |engine| engine.closed(IoId(io)))
}

/// Answers CCMCP_EVENT_AUTHENTICATE with JSON: a boolean, a principal's id, or an object that has a
/// string `id`. A verdict that is refused refuses the request.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_authenticated(
    engine: Option<&ccmcp_engine>,
    io: ccmcp_io,
    verdict: ccmcp_str,
) -> ccmcp_result {
    with(engine, |engine| {
        let verdict = verdict.json("verdict");
        engine.authenticated(IoId(io), verdict.as_deref().unwrap_or("false"))?;
        verdict.map(drop)
    })
}

/// Answers CCMCP_EVENT_FETCH_KEYS for `url`: `text` is the body of a 200 response or, with
/// `is_error`, what went wrong.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_keys_fetched(
    engine: Option<&ccmcp_engine>,
    url: ccmcp_str,
    is_error: bool,
    text: ccmcp_str,
) -> ccmcp_result {
    with(engine, |engine| {
        let text = text.text("text")?;
        engine.keys_fetched(url.text("url")?, if is_error { Err(text) } else { Ok(text) });
        Ok(())
    })
}

/// As ccmcp_server_metrics.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_metrics(
    engine: Option<&ccmcp_engine>,
    metrics: Option<&mut MaybeUninit<ccmcp_string>>,
) -> ccmcp_result {
    with(engine, |engine| {
        required("metrics", metrics)?.write(engine.metrics().into());
        Ok(())
    })
}

/// As ccmcp_server_notify_resource_updated.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_notify_resource_updated(
    engine: Option<&ccmcp_engine>,
    uri: ccmcp_str,
) -> ccmcp_result {
    with(engine, |engine| uri.text("uri").map(|uri| engine.notify_resource_updated(uri)))
}

/// As ccmcp_server_send_notification.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_send_notification(
    engine: Option<&ccmcp_engine>,
    method: ccmcp_str,
    params: ccmcp_str,
) -> ccmcp_result {
    with(engine, |engine| Ok(engine.notify(method.text("method")?, params.json("params")?)?))
}

/// As ccmcp_server_send_sse_event.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_send_sse_event(
    engine: Option<&ccmcp_engine>,
    client_id: ccmcp_str,
    name: ccmcp_str,
    data: ccmcp_str,
    reached: Option<&mut MaybeUninit<usize>>,
) -> ccmcp_result {
    with(engine, |engine| {
        let to = Some(client_id.text("client_id")?).filter(|id| !id.is_empty());
        fill(reached, engine.send_sse_event(to, name.text("name")?, data.text("data")?)?);
        Ok(())
    })
}

/// As ccmcp_server_set_auth.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_set_auth(
    engine: Option<&ccmcp_engine>,
    auth: ccmcp_str,
) -> ccmcp_result {
    with(engine, |engine| Ok(engine.set_auth(auth.json("auth")?)?))
}

/// Refuses new requests, and gives running calls `limits.shutdownGraceMs`. CCMCP_EVENT_DRAINED
/// follows.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_engine_shutdown(engine: Option<&ccmcp_engine>) -> ccmcp_result {
    tell(engine, Engine::shutdown)
}
