//! Finds the guests that the arguments name. MCP clients start us with no shell, so we expand.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::error::{BadValue, Error};
use super::trusted::{Trusted, TrustedKind};
use crate::grants::Advice;
use crate::packages::{Ecosystem, Source};
use crate::protocol::{Descriptions, names};

/// A guest's source, and the name that it goes by.
#[derive(Clone)]
pub(super) struct Named {
    pub name: String,
    pub source: Source,
    /// What runner.lock has for its file.
    pub sha256: Option<String>,
    /// And for what a model reads of it.
    pub descriptions: Option<Arc<Descriptions>>,
    pub advice: Advice,
}

/// Stands for [`project`] in a folder, an argument or a variable.
pub(crate) const PROJECT: &str = "${project}";

impl Named {
    /// For one that is in no file.
    pub(super) fn new(name: String, source: Source) -> Self {
        Self { name, source, sha256: None, descriptions: None, advice: Advice::default() }
    }
}

/// The folder that the runner was started in, unless that is too wide to be a project. Clients that
/// have no project start their servers in the root or the home folder.
pub(super) fn project() -> Option<PathBuf> {
    fs::canonicalize(".").ok().filter(|folder| !is_too_wide(folder))
}

/// Whether this canonical path is a root, the home folder, or a folder that holds the home folder.
pub(crate) fn is_too_wide(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| fs::canonicalize(home).ok());
    folder.parent().is_none() || home.is_some_and(|home| home.starts_with(folder))
}

/// What `argument` names: a package, a file, a folder of `.wasm` files, or a pattern.
pub(super) fn find(argument: &Path, must_match: bool) -> Result<Vec<Source>, Error> {
    if let Some(package) = package(Path::new(""), argument) {
        return Ok(vec![package?]);
    }
    let unreadable = |error| Error::Search(argument.into(), error);
    let path = std::path::absolute(expand_home(argument)).map_err(unreadable)?;
    let found = matches(&path).map_err(unreadable)?;
    if found.is_empty() && must_match {
        let hint = as_package(argument, &path);
        let path = if path.is_dir() { path.join("*.wasm") } else { path };
        return Err(match hint {
            Some(hint) => Error::NearMatch { path, hint },
            None => Error::NoMatch(path),
        });
    }
    Ok(found.into_iter().map(Source::File).collect())
}

/// What to write instead of `argument`, which is at `path`, if it could be meant as a package.
fn as_package(argument: &Path, path: &Path) -> Option<String> {
    if path.join("package.json").is_file() {
        return Some(format!("if it is an npm package, write npm:{}", path.display()));
    } else if ["pyproject.toml", "server.py"].iter().any(|file| path.join(file).is_file()) {
        return Some(format!("if it is a Python project, write pypi:{}", path.display()));
    }
    let is_published = |written: &String| {
        let source = Source::package(written.as_ref()).and_then(Result::ok);
        source.is_some_and(|it| it.path().is_none()) && !written.ends_with(".wasm")
    };
    let written = Ecosystem::ALL.map(|it| format!("{}{}", it.prefix(), argument.display()));
    let written: Vec<_> = written.into_iter().filter(is_published).collect();
    (!written.is_empty() && !path.exists())
        .then(|| format!("if it is a package, write {}", written.join(" or ")))
}

/// `None` unless `argument` begins with `npm:` or `pypi:`. A folder is relative to `base`.
pub(super) fn package(base: &Path, argument: &Path) -> Option<Result<Source, BadValue>> {
    let parsed = Source::package(argument)?.map_err(BadValue::from);
    Some(parsed.and_then(|it| it.map_path(|folder| resolve(base, &folder.to_string_lossy()))))
}

/// Where a file would have to be put for `argument` to name it.
pub(super) fn place(argument: &Path) -> Trusted {
    const GUESTS: &str = "a guest's code";
    let path = Trusted::file(&expand_home(argument), GUESTS).path;
    if path.is_dir() {
        return Trusted::file(&path, GUESTS).of_kind(TrustedKind::CodeMatching("*.wasm".into()));
    } else if path.exists() || !path.to_string_lossy().contains(['*', '?', '[']) {
        return Trusted::file(&path, GUESTS).of_kind(TrustedKind::Code);
    }
    match split_pattern(&path) {
        (base, rest) if rest.components().count() > 1 => {
            Trusted::tree(base, GUESTS).of_kind(TrustedKind::Settings)
        }
        (base, rest) => Trusted::file(base, GUESTS)
            .of_kind(TrustedKind::CodeMatching(rest.to_string_lossy().into())),
    }
}

/// Adds `found` to the configured guests, each under its usual name. The result is sorted by name.
pub(super) fn merge(configured: Vec<Named>, found: &[Source]) -> Result<Vec<Named>, Error> {
    let is_new = |source: &&Source| !configured.iter().any(|guest| guest.source.is_same(source));
    let named = |source: &Source| Named::new(source.default_name(), source.clone());
    let mut guests = BTreeMap::<String, Named>::new();
    for guest in configured.iter().cloned().chain(found.iter().filter(is_new).map(named)) {
        let prefix = names::prefix(&guest.name);
        let first = guests.entry(prefix.clone()).or_insert(guest.clone());
        if first.name != guest.name || !first.source.is_same(&guest.source) {
            let remedy = match guest.source {
                Source::File(_) => "rename one",
                Source::Package(_) => "give one another name with `runner add --name`",
            };
            let (first, second) = (first.source.to_string(), guest.source.to_string());
            return Err(Error::SameName { first, second, name: prefix, remedy });
        }
    }
    Ok(guests.into_values().collect())
}

/// The value of a flag, with the path in it, if it has one, put through `change`.
pub(crate) fn map_path_in<E>(
    flag: &str,
    value: &str,
    change: impl FnOnce(&str) -> Result<String, E>,
) -> Result<String, E> {
    let (start, end) = match flag {
        "dir" | "dir-rw" => (0, value.rfind("::").unwrap_or(value.len())),
        "secret-file" => (value.find('=').map_or(0, |at| at + 1), value.len()),
        "paths" => match Source::package(value.as_ref()) {
            None => (0, value.len()),
            Some(Ok(source)) if source.path().is_some() => {
                (value.find(':').map_or(0, |at| at + 1), value.len())
            }
            Some(_) => return Ok(value.into()),
        },
        "config" | "ca-file" | "cache-dir" | "data-dir" | "artifact-dir" | "log-dir" => {
            (0, value.len())
        }
        _ => return Ok(value.into()),
    };
    Ok([&value[..start], &change(&value[start..end])?, &value[end..]].concat())
}

/// Makes a path from a setting absolute.
pub(super) fn resolve(base: &Path, text: &str) -> Result<PathBuf, BadValue> {
    if text.is_empty() {
        return Err(BadValue::EmptyPath);
    } else if text.contains(char::is_control) {
        return Err(BadValue::ControlInPath);
    }
    std::path::absolute(base.join(expand_home(text.as_ref()))).map_err(BadValue::Path)
}

/// A path as the value of a setting.
pub(crate) fn unicode(path: &Path) -> Result<String, BadValue> {
    path.to_str().map(String::from).ok_or_else(|| BadValue::NotUnicode(path.into()))
}

/// Replaces a leading `~` with the user's home folder.
pub(crate) fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

fn matches(argument: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found: Vec<PathBuf> = if argument.is_dir() {
        let entries = fs::read_dir(argument)?
            .map(|entry| Ok(entry?.path()))
            .collect::<io::Result<Vec<_>>>()?;
        let is_wasm =
            |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("wasm"));
        entries.into_iter().filter(is_wasm).collect()
    } else if argument.exists() {
        return Ok(vec![argument.into()]);
    } else {
        let (base, rest) = split_pattern(argument);
        let pattern = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(rest);
        glob::glob(&pattern.to_string_lossy())
            .map_err(io::Error::other)?
            .filter_map(Result::ok)
            .collect()
    };
    // As a shell would, and because macOS leaves `._NAME.wasm` beside files on foreign disks.
    let is_hidden =
        |path: &Path| path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."));
    found.retain(|path| !is_hidden(path) && !path.is_dir());
    found.sort();
    Ok(found)
}

/// Folders that exist are taken literally, even if their names hold brackets.
fn split_pattern(pattern: &Path) -> (&Path, &Path) {
    let base = pattern.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(Path::new(""));
    (base, pattern.strip_prefix(base).unwrap_or(pattern))
}
