//! Gives a guest the secrets of one caller, in place of those that all would share.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::applying::apply_all;
use super::error::{Error, Missing, Problem};
use super::machine::Machine;
use super::spec_builder::SpecBuilder;
use super::trusted::Trusted;
use crate::callers::{Caller, CallerKind, OwnSecret, Rules};
use crate::config::{Entry, Grant, Named, SUBJECT, Setting, TOKEN, suggest};
use crate::grants::{Grants, HeldSecret};
use crate::guest::Spec;

/// All the settings of each guest for which a rule has a secret.
#[derive(Default)]
pub(crate) struct OwnSecrets {
    pub(super) guests: Vec<(Named, Vec<Entry>)>,
}

impl OwnSecrets {
    /// `shared` with these secrets. If a file is not there, the guest cannot start, and never gets
    /// the shared secret instead. With no `caller` it has stand-ins, for a trial of whether it starts.
    pub(crate) fn apply(
        &self,
        shared: &Spec,
        secrets: &[&OwnSecret],
        caller: Option<&Caller>,
    ) -> Spec {
        let is_it = |(guest, _): &&(Named, _)| guest.name == shared.sandbox.name;
        let Some((guest, entries)) = self.guests.iter().find(is_it) else { return shared.clone() };
        let mut entries = entries.clone();
        let mut sources = BTreeMap::new();
        for secret in secrets {
            let variable = &secret.variable;
            let file = caller.and_then(|caller| file_of(secret, caller));
            let entry = match (caller, &file) {
                (_, Some(file)) => {
                    Entry::flag("secret-file", format!("{variable}={}", file.display()))
                }
                (Some(_), None) => Entry::flag("env", format!("{variable}=")),
                (None, None) => {
                    let stand_in = HeldSecret::stand_in_for(variable, "");
                    Entry::flag("env", format!("{variable}={stand_in}"))
                }
            };
            entries.retain(|entry| variable_of(entry).as_ref() != Some(variable));
            entries.push(Entry { origin: secret.origin.clone(), ..entry });
            sources.insert(variable.clone(), file.unwrap_or(secret.file.clone()));
        }

        let mut spec = Spec { own_secrets: sources, ..shared.clone() };
        let (own, problems) = match apply_all(guest, &entries, &Machine::default()) {
            Ok(builder) => builder.finish(),
            Err(error) => return Spec { unmet: Some(error.to_string()), ..spec },
        };
        // Its folders stay as they were when the plan checked them.
        let Grants { env, args, secrets, held, .. } = Arc::unwrap_or_clone(own.sandbox.grants);
        let shared_grants = Arc::unwrap_or_clone(spec.sandbox.grants);
        let has_folders = !shared_grants.folders.is_empty();
        spec.sandbox.grants = Grants { env, args, secrets, held, ..shared_grants }.into();
        let stops_it =
            |problem: &&Problem| !(has_folders && matches!(problem.missing, Missing::Folder(..)));
        let absent = caller.and_then(|caller| absent_secret(&spec, caller));
        spec.unmet = absent.or(problems.iter().find(stops_it).map(Problem::to_string));
        spec
    }

    /// With a slip in a variable's name, every caller would go on using the shared secret.
    pub(super) fn warnings(&self, rules: &Rules) -> Vec<String> {
        let warning = |secret: &OwnSecret| {
            let (_, entries) = self.guests.iter().find(|(guest, _)| guest.name == secret.guest)?;
            let OwnSecret { origin, guest, variable, .. } = secret;
            let is_own = |name: &String| {
                rules.secrets().any(|own| own.guest == *guest && own.variable == *name)
            };
            let shared = entries.iter().filter(|entry| entry.key.name == "secret-file");
            let shared = shared.filter_map(variable_of).find(|name| !is_own(name))?;
            let is_new = !entries.iter().filter_map(variable_of).any(|name| name == *variable);
            is_new.then(|| {
                format!("{origin}: {guest} gets each caller's {variable}, and still the {shared} that all share")
            })
        };
        rules.secrets().filter_map(warning).collect()
    }
}

/// The guest as it is for a caller to whom no rule gives a secret. Its settings may name a variable
/// that only rules give, and it then starts only for those who have one.
pub(super) fn build_shared<'a>(
    guest: &Named,
    mut entries: Vec<Entry>,
    rules: &Rules,
    machine: &'a Machine,
) -> Result<SpecBuilder<'a>, Error> {
    apply_all(guest, &entries, machine).or_else(|error| {
        let own: Vec<_> = rules.secrets().filter(|secret| secret.guest == guest.name).collect();
        let Some(first) = own.first() else { return Err(error) };
        entries.extend(own.iter().map(|own| Entry::flag("env", format!("{}=", own.variable))));
        let mut builder = apply_all(guest, &entries, machine)?;
        let missing = Missing::SharedSecret(first.variable.clone());
        builder.problems.insert(0, Problem { origin: first.origin.clone(), missing });
        Ok(builder)
    })
}

/// What the caller is told if its file is missing or empty. Only the log has the path.
fn absent_secret(spec: &Spec, caller: &Caller) -> Option<String> {
    let has_value = |variable: &String| {
        spec.sandbox.grants.env.iter().any(|(name, value)| name == variable && !value.is_empty())
    };
    let (variable, file) = spec.own_secrets.iter().find(|(variable, _)| !has_value(variable))?;
    let (guest, file) = (&*spec.sandbox.name, file.display());
    tracing::warn!(guest, "found no {variable} for {caller} in {file}");
    Some(format!(
        "there is no file with the {variable} of {caller}; whoever runs the runner can add one"
    ))
}

/// The files of callers' secrets, or the folders that they are in.
pub(super) fn places(rules: &Rules) -> impl Iterator<Item = Trusted> {
    rules.secrets().map(|secret| match placeholder_in(&secret.file) {
        Some((named, ..)) => Trusted::tree(named.parent().unwrap_or(named), "callers' secrets"),
        None => Trusted::file(&secret.file, "a caller's secret"),
    })
}

/// A misspelt name would shut callers out, or leave them with the shared secret.
pub(super) fn check_guest_names(rules: &Rules, known: &[Named]) -> Result<(), Error> {
    let names = || known.iter().map(|guest| guest.name.as_str());
    let unknown = |origin: &str, name: &str| Error::UnknownInRule {
        origin: origin.into(),
        name: name.into(),
        hint: suggest(name, names()),
    };
    for rule in &rules.0 {
        let mut patterns = rule.guests.iter().flatten();
        if let Some(pattern) = patterns.find(|pattern| !names().any(|name| pattern.matches(name))) {
            return Err(unknown(&rule.origin, pattern.as_str()));
        }
    }
    let stray = rules.secrets().find(|secret| !names().any(|name| name == secret.guest));
    stray.map_or(Ok(()), |secret| Err(unknown(&secret.origin, &secret.guest)))
}

fn variable_of(entry: &Entry) -> Option<String> {
    match entry.setting().ok()? {
        Setting::Grant(Grant::Variable { name, .. } | Grant::SecretFile { name, .. }) => Some(name),
        _ => None,
    }
}

fn file_of(secret: &OwnSecret, caller: &Caller) -> Option<PathBuf> {
    let Some((named, placeholder, kind)) = placeholder_in(&secret.file) else {
        return Some(secret.file.clone()).filter(|file| file.exists());
    };
    let name = caller.name_as(kind).filter(|name| !name.starts_with('.'))?;
    let wanted = named.file_name()?.to_str()?.replace(placeholder, name);
    // It is looked for in the listing. A name then cannot lead out of the folder, nor to the file
    // of somebody whose name differs only in case.
    let mut listing = fs::read_dir(named.parent()?).ok()?.flatten();
    let mut file = listing.find(|entry| entry.file_name() == *wanted)?.path();
    file.extend(secret.file.strip_prefix(named).ok()?);
    Some(file).filter(|file| file.exists())
}

/// The part of `path` that ends with the name that has a placeholder, and whom that stands for.
fn placeholder_in(path: &Path) -> Option<(&Path, &'static str, CallerKind)> {
    let kinds = [(TOKEN, CallerKind::Token), (SUBJECT, CallerKind::Subject)];
    path.ancestors().find_map(|part| {
        let name = part.file_name()?.to_str()?;
        let (placeholder, kind) = kinds.into_iter().find(|(text, _)| name.contains(text))?;
        Some((part, placeholder, kind))
    })
}
