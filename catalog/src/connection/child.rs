//! A server's process, with a thread for each of its streams so that none can stall the others.

use std::collections::VecDeque;
use std::io::{Read, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread;
use std::time::Duration;

use super::Input;
use crate::process;

const EXIT_GRACE: Duration = Duration::from_secs(2);
const KEPT_LINES: usize = 12;

pub struct Process {
    child: Child,
    /// Dropping it closes the server's input.
    writer: Option<Sender<Vec<u8>>>,
    /// The end of its standard error, once that has closed.
    errors: Receiver<String>,
}

impl Process {
    pub(super) fn new(mut child: Child, inputs: SyncSender<Input>) -> Self {
        let (mut stdin, mut stdout, stderr) = process::take_pipes(&mut child);
        let (writer, writes) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || writes.iter().try_for_each(|bytes| stdin.write_all(&bytes)));
        thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(length @ 1..) = stdout.read(&mut buffer) {
                inputs.send(Input::Bytes(buffer[..length].into()))?;
            }
            inputs.send(Input::Ended)
        });
        let (report, errors) = mpsc::channel();
        thread::spawn(move || {
            let mut last = VecDeque::new();
            let _ = process::read_lines(stderr, 4096, |line| {
                last.extend(line.filter(|line| !line.is_empty()).map(|line| format!("\n  {line}")));
                last.drain(..last.len().saturating_sub(KEPT_LINES));
                Ok(())
            });
            report.send(last.into_iter().collect())
        });
        Self { child, writer: Some(writer), errors }
    }

    pub fn write(&self, bytes: &[u8]) {
        // A server that has gone is reported by the thread that reads it.
        let _ = self.writer.as_ref().map(|writer| writer.send(bytes.into()));
    }

    /// Why its output ended.
    pub fn last_words(mut self) -> String {
        let status = process::finish(&mut self.child, EXIT_GRACE);
        let status = status.map_or("it closed its output".into(), |status| status.to_string());
        let errors = self.errors.recv_timeout(EXIT_GRACE).unwrap_or_default();
        format!("The server stopped ({status}){errors}")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.writer = None;
        process::finish(&mut self.child, EXIT_GRACE);
    }
}
