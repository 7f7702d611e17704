//! Newline-delimited messages on a byte stream, as stdio has them.

use super::{Engine, Event, Failure, Phase};
use crate::json;
use crate::lines::TooLong;

impl Engine {
    /// Takes bytes from the line stream, cut anywhere.
    pub fn receive(&mut self, bytes: &[u8]) {
        if self.is_http() || self.phase >= Phase::Closing {
            return;
        }
        // Taken out, so that each line can be read in place while the engine changes.
        let mut lines = std::mem::take(&mut self.lines);
        lines.push(bytes);
        let limit = self.options.max_message_size;
        while let Some(line) = lines.next(limit) {
            match line {
                Ok(line) => self.accept(line, None),
                Err(TooLong) => self.lose_message(Failure::too_large(limit)),
            }
        }
        self.lines = lines;
    }

    /// The line stream has ended. `cause` becomes the message of each failure that follows, such
    /// as `The server exited with code 1`.
    pub fn receive_end(&mut self, cause: &str) {
        // The last line may lack its newline.
        self.receive(b"\n");
        let failure = Failure::connection(cause);
        // Some legacy servers exit when the first request is not `initialize`.
        if self.options.restartable
            && self.is_probing_stream()
            && let Some(&probe) = self.attempts.keys().next()
        {
            self.emit(Event::Restart);
            return self.conclude(probe, Err(failure), None);
        }
        self.shut_down(Some(failure));
    }

    pub(super) fn write_line(&mut self, message: String) {
        let mut line = json::on_one_line(message).into_bytes();
        line.push(b'\n');
        // Requests that are made together cost one system call, at each end.
        match self.events.back_mut() {
            Some(Event::Write(lines)) => lines.append(&mut line),
            _ => self.emit(Event::Write(line)),
        }
    }
}
