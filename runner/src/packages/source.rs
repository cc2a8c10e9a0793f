//! Where a guest comes from.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use super::{Ecosystem, Locked, Origin, Remote, local};
use crate::sandbox::Binary;

/// Left out of the name that a package's guest gets, since nearly all have them.
const COMMON_WORDS: [&str; 3] = ["mcp", "server", "modelcontextprotocol"];

#[derive(Clone, Hash)]
pub(crate) enum Source {
    File(PathBuf),
    Package(Package),
    Remote(Remote),
}

#[derive(Clone, Hash)]
pub(crate) struct Package {
    pub ecosystem: Ecosystem,
    pub origin: Origin,
    /// Which of its executables to run, if not the one that npx or uvx would.
    pub bin: Option<String>,
    /// Further Python requirements, as for `uvx --with`.
    pub with: Vec<String>,
    /// Whether a local one runs at its own path, by way of the user's grants, and not in a tree.
    pub is_in_place: bool,
    /// What runner.lock has for it.
    pub locked: Option<Arc<Locked>>,
    /// The runner.lock that has it.
    pub lock_file: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum NotASource {
    #[error("`{0}` is not a package; write {1}")]
    Package(String, &'static str),
    /// It is not quoted, since it may have a password.
    #[error("that is not a server's address; write {}", Remote::FORMS)]
    Address,
}

impl Package {
    /// With every setting at its default.
    pub(crate) fn new(ecosystem: Ecosystem, origin: Origin) -> Self {
        Self {
            ecosystem,
            origin,
            bin: None,
            with: Vec::new(),
            is_in_place: false,
            locked: None,
            lock_file: None,
        }
    }

    /// For a local one. It changes whenever its code does. Blocks.
    pub(super) fn fingerprint(&self) -> Option<String> {
        let Origin::Local(path) = &self.origin else { return None };
        Some(match self.is_in_place {
            true => local::fingerprint_of_code(path),
            false => local::fingerprint(path),
        })
    }
}

impl Source {
    /// `None` unless it begins with `npm:`, `pypi:`, `https://` or `http://`. A path is left as it was written.
    pub(crate) fn parse(argument: &Path) -> Option<Result<Self, NotASource>> {
        let text = argument.to_str()?;
        if Remote::has_scheme(text) {
            return Some(Remote::parse(text).map(Self::Remote).ok_or(NotASource::Address));
        }
        let ecosystem = Ecosystem::ALL.into_iter().find(|it| text.starts_with(it.prefix()))?;
        let origin = ecosystem.parse(&text[ecosystem.prefix().len()..]);
        let origin = origin.ok_or_else(|| NotASource::Package(text.into(), ecosystem.forms()));
        Some(origin.map(|origin| Self::Package(Package::new(ecosystem, origin))))
    }

    /// The file or the folder, if it is on this machine.
    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) | Self::Package(Package { origin: Origin::Local(path), .. }) => {
                Some(path)
            }
            Self::Package(_) | Self::Remote(_) => None,
        }
    }

    /// Whether it is a package that its author may edit at any time.
    pub(crate) fn is_local_package(&self) -> bool {
        matches!(self, Self::Package(Package { origin: Origin::Local(_), .. }))
    }

    /// The same source, with its path, if it has one, put through `change`.
    pub(crate) fn map_path<E>(
        mut self,
        change: impl FnOnce(&Path) -> Result<PathBuf, E>,
    ) -> Result<Self, E> {
        if let Self::File(path) | Self::Package(Package { origin: Origin::Local(path), .. }) =
            &mut self
        {
            *path = change(path)?;
        }
        Ok(self)
    }

    /// What its guest is called unless the user says otherwise.
    pub(crate) fn default_name(&self) -> String {
        let name = match self {
            Self::File(path) => path.with_extension(""),
            Self::Package(Package { origin: Origin::Local(path), .. }) if path.is_file() => {
                path.with_extension("")
            }
            Self::Package(Package { origin: Origin::Local(folder), .. }) => real(folder),
            Self::Package(Package { origin: Origin::Registry { name, .. }, .. }) => {
                return short_name(name);
            }
            Self::Remote(remote) => return remote.default_name(),
        };
        name.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// Whether both are the same file, the same folder, or one package at the same `@VERSION`.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (self, other, self.path(), other.path()) {
            (_, _, Some(own), Some(other)) => own == other || real(own) == real(other),
            (Self::Package(own), Self::Package(other), ..) => {
                own.ecosystem == other.ecosystem && own.origin == other.origin
            }
            (Self::Remote(own), Self::Remote(other), ..) => own == other,
            _ => false,
        }
    }

    /// What stays the same from one version of it to the next.
    pub(crate) fn identity(&self) -> String {
        match self {
            Self::Package(Package { ecosystem, origin: Origin::Registry { name, .. }, .. }) => {
                format!("{}{name}", ecosystem.prefix())
            }
            Self::Remote(remote) => remote.without_query(),
            _ => self.path().map(real).unwrap_or_default().to_string_lossy().into(),
        }
    }

    /// Changes whenever what it has on this machine does. Blocks.
    pub(crate) fn fingerprint(&self) -> Option<String> {
        match self {
            Self::File(path) => Some(Binary::read(path).ok()?.0.digest),
            Self::Package(package) => package.fingerprint(),
            Self::Remote(_) => None,
        }
    }

    /// The source, with the version that it was locked at.
    pub(crate) fn title(&self, locked: Option<&Locked>) -> String {
        let version = match self {
            Self::Package(Package { origin: Origin::Registry { name, .. }, .. }) => {
                locked.and_then(|locked| locked.version_of(name))
            }
            Self::Remote(remote) => return remote.without_query(),
            _ => None,
        };
        version.map_or_else(|| self.to_string(), |version| format!("{}@{version}", self.identity()))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Package(package) => write!(f, "{}{}", package.ecosystem.prefix(), package.origin),
            Self::Remote(remote) => remote.fmt(f),
        }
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
        Source::parse(text.as_ref()).expect("it has the prefix").ok()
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
            ("pypi:mcp-server-time", "time"),
            ("pypi:mcp-atlassian[cli,x]@>=0.2,<1", "atlassian"),
        ] {
            let source = parse(text).unwrap();
            assert_eq!((source.default_name(), source.to_string()), (name.into(), text.into()));
        }
    }

    #[test]
    fn a_python_package_is_the_same_however_it_is_spelled() {
        assert_eq!(
            parse("pypi:MCP_Server.Time==1.2").unwrap().to_string(),
            "pypi:mcp-server-time@1.2"
        );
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
            "pypi:",
            "pypi:-e",
            "pypi:a@",
            "pypi:a[b",
            "pypi:a b",
            "pypi:a@../x",
            "pypi:a@https://example.com/a.whl",
            "pypi:a@1\n--index-url x",
            "pypi:a-1-py3-none-any.whl",
            "pypi:server.py",
            "pypi:git+ssh://example.com/a.git",
        ] {
            assert!(parse(text).is_none(), "{text}");
        }
    }
}
