//! A sans-IO engine for the Model Context Protocol.
//!
//! The [`Engine`] makes every protocol decision and touches no socket, file, thread, clock or
//! source of randomness. Its host gives it bytes, the time and the results of handlers, and takes
//! [`Event`]s from [`Engine::poll`]:
//!
//! ```
//! use chainlesschain_mcp_core::{Builder, Event, HandlerId, Kind, Options, Outcome};
//!
//! let options = Options::parse(r#"{ "name": "greeter", "version": "1.0.0" }"#)?;
//! let seed = [7; 32]; // A real host takes this from the operating system.
//! let mut engine = Builder::new(options)
//!     .register(Kind::Tool, r#"{ "name": "greet" }"#, HandlerId(0))
//!     .build(seed, 0)?;
//!
//! let stream = engine.open_stream();
//! engine.receive(stream, br#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"greet"}}"#);
//! engine.receive(stream, b"\n");
//!
//! let mut output = Vec::new();
//! while let Some(event) = engine.poll() {
//!     match event {
//!         Event::Call(call) => engine.complete(call.id, Outcome::Text("Hello")),
//!         Event::Write { bytes, .. } => output.extend(bytes),
//!         _ => {}
//!     }
//! }
//! assert!(String::from_utf8(output)?.contains(r#""text":"Hello""#));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Inputs are legal in any order. One that names a call or connection that has ended is ignored.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod client;
mod error;
mod fields;
mod headers;
mod json;
mod lines;
mod message;
mod revision;
mod schema;
mod server;
mod sse;
mod template;

pub use error::{Error, RpcError};
pub use http;
pub use json::{pick, quote};
pub use revision::Revision;
pub use server::*;

/// A time or a span in milliseconds. Times count from the Unix epoch and never go back.
pub type Millis = u64;
