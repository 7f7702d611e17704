//! The server: its options, its definitions and its loop.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::Mutex;
use std::time::Duration;

use chainlesschain_mcp::{Handler, Server, ServerBuilder, Serving};
use serde_json::Value;

use crate::calls::{self, Data, Duty, ccmcp_handler};
use crate::result::*;
use crate::text::{ccmcp_str, ccmcp_string};
use crate::values::*;

/// A server that does its own I/O, on stdio or HTTP. It starts a thread only to fetch a token
/// issuer's keys, or to read a standard input that cannot be polled: a file, a terminal, or
/// anything on Windows.
pub struct ccmcp_server {
    server: Server,
    serving: Mutex<Option<Serving>>,
}

/// Is told of something, on the loop.
pub type ccmcp_hook = Option<extern "C" fn(data: *mut c_void, text: ccmcp_str)>;

/// Callbacks for the whole server. Any may be NULL.
#[repr(C)]
pub struct ccmcp_hooks {
    /// Passed to each of them. It must last until ccmcp_server_free has returned.
    data: *mut c_void,
    /// Sees every request, lists included, with its params as `arguments`. It must call
    /// ccmcp_proceed or ccmcp_reply, now or later.
    middleware: ccmcp_handler,
    /// Judges each HTTP request, with `{"method", "url", "headers"}` as `arguments`. It must reply,
    /// now or later: CCMCP_TEXT with a principal's id, or CCMCP_JSON with a boolean or an object
    /// that has a string `id`. Any other outcome refuses. It makes `auth` default to `custom`.
    authenticate: ccmcp_handler,
    /// Gets `{"id", "kind", "principal"}` for each stdio connection, legacy session and
    /// `subscriptions/listen` stream.
    on_connect: ccmcp_hook,
    /// Gets the same when that has ended.
    on_disconnect: ccmcp_hook,
    /// Gets each line that would otherwise go to standard error.
    on_error: ccmcp_hook,
}

/// What ccmcp_server_start opened.
#[repr(C)]
pub struct ccmcp_endpoint {
    /// For your own loop to watch for reading, and nothing else. It is the server's, and stays open
    /// until ccmcp_server_free or the end of ccmcp_server_serve. It is -1 on Windows.
    descriptor: c_int,
    /// The HTTP port, which is never 0; or 0 on stdio.
    port: u16,
    /// Whether it speaks HTTPS there.
    is_secure: bool,
}

impl ccmcp_hooks {
    fn add_to(&self, mut builder: ServerBuilder) -> ServerBuilder {
        let data = Data::new(self.data);
        if let Some(layer) = self.middleware {
            builder = builder.middleware(move |next| {
                let context = next.context().clone();
                calls::offer(
                    Duty::Next(next),
                    layer,
                    data,
                    context.request().params(),
                    None,
                    false,
                );
            });
        }
        if let Some(judge) = self.authenticate {
            builder = builder.authenticate(move |admission| {
                let head = describe_head(admission.head());
                calls::offer(Duty::Admission(admission), judge, data, &head, None, false);
            });
        }
        if let Some(hook) = self.on_connect {
            builder = builder.on_connect(move |it| hook(data.get(), ccmcp_str::new(&it.to_json())));
        }
        if let Some(hook) = self.on_disconnect {
            builder =
                builder.on_disconnect(move |it| hook(data.get(), ccmcp_str::new(&it.to_json())));
        }
        if let Some(hook) = self.on_error {
            builder = builder.on_error(move |it| hook(data.get(), ccmcp_str::new(&it.to_string())));
        }
        builder
    }
}

fn with(server: Option<&ccmcp_server>, call: impl FnOnce(&Server) -> Checked) -> ccmcp_result {
    guard(|| call(&required("server", server)?.server))
}

fn with_loop(
    server: Option<&ccmcp_server>,
    call: impl FnOnce(&Server, &mut Option<Serving>) -> Checked,
) -> ccmcp_result {
    guard(|| {
        let ccmcp_server { server, serving } = required("server", server)?;
        call(server, &mut *exclusive("the server's loop", serving)?)
    })
}

/// Makes a server from a JSON object of options, such as
/// `{"name": "notes", "version": "1.0.0", "transport": "http", "port": 3000}`. It opens nothing
/// yet. `hooks` may be NULL. Free `server` with ccmcp_server_free. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_server_new(
    options: ccmcp_str,
    hooks: Option<&ccmcp_hooks>,
    server: Option<&mut MaybeUninit<*mut ccmcp_server>>,
) -> ccmcp_result {
    guard(|| {
        let out = required("server", server)?;
        let mut builder = ServerBuilder::default().options(options.parse("options")?);
        if let Some(hooks) = hooks {
            builder = hooks.add_to(builder);
        }
        let server = ccmcp_server { server: builder.build()?, serving: Mutex::default() };
        out.write(Box::into_raw(Box::new(server)));
        Ok(())
    })
}

/// Closes the transport and cancels the calls that are left; ccmcp_server_stop is the orderly way,
/// which tells clients and hooks. NULL is ignored. No other call may be using `server`, so a
/// callback must not free it; a ccmcp_call stays safe to use.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_server_free(server: Option<Box<ccmcp_server>>) {
    guard(|| {
        drop(server);
        Ok(())
    });
}

/// Adds a definition, before serving or during it; clients are told. `data` must last until
/// ccmcp_server_free has returned. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_server_add(
    server: Option<&ccmcp_server>,
    kind: ccmcp_kind,
    definition: ccmcp_str,
    handler: ccmcp_handler,
    data: *mut c_void,
) -> ccmcp_result {
    with(server, |server| {
        let (handler, data) = (required("handler", handler)?, Data::new(data));
        let (kind, definition) = (read_kind(kind)?, definition.json("definition")?);
        Ok(server.add(Handler::raw(kind, definition, move |call, reply| {
            let inputs = reply.context().inputs().map(str::to_owned);
            let (duty, arguments) = (Duty::Reply(reply), call.arguments());
            calls::offer(duty, handler, data, arguments, inputs.as_deref(), call.is_completion);
        }))?)
    })
}

/// Removes a definition by its name, URI or template, or gives CCMCP_NOT_FOUND. Requests that have
/// already arrived may still reach its handler. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_server_remove(
    server: Option<&ccmcp_server>,
    kind: ccmcp_kind,
    key: ccmcp_str,
) -> ccmcp_result {
    with(server, |server| {
        let key = key.text("key")?;
        server.remove(read_kind(kind)?, key).then_some(()).ok_or_else(|| not_registered(key))
    })
}

/// Opens the transport that the options name. A server starts once. `endpoint` may be NULL.
///
/// On stdio it takes both streams for the life of the process: whatever you print goes to standard
/// error. If SIGPIPE is at its default, it gets a handler that does nothing. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_server_start(
    server: Option<&ccmcp_server>,
    endpoint: Option<&mut MaybeUninit<ccmcp_endpoint>>,
) -> ccmcp_result {
    with_loop(server, |server, slot| {
        let serving = slot.insert(server.start()?);
        #[cfg(unix)]
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(serving);
        #[cfg(not(unix))]
        let descriptor = -1;
        let port = serving.local_addr().map_or(0, |address| address.port());
        let is_secure = serving.url().is_some_and(|url| url.starts_with("https:"));
        fill(endpoint, ccmcp_endpoint { descriptor, port, is_secure });
        Ok(())
    })
}

/// Starts the server if you have not, and blocks until the stdio client has gone or a stop has
/// finished. On the main thread of a Unix process, SIGINT and SIGTERM stop it too, if they are at
/// their default. Any one thread, which becomes the loop.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_server_serve(server: Option<&ccmcp_server>) -> ccmcp_result {
    with_loop(server, |server, slot| Ok(slot.take().map_or_else(|| server.start(), Ok)?.run()?))
}

/// For your own loop, after ccmcp_server_start: does all that is possible without waiting. Call it
/// again when the descriptor is readable, or after `timeout_ms` unless that is -1, until
/// `is_finished`. One thread at a time, and not from a callback.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_server_turn(
    server: Option<&ccmcp_server>,
    timeout_ms: Option<&mut MaybeUninit<c_int>>,
    is_finished: Option<&mut MaybeUninit<bool>>,
) -> ccmcp_result {
    with_loop(server, |_, slot| {
        let timeout_ms = required("timeout_ms", timeout_ms)?;
        let is_finished = required("is_finished", is_finished)?;
        let unstarted = || CCMCP_INVALID_ARGUMENT.because("the server is not started");
        let serving = slot.as_mut().ok_or_else(unstarted)?;
        serving.turn(Some(Duration::ZERO))?;
        let in_millis = |timeout: Duration| timeout.as_millis().try_into().unwrap_or(c_int::MAX);
        timeout_ms.write(serving.timeout().map_or(-1, in_millis));
        is_finished.write(serving.is_finished());
        Ok(())
    })
}

/// Ends streams, gives running calls `limits.shutdownGraceMs`, and then finishes the loop. It does
/// not wait for that. Any thread, but not a signal handler.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_server_stop(server: Option<&ccmcp_server>) -> ccmcp_result {
    with(server, |server| {
        server.stop();
        Ok(())
    })
}

/// Tells the clients that subscribed to `uri`, in every revision. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_server_notify_resource_updated(
    server: Option<&ccmcp_server>,
    uri: ccmcp_str,
) -> ccmcp_result {
    with(server, |server| uri.text("uri").map(|uri| server.notify_resource_updated(uri)))
}

/// Sends a notification to every legacy client, and to the modern ones that listen for this
/// change. `params` is a JSON object. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_server_send_notification(
    server: Option<&ccmcp_server>,
    method: ccmcp_str,
    params: ccmcp_str,
) -> ccmcp_result {
    with(server, |server| {
        Ok(server.send_notification(method.text("method")?, params.parse::<Value>("params")?)?)
    })
}

/// Sends an event to the 2024-11-05 stream with the id that `on_connect` got or, if `client_id` is
/// empty, to all of them. `reached` is how many those were, and may be NULL. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_server_send_sse_event(
    server: Option<&ccmcp_server>,
    client_id: ccmcp_str,
    name: ccmcp_str,
    data: ccmcp_str,
    reached: Option<&mut MaybeUninit<usize>>,
) -> ccmcp_result {
    with(server, |server| {
        let to = Some(client_id.text("client_id")?).filter(|id| !id.is_empty());
        fill(reached, server.send_sse_event(to, name.text("name")?, data.text("data")?)?);
        Ok(())
    })
}

/// Replaces the `auth` option from the next request on, for instance to rotate a key. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_server_set_auth(
    server: Option<&ccmcp_server>,
    auth: ccmcp_str,
) -> ccmcp_result {
    with(server, |server| Ok(server.set_auth(auth.parse::<Value>("auth")?)?))
}

/// Gives counts and latencies by method and tool, as JSON. Any thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_server_metrics(
    server: Option<&ccmcp_server>,
    metrics: Option<&mut MaybeUninit<ccmcp_string>>,
) -> ccmcp_result {
    with(server, |server| {
        required("metrics", metrics)?.write(server.metrics().to_string().into());
        Ok(())
    })
}
