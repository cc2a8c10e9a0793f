//! Finds the guests that the arguments name. MCP clients start us with no shell, so we expand.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::gateway::names;

/// A guest's file, and the name that it goes by.
#[derive(Clone)]
pub(crate) struct GuestFile {
    pub name: String,
    pub path: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("no guest matches {0}")]
    NoMatch(String),
    #[error("{} is several guests; name one file", .0.display())]
    Several(PathBuf),
    #[error("cannot look for guests in {}: {source}", .path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{} and {} would both be called `{prefix}`; rename one", .first.display(), .second.display())]
    SameName { first: PathBuf, second: PathBuf, prefix: String },
}

/// Each argument is a file, a folder of `.wasm` files, or a pattern. The result is sorted by name.
pub(crate) fn find_guests(arguments: &[PathBuf]) -> Result<Vec<GuestFile>, Error> {
    let mut guests = BTreeMap::<String, GuestFile>::new();
    for argument in arguments {
        let argument = expand_home(argument);
        let unreadable = |source| Error::Unreadable { path: argument.clone(), source };
        let resolved = std::path::absolute(&argument).map_err(unreadable)?;
        let found = matches(&argument).map_err(unreadable)?;
        if found.is_empty() {
            let shown = if resolved.is_dir() { resolved.join("*.wasm") } else { resolved };
            return Err(Error::NoMatch(shown.display().to_string()));
        }
        for path in found {
            let path = std::path::absolute(path).map_err(unreadable)?;
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let prefix = names::prefix(&name);
            let first = &guests
                .entry(prefix.clone())
                .or_insert(GuestFile { name, path: path.clone() })
                .path;
            if *first != path && fs::canonicalize(first).ok() != fs::canonicalize(&path).ok() {
                return Err(Error::SameName { first: first.clone(), second: path, prefix });
            }
        }
    }
    Ok(guests.into_values().collect())
}

/// Like [`find_guests`], for a command that takes one.
pub(crate) fn find_guest(argument: &Path) -> Result<GuestFile, Error> {
    let [guest] =
        find_guests(&[argument.into()])?.try_into().map_err(|_| Error::Several(argument.into()))?;
    Ok(guest)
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
        // Folders that exist are taken literally, even if their names hold brackets.
        let base = argument.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(Path::new(""));
        let rest = argument.strip_prefix(base).unwrap_or(argument);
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
