//! Result codes, their messages, and the guard around every call.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::{fmt, io};

pub use ccmcp_result::*;

/// How a call ended.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum ccmcp_result {
    CCMCP_OK = 0,
    /// A pointer that is required was NULL.
    CCMCP_NULL_ARGUMENT = 1,
    /// Text was not UTF-8.
    CCMCP_INVALID_UTF8 = 2,
    /// Text that must be JSON was not.
    CCMCP_INVALID_JSON = 3,
    /// An option, a definition or another argument was refused.
    CCMCP_INVALID_ARGUMENT = 4,
    /// The call was answered or cancelled, or never existed. This is normal after a cancellation.
    CCMCP_STALE_CALL = 5,
    /// There is no such member or definition.
    CCMCP_NOT_FOUND = 6,
    /// Another call is using the engine or running the server's loop.
    CCMCP_BUSY = 7,
    /// The operating system refused.
    CCMCP_IO_ERROR = 8,
    /// A bug in the library. A server or engine that it has damaged gives this from then on.
    CCMCP_PANIC = 9,
}

pub struct Refusal {
    code: ccmcp_result,
    pub message: String,
}

pub type Checked<Value = ()> = Result<Value, Refusal>;

impl ccmcp_result {
    pub fn because(self, cause: impl fmt::Display) -> Refusal {
        Refusal { code: self, message: cause.to_string() }
    }
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidInput => CCMCP_INVALID_ARGUMENT.because(error),
            _ => CCMCP_IO_ERROR.because(error),
        }
    }
}

impl From<chainlesschain_mcp::Error> for Refusal {
    fn from(error: chainlesschain_mcp::Error) -> Self {
        CCMCP_INVALID_ARGUMENT.because(error)
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's last failing call failed; never NULL. The library owns the text, which is
/// valid until another call fails on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn ccmcp_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub fn guard(call: impl FnOnce() -> Checked) -> ccmcp_result {
    let refusal = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => return CCMCP_OK,
        Ok(Err(refusal)) => refusal,
        Err(_) => CCMCP_PANIC.because("the library panicked; standard error has the details"),
    };
    let message = CString::new(refusal.message.replace('\0', "\\0")).unwrap_or_default();
    // It fails only while the thread is ending.
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    refusal.code
}

pub fn required<Pointer>(name: &str, pointer: Option<Pointer>) -> Checked<Pointer> {
    pointer.ok_or_else(|| CCMCP_NULL_ARGUMENT.because(format!("{name} is NULL")))
}

pub fn fill<Value>(optional: Option<&mut MaybeUninit<Value>>, value: Value) {
    optional.map(|out| out.write(value));
}

pub fn exclusive<'a, Value>(name: &str, mutex: &'a Mutex<Value>) -> Checked<MutexGuard<'a, Value>> {
    mutex.try_lock().map_err(|cause| match cause {
        TryLockError::WouldBlock => CCMCP_BUSY.because(format!("{name} is in use by another call")),
        TryLockError::Poisoned(_) => CCMCP_PANIC.because(format!("{name} panicked earlier")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_a_code_and_ends_the_use_of_what_it_held() {
        let held = Mutex::new(());
        let use_it = |action: fn()| guard(|| exclusive("it", &held).map(|_guard| action()));
        assert!(matches!(use_it(|| {}), CCMCP_OK));
        assert!(matches!(use_it(|| panic!("a bug")), CCMCP_PANIC));
        assert!(matches!(use_it(|| {}), CCMCP_PANIC));
        assert_eq!(LAST_ERROR.take().as_c_str(), c"it panicked earlier");
    }
}
