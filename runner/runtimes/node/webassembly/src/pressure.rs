//! Has QuickJS collect garbage for the sake of memory that it does not count.

use std::cell::Cell;

use rquickjs::Ctx;

const FIRST_COLLECTION: usize = 32 << 20;

thread_local! {
    static TOTAL: Cell<usize> = const { Cell::new(0) };
    static NEXT_COLLECTION: Cell<usize> = const { Cell::new(FIRST_COLLECTION) };
}

/// Bytes that are counted until it is dropped.
#[derive(Default)]
pub(crate) struct Weight(usize);

impl Weight {
    pub(crate) fn add(&mut self, bytes: usize) {
        self.0 = self.0.saturating_add(bytes);
        TOTAL.set(TOTAL.get().saturating_add(bytes));
    }

    pub(crate) fn remove(&mut self, bytes: usize) {
        self.0 = self.0.saturating_sub(bytes);
        TOTAL.set(TOTAL.get().saturating_sub(bytes));
    }
}

impl Drop for Weight {
    fn drop(&mut self) {
        self.remove(self.0);
    }
}

/// To be called before something large is made.
pub(crate) fn relieve(ctx: &Ctx<'_>) {
    if TOTAL.get() >= NEXT_COLLECTION.get() {
        ctx.run_gc();
        NEXT_COLLECTION.set(FIRST_COLLECTION.max(TOTAL.get().saturating_add(TOTAL.get() / 2)));
    }
}
