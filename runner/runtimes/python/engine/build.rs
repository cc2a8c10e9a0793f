//! Compiles the little that Rust cannot say.

const SOURCE: &str = "src/threads/switch.c";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    cc::Build::new().no_default_flags(true).file(SOURCE).compile("switch");
}
