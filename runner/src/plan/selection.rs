//! Which guests a command is about.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::error::Error;
use super::trusted::{self, Trusted};
use crate::config::{self, Named, paths, suggest};
use crate::packages::Source;
use crate::protocol::names;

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

/// The guests that were asked for, and all that are known of.
pub(super) fn select(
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
                    return Err(config::Error::NearMatch { path: name.into(), hint }.into());
                }
                None => (vec![name.into()], true),
            }
        }
    };
    let mut found = Vec::new();
    for argument in &arguments {
        if Source::parse(argument).is_none() {
            sources.push(trusted::place_of(argument));
        }
        let follows_package = matches!(found.last(), Some(Source::Package(_)));
        found.extend(paths::find(argument, must_match).map_err(|error| match error {
            config::Error::NoMatch(path) | config::Error::NearMatch { path, .. }
                if follows_package =>
            {
                let hint = "if it is the package's argument, write --arg before it".into();
                config::Error::NearMatch { path, hint }
            }
            other => other,
        })?);
    }
    let known = merge(configured, &found)?;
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

/// Adds `found` to the configured guests, each under its usual name. The result is sorted by name.
fn merge(configured: Vec<Named>, found: &[Source]) -> Result<Vec<Named>, Error> {
    let is_new = |source: &&Source| !configured.iter().any(|guest| guest.source.is_same(source));
    let named = |source: &Source| Named::new(source.default_name(), source.clone());
    let mut guests = BTreeMap::<String, Named>::new();
    for guest in configured.iter().cloned().chain(found.iter().filter(is_new).map(named)) {
        let prefix = names::prefix(&guest.name);
        let first = guests.entry(prefix.clone()).or_insert(guest.clone());
        if first.name != guest.name || !first.source.is_same(&guest.source) {
            let remedy = match guest.source {
                Source::File(_) => "rename one",
                Source::Package(_) | Source::Remote(_) => {
                    "give one another name with `runner add --name`"
                }
            };
            let (first, second) = (first.source.to_string(), guest.source.to_string());
            return Err(Error::SameName { first, second, name: prefix, remedy });
        }
    }
    Ok(guests.into_values().collect())
}
