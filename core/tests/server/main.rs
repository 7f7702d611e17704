//! The server engine, driven in memory on a virtual clock.

mod asking;
mod calls;
mod cluster;
mod framing;
mod guard;
mod http;
mod lifecycle;
#[cfg(feature = "jwt")]
mod oauth;
mod operations;
mod options;
mod proxies;
mod resources;
mod results;
mod schemas;
mod simulation;
mod subscriptions;
mod support;
mod tasks;
