use std::env::var_os;
use std::process::{exit, Command};

fn main() {
    // -k tries every kernel. Make finds cargo's job slots in MAKEFLAGS, so there is no -j.
    let status = Command::new("make")
        .args(["-k", "--no-print-directory", "kernels-cargo"])
        .env("KERNELS_BUILD_DIR", var_os("OUT_DIR").unwrap())
        .env("MAKEFLAGS", var_os("CARGO_MAKEFLAGS").unwrap_or_default())
        .status()
        .expect("cannot run make; install GNU Make 4.3 or later");
    exit(status.code().unwrap_or(1));
}
