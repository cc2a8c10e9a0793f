//! How an engine waits for the host.

use wasip2::io::poll::{Pollable, poll};

/// Gives what is waited for. It is asked each time, since a stream cannot be closed while a
/// pollable of its own exists.
pub type Subscribe<'a> = &'a dyn Fn() -> Vec<Pollable>;

/// Returns once one of the pollables is ready, or sooner. Python's lets its other threads run meanwhile.
pub type Wait = fn(Subscribe<'_>);

/// Holds up the whole instance.
pub fn block(subscribe: Subscribe<'_>) {
    poll(&subscribe().iter().collect::<Vec<_>>());
}
