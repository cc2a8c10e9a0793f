//! The user's own Chrome, started for a guest and held to that guest's grants.
//!
//! Chromium trusts whoever holds its pipe, so no one layer here is enough:
//!
//! - `flags`, `preferences` and `place` choose how it starts. The guest chooses nothing that matters.
//! - `proxy` is its only way to the network, and applies the guest's hosts.
//! - `rules` and `targets` judge what the guest says to it, and what the guest hears.
//! - `uploads` and `downloads` carry files as bytes, so it is never told a path of the guest's.
//! - `self_test` sees that those hold before the guest is let in.
//! - On Linux, `process` has the kernel enforce the same.

mod command;
mod downloads;
mod error;
mod flags;
mod framing;
mod methods;
mod observer;
mod place;
mod preferences;
mod process;
mod program;
mod proxy;
mod relay;
mod rules;
mod self_test;
mod session;
mod targets;
mod uploads;

pub(crate) use error::Error;
pub(crate) use observer::Observer;
pub(crate) use place::{clear_profile, folder_in};
pub(crate) use program::{find as find_program, has_display};
pub(crate) use session::{Settings, start};
