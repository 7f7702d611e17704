//! Two servers in one program, because each release link is slow.

mod asking;
#[path = "../../../../bench/servers/rust.rs"]
mod bench;
mod fixture;
mod tasks;

use std::{env, io};

fn main() -> io::Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["fixture", options, variant] => fixture::serve(options, variant),
        ["bench", "stdio"] => bench::serve(None),
        ["bench", "http", port] => bench::serve(Some(port.parse().map_err(io::Error::other)?)),
        _ => {
            Err(io::Error::other("usage: fixture OPTIONS VARIANT | bench stdio | bench http PORT"))
        }
    }
}
