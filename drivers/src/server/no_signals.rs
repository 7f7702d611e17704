//! What `signals.rs` amounts to where there are no Unix signals.

use std::io;

use crate::Poller;

pub(super) fn survive_broken_pipes() {}

pub(super) struct Caught;

impl Caught {
    pub fn new(_: &Poller) -> io::Result<Self> {
        Ok(Self)
    }

    pub fn take(&mut self) -> bool {
        false
    }
}
