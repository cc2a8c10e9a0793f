//! The bindings for `runner:system`. `build.rs` supplies the path of its WIT.

macro_rules! bind {
    ($path:tt) => {
        wasmtime::component::bindgen!({ path: $path, world: "imports", imports: { default: trappable } });
    };
}
include!(concat!(env!("OUT_DIR"), "/runner-system.rs"));

pub(crate) use self::runner::system;
