//! The arguments that `serve` acts on, and that `install` writes into a client's entry.

use clap::Args;

use crate::config::Guests;

#[derive(Args)]
pub(super) struct Served {
    /// Have the runner reload guests when their files change, as it always does its configuration
    #[arg(long)]
    pub watch: bool,

    /// Of the guests that were added, serve only this one; repeat it to name more
    #[arg(long, value_name = "NAME", conflicts_with = "paths")]
    guest: Vec<String>,

    #[command(flatten)]
    pub guests: Guests,
}

impl Served {
    /// Has every plan from now on leave out the guests that `--guest` does not name.
    pub(super) fn narrow(&mut self) {
        self.guests.config.guests.only.clone_from(&self.guest);
    }
}
