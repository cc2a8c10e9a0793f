//! The exports of `memory.wit`, through which the runner saves this memory and replaces it.
//!
//! They are called with no frame of the interpreter on the stack. Memory is then the whole of the
//! state, since the code and the tables never change.

use std::arch::wasm32::{memory_grow, memory_size};

const PAGE_SIZE: usize = 64 << 10;

unsafe extern "C" {
    /// The linker puts the stack first. Above it are the static data, and then the heap.
    safe static __stack_high: u8;
}

pub enum Readiness {
    Ready { unset_variables: String },
    Later,
    Never,
}

impl Readiness {
    /// What an engine returns from its export `runner:runtime/memory#prepare`.
    pub fn into_result(self) -> &'static [usize; 3] {
        let (case, text): (usize, &str) = match self {
            Self::Ready { unset_variables } => (0, unset_variables.leak()),
            Self::Later => (1, ""),
            Self::Never => (2, ""),
        };
        Box::leak(Box::new([case, text.as_ptr().expose_provenance(), text.len()]))
    }
}

#[unsafe(export_name = "runner:runtime/memory#lend")]
extern "C" fn lend(size: usize) -> &'static [usize; 2] {
    // Allocated first, since that may grow the memory.
    let list = Box::leak(Box::new([0; 2]));
    let (start, end) = ((&raw const __stack_high).addr(), || memory_size(0) * PAGE_SIZE);
    let pages = (start + size).saturating_sub(end()).div_ceil(PAGE_SIZE);
    assert_ne!(memory_grow(0, pages), usize::MAX, "the memory cannot grow");
    *list = [start, end() - start];
    list
}
