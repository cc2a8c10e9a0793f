//! The stack in memory that C and Rust use. WebAssembly cannot put a guard page beneath it.

use std::alloc::{Layout, alloc};

use common::stdio;

/// It counts against the memory limit. Frames are small, since most variables are WebAssembly's.
const SIZE: usize = 1 << 20;

/// CPython raises a `RecursionError` before it reaches this, which leaves it for extensions.
const RESERVE: usize = 64 << 10;

const ALIGNMENT: usize = 16;

/// What lies at the very bottom, for as long as nothing has overflowed.
const CANARY: [u64; 8] = [0x5ca1_ab1e_c0de_f00d; 8];

unsafe extern "C" {
    safe static __stack_low: u8;
    safe static __stack_high: u8;
}

/// It is never freed. A thread that has ended leaves it to the next.
pub(super) struct Stack {
    bottom: *mut u8,
    size: usize,
    has_canary: bool,
}

impl Stack {
    /// The linker puts it first in memory, where an overflow traps.
    pub(super) fn of_main_thread() -> Self {
        let bottom = (&raw const __stack_low).cast_mut();
        Self { bottom, size: (&raw const __stack_high).addr() - bottom.addr(), has_canary: false }
    }

    pub(super) fn allocate() -> Option<Self> {
        let layout = Layout::from_size_align(SIZE, ALIGNMENT).ok()?;
        // SAFETY: the size is not zero.
        let bottom = Some(unsafe { alloc(layout) }).filter(|bottom| !bottom.is_null())?;
        // SAFETY: the block is large enough, and aligned.
        unsafe { bottom.cast::<[u64; 8]>().write(CANARY) };
        Some(Self { bottom, size: SIZE, has_canary: true })
    }

    pub(super) fn top(&self) -> *mut u8 {
        self.bottom.wrapping_add(self.size)
    }

    /// The bottom and the size of what CPython may use.
    pub(super) fn usable(&self) -> (*mut u8, usize) {
        let reserve = if self.has_canary { RESERVE } else { 0 };
        (self.bottom.wrapping_add(reserve), self.size - reserve)
    }

    /// Stops the instance if the stack has run into the heap, which can then not be trusted.
    pub(super) fn check(&self) {
        // SAFETY: `allocate` wrote it there.
        if self.has_canary && unsafe { self.bottom.cast::<[u64; 8]>().read_volatile() } != CANARY {
            stdio::log("A thread of this server has overflowed its stack.");
            std::process::abort();
        }
    }
}
