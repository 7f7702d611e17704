//! Takes over the standard handles. Anonymous pipes cannot be polled here, so a thread reads and
//! writes block.

use std::fs::File;
use std::io;
use std::os::windows::io::AsHandle;
use std::sync::OnceLock;

use super::Streams;
use super::reader_thread::ReaderThread;
use crate::Poller;

pub(super) fn open(poller: &Poller) -> io::Result<Streams> {
    static ORIGINALS: OnceLock<io::Result<(File, File)>> = OnceLock::new();
    let (input, output) = ORIGINALS.get_or_init(take_over).as_ref().map_err(io::Error::other)?;
    let input = ReaderThread::spawn(input.try_clone()?, poller.remote().clone())?;
    Ok((Box::new(input), Box::new(output.try_clone()?)))
}

/// In a console program the C runtime's `dup2` also replaces the process's standard handles.
#[allow(unsafe_code)]
fn take_over() -> io::Result<(File, File)> {
    let input = io::stdin().as_handle().try_clone_to_owned()?;
    let output = io::stdout().as_handle().try_clone_to_owned()?;
    // SAFETY: the path is a C string, and only the standard descriptors and the new one are used.
    let is_redirected = unsafe {
        let nothing = libc::open(c"NUL".as_ptr(), libc::O_RDONLY);
        nothing >= 0
            && libc::dup2(nothing, 0) == 0
            && libc::close(nothing) == 0
            && libc::dup2(2, 1) == 0
    };
    if is_redirected { Ok((input.into(), output.into())) } else { Err(io::Error::last_os_error()) }
}
