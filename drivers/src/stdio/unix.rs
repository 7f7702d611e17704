//! Takes over descriptors 0 and 1.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::sync::OnceLock;

use mio::unix::SourceFd;
use mio::{Interest, Token};
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};

use super::Streams;
use super::reader_thread::ReaderThread;
use crate::Poller;
use crate::outbox::JOIN_UP_TO;

pub(super) fn open(poller: &Poller) -> io::Result<Streams> {
    static ORIGINALS: OnceLock<io::Result<(File, File)>> = OnceLock::new();
    let (input, output) = ORIGINALS.get_or_init(take_over).as_ref().map_err(io::Error::other)?;
    let (input, output) = (input.try_clone()?, output.try_clone()?);
    watch(poller, &output, Interest::WRITABLE)?;
    let input: Box<dyn Read + Send> = match watch(poller, &input, Interest::READABLE)? {
        true => Box::new(input),
        false => Box::new(ReaderThread::spawn(input, poller.remote().clone())?),
    };
    Ok((input, Box::new(Piecewise { file: output, is_in_large: false })))
}

/// A pipe's reader is woken when a write ends. With short ones it reads a large message while the
/// rest is written. Small messages that were joined go whole: each waking costs the writer too.
struct Piecewise {
    file: File,
    is_in_large: bool,
}

impl Write for Piecewise {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const PIECE: usize = 16 << 10;
        self.is_in_large = bytes.len() > if self.is_in_large { PIECE } else { JOIN_UP_TO };
        self.file.write(if self.is_in_large { &bytes[..PIECE] } else { bytes })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// The copies are closed on exec, so no child process inherits them.
fn take_over() -> io::Result<(File, File)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((input.into(), output.into()))
}

/// Makes a pipe or socket non-blocking and polls it. Anything else stays blocking: a file cannot
/// be polled, and a terminal, or a pipe that is standard error too, shares its mode with others.
fn watch(poller: &Poller, file: &File, interest: Interest) -> io::Result<bool> {
    let own = file.metadata()?;
    let stderr = File::from(io::stderr().as_fd().try_clone_to_owned()?).metadata()?;
    let is_stderr_too =
        interest.is_writable() && (own.dev(), own.ino()) == (stderr.dev(), stderr.ino());
    if !own.file_type().is_fifo() && !own.file_type().is_socket() {
        return Ok(false);
    }
    if !is_stderr_too {
        fcntl_setfl(file, fcntl_getfl(file)? | OFlags::NONBLOCK)?;
    }
    widen(file);
    poller.registry().register(&mut SourceFd(&file.as_raw_fd()), Token(0), interest)?;
    Ok(true)
}

/// Each time that a large message fills a pipe, one process has to wake the other.
#[cfg(target_os = "linux")]
fn widen(pipe: &File) {
    use rustix::pipe::{fcntl_getpipe_size, fcntl_setpipe_size};
    const SIZE: usize = 256 << 10;
    if fcntl_getpipe_size(pipe).is_ok_and(|size| size < SIZE) {
        // Past the user's quota the pipe stays as it is.
        let _ = fcntl_setpipe_size(pipe, SIZE);
    }
}

#[cfg(not(target_os = "linux"))]
fn widen(_: &File) {}
