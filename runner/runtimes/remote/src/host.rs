//! What it uses of the runner's, beyond WASI.

pub(crate) use self::bindings::runner::system::{files, pages, permissions, sockets};

mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit/deps/runner-system",
        world: "imports",
        with: { "wasi:io/poll@0.2.1": wasip2::io::poll },
    });
}

/// Writes one message to the runner, which always reads.
pub(crate) fn tell_runner(line: &str) {
    let line = crate::secrets::mask(line);
    use std::io::Write;
    let mut out = std::io::stdout().lock();
    if out.write_all(line.as_bytes()).and_then(|()| out.write_all(b"\n")).is_err() {
        std::process::exit(1);
    }
}
