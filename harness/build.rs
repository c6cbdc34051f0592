//! Gives the program's main thread as large a stack on Windows as it has elsewhere. The default there is 1 or 2 MiB.

use std::env::var;

const STACK_BYTES: u32 = 8 << 20;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if var("CARGO_CFG_WINDOWS").is_err() {
        return;
    }

    if var("CARGO_CFG_TARGET_ENV").is_ok_and(|toolchain| toolchain == "msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:{STACK_BYTES}");
    } else {
        println!("cargo::rustc-link-arg-bins=-Wl,--stack,{STACK_BYTES}");
    }
}
