//! Mutexes and condition variables. Each lies at the start of the room that C gives it, and is valid
//! when that is all zeroes.

use std::cell::Cell;
use std::ffi::{c_int, c_uint};

use libc::{clockid_t, timespec};

use super::scheduler::{Event, Thread, Wait, current, wait, wake, wake_all};
use super::time::{Clock, instant_of};
use super::turns;

/// wasi-libc's number.
const RECURSIVE: c_uint = 1;

#[repr(C)]
struct Mutex {
    /// wasi-libc's `pthread_mutex_init` puts the attributes here.
    kind: c_uint,
    owner: Cell<Option<&'static Thread>>,
    depth: Cell<u32>,
    waiters: Cell<u32>,
}

#[repr(C)]
struct Condition {
    clock: Cell<Clock>,
    waiters: Cell<u32>,
}

#[unsafe(no_mangle)]
extern "C" fn pthread_mutex_trylock(mutex: &Mutex) -> c_int {
    let thread = current();
    let may_take_again =
        |owner: &Thread| std::ptr::eq(owner, thread) && mutex.kind & 3 == RECURSIVE;
    if !mutex.owner.get().is_none_or(may_take_again) {
        return libc::EBUSY;
    }
    mutex.owner.set(Some(thread));
    mutex.depth.update(|depth| depth + 1);
    0
}

#[unsafe(no_mangle)]
extern "C" fn pthread_mutex_lock(mutex: &Mutex) -> c_int {
    while pthread_mutex_trylock(mutex) != 0 {
        mutex.waiters.update(|count| count + 1);
        wait(&Wait { events: &[Event::of(mutex)], ..Wait::default() });
        mutex.waiters.update(|count| count - 1);
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn pthread_mutex_unlock(mutex: &Mutex) -> c_int {
    let Some(depth) = mutex.depth.get().checked_sub(1) else { return libc::EPERM };
    mutex.depth.set(depth);
    if depth == 0 {
        mutex.owner.set(None);
        if mutex.waiters.get() > 0 {
            wake(Event::of(mutex), 1);
        }
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn pthread_condattr_setclock(attributes: &mut Clock, clock: clockid_t) -> c_int {
    *attributes = Clock::from(clock);
    0
}

#[unsafe(no_mangle)]
extern "C" fn pthread_cond_init(out: *mut Condition, attributes: Option<&Clock>) -> c_int {
    let clock = attributes.copied().unwrap_or(Clock::Wall).into();
    // SAFETY: the caller gives room for it.
    unsafe { out.write(Condition { clock, waiters: Cell::new(0) }) };
    0
}

#[unsafe(no_mangle)]
extern "C" fn pthread_cond_signal(condition: &Condition) -> c_int {
    if condition.waiters.get() > 0 {
        wake(Event::of(condition), 1);
    }
    0
}

#[unsafe(no_mangle)]
extern "C" fn pthread_cond_broadcast(condition: &Condition) -> c_int {
    wake_all(Event::of(condition));
    0
}

#[unsafe(no_mangle)]
extern "C" fn pthread_cond_wait(condition: &Condition, mutex: &Mutex) -> c_int {
    pthread_cond_timedwait(condition, mutex, None)
}

#[unsafe(no_mangle)]
extern "C" fn pthread_cond_timedwait(
    condition: &Condition,
    mutex: &Mutex,
    deadline: Option<&timespec>,
) -> c_int {
    pthread_mutex_unlock(mutex);
    // POSIX lets a wait end for no reason.
    let is_woken = turns::give_way_if_asked() || {
        let until = deadline.map(|deadline| instant_of(condition.clock.get(), deadline));
        condition.waiters.update(|count| count + 1);
        let is_woken = wait(&Wait { events: &[Event::of(condition)], host: None, until });
        condition.waiters.update(|count| count - 1);
        is_woken
    };
    pthread_mutex_lock(mutex);
    if is_woken { 0 } else { libc::ETIMEDOUT }
}
