//! Starting a thread, and waiting for its end.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};

use common::lacks;

use super::scheduler::{self, Event, MAX_THREADS, Thread, Wait, wait, wake_all};

type Function = unsafe extern "C" fn(*mut c_void) -> *mut c_void;

unsafe extern "C" {
    fn pthread_attr_init(attributes: *mut c_void) -> c_int;
    fn pthread_attr_setguardsize(attributes: *mut c_void, size: usize) -> c_int;
    fn pthread_attr_setstack(attributes: *mut c_void, bottom: *mut u8, size: usize) -> c_int;
}

thread_local! {
    /// Those that have ended, and that nothing will join.
    static SPARE: RefCell<Vec<&'static Thread>> = const { RefCell::new(Vec::new()) };
}

#[derive(Default)]
pub(super) struct Life {
    /// What it has yet to begin.
    work: Cell<Option<(Function, *mut c_void)>>,
    /// Is set once it has ended.
    result: Cell<Option<*mut c_void>>,
    is_detached: Cell<bool>,
}

/// The whole life of one of the host's threads.
pub(super) fn run(thread: &'static Thread) -> ! {
    let life = &thread.life;
    loop {
        let Some((function, argument)) = life.work.take() else {
            wait(&Wait { events: &[Event::of(&life.work)], ..Wait::default() });
            continue;
        };
        // SAFETY: the caller of `pthread_create` gave this function for this argument.
        let result = unsafe { function(argument) };
        thread.values.destroy();
        life.result.set(Some(result));
        wake_all(Event::of(&life.result));
        if life.is_detached.get() {
            make_spare(thread);
        }
    }
}

/// Every thread has the same size of stack, whatever the attributes ask for.
#[unsafe(no_mangle)]
extern "C" fn pthread_create(
    out: &mut Option<&'static Thread>,
    _attributes: *const c_void,
    function: Function,
    argument: *mut c_void,
) -> c_int {
    let Some(thread) = SPARE.with_borrow_mut(Vec::pop).or_else(scheduler::add_thread) else {
        lacks::report(&format!("more than {MAX_THREADS} threads"), "", "used");
        return libc::EAGAIN;
    };
    thread.life.work.set(Some((function, argument)));
    wake_all(Event::of(&thread.life.work));
    *out = Some(thread);
    0
}

#[unsafe(no_mangle)]
extern "C" fn pthread_self() -> &'static Thread {
    scheduler::current()
}

#[unsafe(no_mangle)]
extern "C" fn pthread_detach(thread: &'static Thread) -> c_int {
    thread.life.is_detached.set(true);
    if thread.life.result.get().is_some() {
        make_spare(thread);
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn pthread_join(thread: &'static Thread, out: Option<&mut *mut c_void>) -> c_int {
    let result = loop {
        match thread.life.result.get() {
            Some(result) => break result,
            None => wait(&Wait { events: &[Event::of(&thread.life.result)], ..Wait::default() }),
        };
    };
    if let Some(out) = out {
        *out = result;
    }
    make_spare(thread);
    0
}

/// CPython learns from this how deep a thread may recurse.
#[unsafe(no_mangle)]
unsafe extern "C" fn pthread_getattr_np(thread: &Thread, attributes: *mut c_void) -> c_int {
    let (bottom, size) = thread.stack.usable();
    // SAFETY: the caller gives room for the attributes.
    unsafe {
        pthread_attr_init(attributes);
        pthread_attr_setguardsize(attributes, 0);
        pthread_attr_setstack(attributes, bottom, size)
    }
}

fn make_spare(thread: &'static Thread) {
    thread.life.result.set(None);
    thread.life.is_detached.set(false);
    SPARE.with_borrow_mut(|spare| spare.push(thread));
}
