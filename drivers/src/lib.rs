//! Drivers that move bytes between the operating system and an MCP [`Engine`].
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

mod driver;
mod http;
mod outbox;
mod poller;
mod stdio;
mod system;

pub use self::http::HttpDriver;
pub use chainlesschain_mcp_core::{
    Builder, Call, CallId, Connection, Engine, Error, Event, HandlerId, HttpRequest, IoId, Kind,
    LogLevel, Millis, Options, Outcome, Principal, QuestionId, Request, Revision, RpcError,
    Transport,
};
pub use driver::{Driver, Host};
pub use poller::{Poller, Remote};
pub use stdio::StdioDriver;
pub use system::{now, seed};
