//! Finds the guests that the arguments name. MCP clients start us with no shell, so we expand.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::error::{BadValue, Error};
use crate::grants::Advice;
use crate::packages::{Ecosystem, Source};
use crate::protocol::Descriptions;

/// A guest's source, and the name that it goes by.
#[derive(Clone)]
pub(crate) struct Named {
    pub name: String,
    pub source: Source,
    /// What runner.lock has for its file.
    pub sha256: Option<String>,
    /// And for what a model reads of it.
    pub descriptions: Option<Arc<Descriptions>>,
    pub advice: Advice,
}

/// Stands for the project's folder in a folder, an argument or a variable.
pub(crate) const PROJECT: &str = "${project}";

/// Stands for the user's home folder in the same places.
pub(crate) const HOME: &str = "${home}";

/// In an argument, this and then `NAME}` stand for one of the guest's variables.
pub(crate) const VARIABLE: &str = "${var:";

impl Named {
    /// For one that is in no file.
    pub(crate) fn new(name: String, source: Source) -> Self {
        Self { name, source, sha256: None, descriptions: None, advice: Advice::default() }
    }
}

/// Whether this canonical path is a root, the home folder, or a folder that holds the home folder.
pub(crate) fn is_too_wide(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| fs::canonicalize(home).ok());
    folder.parent().is_none() || home.is_some_and(|home| home.starts_with(folder))
}

/// What `argument` names: a package, a remote server, a file, a folder of `.wasm` files, or a pattern.
pub(crate) fn find(argument: &Path, must_match: bool) -> Result<Vec<Source>, Error> {
    if let Some(source) = source(Path::new(""), argument) {
        return Ok(vec![source?]);
    }
    let unreadable = |error| Error::Search(argument.into(), error);
    let path = std::path::absolute(expand_home(argument)).map_err(unreadable)?;
    let found = matches(&path).map_err(unreadable)?;
    if found.is_empty() && must_match {
        let hint = other_spelling(argument, &path);
        let path = if path.is_dir() { path.join("*.wasm") } else { path };
        return Err(match hint {
            Some(hint) => Error::NearMatch { path, hint },
            None => Error::NoMatch(path),
        });
    }
    Ok(found.into_iter().map(Source::File).collect())
}

/// What to write instead of `argument`, which is at `path`, if it could be meant as a package or a remote server.
fn other_spelling(argument: &Path, path: &Path) -> Option<String> {
    let written = argument.to_string_lossy();
    let host = written.split('/').next().unwrap_or_default();
    let has_port = host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    if has_port || written.contains("://") || written.ends_with("/mcp") || written.ends_with("/sse")
    {
        return Some("if it is a remote server, begin its address with https:// or http://".into());
    } else if path.join("package.json").is_file() {
        return Some(format!("if it is an npm package, write npm:{}", path.display()));
    } else if ["pyproject.toml", "server.py"].iter().any(|file| path.join(file).is_file()) {
        return Some(format!("if it is a Python project, write pypi:{}", path.display()));
    }
    let is_published = |written: &String| {
        let source = Source::parse(written.as_ref()).and_then(Result::ok);
        source.is_some_and(|it| it.path().is_none()) && !written.ends_with(".wasm")
    };
    let written = Ecosystem::ALL.map(|it| format!("{}{}", it.prefix(), argument.display()));
    let written: Vec<_> = written.into_iter().filter(is_published).collect();
    (!written.is_empty() && !path.exists())
        .then(|| format!("if it is a package, write {}", written.join(" or ")))
}

/// `None` unless `argument` begins with `npm:` or `pypi:`, or is an address. A folder is relative to `base`.
pub(crate) fn source(base: &Path, argument: &Path) -> Option<Result<Source, BadValue>> {
    let parsed = Source::parse(argument)?.map_err(BadValue::from);
    Some(parsed.and_then(|it| it.map_path(|folder| resolve(base, &folder.to_string_lossy()))))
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
        "paths" => match Source::parse(value.as_ref()) {
            None => (0, value.len()),
            Some(Ok(source)) if source.path().is_some() => {
                (value.find(':').map_or(0, |at| at + 1), value.len())
            }
            Some(_) => return Ok(value.into()),
        },
        "config" | "project-dir" | "ca-file" | "browser-program" | "cache-dir" | "data-dir"
        | "artifact-dir" | "log-dir" | "record" => (0, value.len()),
        _ => return Ok(value.into()),
    };
    Ok([&value[..start], &change(&value[start..end])?, &value[end..]].concat())
}

/// Makes a path from a setting absolute.
pub(crate) fn resolve(base: &Path, text: &str) -> Result<PathBuf, BadValue> {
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

/// An absolute path as the value of a setting that holds on another machine of the user's.
pub(crate) fn with_tilde(path: &Path) -> Result<String, BadValue> {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    match home.and_then(|home| path.strip_prefix(home).ok()) {
        Some(inside) if inside.as_os_str().is_empty() => Ok("~".into()),
        Some(inside) => Ok(format!("~/{}", unicode(inside)?.replace(std::path::is_separator, "/"))),
        None => unicode(path),
    }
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
pub(crate) fn split_pattern(pattern: &Path) -> (&Path, &Path) {
    let base = pattern.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(Path::new(""));
    (base, pattern.strip_prefix(base).unwrap_or(pattern))
}
