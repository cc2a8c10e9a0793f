//! One budget for all of an instance's memories and tables.

use wasmtime::ResourceLimiter;

/// wasmtime's own limiter counts each memory alone, and a component may have many.
pub(super) struct Budget {
    limit: usize,
    used: usize,
}

/// The trap for passing the limit. Refusing the growth instead would leave the guest to abort
/// with a message of its own, and the caller without the cause.
#[derive(Debug, thiserror::Error)]
#[error("the memory limit was reached")]
pub(super) struct OverBudget(pub usize);

/// Far more than any toolchain emits; each costs address space that the budget does not count.
const MAX_MEMORIES: usize = 16;
const MAX_TABLES_OR_INSTANCES: usize = 1000;

impl Budget {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, used: 0 }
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
        self.used = self.used.saturating_add(to.saturating_sub(from).saturating_mul(unit));
        if self.used > self.limit {
            return Err(OverBudget(self.limit).into());
        }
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
