//! The bindings for `runner:system`. `build.rs` supplies the path of its WIT.

macro_rules! bind {
    ($path:tt) => {
        wasmtime::component::bindgen!({
            path: $path,
            world: "imports",
            imports: { default: trappable },
            require_store_data_send: true,
            with: { "wasi:io/poll": wasmtime_wasi_io::bindings::wasi::io::poll },
        });
    };
}
include!(concat!(env!("OUT_DIR"), "/runner-system.rs"));

pub(crate) use self::runner::system;
