//! Resolves a configuration against this machine: its paths, its variables and its secrets.
//!
//! A [`Planner`] gives a [`Resolved`](resolved::Resolved), which has each guest and whatever is missing for it. What
//! that means depends on the command, and so the command makes a [`Plan`] of it. Nothing here
//! starts a guest, and all of it blocks.

mod applying;
mod browser;
mod error;
mod granted_paths;
mod guard;
mod machine;
mod own_secrets;
mod planner;
mod protected;
mod remote;
mod resolved;
mod route;
mod selection;
mod spec_builder;
mod trusted;
mod variables;
mod warnings;

pub(crate) use error::Error;
pub(crate) use planner::Planner;
pub(crate) use protected::protected_as;
pub(crate) use resolved::Plan;
pub(crate) use selection::Selection;
pub(crate) use trusted::Trusted;
