//! Decides which thread runs. Those that are ready go in the order in which they became so.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::c_int;

use common::stdio;
use common::waiting::Subscribe;
use wasip2::clocks::monotonic_clock::{Instant, now, subscribe_instant};
use wasip2::io::poll::{Pollable, poll};

use super::keys::Values;
use super::lifecycle::{self, Life};
use super::stack::Stack;
use super::turns;

/// With the main thread. The runner's own limit is a little higher.
pub(super) const MAX_THREADS: usize = 128;

unsafe extern "C" {
    safe fn current_host_thread() -> c_int;
    fn new_host_thread(stack_top: *mut u8) -> c_int;
    fn switch_to_host_thread(index: c_int);
}

thread_local! {
    static SCHEDULER: RefCell<Scheduler> = RefCell::new(Scheduler::new());
}

/// It lasts for good, and runs one of C's threads after another.
pub(super) struct Thread {
    pub stack: Stack,
    pub life: Life,
    pub values: Values,
    host_index: Cell<c_int>,
    /// Whether its last wait was ended by an event.
    was_woken: Cell<bool>,
}

/// Something that one thread makes happen and others wait for. It goes by an address.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Event(usize);

/// It ends with whichever of these comes first.
#[derive(Default)]
pub(crate) struct Wait<'a> {
    pub events: &'a [Event],
    pub host: Option<Subscribe<'a>>,
    pub until: Option<Instant>,
}

struct Scheduler {
    current: &'static Thread,
    ready: VecDeque<&'static Thread>,
    /// In the order in which they began to.
    waiting: Vec<Waiter>,
    count: usize,
    /// For how long no thread has been able to run, in all.
    waited: u64,
}

#[derive(Clone, Copy)]
struct Waiter {
    thread: &'static Thread,
    /// It lies in a frame of that thread, which cannot return while this is in the list.
    wait: &'static Wait<'static>,
}

impl Event {
    pub(crate) fn of<T>(thing: *const T) -> Self {
        Self(thing.addr())
    }
}

/// Lets the other threads run meanwhile. Returns whether it was one of the events that ended the wait.
pub(crate) fn wait(wait: &Wait<'_>) -> bool {
    turns::without_interpreter(|| {
        // SAFETY: the waiter is taken from the list before its thread runs again.
        let wait = unsafe { std::mem::transmute::<&Wait<'_>, &'static Wait<'static>>(wait) };
        let thread = current();
        thread.was_woken.set(false);
        SCHEDULER.with_borrow_mut(|scheduler| scheduler.waiting.push(Waiter { thread, wait }));
        run_others();
        thread.was_woken.get()
    })
}

pub(crate) fn wake_all(event: Event) {
    wake(event, usize::MAX);
}

/// Wakes those that have waited longest.
pub(super) fn wake(event: Event, most: usize) {
    SCHEDULER.with_borrow_mut(|Scheduler { ready, waiting, .. }| {
        let woken = waiting.extract_if(.., |waiter| waiter.wait.events.contains(&event));
        for Waiter { thread, .. } in woken.take(most) {
            thread.was_woken.set(true);
            ready.push_back(thread);
        }
    });
}

/// The host's threads are not in the memory, so it cannot be saved after this.
pub(crate) fn has_started_any() -> bool {
    SCHEDULER.with_borrow(|scheduler| scheduler.count > 1)
}

/// The monotonic clock, less the time that every thread has spent waiting. It is in nanoseconds.
pub(crate) fn time_running() -> u64 {
    now().saturating_sub(SCHEDULER.with_borrow(|scheduler| scheduler.waited))
}

pub(super) fn current() -> &'static Thread {
    SCHEDULER.with_borrow(|scheduler| scheduler.current)
}

/// A thread that is ready, and will call [`lifecycle::run`]. `None` if there are too many.
pub(super) fn add_thread() -> Option<&'static Thread> {
    if SCHEDULER.with_borrow(|scheduler| scheduler.count) == MAX_THREADS {
        return None;
    }
    let thread = Thread::new(Stack::allocate()?);
    // SAFETY: the stack is this thread's alone, for good.
    thread.host_index.set(unsafe { new_host_thread(thread.stack.top()) });
    SCHEDULER.with_borrow_mut(|scheduler| {
        scheduler.count += 1;
        scheduler.ready.push_back(thread);
    });
    Some(thread)
}

/// Lets each thread that is ready have a turn. The interpreter must not be attached.
pub(super) fn give_way() {
    SCHEDULER.with_borrow_mut(|scheduler| scheduler.ready.push_back(scheduler.current));
    run_others();
}

/// Ends the waits that are over, without waiting itself. Returns whether any thread is now ready.
pub(super) fn is_another_ready() -> bool {
    let time = now();
    let is_over = |wait: &Wait<'_>| {
        wait.until.is_some_and(|until| until <= time)
            || wait.host.is_some_and(|subscribe| subscribe().iter().any(Pollable::ready))
    };
    SCHEDULER.with_borrow_mut(|Scheduler { ready, waiting, .. }| {
        let ended = waiting.extract_if(.., |waiter| is_over(waiter.wait));
        ready.extend(ended.map(|waiter| waiter.thread));
        !ready.is_empty()
    })
}

/// Returns when it is the current thread's turn again.
fn run_others() {
    let next = loop {
        match SCHEDULER.with_borrow_mut(|scheduler| scheduler.ready.pop_front()) {
            Some(next) => break next,
            None => SCHEDULER.with_borrow_mut(Scheduler::wait_for_host),
        }
    };
    let thread = SCHEDULER.with_borrow_mut(|it| std::mem::replace(&mut it.current, next));
    if std::ptr::eq(thread, next) {
        return;
    }
    thread.stack.check();
    // The main thread has another index in each call that the host makes.
    thread.host_index.set(current_host_thread());
    // SAFETY: `next` is suspended, since only one thread runs. libc gives the address of its `errno`.
    unsafe {
        let errno = *libc::__errno_location();
        switch_to_host_thread(next.host_index.get());
        *libc::__errno_location() = errno;
    }
}

#[unsafe(no_mangle)]
extern "C" fn run_host_thread() {
    lifecycle::run(current())
}

impl Thread {
    fn new(stack: Stack) -> &'static Self {
        Box::leak(Box::new(Self {
            stack,
            life: Life::default(),
            values: Values::default(),
            host_index: Cell::default(),
            was_woken: Cell::default(),
        }))
    }
}

impl Scheduler {
    fn new() -> Self {
        let current = Thread::new(Stack::of_main_thread());
        Self { current, ready: VecDeque::new(), waiting: Vec::new(), count: 1, waited: 0 }
    }

    /// With only stdin to wait for, the runner sees an idle guest.
    fn wait_for_host(&mut self) {
        let mut pollables = Vec::new();
        let mut owners = Vec::new();
        for (index, waiter) in self.waiting.iter().enumerate() {
            pollables.extend(waiter.wait.host.into_iter().flat_map(|subscribe| subscribe()));
            owners.resize(pollables.len(), index);
        }
        let deadlines = self.waiting.iter().enumerate();
        let deadlines = deadlines.filter_map(|(index, waiter)| Some((waiter.wait.until?, index)));
        if let Some((soonest, index)) = deadlines.min() {
            pollables.push(subscribe_instant(soonest));
            owners.push(index);
        }
        if pollables.is_empty() {
            stdio::log("Every thread of this server is waiting for another, so none can go on.");
            std::process::exit(1);
        }

        let mut is_over = vec![false; self.waiting.len()];
        let began = now();
        for ready in poll(&pollables.iter().collect::<Vec<_>>()) {
            is_over[owners[ready as usize]] = true;
        }
        self.waited += now() - began;
        let mut is_over = is_over.into_iter();
        let ended = self.waiting.extract_if(.., |_| is_over.next() == Some(true));
        self.ready.extend(ended.map(|waiter| waiter.thread));
        turns::begin();
    }
}
