//! Unix signals. Each is touched only while the program has left it at its default.

// The standard library has no `sigaction`, and signal-hook cannot give a signal back.
#![allow(unsafe_code)]

use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, ptr};

use libc::{c_int, sighandler_t};
use mio::unix::SourceFd;
use mio::{Interest, Token};

use crate::Poller;

/// No driver uses it, so it only ends their wait.
const TOKEN: Token = Token(usize::MAX - 1);

static IS_CAUGHT: AtomicBool = AtomicBool::new(false);
/// Never closed, so a handler that is still running cannot write to a stranger's descriptor.
static ALARM: OnceLock<io::Result<(UnixStream, UnixStream)>> = OnceLock::new();

/// A Rust program ignores SIGPIPE already, but a C program would die when its client goes. An
/// empty handler, unlike ignoring it, is not passed on to child processes.
pub(super) fn survive_broken_pipes() {
    extern "C" fn carry_on(_: c_int) {}
    replace(libc::SIGPIPE, libc::SIG_DFL, address(carry_on), 0);
}

/// Catches SIGINT and SIGTERM once each, until it is dropped.
pub(super) struct Caught(&'static [c_int]);

impl Caught {
    /// Elsewhere than on the main thread the end of the loop would not end the process, so the
    /// signals are left alone.
    pub fn new(poller: &Poller) -> io::Result<Self> {
        if !is_main_thread() {
            return Ok(Self(&[]));
        }
        let (heard, _) = ALARM.get_or_init(UnixStream::pair).as_ref().map_err(io::Error::other)?;
        poller.registry().register(&mut SourceFd(&heard.as_raw_fd()), TOKEN, Interest::READABLE)?;
        let caught = Self(&[libc::SIGINT, libc::SIGTERM]);
        for &signal in caught.0 {
            replace(signal, libc::SIG_DFL, address(raise_alarm), libc::SA_RESETHAND);
        }
        Ok(caught)
    }

    /// Whether one has come since the last time.
    pub fn take(&mut self) -> bool {
        !self.0.is_empty() && IS_CAUGHT.swap(false, Ordering::SeqCst)
    }
}

impl Drop for Caught {
    fn drop(&mut self) {
        for &signal in self.0 {
            replace(signal, address(raise_alarm), libc::SIG_DFL, 0);
        }
    }
}

/// It only stores, loads and writes, all of which a signal handler may do.
extern "C" fn raise_alarm(_: c_int) {
    IS_CAUGHT.store(true, Ordering::SeqCst);
    if let Some(Ok((_, bell))) = ALARM.get() {
        let _ = (&*bell).write(&[0]);
    }
}

fn address(handler: extern "C" fn(c_int)) -> sighandler_t {
    handler as sighandler_t
}

fn replace(signal: c_int, expected: sighandler_t, handler: sighandler_t, flags: c_int) {
    // SAFETY: all zeros is a valid `sigaction`, the pointers are live, and the handlers of this
    // module are async-signal-safe.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut action);
        if action.sa_sigaction == expected {
            (action.sa_sigaction, action.sa_flags) = (handler, flags | libc::SA_RESTART);
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

#[cfg(any(target_os = "linux", target_os = "android"))]
fn is_main_thread() -> bool {
    // SAFETY: neither call has a precondition.
    unsafe { libc::syscall(libc::SYS_gettid) == libc::c_long::from(libc::getpid()) }
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn is_main_thread() -> bool {
    // SAFETY: it has no precondition.
    unsafe { libc::pthread_main_np() == 1 }
}
