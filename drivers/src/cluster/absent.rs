//! Without the `cluster` feature there is no link, and the option is an error.

use std::io;

use crate::{Engine, Event};

/// Needs the `cluster` feature.
pub enum ClusterLink {}

#[allow(missing_docs)]
impl ClusterLink {
    pub fn new(engine: &Engine, _: impl Fn() + Send + Sync + 'static) -> io::Result<Option<Self>> {
        let problem = "option cluster needs the `cluster` feature of chainlesschain-mcp";
        match engine.options().cluster {
            Some(_) => Err(io::Error::new(io::ErrorKind::InvalidInput, problem)),
            None => Ok(None),
        }
    }

    pub fn deliver(&self, _: &mut Engine) {}

    pub fn filter(_: &mut Option<Self>, event: Event) -> Option<Event> {
        Some(event)
    }
}
