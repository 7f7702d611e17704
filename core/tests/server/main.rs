//! The server engine, driven in memory on a virtual clock.

mod asking;
mod calls;
mod framing;
mod guard;
mod http;
mod lifecycle;
mod options;
mod resources;
mod results;
mod schemas;
mod subscriptions;
mod support;
