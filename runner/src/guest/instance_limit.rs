//! A cap on the instances of all guests together. To make room, the one idle longest is evicted.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::Mutex;
use tokio::sync::mpsc::WeakUnboundedSender;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::call::Command;

pub(crate) struct InstanceLimit {
    free: Arc<Semaphore>,
    waiting: AtomicUsize,
    taken: Mutex<Vec<Weak<Holder>>>,
}

/// One instance's right to run.
pub(super) struct Permit {
    holder: Arc<Holder>,
    limit: Arc<InstanceLimit>,
    _place: Option<OwnedSemaphorePermit>,
}

struct Holder {
    idle_since: Mutex<Option<Instant>>,
    is_wanted: AtomicBool,
    driver: WeakUnboundedSender<Command>,
}

struct Waiter<'a>(&'a AtomicUsize);

impl InstanceLimit {
    pub(crate) fn new(count: usize) -> Arc<Self> {
        Arc::new(Self {
            free: Semaphore::new(count).into(),
            waiting: 0.into(),
            taken: Mutex::default(),
        })
    }

    /// Permits go in order of asking. `driver` is woken when this one is wanted back.
    pub(super) async fn take(self: Arc<Self>, driver: WeakUnboundedSender<Command>) -> Permit {
        let mut place = self.free.clone().try_acquire_owned().ok();
        if place.is_none() {
            self.waiting.fetch_add(1, Relaxed);
            let _waiter = Waiter(&self.waiting);
            self.make_room();
            place = self.free.clone().acquire_owned().await.ok();
        }
        let holder =
            Arc::new(Holder { idle_since: Mutex::default(), is_wanted: false.into(), driver });
        let mut taken = self.taken.lock();
        taken.retain(|it| it.strong_count() > 0);
        taken.push(Arc::downgrade(&holder));
        drop(taken);
        Permit { holder, limit: self, _place: place }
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
            if let Some(driver) = oldest.driver.upgrade() {
                let _ = driver.send(Command::Wake);
            }
        }
    }
}

impl Permit {
    /// Says how the instance is doing. Returns whether it must now give the permit up.
    pub(super) fn review(&self, idle_since: Option<Instant>) -> bool {
        *self.holder.idle_since.lock() = idle_since;
        if idle_since.is_none() {
            self.holder.is_wanted.store(false, Relaxed);
        }
        self.limit.make_room();
        // Another thread may have chosen it just before it became busy.
        idle_since.is_some() && self.holder.is_wanted.load(Relaxed)
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
