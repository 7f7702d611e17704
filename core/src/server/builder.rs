use super::{Engine, HandlerId, Kind, Options};
use crate::{Error, Millis};

/// Gathers what an [`Engine`] starts with.
pub struct Builder {
    options: Options,
    definitions: Vec<(Kind, String, HandlerId)>,
    host: Host,
}

/// What the engine must know about the program around it.
#[derive(Clone, Copy, Default)]
pub(super) struct Host {
    pub has_middleware: bool,
    pub rounds_large_integers: bool,
}

impl Builder {
    /// A server with nothing registered.
    pub fn new(options: Options) -> Self {
        Self { options, definitions: Vec::new(), host: Host::default() }
    }

    /// As [`Engine::register`]; a bad definition is reported by [`build`](Self::build).
    pub fn register(mut self, kind: Kind, definition: &str, handler: HandlerId) -> Self {
        self.definitions.push((kind, definition.to_owned(), handler));
        self
    }

    /// Sends every request to the host first, as [`Event::Intercept`](super::Event::Intercept).
    pub fn middleware(mut self, enabled: bool) -> Self {
        self.host.has_middleware = enabled;
        self
    }

    /// Refuses integer arguments beyond ±(2⁵³ − 1), for a host whose numbers are doubles.
    pub fn safe_integers_only(mut self) -> Self {
        self.host.rounds_large_integers = true;
        self
    }

    /// `seed` must be secret and new for each engine, in a forked process too: session ids and the
    /// key that seals request state come from it.
    pub fn build(self, seed: [u8; 32], now: Millis) -> Result<Engine, Error> {
        let mut engine = Engine::new(self.options, self.host, seed, now);
        for (kind, definition, handler) in self.definitions {
            engine.register(kind, &definition, handler)?;
        }
        Ok(engine)
    }
}
