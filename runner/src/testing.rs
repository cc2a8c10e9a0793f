//! Seeded randomness for the unit tests.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub(crate) type Rng = Xoshiro256PlusPlus;

/// Runs `property` once per seed, and names the seed that fails.
pub(crate) fn seeded(runs: u64, property: impl Fn(&mut Rng)) {
    for seed in 0..runs {
        let run = AssertUnwindSafe(|| property(&mut Rng::seed_from_u64(seed)));
        if let Err(panic) = catch_unwind(run) {
            eprintln!("failed with seed {seed}");
            resume_unwind(panic);
        }
    }
}

/// Cuts `bytes` into pieces of 1 to `max` bytes.
pub(crate) fn chunked<'a>(rng: &mut Rng, mut bytes: &'a [u8], max: usize) -> Vec<&'a [u8]> {
    let mut chunks = Vec::new();
    while !bytes.is_empty() {
        let (chunk, rest) = bytes.split_at(rng.random_range(1..=max.min(bytes.len())));
        chunks.push(chunk);
        bytes = rest;
    }
    chunks
}

/// One of `options`.
pub(crate) fn pick<T: Copy>(rng: &mut Rng, options: &[T]) -> T {
    options[rng.random_range(..options.len())]
}
