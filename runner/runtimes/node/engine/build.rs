//! Has the linker declare the exports that the engine has beyond a command's.

fn main() {
    let wit = concat!(env!("CARGO_MANIFEST_DIR"), "/../../common/memory.wit");
    println!("cargo::rerun-if-changed={wit}");
    println!("cargo::rustc-link-arg=--component-type={wit}");
}
