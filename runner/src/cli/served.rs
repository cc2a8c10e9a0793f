//! The arguments that `serve` acts on, and that `install` writes into a client's entry.

use std::env;
use std::path::{Path, PathBuf};

use clap::Args;

use super::Result;
use crate::clients::Client;
use crate::config::expand_home;
use crate::flags::Guests;
use crate::packages::Source;

#[derive(Args)]
pub(super) struct Served {
    /// Have the runner reload guests when their files change, as it always does its configuration
    #[arg(long)]
    pub watch: bool,

    /// List a tool that finds the guests' tools and one that calls them, in place of them all
    #[arg(long)]
    pub tool_search: bool,

    /// Of the guests that were added, serve only this one; repeat it to name more
    #[arg(long, value_name = "NAME", conflicts_with = "paths")]
    guest: Vec<String>,

    /// The project's folder, which relative paths and ${project} go by [default: where the runner is started]
    #[arg(long, value_name = "DIR")]
    project_dir: Option<PathBuf>,

    #[command(flatten)]
    pub guests: Guests,
}

impl Served {
    /// Has every plan from now on leave out the guests that `--guest` does not name.
    pub(super) fn narrow(&mut self) {
        self.guests.config.guests.only.clone_from(&self.guest);
    }

    /// Makes the project's folder the one that the runner is in.
    pub(super) fn enter_project(&self) -> Result<()> {
        let Some(folder) =
            self.project_dir.as_deref().map(expand_home).or_else(|| self.project_above())
        else {
            return Ok(());
        };
        Ok(env::set_current_dir(&folder)
            .map_err(|error| format!("cannot enter the project {}: {error}", folder.display()))?)
    }

    /// A client that is opened in a subfolder finds its project's file above it, and yet starts the
    /// runner where it was opened. The paths in that file's entry are then not found there.
    fn project_above(&self) -> Option<PathBuf> {
        let local = |path: &PathBuf| match Source::parse(path) {
            Some(source) => source.ok()?.path().map(PathBuf::from),
            None => Some(path.clone()),
        };
        let named = self.guests.config.guests.file.iter().chain(&self.guests.paths);
        let first = named.filter_map(local).find(|path| path.starts_with("."))?;
        let first = first.ancestors().find(|path| !path.to_string_lossy().contains(['*', '?']))?;
        let here = env::current_dir().ok().filter(|_| !first.exists())?;
        let has_a_client = |root: &Path| {
            let is_its_file = |client: &Client| {
                client.nearest_project_file(root).is_some_and(|file| file.starts_with(root))
            };
            Client::ALL.iter().any(is_its_file)
        };
        here.ancestors()
            .find(|root| root.join(first).exists() && has_a_client(root))
            .map(PathBuf::from)
    }
}
