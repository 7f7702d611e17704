//! The header is checked in, so that C users need no Rust tools. `make c-header` writes it again.

use std::path::Path;
use std::{env, fs};

#[test]
fn the_header_matches_the_source() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let header = root.join("../include/chainlesschain_mcp.h");
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/lib.rs"));
    let mut generated = Vec::new();
    builder.generate().unwrap().write(&mut generated);

    if env::var_os("WRITE_HEADER").is_some() {
        fs::write(&header, &generated).unwrap();
    }
    assert!(fs::read(&header).unwrap() == generated, "the header has drifted: run `make c-header`");
}
