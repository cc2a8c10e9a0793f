//! Advances the engines' epochs, which interrupt running guests, for as long as there are any.

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

/// Each tick takes a core from whatever is running, so it should come between few of a client's calls.
const TICK: Duration = Duration::from_millis(4);

/// How many quiet ticks pass before the thread sleeps. Waking it costs as much as a small call,
/// so it stays up through a burst of them.
const LINGER: u32 = 12;

/// A plain thread, since the runtime's own timers cannot fire while a guest holds its thread.
pub(crate) struct Ticker {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

/// Keeps the epoch advancing while it lives.
pub(crate) struct Ticking<'a>(&'a Shared);

/// While it lives, one running guest does not keep the epoch advancing.
pub(crate) struct Excuse(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    running: usize,
    excused: usize,
    linger: u32,
    stop: bool,
}

impl Ticker {
    pub(crate) fn spawn(engines: [wasmtime::Engine; 2]) -> io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let theirs = shared.clone();
        let thread =
            thread::Builder::new().name("ticker".into()).spawn(move || theirs.run(&engines))?;
        Ok(Self { shared, thread: Some(thread) })
    }

    pub(crate) fn enter(&self) -> Ticking<'_> {
        let mut state = self.shared.state.lock();
        state.running += 1;
        if std::mem::replace(&mut state.linger, LINGER) == 0 {
            self.shared.changed.notify_one();
        }
        Ticking(&self.shared)
    }

    pub(crate) fn excuse(&self) -> Excuse {
        self.shared.state.lock().excused += 1;
        Excuse(self.shared.clone())
    }
}

impl Shared {
    fn run(&self, engines: &[wasmtime::Engine]) {
        let mut state = self.state.lock();
        while !state.stop {
            if state.linger == 0 {
                self.changed.wait(&mut state);
                continue;
            }
            self.changed.wait_for(&mut state, TICK);
            engines.iter().for_each(wasmtime::Engine::increment_epoch);
            state.linger -= u32::from(state.running <= state.excused);
        }
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.state.lock().running -= 1;
    }
}

impl Drop for Excuse {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        (state.excused, state.linger) = (state.excused - 1, LINGER);
        self.0.changed.notify_one();
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        self.shared.state.lock().stop = true;
        self.shared.changed.notify_one();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}
