//! Finds out whether a server has a newer release than the one that was chosen, and why that was not.
//!
//! uv takes an older release in silence, and has no command that lists them. So it is asked for a newer
//! one, and if it has none to give, its explanation is read.

use super::resolution::{Newest, Resolution, Versions, Wanted};
use super::uv::{BEYOND_ALL, Failure, Uv, held_in, lacks_wheel, numbers_of};
use crate::packages::spelling::python_name;

const NO_WHEEL: &str = "has no wheel for Python 3.14, and none is built from source";

/// Records the newest release in `resolution`. If that can run after all, it is taken.
pub(super) fn compare(
    uv: &Uv<'_>,
    wanted: &Wanted,
    resolution: &mut Resolution,
) -> Result<(), Failure> {
    let Some(name) = &wanted.published else { return Ok(()) };
    let Some(chosen) = resolution.version_of(name) else { return Ok(()) };
    let Some(version) = newest_after(uv, wanted, name, chosen)? else { return Ok(()) };
    let requirements = [wanted.requirements(), vec![format!("{name}=={version}")]].concat();
    match uv.resolve(&requirements, &[], &Versions::new()) {
        Ok(packages) => resolution.packages = packages,
        Err(Failure::Unsatisfiable(log)) => {
            let reason = reason(&log, name, &version, &wanted.with);
            resolution.newest = Some(Newest { version, reason });
        }
        Err(other) => return Err(other),
    }
    Ok(())
}

/// The newest release that is allowed, with a wheel or without, if that is later than `chosen`.
fn newest_after(
    uv: &Uv<'_>,
    wanted: &Wanted,
    name: &str,
    chosen: &str,
) -> Result<Option<String>, Failure> {
    let mut allowed = wanted.requirements();
    allowed.retain(|requirement| python_name(requirement) == name);
    let after = |version: &str| {
        // A local version, such as 1.0+cpu, cannot follow `>`.
        let public = version.split('+').next().unwrap_or(version);
        uv.resolve_alone(&[&allowed[..], &[format!("{name}>{public}")]].concat())
    };
    let mut with_wheel = None;
    let mut answer = after(chosen);
    if let Some(entry) = answer.as_ref().ok().and_then(|packages| packages.get(name)) {
        let version = entry.version.clone();
        answer = after(&version);
        with_wheel = Some(version);
    }
    match answer {
        Err(Failure::Unsatisfiable(log)) if lacks_wheel(&log) || needs_other_python(&log) => {
            Ok(newest_unusable(uv, name, &log).or(with_wheel))
        }
        Err(other @ Failure::Other(_)) => Err(other),
        _ => Ok(with_wheel),
    }
}

/// `log` says that some releases cannot be used, as `NAME==1`, `NAME>=1,<=2` or `NAME>=1`. The last of
/// those reaches to the newest of all.
fn newest_unusable(uv: &Uv<'_>, name: &str, log: &str) -> Option<String> {
    let words: Vec<_> = log.split(' ').collect();
    let is_subject = |next: &[&str]| matches!(next, ["has", "no", ..] | ["depends", "on", ..]);
    let mut versions = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let Some(range) = word.strip_prefix(name) else { continue };
        if let Some(exact) = range.strip_prefix("==") {
            versions.push(exact.trim_end_matches([',', '.']).to_owned());
        } else if let Some(range) = range.strip_prefix(">=") {
            match range.split_once(",<=") {
                Some((_, last)) => versions.push(last.into()),
                None if is_subject(&words[index + 1..]) => {
                    versions.extend(last_of_all(uv, name).into_iter().chain([range.into()]));
                }
                None => {}
            }
        }
    }
    versions
        .into_iter()
        .filter_map(|version| Some((numbers_of(&version)?, version)))
        .max()
        .map(|(_, version)| version)
}

/// Asked for what cannot exist, uv says "only NAME<=VERSION is available".
fn last_of_all(uv: &Uv<'_>, name: &str) -> Option<String> {
    let Err(Failure::Unsatisfiable(log)) = uv.resolve_alone(&[format!("{name}>{BEYOND_ALL}")])
    else {
        return None;
    };
    let (_, rest) = log.split_once(&format!("only {name}<="))?;
    rest.split(' ').next().map(String::from)
}

/// `log` says why that version of the package called `name` cannot be resolved.
fn reason(log: &str, name: &str, version: &str, with: &[String]) -> String {
    if let Some((native, held)) = held_in(log).as_deref().and_then(|held| held.split_once("==")) {
        return format!("{version} needs another version of {native} than the runtime's {held}");
    }
    if lacks_wheel(log) {
        return match without_wheel(log).filter(|package| package != name) {
            Some(package) => format!("{version} needs {package}, which {NO_WHEEL}"),
            None => format!("{version} {NO_WHEEL}"),
        };
    }
    if needs_other_python(log) {
        return format!("{version} needs another version of Python than the runtime's 3.14");
    }
    match with {
        [] => format!("no versions of what {version} needs go together"),
        _ => format!("what {version} needs cannot be had together with {}", with.join(", ")),
    }
}

/// The package in "NAME==1 has no usable wheels", or in "all versions of NAME have no usable wheels".
fn without_wheel(log: &str) -> Option<String> {
    let end = log.find(" no usable wheels").or_else(|| log.find(" no wheels with"))?;
    Some(python_name(log[..end].rsplit(' ').nth(1)?)).filter(|name| !name.is_empty())
}

fn needs_other_python(log: &str) -> bool {
    log.contains("does not satisfy Python")
}
