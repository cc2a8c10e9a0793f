//! Puts the file, the paths and the flags together into the guests to run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Assumptions;
use super::draft::Draft;
use super::error::Error;
use super::file::{ConfigFile, lock_beside, own_file};
use super::folders::without_xdg;
use super::keys::{Entry, suggest};
use super::paths::{self, Named, expand_home};
use super::trusted::{Trusted, TrustedKind};
use super::{GuestSettings, guard, keys};
use crate::guest::Spec;
use crate::packages::Source;

/// Which guests a command is about.
#[derive(Clone, Copy)]
pub(crate) enum Selection<'a> {
    /// The configured guests, and those at these paths.
    All(&'a [PathBuf]),
    /// The same, later on: a path that no longer matches anything is no mistake.
    Remaining(&'a [PathBuf]),
    /// A file, a package, or the name of a configured guest.
    One(&'a Path),
}

impl<'a> Selection<'a> {
    /// For a command that only looks, a single argument may also be a configured guest's name. Blocks.
    pub(crate) fn to_show(arguments: &'a [PathBuf]) -> Self {
        match arguments {
            [name] if paths::find(name, false).is_ok_and(|found| found.is_empty()) => {
                Self::One(name)
            }
            _ => Self::All(arguments),
        }
    }
}

pub(crate) struct Plan {
    /// Sorted by name.
    pub specs: Vec<Spec>,
    pub warnings: Vec<String>,
    /// The `runner.toml` that was read, if one was.
    pub config: Option<PathBuf>,
    /// The files and folders that it was made from.
    pub sources: Vec<Trusted>,
    /// Those of them that hold settings, and not code.
    pub settings: Vec<Trusted>,
    /// The granted folders, with those that are not there.
    pub folders: Vec<PathBuf>,
    /// The variables that guests take from the runner's own environment.
    pub passed_variables: BTreeSet<String>,
}

impl Plan {
    fn require_all_met(self) -> Result<Self, Error> {
        let unmet = |spec: &Spec| {
            Some(Error::Unmet { guest: spec.sandbox.name.clone(), problem: spec.unmet.clone()? })
        };
        self.specs.iter().find_map(unmet).map_or(Ok(self), Err)
    }
}

impl GuestSettings {
    /// Blocks. `own` is where the runner keeps things; no guest may see that.
    pub(crate) fn plan(&self, selection: Selection<'_>, own: Vec<Trusted>) -> Result<Plan, Error> {
        self.plan_assuming(&self.assumptions, selection, own)?.require_all_met()
    }

    /// Likewise, but a guest whose settings this machine cannot meet is kept, to fail by itself,
    /// so long as there is another to serve.
    pub(crate) fn plan_to_serve(
        &self,
        selection: Selection<'_>,
        own: Vec<Trusted>,
    ) -> Result<Plan, Error> {
        let assumptions = Assumptions { folders: true, ..self.assumptions.clone() };
        let plan = self.plan_assuming(&assumptions, selection, own)?;
        let can_serve = plan.specs.iter().any(|spec| spec.unmet.is_none());
        // On a reload, a guest must lose what is revoked even if it can then not start.
        if can_serve || matches!(selection, Selection::Remaining(_)) {
            Ok(plan)
        } else {
            plan.require_all_met()
        }
    }

    fn plan_assuming(
        &self,
        assumptions: &Assumptions,
        selection: Selection<'_>,
        own: Vec<Trusted>,
    ) -> Result<Plan, Error> {
        let path = self.config_for(selection);
        let mut config = path.as_deref().map(ConfigFile::read).transpose()?.unwrap_or_default();
        for guest in &self.given {
            let (guest, entries) = guest.resolve()?;
            if config.guests.iter().any(|(other, _)| other.name == guest.name) {
                return Err(Error::GivenTwice(guest.name));
            }
            config.guests.push((guest, entries));
        }
        self.plan_from(path, &config, assumptions, selection, own)
    }

    /// All the configured guests, even if none can start, and though only their client has their variables.
    pub(crate) fn plan_to_show(&mut self, own: Vec<Trusted>) -> Result<Plan, Error> {
        self.assumptions = Assumptions::VARIABLES;
        let path = self.config_for(Selection::All(&[]));
        let config = path.as_deref().map(ConfigFile::read).transpose()?.unwrap_or_default();
        self.plan_from(path, &config, &self.assumptions, Selection::All(&[]), own)
    }

    /// Settles which file is read, so that on a reload its absence is a mistake, and removes no guest.
    pub(crate) fn settle_file(&mut self, paths: &[PathBuf]) {
        self.file = self.config_for(Selection::All(paths));
    }

    /// The file that `--config` names. Failing that it is the user's own, unless a guest is named by its path.
    fn config_for(&self, selection: Selection<'_>) -> Option<PathBuf> {
        if let Some(path) = &self.file {
            return Some(std::path::absolute(expand_home(path)).unwrap_or(path.clone()));
        }
        let names_a_path = match selection {
            Selection::All(paths) | Selection::Remaining(paths) => !paths.is_empty(),
            Selection::One(name) => {
                paths::find(name, false).map_or(true, |found| !found.is_empty())
            }
        };
        own_file().filter(|path| !names_a_path && self.given.is_empty() && path.exists())
    }

    /// `config` is what the file at `path` holds, or is about to.
    pub(super) fn plan_from(
        &self,
        path: Option<PathBuf>,
        config: &ConfigFile,
        assumptions: &Assumptions,
        selection: Selection<'_>,
        own: Vec<Trusted>,
    ) -> Result<Plan, Error> {
        let mut sources = configuration(path.as_deref());
        let configured = config.guests.iter().map(|(file, _)| file.clone());
        let mut settings = sources.clone();
        let (mut selected, known) = select(selection, configured.collect(), &mut sources)?;
        // One that has been removed must not take with it the others of a client's entry.
        let (found, unknown): (Vec<_>, Vec<_>) =
            self.only.iter().partition(|name| known.iter().any(|it| it.name == **name));
        let mut unknown = unknown.into_iter().map(|name| {
            let hint = suggest(name, known.iter().map(|it| it.name.as_str()));
            Error::UnknownGuest { name: name.clone(), hint }
        });
        if found.is_empty()
            && !matches!(selection, Selection::Remaining(_))
            && let Some(error) = unknown.next()
        {
            return Err(error);
        }
        let mut warnings: Vec<_> = unknown.map(|error| error.to_string()).collect();
        selected.retain(|guest| self.only.is_empty() || self.only.contains(&guest.name));
        if let Some((unknown, _)) =
            self.scoped.iter().find(|(name, _)| !known.iter().any(|it| it.name == *name))
            && !matches!(selection, Selection::Remaining(_))
        {
            let hint = suggest(unknown, known.iter().map(|it| it.name.as_str()));
            return Err(Error::UnknownScope { name: unknown.clone(), hint });
        }
        sources.extend(known.iter().filter_map(|guest| trusted(&guest.source)));

        let draft = |file: &Named| {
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
            keys::apply_all(file, entries.into_iter(), assumptions)
        };
        let mut drafts: Vec<Draft> = selected.iter().map(draft).collect::<Result<_, _>>()?;
        let mut folders = Vec::new();
        for draft in &mut drafts {
            folders.extend(draft.grants.folders.iter().map(|grant| grant.host_folder().into()));
            folders.extend(draft.absent_folders.iter().map(|(path, _)| path.clone()));
            if assumptions.folders {
                warnings.extend(draft.do_without_absent_folders());
            }
        }
        settings.extend(guard::files_of(&drafts));
        sources.extend(guard::files_of(&drafts));

        let trusted: Vec<_> = sources.iter().cloned().chain(own).chain(every_runners()).collect();
        // Other runners serve the rest of the file. Their own mistakes are for those to report.
        let is_absent = |guest: &&Named| !selected.iter().any(|it| it.name == guest.name);
        let absent: Vec<_> =
            known.iter().filter(is_absent).filter_map(|it| draft(it).ok()).collect();
        warnings.extend(drafts.iter().flat_map(Draft::warnings));
        warnings.extend(guard::protect(&mut drafts, &absent, trusted)?);
        let passed_variables =
            drafts.iter().flat_map(|draft| draft.passed_variables.clone()).collect();
        let specs = drafts.into_iter().map(Draft::finish).collect();
        Ok(Plan { specs, warnings, config: path, sources, settings, folders, passed_variables })
    }
}

fn configuration(path: Option<&Path>) -> Vec<Trusted> {
    let files = path.into_iter().flat_map(|path| [path.into(), lock_beside(path)]);
    files
        .map(|file| Trusted::file(&file, "the configuration").of_kind(TrustedKind::Settings))
        .collect()
}

/// The binary, and the user's own configuration, which another runner would trust even if this one
/// does not. That may hold secrets.
fn every_runners() -> Vec<Trusted> {
    let binary = std::env::current_exe().ok();
    let binary =
        binary.map(|path| Trusted::file(&path, "the runner itself").of_kind(TrustedKind::Settings));
    let usual = without_xdg(".config").map(|folder| folder.join("runner.toml"));
    let files = [own_file(), usual].into_iter().flatten();
    let paths = files.flat_map(|file| [lock_beside(&file), file.with_file_name(""), file]);
    paths.map(|path| Trusted::file(&path, "the runner's own configuration")).chain(binary).collect()
}

fn trusted(source: &Source) -> Option<Trusted> {
    let code = match source {
        Source::File(path) => Trusted::file(path, "a guest's code"),
        Source::Package(_) if source.path()?.is_file() => {
            Trusted::file(source.path()?, "a guest's script")
        }
        Source::Package(_) => Trusted::tree(source.path()?, "a guest's package"),
    };
    Some(code.of_kind(TrustedKind::Code))
}

/// The guests that were asked for, and all that are known of.
fn select(
    selection: Selection<'_>,
    configured: Vec<Named>,
    sources: &mut Vec<Trusted>,
) -> Result<(Vec<Named>, Vec<Named>), Error> {
    let (arguments, must_match) = match selection {
        Selection::All([]) if configured.is_empty() => {
            return Err(Error::NoGuests);
        }
        Selection::All(arguments) => (arguments.to_vec(), true),
        Selection::Remaining(arguments) => (arguments.to_vec(), false),
        Selection::One(name) => {
            match configured.iter().find(|file| name == Path::new(&file.name)) {
                Some(file) => return Ok((vec![file.clone()], configured)),
                None if !configured.is_empty() && paths::find(name, false)?.is_empty() => {
                    let names = configured.iter().map(|guest| guest.name.as_str());
                    let hint = suggest(&name.to_string_lossy(), names);
                    return Err(Error::NearMatch { path: name.into(), hint });
                }
                None => (vec![name.into()], true),
            }
        }
    };
    let mut found = Vec::new();
    for argument in &arguments {
        if Source::package(argument).is_none() {
            sources.push(paths::place(argument));
        }
        let follows_package = matches!(found.last(), Some(Source::Package(_)));
        found.extend(paths::find(argument, must_match).map_err(|error| match error {
            Error::NoMatch(path) | Error::NearMatch { path, .. } if follows_package => {
                let hint = "if it is the package's argument, write --arg before it".into();
                Error::NearMatch { path, hint }
            }
            other => other,
        })?);
    }
    let known = paths::merge(configured, &found)?;
    let Selection::One(argument) = selection else { return Ok((known.clone(), known)) };
    let named: Vec<_> = known
        .iter()
        .filter(|file| found.iter().any(|source| source.is_same(&file.source)))
        .cloned()
        .collect();
    if named.len() > 1 {
        return Err(Error::Several(argument.into()));
    }
    Ok((named, known))
}
