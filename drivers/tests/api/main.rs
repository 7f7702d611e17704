//! The Rust API, through a real socket. What every language shares is in the transcripts.
#![cfg(all(feature = "http", feature = "schemars"))]

mod asking;
mod client;
mod lifecycle;
mod middleware;
mod values;
