//! Makes this memory fit to be saved, and to be what other instances start from.

use std::ffi::{c_int, c_void};

unsafe extern "C" {
    safe fn __wasilibc_reset_preopens();
    safe fn malloc(size: usize) -> *mut c_void;
    safe fn clearenv() -> c_int;
}

/// A handle means nothing to another instance. The standard streams come back on their next use.
pub(crate) fn forget_instance() {
    crate::process::forget_id();
    common::stdio::close();
    common::descriptors::close_all();
    __wasilibc_reset_preopens();
}

/// Drops the copy of the variables that libc took before we were called. They are set as a server starts.
pub(crate) fn clear_environment() {
    clearenv();
}

/// Takes every gap in the heap, for good. What an instance allocates then lies together, and is not
/// scattered over pages of the saved memory, each of which would have to be copied.
pub(crate) fn fill_free_blocks() {
    let end = std::arch::wasm32::memory_size(0) << 16;
    for size in [4 << 10, 256, 1] {
        while (1..end - size).contains(&std::hint::black_box(malloc(size)).addr()) {}
    }
}
