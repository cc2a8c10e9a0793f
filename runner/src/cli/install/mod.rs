//! `runner install` and `runner uninstall`.

mod command;
mod joining;
mod line;

pub(super) use command::{Install, Place};
pub(super) use line::guests_served_by;
