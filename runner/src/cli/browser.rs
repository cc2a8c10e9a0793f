//! `runner browser`.

use std::fs;
use std::path::PathBuf;

use clap::{Args, Subcommand};

use super::{Result, progress, say};
use crate::browser;
use crate::config::{Editor, Folders};
use crate::packages::Packages;

#[derive(Args)]
pub(super) struct Browser {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Delete the profile of a guest's browser, with its logins, its history and its cache
    Clear(Clear),
}

#[derive(Args)]
struct Clear {
    /// The name that it was added under, or is served under
    guest: String,

    /// Only the profile for the clients of this token of `serve --http` [default: all of the guest's]
    #[arg(long, value_name = "NAME")]
    token: Option<String>,

    /// The runner.toml that has the guest [default: the user's own]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(flatten)]
    folders: Folders,
}

impl Browser {
    pub(super) fn run(&self) -> Result<u8> {
        let Action::Clear(clear) = &self.action;
        clear.run()
    }
}

impl Clear {
    fn run(&self) -> Result<u8> {
        let guest = &self.guest;
        let mut count = 0;
        for folder in self.folders_of_tokens()? {
            count += match browser::clear_profile(&folder) {
                Ok(was_there) => usize::from(was_there),
                Err(browser::Error::ProfileInUse) => {
                    return Err(format!(
                        "the browser of `{guest}` is open; close it, or its client, first"
                    )
                    .into());
                }
                Err(error) => return Err(error.into()),
            };
        }
        say(&match count {
            0 => format!("`{guest}` has no profile to delete."),
            1 => format!("Deleted the profile of `{guest}`, so its browser is signed in nowhere."),
            _ => format!(
                "Deleted {count} profiles of `{guest}`, so its browsers are signed in nowhere."
            ),
        })?;
        Ok(0)
    }

    fn folders_of_tokens(&self) -> Result<Vec<PathBuf>> {
        let packages = self.folders.packages();
        let editor = progress::showing(|progress| {
            Editor::open(self.config.as_deref(), &packages, progress)
        })?;
        let data = match editor.guest(&self.guest) {
            Ok(source) => Vec::from_iter(packages.data_of(&self.guest, &source)?),
            // It may only ever have been served by its source.
            Err(unknown) => Some(packages.data_named(&self.guest)?)
                .filter(|all| !all.is_empty())
                .ok_or(unknown)?,
        };
        let browsers = data.iter().map(|data| browser::folder_in(data));
        Ok(match &self.token {
            Some(token) => browsers.map(|all| all.join(Packages::part_for(Some(token)))).collect(),
            None => {
                let entries = browsers.filter_map(|all| fs::read_dir(all).ok()).flatten();
                entries.flatten().map(|entry| entry.path()).collect()
            }
        })
    }
}
