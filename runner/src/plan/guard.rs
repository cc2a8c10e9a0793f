//! Keeps a guest from what would let it reach past its grants, even where that lies within one.

use std::fs;
use std::path::{Path, PathBuf};

use super::error::Error;
use super::protected;
use super::route::Route;
use super::spec_builder::SpecBuilder;
use super::trusted::{Trusted, TrustedKind};
use crate::grants::{Folder, PathRule, Reason};
use crate::packages::Source;
use crate::recording::EXTENSION;

/// How many symbolic links in a row are followed.
const MAX_LINKS: u32 = 16;

/// Gives the guests that are `served` the rules that keep them from what is `trusted`, and from the
/// secrets of the `absent` ones. Refuses a grant of such a thing itself. Returns warnings.
pub(super) fn protect(
    served: &mut [SpecBuilder<'_>],
    absent: &[SpecBuilder<'_>],
    mut trusted: Vec<Trusted>,
) -> Result<Vec<String>, Error> {
    if served.iter().chain(absent).all(|builder| places_of(builder).is_empty()) {
        return Ok(Vec::new());
    }
    let spelled: Vec<_> = served.iter().flat_map(|builder| builder.folders.clone()).collect();
    let with_route = |trusted: Trusted| (Route::of(&trusted.path), trusted);
    let own_files: Vec<_> = files_of(served).into_iter().map(with_route).collect();
    for builder in absent {
        check(builder, &own_files, &spelled)?;
    }
    trusted.extend(files_of(absent));
    let trusted: Vec<_> = trusted.into_iter().map(with_route).collect();
    let mut warnings = Vec::new();
    for builder in served {
        warnings.extend(check(builder, &trusted, &spelled)?);
        add_rules(builder, &trusted);
    }
    warnings.dedup();
    Ok(warnings)
}

/// The secrets and the certificates that were read for these guests.
pub(super) fn files_of(builders: &[SpecBuilder<'_>]) -> Vec<Trusted> {
    builders.iter().flat_map(|builder| builder.files.clone()).collect()
}

/// `spelled` is every served guest's folders, as they were spelled. Returns warnings.
fn check(
    builder: &SpecBuilder<'_>,
    trusted: &[(Route, Trusted)],
    spelled: &[PathBuf],
) -> Result<Vec<String>, Error> {
    let guest = &builder.spec.sandbox.name;
    let mut warnings = Vec::new();
    for Folder { host: folder, writable, is_file, .. } in &builder.grants.folders {
        let granted = trusted.iter().filter(|(route, _)| folder.starts_with(&route.end));
        for (_, Trusted { path, what, kind, .. }) in granted {
            match (kind, writable) {
                (TrustedKind::Own, false) => {
                    return Err(Error::Reveals {
                        guest: guest.clone(),
                        folder: folder.clone(),
                        what,
                    });
                }
                (TrustedKind::Own | TrustedKind::Secret | TrustedKind::Settings, true) => {
                    let (guest, folder, path) = (guest.clone(), folder.clone(), path.clone());
                    return Err(Error::Exposes { guest, folder, what, path });
                }
                (TrustedKind::Code, true) if builder.spec.source.path() == Some(path) => {}
                (TrustedKind::Code, true) => warnings.push(format!(
                    "{guest} is granted {what}, {}, and so can run code with that guest's grants",
                    path.display()
                )),
                (TrustedKind::CodeMatching(_), _) | (_, false) => {}
            }
        }
        // A guest could have left the link there on an earlier run.
        let is_planted = |path: &&Path| {
            path.is_symlink()
                && path.parent().is_some_and(|parent| passes_through(parent, folder, MAX_LINKS))
        };
        let planted = spelled.iter().flat_map(|path| path.ancestors()).find(is_planted);
        if let Some(link) = planted.filter(|_| *writable && !is_file) {
            return Err(Error::PlantedLink { guest: guest.clone(), link: link.into() });
        }
    }
    Ok(warnings)
}

/// It gets only those that bear on its own folders, since a change to its rules restarts it.
fn add_rules(builder: &mut SpecBuilder<'_>, trusted: &[(Route, Trusted)]) {
    let places = places_of(builder);
    let writable: Vec<&Path> =
        places.iter().filter(|(_, is_writable)| *is_writable).map(|(path, _)| &**path).collect();
    let mut rules: Vec<_> =
        trusted.iter().flat_map(|(route, trusted)| rules_for(route, trusted)).collect();
    if cfg!(target_os = "linux") {
        // The runner's are among them, with every guest's secrets.
        let reason = Reason::RunnersOwn("the memory and the variables of a process");
        rules.extend(PathRule::at("/proc".as_ref(), reason).join("[0-9]*"));
    }
    rules.extend(PathRule::anywhere(&format!("*.{EXTENSION}"), Reason::RunnersOwn("a recording")));
    if !writable.is_empty() {
        rules.extend(protected::rules(&writable));
    }
    for rule in rules {
        let is_needed = |(path, is_writable): &(PathBuf, bool)| {
            (*is_writable || rule.reason.hides()) && rule.bears_on(path)
        };
        if places.iter().any(is_needed) && !builder.grants.path_rules.contains(&rule) {
            builder.grants.path_rules.push(rule);
        }
    }
}

fn rules_for(route: &Route, Trusted { what, kind, .. }: &Trusted) -> Vec<PathRule> {
    match kind {
        TrustedKind::Own => route.rules(Reason::RunnersOwn(what)),
        TrustedKind::Secret => route.rules(Reason::Secret),
        TrustedKind::Settings => route.rules(Reason::RunnerTrusts(what)),
        TrustedKind::Code => route.rules(Reason::RunsCode(what)),
        TrustedKind::CodeMatching(pattern) => {
            let whole = PathRule::at(&route.end, Reason::RunsCode(what));
            let mut rules = route.rules_for_the_way(&whole.reason);
            rules.push(whole.clone().join(pattern).unwrap_or(whole));
            rules
        }
    }
}

/// The canonical folders of the user's in which a guest has anything, each with whether it can write there.
fn places_of(builder: &SpecBuilder<'_>) -> Vec<(PathBuf, bool)> {
    let granted =
        builder.grants.folders.iter().map(|grant| (grant.host_folder().into(), grant.writable));
    let package = match &builder.spec.source {
        Source::Package(_) => {
            builder.spec.source.path().and_then(|path| fs::canonicalize(path).ok())
        }
        Source::File(_) | Source::Remote(_) => None,
    };
    granted.chain(package.map(|path| (path, false))).collect()
}

/// Whether reaching `path` takes any step inside `root`, which is canonical.
fn passes_through(path: &Path, root: &Path, links: u32) -> bool {
    // `root/..` is not inside: what a folder's parent is cannot be changed from within it.
    let is_left_at_once =
        |step: &Path| path.strip_prefix(step).is_ok_and(|rest| rest.starts_with(".."));
    path.ancestors().any(|step| {
        let target = fs::read_link(step)
            .ok()
            .filter(|_| links > 0)
            .map(|target| step.with_file_name("").join(target));
        fs::canonicalize(step)
            .is_ok_and(|real| real.starts_with(root) && !(real == root && is_left_at_once(step)))
            || target.is_some_and(|target| passes_through(&target, root, links - 1))
    })
}
