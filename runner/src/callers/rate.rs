//! How often a caller may call.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::units::{Elapsed, parse_duration};

/// Past this, every account is forgiven.
const MAX_ACCOUNTS: usize = 100_000;

/// `count` calls may come at once, and the right to one more comes back evenly over `period`.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct RateLimit {
    count: u32,
    period: Duration,
}

#[derive(Debug, thiserror::Error)]
#[error("expected a number of calls and a time, such as \"60/min\" or \"1000/8h\"")]
pub(crate) struct NotARate;

#[derive(Debug, thiserror::Error)]
#[error(
    "you are over your rate limit of {limit}; try again in {}",
    Elapsed(Duration::from_secs(wait.as_secs() + 1))
)]
pub(crate) struct OverLimit {
    limit: RateLimit,
    wait: Duration,
}

/// What every caller has spent. It outlasts their instances, so that being let go restores nothing.
#[derive(Default)]
pub(crate) struct Ledger(Mutex<Accounts>);

/// For a caller's key and a limit, when all that has been spent will have come back.
type Accounts = HashMap<(Arc<str>, RateLimit), Instant>;

/// One caller's way to the ledger.
#[derive(Default)]
pub(crate) struct Limiter {
    ledger: Arc<Ledger>,
    key: Arc<str>,
    limit: Mutex<Option<RateLimit>>,
}

impl RateLimit {
    /// The time that one call spends.
    pub(super) fn interval(self) -> Duration {
        self.period / self.count
    }
}

impl FromStr for RateLimit {
    type Err = NotARate;

    fn from_str(text: &str) -> Result<Self, NotARate> {
        let (count, period) = text.split_once('/').ok_or(NotARate)?;
        let count = count.trim().parse().ok().filter(|count| *count > 0).ok_or(NotARate)?;
        let period = period.trim();
        let one = if period.starts_with(char::is_alphabetic) { "1" } else { "" };
        let period = parse_duration(&format!("{one}{period}")).map_err(|_| NotARate)?;
        Ok(Self { count, period })
    }
}

impl fmt::Display for RateLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} calls in {}", self.count, humantime::format_duration(self.period))
    }
}

impl Ledger {
    pub(crate) fn forget_restored(&self, now: Instant) {
        let mut accounts = self.0.lock();
        accounts.retain(|_, restored_at| *restored_at > now);
        accounts.shrink_to_fit();
    }
}

impl Limiter {
    pub(crate) fn new(ledger: Arc<Ledger>, key: &str, limit: Option<RateLimit>) -> Self {
        Self { ledger, key: key.into(), limit: limit.into() }
    }

    /// What was spent under another limit does not count, or raising a limit would help nobody.
    pub(crate) fn set(&self, limit: Option<RateLimit>) {
        *self.limit.lock() = limit;
    }

    /// Counts a call, unless there may not be one yet.
    pub(crate) fn take(&self, now: Instant) -> Result<(), OverLimit> {
        let Some(limit) = *self.limit.lock() else { return Ok(()) };
        let mut accounts = self.ledger.0.lock();
        if accounts.len() >= MAX_ACCOUNTS {
            accounts.clear();
        }
        let restored_at = accounts.entry((self.key.clone(), limit)).or_insert(now);
        let next = now.max(*restored_at) + limit.interval();
        if next > now + limit.period {
            return Err(OverLimit { limit, wait: next - (now + limit.period) });
        }
        *restored_at = next;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_count_may_come_at_once_and_then_comes_back_evenly() {
        let (limiter, start) = (Limiter::default(), Instant::now());
        limiter.set(Some("3/min".parse().unwrap()));
        let wait_at = |second| {
            let taken = limiter.take(start + Duration::from_secs(second));
            taken.err().map(|over| over.wait.as_secs())
        };
        assert_eq!([0, 0, 0, 0, 19].map(wait_at), [None, None, None, Some(20), Some(1)]);
        assert_eq!([20, 20].map(wait_at), [None, Some(20)]);
        for (second, accounts) in [(79, 1), (80, 0)] {
            limiter.ledger.forget_restored(start + Duration::from_secs(second));
            assert_eq!(limiter.ledger.0.lock().len(), accounts);
        }
        assert_eq!([500; 4].map(wait_at), [None, None, None, Some(20)]);
    }

    #[test]
    fn a_rate_is_read_as_people_write_it() {
        for text in ["60/min", "60 / minute", "60/1m", "60/60s"] {
            assert_eq!(text.parse::<RateLimit>().unwrap().to_string(), "60 calls in 1m", "{text}");
        }
        for text in ["60", "0/min", "-1/min", "60/", "60/fortnight", "60/0s"] {
            assert!(text.parse::<RateLimit>().is_err(), "{text}");
        }
    }
}
