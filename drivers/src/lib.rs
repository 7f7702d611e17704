//! Serves the Model Context Protocol, in every revision, over stdio and HTTP. No async runtime is
//! linked, and any may be used.
//!
//! ```
//! use chainlesschain_mcp::Server;
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Add { a: f64, b: f64 }
//!
//! let server = Server::builder("calculator", "1.0.0")
//!     .tool("add", "Adds two numbers", |Add { a, b }, _| Ok(a + b))
//! #   .http(0)
//!     .build()?;
//! # server.stop();
//! server.run()?;
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! [`Definition`] has resources, prompts, and handlers that block or answer later. [`Context`] asks
//! the user. [`Serving`] fits the server into a loop of your own.
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `http` | Yes | The HTTP transports |
//! | `tls` | Yes | The `tls` option |
//! | `jwt` | Yes | Access tokens from an OAuth authorization server |
//! | `cluster` | Yes | The `cluster` option |
//! | `schemars` | Yes | [`Definition`]: typed handlers. Without it there is [`Handler::raw`] |
//!
//! # Below the server
//!
//! The [`Engine`] makes every protocol decision and does no I/O; its own crate,
//! `chainlesschain-mcp-core`, shows how to feed it bytes.
//!
//! A [`Driver`] owns the loop with [`run`](Driver::run), or takes single [`turn`](Driver::turn)s
//! inside a loop that its host owns. Either way it performs the engine's I/O and passes every
//! other [`Event`] on:
//!
//! ```
//! use chainlesschain_mcp::{Builder, Driver, Event, HandlerId, HttpDriver, Kind, Options, Outcome};
//!
//! let options = Options::parse(r#"{ "name": "greeter", "transport": "http", "port": 0 }"#)?;
//! let mut engine = Builder::new(options)
//!     .register(Kind::Tool, r#"{ "name": "greet" }"#, HandlerId(0))
//!     .build(chainlesschain_mcp::seed()?, chainlesschain_mcp::now())?;
//!
//! let mut driver = HttpDriver::bind(&engine)?;
//! println!("Serving at http://{}/mcp", driver.local_addr());
//! # driver.poller().remote().send(|engine| engine.shutdown());
//! driver.run(&mut engine, &mut |engine, event| {
//!     if let Event::Call(call) = event {
//!         engine.complete(call.id, Outcome::Text("Hello"));
//!     }
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

#[cfg(feature = "cluster")]
mod cluster;
#[cfg(not(feature = "cluster"))]
#[path = "cluster/absent.rs"]
mod cluster;
#[cfg(any(feature = "jwt", feature = "tls"))]
mod crypto;
mod driver;
mod embedded;
#[cfg(feature = "http")]
mod http;
mod outbox;
mod poller;
mod server;
mod stdio;
mod system;

#[cfg(feature = "http")]
pub use self::http::HttpDriver;
pub use chainlesschain_mcp_core::{
    Builder, Call, CallId, Connection, Engine, Error, Event, HandlerId, HttpRequest, IoId, Kind,
    LogLevel, Millis, Mount, Options, Outcome, Principal, QuestionId, Request, Revision, RpcError,
    Transport,
};
pub use cluster::ClusterLink;
pub use driver::{Driver, Host};
pub use embedded::Embedded;
pub use poller::{Poller, Remote, Waiter};
pub use server::{
    Admission, Context, Elicited, Failure, Fault, Handler, IntoResponse, Next, Pending, Question,
    Reply, Response, Root, Server, ServerBuilder, Serving, ToolError,
};
#[cfg(feature = "schemars")]
pub use server::{Arguments, Definition};
pub use stdio::StdioDriver;
pub use system::{now, seed};

#[cfg(doctest)]
#[doc = include_str!("../../docs/rust.md")]
struct Manual;
