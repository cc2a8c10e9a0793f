//! Gives a guest the secrets of one caller, in place of those that all would share.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::applying::apply_all;
use super::error::{Error, Missing, Problem};
use super::machine::Machine;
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
        let mut absent = Vec::new();
        for secret in secrets {
            let variable = &secret.variable;
            entries.retain(|entry| !gives(entry, variable));
            absent.retain(|(name, _)| name != variable);
            let entry = match caller.map(|caller| file_of(secret, caller).ok_or(caller)) {
                Some(Ok(file)) => {
                    Entry::flag("secret-file", format!("{variable}={}", file.display()))
                }
                Some(Err(caller)) => {
                    let missing = Missing::OwnSecret(variable.clone(), caller.to_string());
                    absent.push((
                        variable.clone(),
                        Problem { origin: secret.origin.clone(), missing },
                    ));
                    // A reload takes an empty variable for the secret's being revoked.
                    Entry::flag("env", format!("{variable}="))
                }
                None => {
                    let stand_in = HeldSecret::stand_in_for(variable, "");
                    Entry::flag("env", format!("{variable}={stand_in}"))
                }
            };
            entries.push(Entry { origin: secret.origin.clone(), ..entry });
        }

        let mut spec = shared.clone();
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
            |problem: &Problem| !(has_folders && matches!(problem.missing, Missing::Folder(..)));
        let mut problems = absent.into_iter().map(|(_, problem)| problem).chain(problems);
        spec.unmet = problems.find(stops_it).map(|problem| problem.to_string());
        spec
    }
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

fn gives(entry: &Entry, variable: &str) -> bool {
    matches!(
        entry.setting(),
        Ok(Setting::Grant(Grant::Variable { name, .. } | Grant::SecretFile { name, .. }))
            if name == variable
    )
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
