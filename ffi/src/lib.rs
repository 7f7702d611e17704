//! The C API. Its doc comments are the header's, so they are written for C.
//!
//! Pointers arrive as `Option<&T>` and text as [`text::ccmcp_str`], both valid on C's word. That
//! leaves little that is `unsafe` here but the exported names.

#![allow(unsafe_code, non_camel_case_types)]

// In the header's order.
mod result;

mod text;

mod values;

mod server;

mod calls;

mod engine;

mod engine_calls;

mod event;
