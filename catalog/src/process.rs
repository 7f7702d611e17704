//! Runs other programs, within limits.

use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::error::Context;
use crate::{Error, Result};

/// The standard output of a command that succeeds. Otherwise the error quotes its last words.
pub fn output(command: &mut Command, limit: Duration) -> Result<String> {
    let program = Path::new(command.get_program()).to_owned();
    let mut run = || -> io::Result<_> {
        // Unlike pipes, files cannot fill up, or be held open by the program's children.
        let mut files = [tempfile::tempfile()?, tempfile::tempfile()?];
        command.stdin(Stdio::null()).stdout(files[0].try_clone()?).stderr(files[1].try_clone()?);
        let status = finish(&mut command.spawn()?, limit);
        let mut texts = [String::new(), String::new()];
        for (file, text) in files.iter_mut().zip(&mut texts) {
            let mut bytes = Vec::new();
            file.rewind()?;
            file.take(16 << 20).read_to_end(&mut bytes)?;
            *text = String::from_utf8_lossy(&bytes).into();
        }
        Ok((status, texts))
    };
    let (status, [stdout, stderr]) = run().cannot("run", &program)?;
    let outcome = match status {
        Some(status) if status.success() => return Ok(stdout),
        Some(status) => format!("failed ({status})"),
        None => format!("took over {} s", limit.as_secs()),
    };
    let lines: Vec<_> = if stderr.trim().is_empty() { &stdout } else { &stderr }.lines().collect();
    let last = lines[lines.len().saturating_sub(12)..].join("\n");
    Err(Error::failed(format!("{} {outcome}:\n{last}", program.display())))
}

/// Waits for the child to exit. After `limit`, kills it and gives `None`.
pub fn finish(child: &mut Child, limit: Duration) -> Option<ExitStatus> {
    let start = Instant::now();
    while start.elapsed() < limit {
        match child.try_wait() {
            Ok(None) => std::thread::sleep((start.elapsed() / 10).min(Duration::from_millis(50))),
            ended => return ended.ok().flatten(),
        }
    }
    let _ = child.kill();
    let _ = child.wait();
    None
}

pub fn with_pipes(command: &mut Command) -> &mut Command {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped())
}

pub fn take_pipes(child: &mut Child) -> (ChildStdin, ChildStdout, ChildStderr) {
    match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
        (Some(stdin), Some(stdout), Some(stderr)) => (stdin, stdout, stderr),
        _ => panic!("a server is started with pipes"),
    }
}

/// Calls `each` with every line, without its ending. One that is over `limit` gives `None`, and
/// is skipped in bounded memory.
pub fn read_lines(
    input: impl Read,
    limit: usize,
    mut each: impl FnMut(Option<&str>) -> io::Result<()>,
) -> io::Result<()> {
    let mut input = BufReader::with_capacity(64 << 10, input);
    let mut line = Vec::new();
    while input.by_ref().take(limit as u64 + 1).read_until(b'\n', &mut line)? > 0 {
        if line.len() > limit && !line.ends_with(b"\n") {
            each(None)?;
            input.skip_until(b'\n')?;
        } else {
            each(Some(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n'])))?;
        }
        line.clear();
        line.shrink_to(4 << 20);
    }
    Ok(())
}
