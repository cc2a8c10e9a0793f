//! `runner remove`.

use std::fs;
use std::path::PathBuf;

use clap::Args;

use super::{Result, import_report, progress, say};
use crate::config::{Editor, Folders};
use crate::import::{self, Undone};

#[derive(Args)]
pub(super) struct Remove {
    /// The guest's name
    name: String,

    /// Also delete what it has saved in its private folders, for every token, with its stored secrets and the copy of an imported entry
    #[arg(long)]
    delete_data: bool,

    /// The runner.toml to change [default: the user's own]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(flatten)]
    folders: Folders,
}

impl Remove {
    pub(super) fn run(&self) -> Result<u8> {
        let (name, packages) = (&self.name, self.folders.packages());
        progress::showing(|progress| import::settle(&self.folders, progress))?;
        let mut editor = progress::showing(|progress| {
            Editor::open(self.config.as_deref(), &packages, progress)
        })?;
        let data = match editor.guest(name) {
            Ok(source) => {
                editor.check_no_rule_needs(name)?;
                let path = editor.path.clone();
                let mut report = import::take_out(&editor, name, self.delete_data, &self.folders)?;
                let can_be_undone = !report.is_empty() && !self.delete_data;
                let secrets = editor.own_secrets(name, &self.folders.secrets()?)?;
                editor.remove(name);
                editor.save()?;
                drop(editor);
                say(&format!("Removed `{name}` from {}.", path.display()))?;
                report
                    .extend(progress::showing(|progress| import::settle(&self.folders, progress))?);
                report.retain(|event| {
                    !matches!(event, Undone::DataKept { .. } | Undone::SecretKept { .. })
                });
                for file in secrets.into_iter().filter(|file| file.exists()) {
                    match self.delete_data {
                        true => fs::remove_file(&file).map_err(|error| {
                            format!("cannot delete {}: {error}", file.display())
                        })?,
                        false => report.push(Undone::SecretKept { guest: name.clone(), file }),
                    }
                }
                report.iter().try_for_each(|event| say(&import_report::sentence(event)))?;
                if can_be_undone {
                    say(
                        "`runner import --undo` brings the entry back, to run outside the sandbox.",
                    )?;
                }
                packages.data_of(name, &source)?.filter(|folder| folder.exists())
            }
            // It was removed earlier, or was only ever served by its source.
            Err(unknown) => match &packages.data_named(name)?[..] {
                [only] if self.delete_data => Some(only.clone()),
                [first, second, ..] if self.delete_data => {
                    let (first, second) = (first.display(), second.display());
                    return Err(format!(
                        "several packages have had data as `{name}`, such as {first} and {second}; delete the folder that you mean"
                    )
                    .into());
                }
                _ => return Err(unknown.into()),
            },
        };
        if let Some(folder) = data {
            let shown = folder.display();
            if self.delete_data {
                fs::remove_dir_all(&folder)
                    .map_err(|error| format!("cannot delete {shown}: {error}"))?;
                say(&format!("Deleted its data, {shown}."))?;
            } else {
                say(&format!("Its data is kept in {shown}, which you may delete."))?;
            }
        }
        Ok(0)
    }
}
