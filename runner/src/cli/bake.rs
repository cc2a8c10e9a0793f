//! `runner bake`.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;

use super::{Result, progress, say};
use crate::config::{Folders, expand_home, own_file};
use crate::packages::{Packages, Source};
use crate::plan::{Planner, Selection};
use crate::{config, platform};

#[derive(Args)]
pub(super) struct Bake {
    /// The folder to fill, for `serve --package-dir`
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The runner.toml whose packages to fetch [default: the user's own]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    #[command(flatten)]
    folders: Folders,
}

impl Bake {
    pub(super) fn run(&self) -> Result<u8> {
        let folder = std::path::absolute(expand_home(&self.folder))?;
        let is_ours = |entry: fs::DirEntry| entry.file_name() == Packages::STORE;
        if !fs::read_dir(&folder).into_iter().flatten().flatten().all(is_ours) {
            return Err(
                format!("{} has other files in it; name a new folder", folder.display()).into()
            );
        }
        let overrides =
            config::Overrides { file: self.config.clone().or_else(own_file), ..Default::default() };
        // The keys and the folders that its settings name are for the machine that will serve it.
        let plan = Planner::with_folders(&overrides, &self.folders)
            .resolve(Selection::All(&[]))?
            .keep_all();
        let packages = self.folders.packages().with_store_in(folder.clone());
        for spec in &plan.specs {
            let (name, source) = (&spec.sandbox.name, &spec.source);
            if let Some(path) = source.path() {
                say(&format!("`{name}` is {}, which must be copied along.", path.display()))?;
            }
            if !matches!(source, Source::Package(_)) {
                continue;
            } else if source.path().is_none() && source.still_locked().is_none() {
                return Err(format!(
                    "`{name}` is not in runner.lock; run `runner update {name}` first"
                )
                .into());
            }
            progress::showing(|progress| packages.image(source, None, progress))
                .map_err(|error| format!("{name}: {error}"))?;
            say(&format!("Baked `{name}`."))?;
        }
        fs::create_dir_all(&folder)?;
        packages.tidy_store()?;
        let_all_read(&folder)
            .map_err(|error| format!("cannot change {}: {error}", folder.display()))?;
        say(&format!(
            "Serve them with --package-dir {}, which may be read-only.",
            folder.display()
        ))?;
        Ok(0)
    }
}

/// A container's user is not the one who built its image.
fn let_all_read(path: &Path) -> std::io::Result<()> {
    let kind = fs::symlink_metadata(path)?.file_type();
    if !kind.is_symlink() {
        platform::make_public(path)?;
    }
    if kind.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| let_all_read(&entry?.path()))?;
    }
    Ok(())
}
