//! Server-sent event framing.

/// A comment: clients ignore it, and proxies see that the stream is alive.
pub(crate) const HEARTBEAT: &str = ":\n\n";

/// One event. `name` and `id` must hold no line break; `data` may.
pub(crate) fn event(name: &str, id: Option<&str>, data: &str) -> String {
    let mut event = String::with_capacity(data.len() + 64);
    event.extend(["event: ", name, "\n"]);
    if let Some(id) = id {
        event.extend(["id: ", id, "\n"]);
    }
    let mut rest = data;
    while let Some(end) = memchr::memchr2(b'\r', b'\n', rest.as_bytes()) {
        event.extend(["data: ", &rest[..end], "\n"]);
        rest = rest[end..].strip_prefix("\r\n").unwrap_or(&rest[end + 1..]);
    }
    event.extend(["data: ", rest, "\n\n"]);
    event
}

/// The empty event that gives a client an id to resume from, and the wait before it should.
pub(crate) fn priming(id: &str) -> String {
    format!("id: {id}\nretry: 1000\ndata: \n\n")
}
