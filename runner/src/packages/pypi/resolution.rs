//! The exact wheels that uv chose for some requirements, and the hashes of each.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Item};

use super::runtime::EXTENSIONS;
use crate::packages::spelling::python_name;
use crate::text;

/// As they were asked for, the server's own first.
pub(crate) type Requirements = Vec<String>;

/// A version for each package's name.
pub(super) type Versions = BTreeMap<String, String>;

pub(super) type Entries = BTreeMap<String, Entry>;

/// What uv is asked for.
#[derive(Default)]
pub(crate) struct Wanted {
    /// The server itself, or what a local project needs.
    pub(super) own: Requirements,
    /// What the user has added.
    pub(super) with: Requirements,
    /// The server's name, if it is from the index.
    pub(super) published: Option<String>,
    /// Limits on versions, from a local project.
    pub(super) constraints: Requirements,
    /// The versions that a local project is locked to. Each is kept if it can run here.
    pub(super) preferred: Versions,
}

/// What it takes to get the same tree again, from any index. Two are equal if they give the same tree.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Resolution {
    pub(super) requirements: Requirements,
    pub(super) packages: Entries,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) newest: Option<Newest>,
}

#[derive(Clone, Deserialize, Hash, PartialEq, Serialize)]
pub(super) struct Entry {
    pub version: String,
    /// One for each wheel that would do.
    sha256: Vec<String>,
}

/// The newest release of the server that its requirement allows, where an older one had to be taken.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Newest {
    pub version: String,
    /// It follows "since".
    pub reason: String,
}

impl Wanted {
    pub(super) fn requirements(&self) -> Requirements {
        [&self.own[..], &self.with].concat()
    }

    /// Every exact version that it names, in a lock or in a requirement.
    pub(super) fn expected(&self) -> Versions {
        let pins = self
            .own
            .iter()
            .chain(&self.constraints)
            .filter_map(|line| Some((python_name(line), split_pin(line)?.version.to_owned())));
        self.preferred.clone().into_iter().chain(pins).collect()
    }
}

impl Resolution {
    /// A requirements file for it.
    pub(super) fn to_uv(&self) -> String {
        let line = |(name, entry): (&String, &Entry)| {
            let hashes = entry.sha256.iter().map(|hash| format!(" --hash=sha256:{hash}"));
            format!("{name}=={}{}\n", entry.version, hashes.collect::<String>())
        };
        self.packages.iter().map(line).collect()
    }

    /// Why it must not be run, if there is a reason. It may have come from anybody's runner.lock.
    pub(super) fn fault(&self) -> Option<String> {
        self.packages.iter().find_map(|(name, Entry { version, sha256 })| {
            let is_hash =
                |hash: &String| hash.len() == 64 && hash.chars().all(|c| c.is_ascii_hexdigit());
            if !is_release(name, version) {
                Some(format!("`{name} {version}` is not a package and its version"))
            } else if sha256.is_empty() || !sha256.iter().all(is_hash) {
                Some(format!("there is no wheel of {name} with a hash to check it by"))
            } else {
                None
            }
        })
    }

    pub(crate) fn package_count(&self) -> usize {
        self.packages.len()
    }

    /// Its native packages that this runner's Python has in another version.
    pub(super) fn unlinked(&self) -> Vec<String> {
        let differs = |name: &&String| {
            self.version_of(name).is_some_and(|version| version != EXTENSIONS[*name])
        };
        EXTENSIONS.keys().filter(differs).cloned().collect()
    }

    pub(crate) fn version_of(&self, package: &str) -> Option<&str> {
        Some(&self.packages.get(package)?.version)
    }

    pub(super) fn versions(&self) -> Versions {
        self.packages.iter().map(|(name, entry)| (name.clone(), entry.version.clone())).collect()
    }

    /// Where it differs from `expected`, in words such as "rich 14.0 in place of 13.9".
    pub(super) fn differences_from(&self, expected: &Versions) -> Option<String> {
        // 1.0 and 1.0.0 are one version.
        let is_same =
            |one: &str, other: &str| one.trim_end_matches(".0") == other.trim_end_matches(".0");
        let differences = expected.iter().filter_map(|(name, expected)| {
            let version = self.version_of(name).filter(|version| !is_same(version, expected))?;
            Some(format!("{name} {version} in place of {expected}"))
        });
        let all = differences.collect::<Vec<_>>().join(", ");
        (!all.is_empty()).then(|| text::abridged(&all, 400).into())
    }

    /// What was found with other extensions than this runner has may not be true here, and is not told.
    pub(crate) fn held_back(&self) -> Option<String> {
        let Newest { version: newest, reason } = self.newest.as_ref()?;
        let name = python_name(self.requirements.first()?);
        let version = self.version_of(&name).filter(|_| self.unlinked().is_empty())?;
        let sentence = format!(
            "{name} {newest} is the newest release, but {version} runs here in its place, since {reason}."
        );
        Some(text::printable(&text::abridged(&sentence, 600)).into())
    }
}

impl PartialEq for Resolution {
    fn eq(&self, other: &Self) -> bool {
        self.requirements == other.requirements && self.packages == other.packages
    }
}

impl Hash for Resolution {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.requirements, &self.packages).hash(state);
    }
}

/// The packages in a `pylock.toml` that uv wrote.
pub(super) fn entries_of(lock: &DocumentMut) -> Entries {
    let text = |item: Option<&Item>| item.and_then(Item::as_str).unwrap_or_default().to_owned();
    let entry = |package: &toml_edit::Table| {
        let wheels = package.get("wheels").and_then(Item::as_array).into_iter().flatten();
        let hashes = wheels.filter_map(|wheel| {
            wheel.as_inline_table()?.get("hashes")?.as_inline_table()?.get("sha256")?.as_str()
        });
        let sha256 = hashes.map(String::from).collect();
        (text(package.get("name")), Entry { version: text(package.get("version")), sha256 })
    };
    lock.get("packages")
        .and_then(Item::as_array_of_tables)
        .into_iter()
        .flatten()
        .map(entry)
        .collect()
}

/// Whether `NAME==VERSION` would ask uv for a package, and for nothing else.
pub(super) fn is_release(name: &str, version: &str) -> bool {
    let is_version = |c: char| c.is_ascii_alphanumeric() || ".!+".contains(c);
    !name.is_empty() && name == python_name(name) && version.chars().all(is_version)
}

/// A requirement for one exact version, in its parts.
pub(super) struct Pin<'a> {
    /// With its extras.
    pub package: &'a str,
    pub version: &'a str,
    /// With its semicolon, or empty.
    pub marker: &'a str,
}

pub(super) fn split_pin(requirement: &str) -> Option<Pin<'_>> {
    let (limit, marker) = requirement.split_at(requirement.find(';').unwrap_or(requirement.len()));
    let (package, version) = limit.split_once("==")?;
    let version = version.trim();
    let is_exact = !package.contains(['<', '>', '=']) && is_release(&python_name(package), version);
    is_exact.then_some(Pin { package, version, marker })
}
