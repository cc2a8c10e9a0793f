//! The conversation with one instance. `state` has what is known, and each other file one part of
//! what is done.

mod calls;
mod events;
mod lists;
mod overlap;
mod questions;
mod sending;
mod startup;
mod state;
mod subscriptions;
mod timers;
mod unanswered;

pub(super) use state::Connection;
