//! Where a guest comes from.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use super::{Resolution, local};
use crate::sandbox::Binary;

const NPM: &str = "npm:";

/// Left out of the name that a package's guest gets, since nearly all have them.
const COMMON_WORDS: [&str; 3] = ["mcp", "server", "modelcontextprotocol"];

#[derive(Clone, Hash)]
pub(crate) enum Source {
    File(PathBuf),
    Npm(Package),
}

#[derive(Clone, Hash)]
pub(crate) struct Package {
    pub origin: Origin,
    /// Which of its executables to run, if not the one that npx would.
    pub bin: Option<String>,
    /// What runner.lock has for it.
    pub locked: Option<Arc<Resolution>>,
}

#[derive(Clone, Hash, PartialEq)]
pub(crate) enum Origin {
    /// `version` is as npm takes it: exact, a range or a tag.
    Registry {
        name: String,
        version: Option<String>,
    },
    Folder(PathBuf),
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a package; write npm:NAME, npm:NAME@VERSION or npm:./FOLDER")]
pub(crate) struct NotAPackage(String);

impl Source {
    /// `None` unless it begins with `npm:`. A folder is left as it was written.
    pub(crate) fn package(argument: &Path) -> Option<Result<Self, NotAPackage>> {
        let text = argument.to_str()?;
        let origin = Origin::parse(text.strip_prefix(NPM)?).ok_or_else(|| NotAPackage(text.into()));
        Some(origin.map(|origin| Self::Npm(Package { origin, bin: None, locked: None })))
    }

    /// The file or the folder, if it is on this machine.
    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) | Self::Npm(Package { origin: Origin::Folder(path), .. }) => {
                Some(path)
            }
            Self::Npm(_) => None,
        }
    }

    /// The same source, with its path, if it has one, put through `change`.
    pub(crate) fn map_path<E>(
        mut self,
        change: impl FnOnce(&Path) -> Result<PathBuf, E>,
    ) -> Result<Self, E> {
        if let Self::File(path) | Self::Npm(Package { origin: Origin::Folder(path), .. }) =
            &mut self
        {
            *path = change(path)?;
        }
        Ok(self)
    }

    /// What its guest is called unless the user says otherwise.
    pub(crate) fn default_name(&self) -> String {
        match self {
            Self::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into(),
            Self::Npm(Package { origin: Origin::Folder(path), .. }) => {
                real(path).file_name().unwrap_or_default().to_string_lossy().into()
            }
            Self::Npm(Package { origin: Origin::Registry { name, .. }, .. }) => short_name(name),
        }
    }

    /// Whether both are the same file, the same folder, or one package at the same `@VERSION`.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (self, other, self.path(), other.path()) {
            (_, _, Some(own), Some(other)) => own == other || real(own) == real(other),
            (Self::Npm(own), Self::Npm(other), ..) => own.origin == other.origin,
            _ => false,
        }
    }

    /// What stays the same from one version of it to the next.
    pub(crate) fn identity(&self) -> String {
        match self {
            Self::Npm(Package { origin: Origin::Registry { name, .. }, .. }) => {
                format!("{NPM}{name}")
            }
            _ => self.path().map(real).unwrap_or_default().to_string_lossy().into(),
        }
    }

    /// Changes whenever what it has on this machine does. Blocks.
    pub(crate) fn fingerprint(&self) -> Option<String> {
        match self {
            Self::File(path) => Some(Binary::read(path).ok()?.0.digest),
            Self::Npm(_) => self.path().map(local::fingerprint),
        }
    }
}

impl Origin {
    fn parse(text: &str) -> Option<Self> {
        if text.starts_with(['.', '/', '~']) || Path::new(text).is_absolute() {
            return Some(Self::Folder(text.into()));
        }
        let (name, version) = match text.rfind('@') {
            Some(at @ 1..) => (&text[..at], Some(&text[at + 1..])),
            _ => (text, None),
        };
        // With `:` or `/` in it, or as an archive's name, npm would look outside the registry.
        let is_version = |version: &str| {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || " .+-_^~<>=*|".contains(c);
            let is_file = [".tgz", ".tar", ".tar.gz"].iter().any(|end| version.ends_with(end));
            !version.is_empty()
                && version.chars().all(is_plain)
                && !version.starts_with('.')
                && !is_file
        };
        (is_package_name(name) && version.is_none_or(is_version))
            .then(|| Self::Registry { name: name.into(), version: version.map(String::from) })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let package = match self {
            Self::File(path) => return path.display().fmt(f),
            Self::Npm(package) => package,
        };
        match &package.origin {
            Origin::Registry { name, version: Some(version) } => write!(f, "{NPM}{name}@{version}"),
            Origin::Registry { name, version: None } => write!(f, "{NPM}{name}"),
            Origin::Folder(folder) => write!(f, "{NPM}{}", folder.display()),
        }
    }
}

fn is_package_name(name: &str) -> bool {
    let is_word = |word: &str| {
        let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-._~".contains(c));
        is_plain && !word.is_empty() && !word.starts_with('.')
    };
    match name.strip_prefix('@') {
        Some(scoped) => scoped.split_once('/').is_some_and(|(a, b)| is_word(a) && is_word(b)),
        None => is_word(name),
    }
}

/// `@scope/server-memory` is `memory`, and `@playwright/mcp` is `playwright`.
fn short_name(package: &str) -> String {
    let own_words = |part: &str| {
        let words: Vec<_> = part.split('-').filter(|word| !COMMON_WORDS.contains(word)).collect();
        Some(words.join("-")).filter(|name| !name.is_empty())
    };
    let mut parts = package.trim_start_matches('@').rsplit('/');
    let last = parts.clone().next().unwrap_or(package);
    parts.find_map(own_words).unwrap_or(last.into())
}

fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or(path.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<Source> {
        Source::package(text.as_ref()).expect("it has the prefix").ok()
    }

    #[test]
    fn a_package_is_named_by_what_sets_it_apart() {
        for (text, name) in [
            ("npm:@modelcontextprotocol/server-memory", "memory"),
            ("npm:@modelcontextprotocol/server-sequential-thinking@^1.2", "sequential-thinking"),
            ("npm:@notionhq/notion-mcp-server@latest", "notion"),
            ("npm:@playwright/mcp", "playwright"),
            ("npm:mcp-server", "mcp-server"),
            ("npm:./projects/my-mcp-server", "my-mcp-server"),
        ] {
            let source = parse(text).unwrap();
            assert_eq!((source.default_name(), source.to_string()), (name.into(), text.into()));
        }
    }

    #[test]
    fn nothing_but_the_registry_or_a_folder_is_a_package() {
        for text in [
            "npm:",
            "npm:@scope",
            "npm:@scope/../x",
            "npm:user/repository",
            "npm:a@",
            "npm:a@..",
            "npm:a@x.tgz",
            "npm:a@file:../x",
            "npm:a@github:user/repository",
            "npm:git+ssh://example.com/a.git",
            "npm:a b",
        ] {
            assert!(parse(text).is_none(), "{text}");
        }
    }
}
