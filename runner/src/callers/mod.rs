//! Who calls a runner that a team shares, and what each may do, as plain rules.

mod caller;
mod rate;
mod rules;

pub(crate) use caller::{Caller, CallerKind};
pub(crate) use rate::{Ledger, Limiter, NotARate, RateLimit};
pub(crate) use rules::{ANYBODY, OwnSecret, Rule, Rules, is_scope};
