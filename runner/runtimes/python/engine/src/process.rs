//! The instance's process ID, by which programs keep their temporary files and their locks apart.

use std::cell::Cell;
use std::ffi::c_int;
use std::ops::Range;

/// High among the numbers that Linux can give, where a real process is least likely to be.
const NUMBERS: Range<u64> = 1 << 20..1 << 22;

thread_local! {
    static OWN: Cell<Option<c_int>> = const { Cell::new(None) };
}

/// For a memory that is to be saved.
pub(crate) fn forget_id() {
    OWN.set(None);
}

#[unsafe(no_mangle)]
extern "C" fn getpid() -> c_int {
    let own = OWN.get().unwrap_or_else(|| {
        let drawn = wasip2::random::random::get_random_u64();
        (NUMBERS.start + drawn % (NUMBERS.end - NUMBERS.start)) as c_int
    });
    OWN.set(Some(own));
    own
}
