//! Keeps a thread that never waits from holding up the others.
//!
//! `assemble` has the interpreter call `sched_yield` every so many loops and calls. When a turn is over,
//! CPython is asked to let go of its lock, as another thread would ask it to. It does so between two
//! bytecodes, and then waits on a condition variable, which is where the thread gives way.
//!
//! CPython keeps the attached thread's state in one variable here, so no thread is ever left while
//! it is attached. The interpreter's lock is therefore free whenever a thread wants it.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

use wasip2::clocks::monotonic_clock::{Instant, now};

use super::scheduler;

/// CPython's own switch interval, in nanoseconds.
const TURN: u64 = 5_000_000;

/// A turn also ends after this many calls, since a simulated clock stands still while a guest computes.
const MAX_CALLS: u32 = 200;

/// `_PY_GIL_DROP_REQUEST_BIT`.
const DROP_REQUEST: usize = 1;

/// The start of CPython's `PyThreadState`.
#[repr(C)]
struct ThreadState {
    _links: [*mut c_void; 3],
    eval_breaker: Cell<usize>,
}

unsafe extern "C" {
    safe fn PyThreadState_GetUnchecked() -> Option<&'static ThreadState>;
}

thread_local! {
    /// When the turn was first looked at, and how often it has been.
    static TAKEN: Cell<Option<(Instant, u32)>> = const { Cell::new(None) };
    static IS_ASKED: Cell<bool> = const { Cell::new(false) };
}

/// Begins a new turn.
pub(super) fn begin() {
    TAKEN.set(None);
}

/// Lets every thread that can run have a turn.
pub(super) fn give_way() {
    if scheduler::is_another_ready() {
        without_interpreter(scheduler::give_way);
    }
}

/// Returns whether it was asked to.
pub(super) fn give_way_if_asked() -> bool {
    let is_asked = IS_ASKED.take();
    if is_asked {
        without_interpreter(scheduler::give_way);
    }
    is_asked
}

/// For work during which other threads run. C has usually let go of the interpreter by then.
pub(super) fn without_interpreter<T>(work: impl FnOnce() -> T) -> T {
    IS_ASKED.set(false);
    let Some(state) = PyThreadState_GetUnchecked() else { return work() };
    state.eval_breaker.update(|bits| bits & !DROP_REQUEST);
    // SAFETY: this thread is attached, and is so again before it returns. PyO3's `detach` would change
    // a count that all threads share here.
    unsafe {
        let saved = pyo3::ffi::PyEval_SaveThread();
        let result = work();
        pyo3::ffi::PyEval_RestoreThread(saved);
        result
    }
}

#[unsafe(no_mangle)]
extern "C" fn sched_yield() -> c_int {
    match PyThreadState_GetUnchecked() {
        None => give_way(),
        Some(state) if is_turn_over() && scheduler::is_another_ready() => {
            state.eval_breaker.update(|bits| bits | DROP_REQUEST);
            IS_ASKED.set(true);
        }
        Some(_) => {}
    }
    0
}

fn is_turn_over() -> bool {
    if !scheduler::has_started_any() {
        return false;
    }
    scheduler::current().stack.check();
    let time = now();
    let (began, calls) = TAKEN.get().unwrap_or((time, 0));
    let is_over = time - began >= TURN || calls >= MAX_CALLS;
    TAKEN.set((!is_over).then_some((began, calls + 1)));
    is_over
}
