//! Names the shared library, so that programs find it by name and not by the path of their build.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = |key: &str| std::env::var(format!("CARGO_CFG_TARGET_{key}")).unwrap_or_default();
    if target("VENDOR") == "apple" {
        println!(
            "cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libchainlesschain_mcp.dylib"
        );
    } else if target("FAMILY") == "unix" {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libchainlesschain_mcp.so");
    }
}
