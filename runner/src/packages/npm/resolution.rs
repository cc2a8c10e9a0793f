//! The exact packages that npm chose for some dependencies, and the hash of each.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Versions as they were asked for, by package.
pub(crate) type Dependencies = BTreeMap<String, String>;

/// What npm is asked for.
pub(crate) struct Wanted {
    pub dependencies: Dependencies,
    /// From a local project's `package-lock.json`. npm keeps those of its versions that will do.
    pub preferred: Option<Resolution>,
}

/// What it takes to get the same tree again, from any registry.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(crate) struct Resolution {
    dependencies: Dependencies,
    /// By their paths in the tree, such as `node_modules/zod`.
    packages: BTreeMap<String, Entry>,
}

/// The members of an entry in `package-lock.json` that decide what is installed. Leaving out the
/// rest also keeps npm from reading a package's own `npm-shrinkwrap.json` over ours.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    integrity: Option<String>,
    /// Set only for what does not come from the registry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    resolved: Option<String>,
    /// Whether it comes inside its parent's archive, and so under its parent's hash.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    in_bundle: bool,
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
struct PackageLock {
    packages: BTreeMap<String, Entry>,
}

const ALSO_KEPT: [&str; 12] = [
    "bundleDependencies",
    "cpu",
    "dependencies",
    "libc",
    "link",
    "name",
    "optional",
    "optionalDependencies",
    "os",
    "peer",
    "peerDependencies",
    "peerDependenciesMeta",
];

impl Resolution {
    /// From the `package-lock.json` that npm wrote for `dependencies`.
    pub(super) fn from_npm(dependencies: &Dependencies, lock: &[u8]) -> serde_json::Result<Self> {
        let PackageLock { mut packages } = serde_json::from_slice(lock)?;
        // npm 11 leaves an empty entry for an optional package that the registry lacks.
        let is_absent = |entry: &Entry| {
            entry.rest.contains_key("optional")
                && entry.rest.keys().all(|key| key == "optional" || key == "peer")
                && (&entry.version, &entry.resolved, &entry.integrity) == (&None, &None, &None)
        };
        packages.retain(|path, entry| !path.is_empty() && !is_absent(entry));
        for entry in packages.values_mut() {
            entry.rest.retain(|key, _| ALSO_KEPT.contains(&key.as_str()));
        }
        Ok(Self { dependencies: dependencies.clone(), packages })
    }

    /// The versions and hashes in a project's own `package-lock.json`, with no address to fetch from.
    pub(super) fn from_project(lock: &[u8]) -> Option<Self> {
        let PackageLock { mut packages } = serde_json::from_slice(lock).ok()?;
        packages.retain(|path, entry| {
            let is_needed = !entry.rest.contains_key("dev") && !entry.rest.contains_key("link");
            is_needed && is_inside(path) && (entry.has_hash() || entry.in_bundle)
        });
        for entry in packages.values_mut() {
            entry.resolved = None;
            entry.rest.retain(|key, _| ALSO_KEPT.contains(&key.as_str()));
        }
        Some(Self { dependencies: Dependencies::new(), packages })
    }

    /// A `package-lock.json` for it.
    pub(super) fn to_npm(&self) -> Value {
        let mut packages = self.packages.clone();
        // Since npm 11, `npm ci` refuses a lock that names an optional package and does not have it.
        for (path, entry) in &mut packages {
            if let Some(Value::Object(optional)) = entry.rest.get_mut("optionalDependencies") {
                optional.retain(|name, _| self.is_found_from(path, name));
            }
        }
        let mut lock = json!({ "lockfileVersion": 3, "requires": true, "packages": packages });
        lock["packages"][""] = json!({ "dependencies": self.dependencies });
        lock
    }

    /// The name of a package that comes from an address of its own, and not from the registry.
    pub(super) fn first_from_an_address(&self) -> Option<&str> {
        let found = self.packages.iter().find(|(_, entry)| entry.resolved.is_some());
        found.map(|(path, _)| name_at(path))
    }

    /// Whether all that is not optional is installed.
    pub(super) fn has_required(&self, is_installed: impl Fn(&str) -> bool) -> bool {
        self.packages
            .iter()
            .all(|(path, entry)| entry.rest.contains_key("optional") || is_installed(path))
    }

    /// Why it must not be installed, if there is a reason. It may have come from anybody's runner.lock.
    pub(super) fn fault(&self) -> Option<String> {
        self.packages.iter().find_map(|(path, entry)| {
            let name = name_at(path);
            let is_archive =
                |address: &str| address.starts_with("https://") || address.starts_with("http://");
            if let Some(address) = entry.resolved.as_deref().filter(|it| !is_archive(it)) {
                Some(format!(
                    "it needs {name} from {address}, and only published archives are taken"
                ))
            } else if !is_inside(path)
                || entry.rest.keys().any(|key| key == "link" || !ALSO_KEPT.contains(&key.as_str()))
            {
                Some(format!("`{path}` is not a package within its own tree"))
            } else if !entry.has_hash() && !self.is_bundled(path, entry) {
                Some(format!("there is no hash to check {name} by"))
            } else {
                None
            }
        })
    }

    /// The name of an optional package that is not installed, though it should be. Those for other
    /// platforms are left out, and with them whatever needs them, and whatever they need.
    pub(super) fn first_missing(&self, is_installed: impl Fn(&str) -> bool) -> Option<&str> {
        let optional =
            self.packages.iter().filter(|(_, entry)| entry.rest.contains_key("optional"));
        let missing = optional.filter(|(path, _)| !is_installed(path));
        let (mut excused, mut missing): (Vec<_>, Vec<_>) = missing
            .map(|(path, entry)| (name_at(path), entry))
            .partition(|(_, entry)| entry.is_for_one_platform());
        while let Some((excused_name, excused_entry)) = excused.pop() {
            excused.extend(missing.extract_if(.., |(name, entry)| {
                entry.requires(excused_name) || excused_entry.mentions(name)
            }));
        }
        missing.first().map(|(name, _)| *name)
    }

    pub(super) fn dependencies(&self) -> &Dependencies {
        &self.dependencies
    }

    pub(crate) fn package_count(&self) -> usize {
        self.packages.len()
    }

    pub(crate) fn version_of(&self, package: &str) -> Option<&str> {
        self.packages.get(&format!("node_modules/{package}"))?.version.as_deref()
    }

    /// Whether the package at `path` would find one called `name`.
    fn is_found_from(&self, path: &str, name: &str) -> bool {
        let parents = path.match_indices("/node_modules/").map(|(end, _)| &path[..end]);
        let mut nested = parents.chain([path]).map(|place| format!("{place}/node_modules/{name}"));
        self.version_of(name).is_some() || nested.any(|place| self.packages.contains_key(&place))
    }

    fn is_bundled(&self, path: &str, entry: &Entry) -> bool {
        let mut parents = path.match_indices("/node_modules/").map(|(end, _)| &path[..end]);
        let bundles = |parent| {
            self.packages.get(parent).is_some_and(|it| it.rest.contains_key("bundleDependencies"))
        };
        entry.in_bundle && entry.resolved.is_none() && parents.any(bundles)
    }
}

impl Entry {
    /// npm checks nothing against a hash that it cannot read.
    fn has_hash(&self) -> bool {
        let is_hash = |text: &str| match text.split_once('-') {
            Some(("sha1" | "sha256" | "sha384" | "sha512", hash)) => {
                BASE64_STANDARD.decode(hash).is_ok_and(|hash| !hash.is_empty())
            }
            _ => false,
        };
        self.integrity.as_deref().is_some_and(|all| all.split(' ').all(is_hash))
    }

    fn is_for_one_platform(&self) -> bool {
        ["cpu", "libc", "os"].iter().any(|key| self.rest.contains_key(*key))
    }

    fn requires(&self, name: &str) -> bool {
        self.lists("dependencies", name) || self.lists("peerDependencies", name)
    }

    fn mentions(&self, name: &str) -> bool {
        self.requires(name) || self.lists("optionalDependencies", name)
    }

    fn lists(&self, key: &str, name: &str) -> bool {
        self.rest.get(key).is_some_and(|packages| packages.get(name).is_some())
    }
}

impl Hash for Resolution {
    fn hash<H: Hasher>(&self, state: &mut H) {
        serde_json::to_vec(self).ok().hash(state);
    }
}

fn name_at(path: &str) -> &str {
    path.rsplit("node_modules/").next().unwrap_or(path)
}

fn is_inside(path: &str) -> bool {
    let is_name = |name: &str| !["", ".", ".."].contains(&name) && !name.contains(['\\', ':']);
    path.starts_with("node_modules/") && path.split('/').all(is_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// npm leaves such an entry behind when it changes its mind about a peer.
    #[test]
    fn a_package_that_nothing_needs_is_not_missed() {
        let lock = json!({ "packages": {
            "node_modules/left-over": { "extraneous": true },
            "node_modules/wanted": { "version": "1.0.0", "optional": true },
        } });
        let resolution =
            Resolution::from_npm(&Dependencies::new(), lock.to_string().as_bytes()).unwrap();
        assert_eq!(resolution.first_missing(|_| false), Some("wanted"));
        assert_eq!(resolution.first_missing(|path| path.ends_with("wanted")), None);
    }
}
