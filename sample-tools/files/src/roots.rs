//! The granted folders, and paths within them.

use std::io;
use std::path::{Component, Path, PathBuf};

use guest_sdk::{Error, Folder, Result, folders, tool};

const NO_GRANT: &str = "No folder is granted. The user can grant one by starting the runner with \
    --dir FOLDER, or with --dir-rw FOLDER to allow changes.";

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

    /// A relative path starts at the first root. The sandbox confines us; this only explains it.
    pub(crate) fn resolve(&self, text: &str) -> Result<PathBuf> {
        let mut path = PathBuf::new();
        for step in self.first()?.path.join(from_windows(text)).components() {
            match step {
                Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
                step => path.push(step),
            }
        }
        if self.root_of(&path).is_none() {
            return Err(format!("{text} is outside the granted folders; the user can grant more with --dir. They are:\n{}", self.describe()).into());
        }
        Ok(path)
    }

    pub(crate) fn resolve_to_change(&self, text: &str) -> Result<PathBuf> {
        let path = self.resolve(text)?;
        match self.root_of(&path).filter(|root| !root.writable) {
            Some(root) => Err(format!(
                "{} is read-only; the user can allow changes with --dir-rw.",
                root.path.display()
            )
            .into()),
            None => Ok(path),
        }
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
