//! The time and the randomness that the engine does not fetch for itself.

use std::io;
use std::sync::LazyLock;
use std::time::{Duration, Instant, UNIX_EPOCH};

use crate::Millis;

/// The time since the Unix epoch. It keeps counting when the system's clock is set back, and
/// catches up when the machine has slept: tokens expire by it.
pub fn now() -> Millis {
    static START: LazyLock<(Duration, Instant)> =
        LazyLock::new(|| (UNIX_EPOCH.elapsed().unwrap_or_default(), Instant::now()));
    let (since_epoch, start) = *START;
    (since_epoch + start.elapsed()).max(UNIX_EPOCH.elapsed().unwrap_or_default()).as_millis()
        as Millis
}

/// A seed for [`Builder::build`](crate::Builder::build), from the operating system.
pub fn seed() -> io::Result<[u8; 32]> {
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(io::Error::other)?;
    Ok(seed)
}
