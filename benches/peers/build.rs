//! Compiles the C++ adapters of the peers that are switched on.

use std::{env, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=cpp");
    let rustc = env::var("RUSTC").expect("cargo sets RUSTC");
    let version = Command::new(rustc).arg("-V").output().expect("rustc runs");
    let version = String::from_utf8_lossy(&version.stdout);
    let number = version.split(' ').nth(1).unwrap_or("unknown");
    println!("cargo::rustc-env=RUSTC_VERSION={number}");

    #[cfg(feature = "hptt")]
    adapter("hptt").compile("hptt_adapter");

    #[cfg(feature = "eigen")]
    eigen_adapter("eigen");

    #[cfg(feature = "eigen-windows")]
    eigen_adapter("eigen_windows");
}

#[cfg(any(feature = "eigen", feature = "eigen-windows"))]
fn eigen_adapter(name: &str) {
    println!("cargo::rerun-if-env-changed=EIGEN3_INCLUDE_DIR");
    let headers = env::var("EIGEN3_INCLUDE_DIR").unwrap_or("/usr/include/eigen3".into());
    let library = format!("{name}_adapter");
    adapter(name).flag("-isystem").flag(headers).flag("-march=native").compile(&library);
}

#[cfg(any(feature = "hptt", feature = "eigen", feature = "eigen-windows"))]
fn adapter(name: &str) -> cc::Build {
    let mut build = cc::Build::new();
    build.cpp(true).std("c++17").opt_level(3).debug(false);
    build.define("NDEBUG", None).file(format!("cpp/{name}.cpp"));
    build
}
