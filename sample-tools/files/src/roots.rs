//! The granted folders, and paths within them.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use guest_sdk::{Error, Folder, Result, folders, tool};

use crate::{folder, spelling};

const NO_GRANT: &str = "No folder is granted. The user can grant one by starting the runner with \
    --dir FOLDER, or with --dir-rw FOLDER to allow changes.";

const MAX_LINKS: usize = 16;

/// The most near matches that an error lists.
const MAX_LISTED: usize = 10;

/// Where systems keep their users' home folders, as the runner shows them.
const HOMES: [&str; 3] = ["/home", "/Users", "/c/Users"];

pub(crate) struct Roots(Vec<Folder>);

/// Lists the folders that can be reached, and says which can be changed.
#[tool(read_only, open_world = false)]
pub(crate) fn roots(roots: &Roots) -> Result<String> {
    roots.first()?;
    Ok(roots.describe())
}

impl Roots {
    pub(crate) fn granted() -> Self {
        Self(folders())
    }

    pub(crate) fn is_any_writable(&self) -> bool {
        self.0.iter().any(|root| root.writable)
    }

    /// `path`, or with none, every root.
    pub(crate) fn resolve_or_all(&self, path: Option<&str>) -> Result<Vec<PathBuf>> {
        self.first()?;
        match path {
            Some(path) => Ok(vec![self.resolve(path)?]),
            None => Ok(self.0.iter().map(|root| root.path.clone()).collect()),
        }
    }

    /// A path to read. A name that is not there stands for the one name that looks like it.
    pub(crate) fn resolve(&self, text: &str) -> Result<PathBuf> {
        let path = self.as_stored(&self.absolute(text)?)?;
        self.require_granted(text, &path)?;
        Ok(path)
    }

    /// The very path that is named. If that is not there and one that looks like it is, this
    /// fails, since either changing that one or making its twin could be a mistake.
    pub(crate) fn resolve_to_change(&self, text: &str) -> Result<PathBuf> {
        let path = self.absolute(text)?;
        let stored = self.as_stored(&path)?;
        self.require_writable(text, &stored)?;
        if stored != path {
            return Err(format!(
                "Nothing was changed: {} is not there, but a name that looks like it is. If you \
                mean that one, give this path, written here as JSON: {}",
                path.display(),
                spelling::escaped(&stored)
            )
            .into());
        }
        Ok(path)
    }

    /// Where `from` is to be moved. That may be another spelling of its own name.
    pub(crate) fn resolve_destination(&self, text: &str, from: &Path) -> Result<PathBuf> {
        let path = self.absolute(text)?;
        if path.parent() == from.parent() && self.as_stored(&path)? == from {
            self.require_writable(text, &path)?;
            return Ok(path);
        }
        self.resolve_to_change(text)
    }

    /// The file whose content is to change, with no link left in its path.
    pub(crate) fn resolve_to_write(&self, text: &str) -> Result<PathBuf> {
        let steps = |path: &Path| path.iter().rev().map(PathBuf::from).collect::<Vec<_>>();
        let (mut rest, mut links) = (steps(&self.resolve_to_change(text)?), 0);
        let mut real = PathBuf::new();
        while let Some(step) = rest.pop() {
            let next = tidied(&real.join(step));
            if !next.is_symlink() {
                real = next;
            } else if links < MAX_LINKS {
                links += 1;
                rest.extend(steps(&fs::read_link(&next).map_err(about(&next))?));
            } else {
                return Err(format!("{text} is a link that leads round in a circle.").into());
            }
        }
        self.resolve_to_change(&real.to_string_lossy())
    }

    pub(crate) fn resolve_to_remove(&self, text: &str) -> Result<PathBuf> {
        let path = self.resolve_to_change(text)?;
        match self.0.iter().find(|root| root.path.starts_with(&path)) {
            Some(root) => {
                Err(format!("{} is a granted folder, and stays where it is.", root.path.display())
                    .into())
            }
            None => Ok(path),
        }
    }

    /// A relative path starts at the first root.
    fn absolute(&self, text: &str) -> Result<PathBuf> {
        let path = match Path::new(&from_windows(text)).strip_prefix("~") {
            Ok(rest) => self.home()?.join(rest),
            Err(_) => self.first()?.path.join(from_windows(text)),
        };
        Ok(tidied(&path))
    }

    /// The sandbox confines us; this only explains it.
    fn require_granted(&self, text: &str, path: &Path) -> Result<&Folder> {
        self.root_of(path).ok_or_else(|| {
            let roots = self.describe();
            format!("{text} is outside the granted folders; the user can grant more with --dir. They are:\n{roots}").into()
        })
    }

    fn require_writable(&self, text: &str, path: &Path) -> Result<()> {
        let root = self.require_granted(text, path)?;
        if !root.writable {
            let shown = root.path.display();
            return Err(
                format!("{shown} is read-only; the user can allow changes with --dir-rw.").into()
            );
        }
        Ok(())
    }

    /// `path`, with each name that is not there replaced by the one that looks like it, if any.
    fn as_stored(&self, path: &Path) -> Result<PathBuf> {
        if self.has(path) {
            return Ok(path.into());
        }
        let mut stored = PathBuf::new();
        for step in path {
            let named = stored.join(step);
            if self.has(&named) {
                stored = named;
                continue;
            }
            let mut matches = self.near_matches(&stored, &step.to_string_lossy());
            if matches.len() > 1 {
                let listed = matches.iter().take(MAX_LISTED).map(|path| spelling::escaped(path));
                return Err(format!(
                    "{} is not there, but several names look like it. Use one of these, written \
                    here as JSON: {}",
                    named.display(),
                    listed.collect::<Vec<_>>().join(", ")
                )
                .into());
            }
            stored = matches.pop_first().unwrap_or(named);
        }
        Ok(stored)
    }

    /// The folders above a root are there too, though they cannot be opened.
    fn has(&self, path: &Path) -> bool {
        self.0.iter().any(|root| root.path.starts_with(path)) || fs::symlink_metadata(path).is_ok()
    }

    /// The paths of what is in `parent` and looks like `name`.
    fn near_matches(&self, parent: &Path, name: &str) -> BTreeSet<PathBuf> {
        let listed = folder::Folder::read(parent).unwrap_or_default().entries;
        let towards_roots = self.0.iter().filter_map(|root| {
            let step = root.path.strip_prefix(parent).ok()?.iter().next()?;
            Some(step.to_string_lossy().into_owned())
        });
        let wanted = spelling::plain(name);
        let names = listed.into_iter().map(|(other, _)| other).chain(towards_roots);
        names
            .filter(|other| spelling::plain(other) == wanted)
            .map(|other| parent.join(other))
            .collect()
    }

    /// A guest is not told it, but the paths of its folders usually show it.
    fn home(&self) -> Result<PathBuf> {
        self.first()?;
        let is_home = |path: &&Path| {
            *path == "/root"
                || path.parent().is_some_and(|it| HOMES.iter().any(|homes| it == *homes))
        };
        let shown = self.0.iter().find_map(|root| root.path.ancestors().find(is_home));
        Ok(std::env::var_os("HOME").map(PathBuf::from).or(shown.map(Into::into)).ok_or_else(
            || {
                format!(
                    "It is not known here where ~ is; give a path in one of these:\n{}",
                    self.describe()
                )
            },
        )?)
    }

    fn first(&self) -> Result<&Folder> {
        Ok(self.0.first().ok_or(NO_GRANT)?)
    }

    fn root_of(&self, path: &Path) -> Option<&Folder> {
        self.0
            .iter()
            .filter(|root| path.starts_with(&root.path))
            .max_by_key(|root| root.path.as_os_str().len())
    }

    fn describe(&self) -> String {
        let line = |root: &Folder| {
            format!(
                "{} ({})",
                root.path.display(),
                if root.writable { "writable" } else { "read-only" }
            )
        };
        self.0.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

/// Puts the path in an I/O error.
pub(crate) fn about(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        let text = error.to_string();
        format!("{}: {}", path.display(), text.split(" (os error").next().unwrap_or(&text)).into()
    }
}

/// With each `..` taken away, along with the step before it.
fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for step in path.components() {
        match step {
            Component::ParentDir if tidy.file_name().is_some() => _ = tidy.pop(),
            step => tidy.push(step),
        }
    }
    tidy
}

/// The runner shows `C:\Users` as `/c/Users`.
fn from_windows(text: &str) -> String {
    match text.as_bytes() {
        [drive, b':', b'\\' | b'/', ..]
            if cfg!(target_os = "wasi") && drive.is_ascii_alphabetic() =>
        {
            format!("/{}{}", drive.to_ascii_lowercase() as char, text[2..].replace('\\', "/"))
        }
        _ => text.into(),
    }
}
