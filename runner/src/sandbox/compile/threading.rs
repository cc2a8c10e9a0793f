//! The component model's threads, on which the Python runtime builds its own.
//!
//! wasmtime does not call them stable, and they make every call to the host dearer. So a runtime that
//! uses them is compiled by an engine of its own, and no other guest meets any of that code.

use wasmparser::{
    BinaryReader, CanonicalFunction, ComponentCanonicalSectionReader, ComponentExportSectionReader,
};
use wasmtime::{Config, Store};

use super::sections::{CANONICAL, EXPORT, sections};

/// What each of our runtimes exports.
pub(super) const RUNTIME_INTERFACE: &str = "runner:runtime/memory";

/// The runtime stops itself at 128, with an error that Python can catch. Each takes a stack of ours.
const MAX_THREADS: usize = 136;

/// A thread has two entries in wasmtime's table.
const MAX_ENTRIES: usize = 2 * MAX_THREADS;

/// Whether the component exports what our runtimes do, and starts threads.
pub(super) fn is_threaded_runtime(component: &[u8]) -> bool {
    let all = |wanted: u8| {
        let found = sections(component).filter(move |(id, _)| *id == wanted);
        found.map(|(_, content)| BinaryReader::new(content, 0))
    };
    let mut exports = all(EXPORT).flat_map(ComponentExportSectionReader::new).flatten().flatten();
    let mut built_ins =
        all(CANONICAL).flat_map(ComponentCanonicalSectionReader::new).flatten().flatten();
    exports.any(|export| export.name.name == RUNTIME_INTERFACE)
        && built_ins.any(|built_in| matches!(built_in, CanonicalFunction::ThreadNewIndirect { .. }))
}

/// The rest of the component model's concurrency stays off in either case.
pub(super) fn allow(config: &mut Config, has_threads: bool) -> &mut Config {
    config
        .concurrency_support(has_threads)
        .wasm_component_model_threading(has_threads)
        .wasm_component_model_async(false)
}

/// A guest that asks for more is stopped.
pub(crate) fn limit<T>(store: &mut Store<T>) {
    if let Some(table) = store.concurrent_resource_table() {
        table.set_max_capacity(MAX_ENTRIES);
    }
}
