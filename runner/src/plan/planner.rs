//! Puts the file, the paths and the flags together into the guests to run.

use std::path::PathBuf;

use super::applying::apply_all;
use super::error::Error;
use super::guard;
use super::machine::Machine;
use super::own_secrets::{self, OwnSecrets};
use super::remote;
use super::resolved::{Plan, Resolved};
use super::selection::{Selection, select};
use super::spec_builder::SpecBuilder;
use super::trusted::{self, Trusted};
use crate::config::{
    Config, ConfigFile, Editor, Entry, Folders, Named, Overrides, expand_home, own_file, paths,
    suggest,
};
use crate::guest::Spec;
use crate::packages::Source;

pub(crate) struct Planner<'a> {
    overrides: &'a Overrides,
    /// What no guest may see, besides what the plan itself is made from.
    pub trusted: Vec<Trusted>,
    pub machine: Machine,
    /// Whether the rules on callers will be applied, and so must be right.
    pub has_callers: bool,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(config: &'a Config) -> Self {
        let mut planner = Self::with_folders(&config.guests, &config.folders);
        planner.trusted.push(Trusted::tree(&config.artifact_dir.path(), "the artifacts"));
        let logs = config.log_dir.iter().map(|dir| Trusted::file(&expand_home(dir), "the logs"));
        planner.trusted.extend(logs);
        planner
    }

    /// For a command that keeps no artifacts and no logs.
    pub(crate) fn with_folders(overrides: &'a Overrides, folders: &Folders) -> Self {
        Self {
            overrides,
            trusted: trusted::in_folders(folders),
            machine: Machine::default(),
            has_callers: false,
        }
    }

    pub(crate) fn resolve(&self, selection: Selection<'_>) -> Result<Resolved, Error> {
        let path = self.file_for(selection);
        let mut file = path.as_deref().map(ConfigFile::read).transpose()?.unwrap_or_default();
        for guest in &self.overrides.given {
            let (guest, entries) = guest.resolve()?;
            if file.guests.iter().any(|(other, _)| other.name == guest.name) {
                return Err(Error::GivenTwice(guest.name));
            }
            file.guests.push((guest, entries));
        }
        self.resolve_file(path, &file, self.overrides, selection)
    }

    /// What `serve`, with no flags, would make of the file as `editor` now has it.
    pub(crate) fn plan_edited(
        &self,
        editor: &Editor,
        selection: Selection<'_>,
    ) -> Result<Plan, Error> {
        let path = Some(editor.path.clone());
        let resolved =
            self.resolve_file(path, &editor.parsed()?, &Overrides::default(), selection)?;
        resolved.outside_the_client().require_all()
    }

    /// One guest, as `editor` now has it.
    pub(crate) fn spec_of(&self, editor: &Editor, name: &str) -> Result<Spec, Error> {
        Ok(self.plan_edited(editor, Selection::One(name.as_ref()))?.specs.remove(0))
    }

    /// Whether these settings alone can be applied to a guest, once its client has started it.
    pub(crate) fn check(
        &self,
        settings: &Overrides,
        name: &str,
        source: &Source,
    ) -> Result<(), Error> {
        remote::refuse_useless(&settings.unscoped, source)?;
        let guest = Named::new(name.into(), source.clone());
        apply_all(&guest, &settings.unscoped, &self.machine)?.require_all_outside_the_client()
    }

    /// The file that `--config` names. Failing that it is the user's own, unless a guest is named by its path.
    pub(crate) fn file_for(&self, selection: Selection<'_>) -> Option<PathBuf> {
        if let Some(path) = &self.overrides.file {
            return Some(std::path::absolute(expand_home(path)).unwrap_or(path.clone()));
        }
        let names_a_path = match selection {
            Selection::All(paths) | Selection::Remaining(paths) => !paths.is_empty(),
            Selection::One(name) => {
                paths::find(name, false).map_or(true, |found| !found.is_empty())
            }
        };
        own_file().filter(|path| !names_a_path && self.overrides.given.is_empty() && path.exists())
    }

    /// `file` is what the one at `path` holds, or is about to.
    fn resolve_file(
        &self,
        path: Option<PathBuf>,
        file: &ConfigFile,
        overrides: &Overrides,
        selection: Selection<'_>,
    ) -> Result<Resolved, Error> {
        let mut sources = trusted::configuration(path.as_deref());
        let mut settings = sources.clone();
        let configured = file.guests.iter().map(|(guest, _)| guest.clone()).collect();
        let (mut selected, known) = select(selection, configured, &mut sources)?;
        let mut warnings = check_names(overrides, &known, selection)?;
        selected.retain(|guest| overrides.only.is_empty() || overrides.only.contains(&guest.name));
        sources.extend(known.iter().filter_map(|guest| trusted::code_of(&guest.source)));

        match own_secrets::check_guest_names(&file.rules, &known) {
            Err(error) if self.has_callers => return Err(error),
            // `serve --http` may be given more guests than this command has.
            Err(error) => warnings.push(error.to_string()),
            Ok(()) => {}
        }

        let entries_of = |guest: &Named| -> Vec<Entry> {
            let own = file.guests.iter().filter(|(other, _)| other.name == guest.name);
            let own = own.flat_map(|(_, entries)| entries);
            let flags = overrides.for_guest(&guest.name).unscoped;
            file.defaults.iter().chain(own).cloned().chain(flags).collect()
        };
        let build = |guest: &Named| {
            own_secrets::build_shared(guest, entries_of(guest), &file.rules, &self.machine)
        };
        let mut builders: Vec<_> = selected.iter().map(build).collect::<Result<_, _>>()?;
        let folders = builders.iter().flat_map(SpecBuilder::folders_to_watch).collect();
        settings.extend(guard::files_of(&builders));
        sources.extend(guard::files_of(&builders));
        settings.extend(own_secrets::places(&file.rules));
        sources.extend(own_secrets::places(&file.rules));

        let trusted = [&sources[..], &self.trusted, &trusted::every_runners()].concat();
        // Other runners serve the rest of the file. Their own mistakes are for those to report.
        let is_absent = |guest: &&Named| !selected.iter().any(|other| other.name == guest.name);
        let absent = known.iter().filter(is_absent).filter_map(|guest| build(guest).ok());
        let absent: Vec<_> = absent.collect();
        warnings.extend(builders.iter().flat_map(SpecBuilder::warnings));
        warnings.extend(guard::protect(&mut builders, &absent, trusted)?);
        let passed_variables =
            builders.iter().flat_map(|builder| builder.passed_variables.clone()).collect();
        let (specs, problems) = builders.into_iter().map(SpecBuilder::finish).unzip();
        selected.retain(|guest| file.rules.secrets().any(|secret| secret.guest == guest.name));
        let guests = selected.iter().map(|guest| (guest.clone(), entries_of(guest))).collect();
        let own_secrets = OwnSecrets { guests };
        warnings.extend(own_secrets.warnings(&file.rules));
        let plan = Plan {
            specs,
            warnings,
            config: path,
            sources,
            settings,
            folders,
            passed_variables,
            rules: file.rules.clone(),
            own_secrets,
        };
        Ok(Resolved { plan, problems })
    }
}

/// Checks the names that `--guest` and `--for` give. Returns warnings.
fn check_names(
    overrides: &Overrides,
    known: &[Named],
    selection: Selection<'_>,
) -> Result<Vec<String>, Error> {
    let is_reload = matches!(selection, Selection::Remaining(_));
    let is_known = |name: &String| known.iter().any(|guest| guest.name == *name);
    let hint = |name| suggest(name, known.iter().map(|guest| guest.name.as_str()));
    let unknown = overrides.only.iter().filter(|name| !is_known(name));
    let mut unknown =
        unknown.map(|name| Error::UnknownGuest { name: name.clone(), hint: hint(name) });
    // One that has been removed must not take with it the others of a client's entry.
    if !is_reload
        && !overrides.only.iter().any(is_known)
        && let Some(error) = unknown.next()
    {
        return Err(error);
    }
    if !is_reload && let Some((name, _)) = overrides.scoped.iter().find(|(name, _)| !is_known(name))
    {
        return Err(Error::UnknownScope { name: name.clone(), hint: hint(name) });
    }
    Ok(unknown.map(|error| error.to_string()).collect())
}
