//! Reads server-sent events, in linear time and bounded memory.

use memchr::memchr;

use crate::Millis;
use crate::lines::{Lines, TooLong};

/// Room on a line for the name of its field.
const FIELD_NAME: usize = 16;

pub(super) struct ServerEvent {
    /// Empty if the event has no name.
    pub name: Vec<u8>,
    pub data: Vec<u8>,
}

/// What a stream has said about opening it again.
#[derive(Clone, Default)]
pub(super) struct Position {
    pub last_id: Option<Vec<u8>>,
    pub retry: Option<Millis>,
}

#[derive(Default)]
pub(super) struct EventReader {
    lines: Lines,
    after_cr: bool,
    name: Vec<u8>,
    data: Vec<u8>,
    id: Option<Vec<u8>>,
    /// Inside an event that was already reported as too long.
    skipping: bool,
}

impl EventReader {
    /// A line ends in CR, LF or both; `Lines` is given LF.
    pub fn push(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if std::mem::take(&mut self.after_cr) {
                bytes = bytes.strip_prefix(b"\n").unwrap_or(bytes);
            }
            let Some(end) = memchr(b'\r', bytes) else { return self.lines.push(bytes) };
            self.lines.push(&bytes[..end]);
            self.lines.push(b"\n");
            self.after_cr = true;
            bytes = &bytes[end + 1..];
        }
    }

    pub fn next(
        &mut self,
        limit: usize,
        position: &mut Position,
    ) -> Option<Result<ServerEvent, TooLong>> {
        loop {
            let Ok(line) = self.lines.next(limit.saturating_add(FIELD_NAME))? else {
                return self.skip_event();
            };
            if line.is_empty() {
                if let Some(id) = self.id.take() {
                    position.last_id = Some(id).filter(|id| !id.is_empty());
                }
                self.skipping = false;
                let (name, mut data) =
                    (std::mem::take(&mut self.name), std::mem::take(&mut self.data));
                if data.pop().is_some() {
                    return Some(Ok(ServerEvent { name, data }));
                }
                continue;
            }
            let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line);
            let (field, value) = line.split_at(memchr(b':', line).unwrap_or(line.len()));
            let value = value.strip_prefix(b": ").or(value.strip_prefix(b":")).unwrap_or(value);
            match field {
                b"data" if self.skipping => {}
                b"data" if self.data.len() + value.len() > limit => return self.skip_event(),
                b"data" => {
                    self.data.extend_from_slice(value);
                    self.data.push(b'\n');
                }
                b"event" => self.name = value.into(),
                b"id" if !value.contains(&0) => self.id = Some(value.into()),
                b"retry" if value.iter().all(u8::is_ascii_digit) => {
                    let retry = str::from_utf8(value).ok().and_then(|value| value.parse().ok());
                    position.retry = retry.or(position.retry);
                }
                _ => {}
            }
        }
    }

    fn skip_event(&mut self) -> Option<Result<ServerEvent, TooLong>> {
        self.skipping = true;
        self.data = Vec::new();
        Some(Err(TooLong))
    }
}
