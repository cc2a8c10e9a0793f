//! One budget for all of an instance's memories and tables, and its garbage-collected heap.

use wasmtime::{GcHeapOutOfMemory, ResourceLimiter};

use crate::platform;

/// wasmtime's own limiter counts each memory alone, and a component may have many.
pub(crate) struct Budget {
    limit: usize,
    used: usize,
    /// Whether the last growth that was asked for was refused.
    has_refused: bool,
}

/// The trap for passing the limit. Refusing the growth instead would leave the guest to abort
/// with a message of its own, and the caller without the cause.
#[derive(Debug, thiserror::Error)]
#[error("the memory limit was reached")]
pub(crate) struct OverBudget(pub usize);

/// Far more than any toolchain emits; each costs address space that the budget does not count.
const MAX_MEMORIES: usize = 16;
const MAX_TABLES_OR_INSTANCES: usize = 1000;

impl Budget {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, used: 0, has_refused: false }
    }

    pub(crate) fn limit(&self) -> usize {
        self.limit
    }

    /// A heap that may not grow is collected instead. If that frees too little, the error that ends
    /// the guest no longer says that the limit was the cause.
    pub(crate) fn explain(&self, error: wasmtime::Error) -> wasmtime::Error {
        let is_out_of_heap = error.downcast_ref::<GcHeapOutOfMemory<()>>().is_some();
        if self.has_refused && is_out_of_heap { OverBudget(self.limit).into() } else { error }
    }

    fn grow(
        &mut self,
        from: usize,
        to: usize,
        max: Option<usize>,
        unit: usize,
    ) -> wasmtime::Result<bool> {
        if max.is_some_and(|max| to > max) {
            return Ok(false);
        }
        let wanted = self.used.saturating_add(to.saturating_sub(from).saturating_mul(unit));
        self.has_refused = wanted > self.limit;
        if self.has_refused {
            return Err(OverBudget(self.limit).into());
        }
        self.used = wanted;
        Ok(true)
    }
}

impl ResourceLimiter for Budget {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        max: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(from, to, max, 1)
    }

    /// Where `ulimit -v` is the likely cause, a trap is again what lets the caller know.
    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if platform::address_space_limit().is_some() { Err(error) } else { Ok(()) }
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        max: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(from, to, max, size_of::<u64>())
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }

    fn tables(&self) -> usize {
        MAX_TABLES_OR_INSTANCES
    }

    fn instances(&self) -> usize {
        MAX_TABLES_OR_INSTANCES
    }
}
