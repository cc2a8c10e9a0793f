//! A cap on the instances of all guests together. To make room, the one idle longest is evicted.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::mpsc::WeakUnboundedSender;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::guest::Command;

pub(crate) struct Seats {
    free: Arc<Semaphore>,
    waiting: AtomicUsize,
    taken: Mutex<Vec<Weak<Occupant>>>,
}

/// One instance's right to run.
pub(super) struct Seat {
    occupant: Arc<Occupant>,
    seats: Arc<Seats>,
    _permit: Option<OwnedSemaphorePermit>,
}

struct Occupant {
    idle_since: Mutex<Option<Instant>>,
    is_wanted: AtomicBool,
    driver: WeakUnboundedSender<Command>,
}

struct Waiter<'a>(&'a AtomicUsize);

impl Seats {
    pub(crate) fn new(count: usize) -> Arc<Self> {
        Arc::new(Self {
            free: Semaphore::new(count).into(),
            waiting: 0.into(),
            taken: Mutex::default(),
        })
    }

    /// Seats go in order of asking. `driver` is woken when this one is wanted back.
    pub(super) async fn take(self: Arc<Self>, driver: WeakUnboundedSender<Command>) -> Seat {
        let mut permit = self.free.clone().try_acquire_owned().ok();
        if permit.is_none() {
            self.waiting.fetch_add(1, Relaxed);
            let _waiter = Waiter(&self.waiting);
            self.make_room();
            permit = self.free.clone().acquire_owned().await.ok();
        }
        let occupant =
            Arc::new(Occupant { idle_since: Mutex::default(), is_wanted: false.into(), driver });
        let mut taken = self.taken.lock();
        taken.retain(|it| it.strong_count() > 0);
        taken.push(Arc::downgrade(&occupant));
        drop(taken);
        Seat { occupant, seats: self, _permit: permit }
    }

    fn make_room(&self) {
        let waiting = self.waiting.load(Relaxed);
        if waiting == 0 {
            return;
        }
        let taken: Vec<_> = self.taken.lock().iter().filter_map(Weak::upgrade).collect();
        let (leaving, staying): (Vec<_>, Vec<_>) =
            taken.into_iter().partition(|it| it.is_wanted.load(Relaxed));
        let idle = staying.iter().filter_map(|it| Some(((*it.idle_since.lock())?, it)));
        if let Some((_, oldest)) =
            idle.min_by_key(|(since, _)| *since).filter(|_| leaving.len() < waiting)
        {
            oldest.is_wanted.store(true, Relaxed);
            oldest.driver.upgrade().inspect(|driver| drop(driver.send(Command::Wake)));
        }
    }
}

impl Seat {
    /// Says how the instance is doing. Returns whether it must now give the seat up.
    pub(super) fn review(&self, idle_since: Option<Instant>) -> bool {
        *self.occupant.idle_since.lock() = idle_since;
        if idle_since.is_none() {
            self.occupant.is_wanted.store(false, Relaxed);
        }
        self.seats.make_room();
        self.occupant.is_wanted.load(Relaxed)
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
