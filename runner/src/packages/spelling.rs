//! What may follow `npm:` and `pypi:`.

use std::fmt;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Hash, PartialEq)]
pub(crate) enum Ecosystem {
    Npm,
    Pypi,
}

#[derive(Clone, Hash, PartialEq)]
pub(crate) enum Origin {
    Registry {
        name: String,
        /// Python's optional parts, such as `[cli,socks]`, or nothing.
        extras: String,
        /// Exact or a range, as npm or uv takes it, or one of npm's tags.
        version: Option<String>,
    },
    /// A folder, or a single script.
    Local(PathBuf),
}

/// What begins a range of Python versions.
const COMPARISONS: [char; 5] = ['=', '<', '>', '~', '!'];

impl Ecosystem {
    pub(crate) const ALL: [Self; 2] = [Self::Npm, Self::Pypi];

    pub(crate) fn prefix(self) -> &'static str {
        match self {
            Self::Npm => "npm:",
            Self::Pypi => "pypi:",
        }
    }

    pub(super) fn forms(self) -> &'static str {
        match self {
            Self::Npm => "npm:NAME, npm:NAME@VERSION, npm:./FOLDER or npm:./FILE",
            Self::Pypi => "pypi:NAME, pypi:NAME[EXTRA]@VERSION, pypi:./FOLDER or pypi:./SCRIPT.py",
        }
    }

    /// `text` is what follows the prefix.
    pub(super) fn parse(self, text: &str) -> Option<Origin> {
        match self {
            _ if text.starts_with(['.', '/', '~']) || Path::new(text).is_absolute() => {
                Some(Origin::Local(text.into()))
            }
            Self::Npm => parse_npm(text),
            Self::Pypi => parse_pypi(text),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry { name, extras, version: Some(version) } => {
                write!(f, "{name}{extras}@{version}")
            }
            Self::Registry { name, extras, version: None } => write!(f, "{name}{extras}"),
            Self::Local(path) => path.display().fmt(f),
        }
    }
}

/// Whether it asks the registry for a Python package, and so is no option, path or address.
pub(crate) fn is_requirement(text: &str) -> bool {
    let (name, rest) = split_python_name(text);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " \t-_.,;[]()<>=!~*+'\"".contains(c);
    is_python_name(name) && rest.chars().all(is_plain)
}

/// The name that a requirement begins with, in the one spelling that PyPI goes by.
pub(super) fn python_name(requirement: &str) -> String {
    let words = split_python_name(requirement).0.split(['-', '_', '.']);
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

/// What uv is to be asked for.
pub(super) fn python_requirement(name: &str, extras: &str, version: Option<&str>) -> String {
    match version {
        None | Some("latest") => format!("{name}{extras}"),
        Some(range) if range.starts_with(COMPARISONS) => format!("{name}{extras}{range}"),
        Some(exact) => format!("{name}{extras}=={exact}"),
    }
}

fn parse_npm(text: &str) -> Option<Origin> {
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
    (is_npm_name(name) && version.is_none_or(is_version)).then(|| Origin::Registry {
        name: name.into(),
        extras: String::new(),
        version: version.map(String::from),
    })
}

/// Takes `NAME==VERSION` too, as `uvx --from` does.
fn parse_pypi(text: &str) -> Option<Origin> {
    let (name, rest) = split_python_name(text);
    let extras_len = if rest.starts_with('[') { rest.find(']')? + 1 } else { 0 };
    let (extras, rest) = rest.split_at(extras_len);
    let version = match rest.strip_prefix('@').or(rest.strip_prefix("==")) {
        None if rest.is_empty() => None,
        None if rest.starts_with(COMPARISONS) => Some(rest),
        version => Some(version.filter(|it| !it.is_empty() && !it.starts_with('.'))?),
    };
    let is_whole =
        is_requirement(&python_requirement(name, extras, version)) && !text.contains(';');
    is_whole.then(|| Origin::Registry {
        name: python_name(name),
        extras: extras.into(),
        version: version.map(String::from),
    })
}

fn is_npm_name(name: &str) -> bool {
    let is_word = |word: &str| {
        let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-._~".contains(c));
        is_plain && !word.is_empty() && !word.starts_with('.')
    };
    match name.strip_prefix('@') {
        Some(scoped) => scoped.split_once('/').is_some_and(|(a, b)| is_word(a) && is_word(b)),
        None => is_word(name),
    }
}

/// uv takes a name with one of these endings for a file.
fn is_python_name(name: &str) -> bool {
    let is_file = [".py", ".whl", ".zip", ".tar.gz", ".tgz"].iter().any(|end| name.ends_with(end));
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    name.starts_with(is_letter) && name.ends_with(is_letter) && !is_file
}

fn split_python_name(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    text.split_at(end.unwrap_or(text.len()))
}
