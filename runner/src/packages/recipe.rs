//! Gets a shared runtime on first need, from the binary or by its recipe, and keeps it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::inventory::{self, State};
use super::store::{NAME_LEN, take_turn};
use super::{Error, Packages, Progress, digest};
use crate::prebuilt::Prebuilt;
use crate::{kit, platform};

pub(super) const FOLDER: &str = "runtimes-v1";

/// The source that both runtimes have, and what it is called where it lies beside each one's own.
const SHARED: [(&str, &str); 2] =
    [("runner/runtimes/common/", "common"), ("wit/deps/runner-system/", "wit")];

/// How many lines of a failed build's log are shown.
const LOG_LINES: usize = 12;

/// A program that builds a runtime in the folder that it is given. Each line of its stdout is
/// progress, and if it fails, the last line of its stderr says why.
pub(super) struct Recipe {
    pub title: &'static str,
    /// Its source's, in `runner/runtimes`.
    pub folder: &'static str,
    /// What runs `script`, which is within its source.
    pub command: &'static [&'static str],
    pub script: &'static str,
}

impl Packages {
    /// Returns its place in the store. If it is neither whole there nor prebuilt, the recipe is followed,
    /// and `keep` is given the workshop and that place, where it must appear whole or not at all.
    pub(super) fn runtime(
        &self,
        recipe: &Recipe,
        name: &str,
        progress: Progress<'_>,
        keep: impl FnOnce(&Path, &Path, Progress<'_>) -> Result<(), Error>,
    ) -> Result<PathBuf, Error> {
        self.provide(
            recipe.title,
            recipe.folder,
            name,
            progress,
            |workshop, turn, path, progress| {
                recipe.follow(workshop, turn, progress)?;
                keep(workshop, path, progress)
            },
        )
    }

    /// The same, for any way to `build` it. That is given the locked file that holds its turn too.
    pub(super) fn provide(
        &self,
        title: &str,
        kind: &str,
        name: &str,
        progress: Progress<'_>,
        build: impl FnOnce(&Path, &File, &Path, Progress<'_>) -> Result<(), Error>,
    ) -> Result<PathBuf, Error> {
        let folder = self.folder(FOLDER)?;
        let path = folder.join(name);
        let is_whole = || path.is_file() || inventory::check(&path) == State::Whole;
        if is_whole() {
            return Ok(path);
        }
        platform::private_dir(&folder).map_err(Error::io("create", &folder))?;
        if let Some(prebuilt) = Prebuilt::find(&format!("runtimes/{name}")) {
            progress(&format!("unpacking the {title} runtime, once"));
            let staging = self.stage(kind)?;
            // Whoever had the turn before us may have unpacked it.
            if !is_whole() {
                let unpacked =
                    prebuilt.unpack_in(staging.path()).map_err(Error::io("write", &path))?;
                if unpacked.is_dir() {
                    inventory::take(&unpacked).map_err(Error::io("write", &path))?;
                }
                staging.put_in_place(&unpacked, &path)?;
            }
            return Ok(path);
        }
        let (workshop, progress) = (self.workshop(kind)?, |step: &str| {
            progress(&format!("building the {title} runtime, once: {step}"))
        });
        platform::private_dir(&workshop).map_err(Error::io("create", &workshop))?;
        let turn = take_turn(&workshop.join("lock"), || progress("already under way"))?;
        if !is_whole() {
            build(&workshop, &turn, &path, &progress)?;
        }
        Ok(path)
    }
}

impl Recipe {
    /// It covers all that the runtime is made from, so that each release of the runner finds its own.
    pub(super) fn product_name(&self) -> String {
        let sources = self
            .sources()
            .into_iter()
            .chain(SHARED.iter().flat_map(|(folder, _)| kit::under(folder)))
            .flat_map(|(path, content)| [path.as_bytes(), content]);
        format!("{}-{}", self.folder, &digest(sources)[..NAME_LEN])
    }

    pub(super) fn sources(&self) -> Vec<(&'static str, &'static [u8])> {
        kit::under(&format!("runner/runtimes/{}/", self.folder)).collect()
    }

    pub(super) fn failure(&self, cause: String) -> Error {
        Error::Runtime { title: self.title, cause }
    }

    fn follow(&self, workshop: &Path, turn: &File, progress: Progress<'_>) -> Result<(), Error> {
        let (source, log_path) = (workshop.join("source"), workshop.join("build.log"));
        for (path, content) in self.sources() {
            kit::write(&source.join(path), content).map_err(|it| self.failure(it.to_string()))?;
        }
        for (folder, name) in SHARED {
            for (path, content) in kit::under(folder) {
                let path = workshop.join(name).join(path);
                kit::write(&path, content).map_err(|error| self.failure(error.to_string()))?;
            }
        }
        let log = File::create(&log_path).map_err(Error::io("create", &log_path))?;
        let mut command = Command::new(self.command[0]);
        command.args(&self.command[1..]).arg(source.join(self.script)).arg(workshop);
        // The recipe may outlive us. With the locked file as its stdin, it keeps the turn until it ends.
        let turn = turn.try_clone().map_err(Error::io("lock", workshop))?;
        command.current_dir(workshop).stdin(turn).stdout(Stdio::piped()).stderr(log);
        let mut recipe = command.spawn().map_err(Error::starting(self.command[0]))?;
        let steps = BufReader::new(recipe.stdout.take().expect("it is piped")).lines();
        for step in steps.map_while(Result::ok) {
            progress(&step);
        }
        if recipe.wait().is_ok_and(|status| status.success()) {
            return Ok(());
        }
        // The lines before the last are its tools' own words.
        let log = fs::read(&log_path).map_err(Error::io("read", &log_path))?;
        let log = String::from_utf8_lossy(&log);
        let mut lines: Vec<_> = log.lines().rev().take(LOG_LINES).collect();
        lines.reverse();
        let cause = lines.pop().unwrap_or("its recipe was stopped");
        Err(self.failure(match lines.is_empty() {
            true => cause.into(),
            false => {
                format!("{cause}. Its log, {}, ends:\n{}", log_path.display(), lines.join("\n"))
            }
        }))
    }
}
