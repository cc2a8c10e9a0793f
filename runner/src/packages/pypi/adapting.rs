//! Makes a lock run that was written by a runner with other versions of the native extensions.
//!
//! The lock itself is left as it is, so that runners of both releases can share it.

use super::resolution::{Entries, Resolution, Wanted};
use super::runtime::{FOLLOWERS, held};
use super::uv::{Failure, Uv};
use crate::packages::choice::{Choice, Network};
use crate::packages::store::NAME_LEN;
use crate::packages::{Error, Packages, Progress, digest};

/// Its major versions are not compatible, and many servers do not say which they are for.
const SDK: &str = "mcp";

impl Packages {
    /// `locked`, with the runtime's own native packages and as little else changed as can be.
    pub(super) fn adapted(
        &self,
        locked: &Resolution,
        wanted: &Wanted,
        progress: Progress<'_>,
    ) -> Result<Resolution, Error> {
        let key = digest([locked.digest()].into_iter().chain(held()));
        self.chosen_once(&key, || {
            let subject = Resolution::describe(wanted);
            progress(&format!("fitting {subject} to this runner's native packages"));
            let staging = self.stage(&key[..NAME_LEN])?;
            let mut uv = Uv { folder: staging.path(), network: Network::On, subject };
            if Resolution::require_registry(wanted, staging.path()).is_err() {
                uv.network = Network::Off;
            }
            let mut packages = adapt(&uv, locked, wanted).map_err(|failure| uv.explain(failure))?;
            // What has not changed is still held to the lock's own hashes.
            for (name, entry) in &mut packages {
                let same = locked.packages.get(name).filter(|old| old.version == entry.version);
                *entry = same.unwrap_or(entry).clone();
            }
            Ok(Resolution { requirements: locked.requirements.clone(), packages, newest: None })
        })
    }
}

fn adapt(uv: &Uv<'_>, locked: &Resolution, wanted: &Wanted) -> Result<Entries, Failure> {
    let versions = locked.versions();
    let server =
        wanted.published.iter().filter_map(|name| Some(format!("{name}=={}", versions.get(name)?)));
    let sdk = versions.get(SDK).and_then(|version| version.split('.').next());
    let fixed: Vec<_> = server.chain(sdk.map(|major| format!("{SDK}=={major}.*"))).collect();
    match uv.resolve(&locked.requirements, &fixed, &versions) {
        Err(Failure::Unsatisfiable(_)) => replace_natives(uv, locked),
        resolved => resolved,
    }
}

/// For a server that asks for other versions than the runtime has. It usually runs with these all the same.
fn replace_natives(uv: &Uv<'_>, locked: &Resolution) -> Result<Entries, Failure> {
    let mut names = locked.unlinked();
    for (follower, native) in FOLLOWERS {
        if names.iter().any(|name| name == native) && locked.packages.contains_key(follower) {
            names.push(follower.into());
        }
    }
    let mut packages = locked.packages.clone();
    packages.extend(uv.resolve(&names, &[], &locked.versions())?);
    Ok(packages)
}
