//! Splits a byte stream into lines, in linear time and bounded memory.

use memchr::memchr;

/// A buffer that grew past this for one large message is released afterwards.
const RETAINED_CAPACITY: usize = 4 << 20;

#[derive(Debug, Default)]
pub(crate) struct Lines {
    buffer: Vec<u8>,
    /// Where the next line starts.
    start: usize,
    /// How far the search for its newline has come.
    searched: usize,
    /// Inside a line that was already reported as too long.
    skipping: bool,
}

/// A line longer than the limit. It is reported once, as soon as that is known, and skipped.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct TooLong;

impl Lines {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// The next complete line, without its LF or CRLF.
    pub fn next(&mut self, limit: usize) -> Option<Result<&[u8], TooLong>> {
        while let Some(offset) = memchr(b'\n', &self.buffer[self.searched..]) {
            let (start, mut end) = (self.start, self.searched + offset);
            self.start = end + 1;
            self.searched = self.start;
            if std::mem::take(&mut self.skipping) {
                continue;
            }
            if self.buffer[start..end].ends_with(b"\r") {
                end -= 1;
            }
            return Some(if end - start > limit {
                Err(TooLong)
            } else {
                Ok(&self.buffer[start..end])
            });
        }
        // The last byte may be the CR of a line that just fits.
        let overflows = !self.skipping && self.buffer.len() - self.start > limit.saturating_add(1);
        self.skipping |= overflows;
        let consumed = if self.skipping { self.buffer.len() } else { self.start };
        self.buffer.drain(..consumed);
        if self.buffer.is_empty() {
            self.buffer.shrink_to(RETAINED_CAPACITY);
        }
        self.start = 0;
        self.searched = self.buffer.len();
        overflows.then_some(Err(TooLong))
    }
}
