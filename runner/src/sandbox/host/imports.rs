//! The imports of a component.

use wasmtime::component::Linker;
use wasmtime::{Engine, Result};

use super::files::quota;
use super::state::Host;
use super::{artifacts, names, wrappers};

/// WASI 0.2 with outbound HTTP, and our own interface.
pub(crate) fn linker(engine: &Engine) -> Result<Linker<Host>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    artifacts::add_to_linker(&mut linker)?;
    wrappers::add_to_linker(&mut linker)?;
    names::add_to_linker(&mut linker)?;
    quota::add_to_linker(&mut linker)?;
    Ok(linker)
}
