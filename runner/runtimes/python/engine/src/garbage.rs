//! Has Python collect its garbage well before that could reach the memory limit.
//!
//! CPython collects by the number of objects, not by their size. A few cycles that each hold a document
//! of many megabytes can wait for a long time, which natively costs only memory. So the engine stands
//! between it and wasi-libc's allocator, and counts the bytes that are in use.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use pyo3::ffi::{PyGC_Collect, PyInterpreterState, PyInterpreterState_Main};
use pyo3::prelude::*;

const MIB: i64 = 1 << 20;

/// Blocks that libc allocates for itself are counted only when they are freed here, so it is not exact.
static IN_USE: AtomicI64 = AtomicI64::new(0);

/// It is out of reach before [`watch_memory`], and while a collection is pending.
static COLLECT_AT: AtomicI64 = AtomicI64::new(i64::MAX);

unsafe extern "C" {
    safe fn __libc_malloc(size: usize) -> *mut c_void;
    safe fn __libc_calloc(count: usize, size: usize) -> *mut c_void;
    fn __reallocarray(block: *mut c_void, count: usize, size: usize) -> *mut c_void;
    fn __libc_free(block: *mut c_void);
    fn malloc_usable_size(block: *mut c_void) -> usize;
    /// Unlike the public one, it does not leave the call to the main thread, which may be waiting.
    fn _PyEval_AddPendingCall(
        interpreter: *mut PyInterpreterState,
        function: extern "C" fn(*mut c_void) -> c_int,
        argument: *mut c_void,
        flags: c_int,
    ) -> c_int;
}

/// Call it as a server starts. Until then the limit may be another instance's.
#[pyfunction]
pub(crate) fn watch_memory() {
    let in_use = IN_USE.load(Relaxed);
    let room = i64::try_from(common::limits::memory()).unwrap_or(i64::MAX) - in_use;
    // The rest of the room is for gaps in the heap, and for what is allocated before the collection runs.
    let growth = (room / 4).clamp(4 * MIB, (in_use / 2).max(48 * MIB));
    COLLECT_AT.store(in_use + growth, Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut c_void {
    // SAFETY: it is new.
    unsafe { count_in(__libc_malloc(size)) }
}

#[unsafe(no_mangle)]
extern "C" fn calloc(count: usize, size: usize) -> *mut c_void {
    // SAFETY: it is new.
    unsafe { count_in(__libc_calloc(count, size)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realloc(block: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the caller gives a block of the allocator's, or null.
    unsafe {
        count_out(block);
        count_in(__reallocarray(block, 1, size))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn free(block: *mut c_void) {
    // SAFETY: the caller gives a block of the allocator's, or null.
    unsafe {
        count_out(block);
        __libc_free(block);
    }
}

/// # Safety
///
/// `block` must be the allocator's, or null.
unsafe fn count_in(block: *mut c_void) -> *mut c_void {
    // SAFETY: the caller says so.
    let in_use = IN_USE.load(Relaxed) + unsafe { malloc_usable_size(block) } as i64;
    IN_USE.store(in_use, Relaxed);
    // Nothing can be collected in the middle of an allocation, so it waits for the next bytecode.
    if in_use > COLLECT_AT.load(Relaxed)
        // SAFETY: the interpreter is running once there is a threshold. This call allocates nothing.
        && unsafe { _PyEval_AddPendingCall(PyInterpreterState_Main(), collect, null_mut(), 0) } == 0
    {
        COLLECT_AT.store(i64::MAX, Relaxed);
    }
    block
}

/// # Safety
///
/// `block` must be the allocator's, or null.
unsafe fn count_out(block: *mut c_void) {
    // SAFETY: the caller says so.
    IN_USE.store(IN_USE.load(Relaxed) - unsafe { malloc_usable_size(block) } as i64, Relaxed);
}

extern "C" fn collect(_: *mut c_void) -> c_int {
    // SAFETY: CPython makes a pending call with the interpreter attached.
    unsafe { PyGC_Collect() };
    watch_memory();
    0
}
