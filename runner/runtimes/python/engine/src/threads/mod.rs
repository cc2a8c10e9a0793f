//! Threads, each with its own stack, of which one runs at a time.
//!
//! CPython calls these `pthread` functions in place of wasi-libc's, so all of `threading` is its own.
//! A thread runs until it waits, or until it has had its turn. When none can run, the scheduler waits
//! for all of them in one call to the host, which therefore sees an idle guest as idle.

mod keys;
mod lifecycle;
mod locks;
mod scheduler;
mod stack;
mod time;
mod turns;

pub(crate) use scheduler::{Event, Wait, has_started_any, time_running, wait, wake_all};
pub(crate) use time::after;

/// A [`common::waiting::Wait`] that holds up only the thread that calls it.
pub(crate) fn wait_for_host(subscribe: common::waiting::Subscribe<'_>) {
    wait(&Wait { host: Some(subscribe), ..Wait::default() });
}
