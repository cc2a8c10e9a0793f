//! Puts the file, the paths and the flags together into the guests to run.

use std::path::{Path, PathBuf};

use super::GuestFlags;
use super::draft::{Draft, Entry};
use super::file::ConfigFile;
use super::guard::{self, Trusted};
use super::keys::suggest;
use super::paths::{self, GuestFile, expand_home};
use crate::supervisor::Spec;

/// Which guests a command is about.
#[derive(Clone, Copy)]
pub(crate) enum Selection<'a> {
    /// The configured guests, and those at these paths.
    All(&'a [PathBuf]),
    /// The same, later on: a path that no longer matches anything is no mistake.
    Remaining(&'a [PathBuf]),
    /// A file, or the name of a configured guest.
    One(&'a Path),
}

pub(crate) struct Plan {
    /// Sorted by name.
    pub specs: Vec<Spec>,
    pub warnings: Vec<String>,
    /// The files and folders that it was made from.
    pub sources: Vec<Trusted>,
}

impl<const SERVING: bool> GuestFlags<SERVING> {
    /// Blocks. `own` is where the runner keeps things; no guest may write there either.
    pub(crate) fn plan(&self, selection: Selection<'_>, own: Vec<Trusted>) -> Result<Plan, String> {
        let mut sources = Vec::from_iter(
            self.config.iter().map(|path| Trusted::file(&expand_home(path), "the configuration")),
        );
        let config = sources
            .first()
            .map(|file| ConfigFile::read(&file.path))
            .transpose()?
            .unwrap_or_default();
        let configured = config.guests.iter().map(|(file, _)| file.clone());
        let (selected, known) = select(selection, configured.collect(), &mut sources)?;
        if let Some((unknown, _)) =
            self.scoped.iter().find(|(name, _)| !known.iter().any(|it| it.name == *name))
            && !matches!(selection, Selection::Remaining(_))
        {
            return Err(format!(
                "--for {unknown}: there is no such guest; {}",
                suggest(unknown, known.iter().map(|it| it.name.as_str()))
            ));
        }
        sources.extend(known.iter().map(|file| Trusted::file(&file.path, "a guest")));

        let draft = |file: &GuestFile| {
            let own = config
                .guests
                .iter()
                .filter(|(it, _)| it.name == file.name)
                .flat_map(|(_, entries)| entries);
            let scoped = self
                .scoped
                .iter()
                .filter(|(name, _)| *name == file.name)
                .flat_map(|(_, entries)| entries);
            let entries: Vec<&Entry> =
                config.defaults.iter().chain(own).chain(&self.unscoped).chain(scoped).collect();
            Draft::new(file, entries.into_iter())
        };
        let drafts: Vec<Draft> = selected.iter().map(draft).collect::<Result<_, _>>()?;
        sources.extend(
            drafts
                .iter()
                .flat_map(|it| &it.files)
                .map(|path| Trusted::file(path, "a secret or a certificate")),
        );

        let binary =
            std::env::current_exe().ok().map(|path| Trusted::file(&path, "the runner itself"));
        let trusted: Vec<_> = sources.iter().cloned().chain(own).chain(binary).collect();
        let granted: Vec<_> = drafts.iter().flat_map(|it| it.folders.clone()).collect();
        let mut warnings = Vec::new();
        for draft in &drafts {
            for folder in draft.grants.folders.iter().filter(|folder| folder.writable) {
                warnings.extend(guard::check(
                    &draft.spec.sandbox.name,
                    folder,
                    &trusted,
                    &granted,
                )?);
            }
        }
        Ok(Plan { specs: drafts.into_iter().map(Draft::finish).collect(), warnings, sources })
    }
}

/// The guests that were asked for, and all that are known of.
fn select(
    selection: Selection<'_>,
    configured: Vec<GuestFile>,
    sources: &mut Vec<Trusted>,
) -> Result<(Vec<GuestFile>, Vec<GuestFile>), String> {
    let (arguments, must_match) = match selection {
        Selection::All([]) if configured.is_empty() => {
            return Err("there are no guests: name a PATH, or a --config that has some".into());
        }
        Selection::All(arguments) => (arguments.to_vec(), true),
        Selection::Remaining(arguments) => (arguments.to_vec(), false),
        Selection::One(name) => {
            match configured.iter().find(|file| name == Path::new(&file.name)) {
                Some(file) => return Ok((vec![file.clone()], configured)),
                None => (vec![name.into()], true),
            }
        }
    };
    let mut found = Vec::new();
    for argument in &arguments {
        sources.push(paths::place(argument));
        found.extend(paths::find(argument, must_match)?);
    }
    let known = paths::merge(configured, &found)?;
    let Selection::One(argument) = selection else { return Ok((known.clone(), known)) };
    let named: Vec<_> = known
        .iter()
        .filter(|file| found.iter().any(|path| paths::is_same(path, &file.path)))
        .cloned()
        .collect();
    if named.len() > 1 {
        return Err(format!("{} is several guests; name one", argument.display()));
    }
    Ok((named, known))
}
