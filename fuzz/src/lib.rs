//! Fuzz targets. Each checks a promise about any input, and `fuzz/run` searches for one that
//! breaks it. The ordinary tests replay the seeds.

mod http;
#[allow(dead_code)]
#[path = "../../drivers/src/outbox.rs"]
mod outbox;
mod server;
mod targets {
    pub mod envelope;
    pub mod http;
    pub mod lines;
    pub mod options;
    pub mod state;
    pub mod template;
}

// What the driver's files expect of their crate.
use chainlesschain_mcp_core::{Engine, HttpRequest, IoId, Millis};
mod driver {
    pub fn earliest<const N: usize>(deadlines: [Option<u64>; N]) -> Option<u64> {
        deadlines.into_iter().flatten().min()
    }
}

pub struct Target {
    pub name: &'static str,
    /// Panics if the input breaks the promise.
    pub check: fn(&[u8]),
    /// Where the search starts.
    pub seeds: &'static [&'static [u8]],
}

macro_rules! targets {
    ($($name:ident),*) => {
        pub const TARGETS: &[Target] = &[$(Target {
            name: stringify!($name),
            check: targets::$name::check,
            seeds: targets::$name::SEEDS,
        }),*];

        $(#[test]
        fn $name() {
            targets::$name::SEEDS.iter().for_each(|seed| targets::$name::check(seed));
        })*
    };
}

targets!(lines, envelope, http, template, state, options);
