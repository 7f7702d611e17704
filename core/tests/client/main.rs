//! The client engine against a scripted server, on a virtual clock.

mod calls;
mod detection;
mod http;
mod subscriptions;
mod support;
mod tasks;
