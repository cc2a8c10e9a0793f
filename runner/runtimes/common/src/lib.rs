//! The calls to the host that both engines make. Each engine only converts to its language's values.

pub mod descriptors;
pub mod http;
pub mod lacks;
mod layer;
pub mod memory;
pub mod paths;
pub mod posix;
pub mod sockets;
pub mod stdio;
pub mod tls;
pub mod tree;
pub mod waiting;

pub use bindings::runner::system::{files, limits, pages, permissions};

mod bindings {
    // The runner lays the WIT out beside this crate.
    wit_bindgen::generate!({
        path: "../wit",
        world: "imports",
        with: { "wasi:io/poll@0.2.1": wasip2::io::poll },
    });
}

/// The error is an `errno`, with wasi-libc's numbers.
pub type Outcome<T> = Result<T, i32>;
