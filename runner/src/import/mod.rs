//! Moves the servers that a client starts into the sandbox, and back.
//!
//! An entry is read as a launch, and a proposal is made of what it and the table of known
//! servers call for. That needs no process. An [`ImportPlan`] then fetches and tries each server,
//! and changes the files.

mod addresses;
mod candidate;
mod commit;
mod error;
mod guesses;
mod guest_builder;
mod import_plan;
mod inputs;
mod known_servers;
mod launch;
mod named_paths;
mod new_entry;
mod proposal;
mod proposed;
mod reasons;
mod record;
mod remote;
mod request;
mod saved_data;
mod surroundings;
mod undo;
mod usual_settings;

pub(crate) use candidate::Candidate;
pub(crate) use import_plan::{ImportPlan, Verdict};
pub(crate) use known_servers::KnownServer;
pub(crate) use proposed::Proposed;
pub(crate) use reasons::{Doubt, Stays, may_need_older_sdk};
pub(crate) use record::Record;
pub(crate) use request::Request;
pub(crate) use undo::{Undone, put_back, settle, take_out};
