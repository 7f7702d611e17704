//! Calls a JavaScript function from Node's own loop whenever a descriptor is readable.
//!
//! No thread is involved: libuv polls the descriptor beside its others.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::rc::Rc;

use napi::bindgen_prelude::Function;
use napi::{Env, JsValue, Result, check_status, sys};
use napi_derive::napi;

const UV_POLL: c_int = 8;
const UV_READABLE: c_int = 1;

// The Node executable exports these.
unsafe extern "C" {
    fn uv_handle_size(kind: c_int) -> usize;
    fn uv_handle_get_data(handle: *const c_void) -> *mut c_void;
    fn uv_handle_set_data(handle: *mut c_void, data: *mut c_void);
    fn uv_poll_init(uv_loop: *mut sys::uv_loop_s, handle: *mut c_void, descriptor: c_int) -> c_int;
    fn uv_poll_start(
        handle: *mut c_void,
        events: c_int,
        callback: extern "C" fn(*mut c_void, c_int, c_int),
    ) -> c_int;
    fn uv_close(handle: *mut c_void, callback: extern "C" fn(*mut c_void));
}

/// Shared by the JavaScript object and by libuv, which holds a count until the handle has closed.
struct Watch {
    env: sys::napi_env,
    /// Room for a `uv_poll_t`, whose size only libuv knows.
    handle: Box<[Cell<u64>]>,
    callback: Cell<sys::napi_ref>,
    /// Closes the handle when a worker ends, and holds the worker back until it has.
    cleanup: Cell<sys::napi_async_cleanup_hook_handle>,
    is_closing: Cell<bool>,
}

#[napi]
pub struct Watcher(Rc<Watch>);

#[napi]
impl Watcher {
    /// It keeps the process alive until it is closed, which must be before the descriptor is.
    #[napi(constructor, catch_unwind)]
    pub fn new(env: &Env, descriptor: i32, callback: Function<(), ()>) -> Result<Self> {
        // SAFETY: a pure function.
        let words = unsafe { uv_handle_size(UV_POLL) }.div_ceil(size_of::<u64>());
        let watch = Rc::new(Watch {
            env: env.raw(),
            handle: vec![Cell::new(0); words].into(),
            callback: Cell::new(null_mut()),
            cleanup: Cell::new(null_mut()),
            is_closing: Cell::new(false),
        });
        // SAFETY: this is the loop's thread, and the count given to libuv keeps `watch`, with the
        // handle's memory, alive until `on_closed`.
        unsafe {
            check_uv(uv_poll_init(env.get_uv_event_loop()?, watch.handle(), descriptor))?;
            let data = Rc::into_raw(watch.clone()).cast_mut().cast();
            uv_handle_set_data(watch.handle(), data);
            check_status!(sys::napi_create_reference(
                watch.env,
                callback.raw(),
                1,
                watch.callback.as_ptr()
            ))?;
            check_status!(sys::napi_add_async_cleanup_hook(
                watch.env,
                Some(on_teardown),
                data,
                watch.cleanup.as_ptr()
            ))?;
            check_uv(uv_poll_start(watch.handle(), UV_READABLE, on_readable))?;
        }
        Ok(Self(watch))
    }

    #[napi(catch_unwind)]
    pub fn close(&self) {
        self.0.close();
    }
}

impl Watch {
    fn handle(&self) -> *mut c_void {
        self.handle.as_ptr().cast_mut().cast()
    }

    fn close(&self) {
        if !self.is_closing.replace(true) {
            // SAFETY: both were set up in `Watcher::new`, and this runs once.
            unsafe {
                sys::napi_delete_reference(self.env, self.callback.get());
                uv_close(self.handle(), on_closed);
            }
        }
    }
}

fn check_uv(code: c_int) -> Result<()> {
    if code < 0 { Err(std::io::Error::from_raw_os_error(-code).into()) } else { Ok(()) }
}

/// `napi_make_callback` also runs the promise jobs that the call leaves, so handlers that do not
/// wait are answered before the loop moves on.
extern "C" fn on_readable(handle: *mut c_void, _status: c_int, _events: c_int) {
    // SAFETY: libuv calls this on the loop's thread, and not after `uv_close`.
    unsafe {
        let watch = &*uv_handle_get_data(handle).cast::<Watch>();
        let (env, mut scope) = (watch.env, null_mut());
        let [mut function, mut receiver, mut result] = [null_mut(); 3];
        sys::napi_open_handle_scope(env, &mut scope);
        sys::napi_get_reference_value(env, watch.callback.get(), &mut function);
        sys::napi_get_global(env, &mut receiver);
        let status = sys::napi_make_callback(
            env,
            null_mut(),
            receiver,
            function,
            0,
            null_mut(),
            &mut result,
        );
        if status == sys::Status::napi_pending_exception {
            sys::napi_get_and_clear_last_exception(env, &mut result);
            sys::napi_fatal_exception(env, result);
        }
        sys::napi_close_handle_scope(env, scope);
    }
}

unsafe extern "C" fn on_teardown(_: sys::napi_async_cleanup_hook_handle, watch: *mut c_void) {
    // SAFETY: the hook is removed before libuv's count is released.
    unsafe { &*watch.cast::<Watch>() }.close();
}

extern "C" fn on_closed(handle: *mut c_void) {
    // SAFETY: takes back the count that `Watcher::new` gave to libuv, which is done with the handle.
    unsafe {
        let watch = Rc::from_raw(uv_handle_get_data(handle).cast_const().cast::<Watch>());
        sys::napi_remove_async_cleanup_hook(watch.cleanup.get());
    }
}
