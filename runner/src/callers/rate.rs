//! How often a caller may call.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::units::parse_duration;

/// `count` calls may come at once, and the right to one more comes back evenly over `period`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RateLimit {
    count: u32,
    period: Duration,
}

#[derive(Debug, thiserror::Error)]
#[error("expected a number of calls and a time, such as \"60/min\" or \"1000/8h\"")]
pub(crate) struct NotARate;

/// What is left of one caller's limit.
#[derive(Default)]
pub(crate) struct Limiter {
    limit: Mutex<Option<RateLimit>>,
    /// When all that has been spent will have come back.
    restored_at: Arc<Mutex<Option<Instant>>>,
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
        write!(f, "{} in {}", self.count, humantime::format_duration(self.period))
    }
}

impl Limiter {
    /// One with a limit of its own, to which the calls of both count.
    pub(crate) fn sharing(&self) -> Self {
        Self { limit: Mutex::default(), restored_at: self.restored_at.clone() }
    }

    /// What was spent under another limit is forgiven, or raising a limit would help nobody.
    pub(crate) fn set(&self, limit: Option<RateLimit>) {
        let earlier = std::mem::replace(&mut *self.limit.lock(), limit);
        if earlier.is_some() && earlier != limit {
            *self.restored_at.lock() = None;
        }
    }

    /// Counts a call, or else gives the limit and how long it is until there may be one.
    pub(crate) fn take(&self, now: Instant) -> Result<(), (RateLimit, Duration)> {
        let Some(limit) = *self.limit.lock() else { return Ok(()) };
        let mut restored_at = self.restored_at.lock();
        let next = restored_at.unwrap_or(now).max(now) + limit.interval();
        if next > now + limit.period {
            return Err((limit, next - (now + limit.period)));
        }
        *restored_at = Some(next);
        Ok(())
    }

    /// Whether forgetting it would give the caller nothing.
    pub(crate) fn is_restored(&self, now: Instant) -> bool {
        self.restored_at.lock().is_none_or(|at| at <= now)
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
            taken.err().map(|(_, wait)| wait.as_secs())
        };
        assert_eq!([0, 0, 0, 0, 19].map(wait_at), [None, None, None, Some(20), Some(1)]);
        assert_eq!([20, 20].map(wait_at), [None, Some(20)]);
        assert!(!limiter.is_restored(start + Duration::from_secs(79)));
        assert!(limiter.is_restored(start + Duration::from_secs(80)));
        assert_eq!([500; 4].map(wait_at), [None, None, None, Some(20)]);
    }

    #[test]
    fn a_rate_is_read_as_people_write_it() {
        for text in ["60/min", "60 / minute", "60/1m", "60/60s"] {
            assert_eq!(text.parse::<RateLimit>().unwrap().to_string(), "60 in 1m", "{text}");
        }
        for text in ["60", "0/min", "-1/min", "60/", "60/fortnight", "60/0s"] {
            assert!(text.parse::<RateLimit>().is_err(), "{text}");
        }
    }
}
