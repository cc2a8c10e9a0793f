//! Makes all that a guest can observe follow from a seed and the runtime's paused clock.

use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use tokio::time::Instant;
use wasmtime::Store;
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder};

/// A simulated guest gives way after this much fuel, which is about as many nanoseconds.
pub(crate) const FUEL_PER_SLICE: u64 = 1_000_000;

/// 2026-01-01T00:00:00Z.
const NEW_YEAR: Duration = Duration::from_secs(1_767_225_600);

/// For a program compiled in [`crate::sandbox::Mode::Simulate`].
#[derive(Clone, Copy)]
pub(crate) struct Simulated {
    pub seed: u64,
    pub fuel: u64,
    /// What the wall clock says when the guest starts.
    pub began: Duration,
}

/// WASI's timers sleep on tokio's clock whatever the guest's clocks say, so these follow it too.
struct Clock(Instant, Duration);

impl Simulated {
    pub(crate) fn new(seed: u64, fuel: u64) -> Self {
        Self { seed, fuel, began: NEW_YEAR }
    }

    pub(crate) fn configure(self, wasi: &mut WasiCtxBuilder) {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        wasi.insecure_random_seed(u128::from(rng.next_u64()) << 64 | u128::from(rng.next_u64()));
        wasi.insecure_random(Xoshiro256PlusPlus::seed_from_u64(rng.next_u64())).secure_random(rng);
        let clock = || Clock(Instant::now(), self.began);
        wasi.monotonic_clock(clock()).wall_clock(clock());
    }

    pub(crate) fn add_fuel<T>(self, store: &mut Store<T>) {
        let fuelled = store
            .set_fuel(self.fuel)
            .and_then(|()| store.fuel_async_yield_interval(Some(FUEL_PER_SLICE)));
        fuelled.expect("simulated programs are compiled to count fuel");
    }
}

impl HostMonotonicClock for Clock {
    fn resolution(&self) -> u64 {
        1_000_000
    }

    /// Never zero, which Go's runtime takes for a broken clock.
    fn now(&self) -> u64 {
        (self.0.elapsed() + Duration::from_secs(1)).as_nanos() as u64
    }
}

impl HostWallClock for Clock {
    fn resolution(&self) -> Duration {
        Duration::from_millis(1)
    }

    fn now(&self) -> Duration {
        self.1 + self.0.elapsed()
    }
}
