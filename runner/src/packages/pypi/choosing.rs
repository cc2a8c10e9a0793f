//! Chooses and fetches the wheels for a server.

use std::path::Path;

use super::installed;
use super::newest;
use super::resolution::split_pin;
use super::resolution::{Entries, Resolution, Versions, Wanted};
use super::runtime::{FOLLOWERS, decides_version_of, held};
use super::uv::{Failure, SITE, Uv, gist, names};
use crate::packages::choice::{Choice, Network};
use crate::packages::spelling::python_name;
use crate::packages::{Error, digest};
use crate::text;

impl Choice for Resolution {
    type Wanted = Wanted;

    fn require_registry(wanted: &Wanted, folder: &Path) -> Result<(), Error> {
        let uv = Uv { folder, network: Network::On, subject: Self::describe(wanted) };
        wanted.requirements().first().map_or(Ok(()), |first| uv.require_index(&python_name(first)))
    }

    fn resolve(wanted: &Wanted, network: Network, folder: &Path) -> Result<Self, Error> {
        let uv = Uv { folder, network, subject: Self::describe(wanted) };
        let packages = choose(&uv, wanted).map_err(|failure| explain(&uv, wanted, failure))?;
        let mut resolution = Self { requirements: wanted.requirements(), packages, newest: None };
        resolution.require_sound()?;
        // A cache has too little to tell what is newest.
        if network == Network::On {
            newest::compare(&uv, wanted, &mut resolution).map_err(|failure| uv.explain(failure))?;
            resolution.require_sound()?;
        }
        Ok(resolution)
    }

    fn install(&self, folder: &Path) -> Result<(), Error> {
        let uv = Uv { folder, network: Network::On, subject: describe(&self.requirements) };
        uv.install(&self.to_uv())?;
        installed::tidy(&folder.join(SITE)).map_err(Error::io("write to", folder))
    }

    fn is_installed_in(&self, tree: &Path) -> bool {
        let site = tree.join(SITE);
        let server = self.requirements.first().map(|first| python_name(first));
        let is_whole =
            |name| installed::has_every_file(&site, name, Some(name) == server.as_deref());
        site.is_dir() && self.packages.keys().map(String::as_str).all(is_whole)
    }

    fn answers(&self, wanted: &Wanted) -> bool {
        self.requirements == wanted.requirements()
    }

    fn key(wanted: &Wanted) -> String {
        let limits = wanted.constraints.iter().map(|limit| format!("within {limit}"));
        let pins =
            wanted.preferred.iter().map(|(name, version)| format!("prefer {name} {version}"));
        digest(wanted.requirements().into_iter().chain(held()).chain(limits).chain(pins))
    }

    fn describe(wanted: &Wanted) -> String {
        describe(&wanted.requirements())
    }

    fn digest(&self) -> String {
        let tree = Self { newest: None, ..self.clone() };
        digest([serde_json::to_vec(&tree).expect("its keys are strings")])
    }
}

impl Resolution {
    pub(super) fn require_sound(&self) -> Result<(), Error> {
        let package = describe(&self.requirements);
        self.fault().map_or(Ok(()), |cause| Err(Error::Fetch { package, cause }))
    }
}

/// A local project's exact versions, as from `pip freeze`, are those of its author's Python. If they
/// cannot all run on ours, those that must give way do.
fn choose(uv: &Uv<'_>, wanted: &Wanted) -> Result<Entries, Failure> {
    let chosen = uv.resolve(&wanted.requirements(), &wanted.constraints, &wanted.preferred);
    let has_pins =
        wanted.own.iter().chain(&wanted.constraints).any(|line| split_pin(line).is_some());
    match chosen {
        Err(Failure::Unsatisfiable(_)) if has_pins && wanted.published.is_none() => {
            let requirements = [loosened(&wanted.own), wanted.with.clone()].concat();
            uv.resolve(&requirements, &loosened(&wanted.constraints), &wanted.expected())
        }
        chosen => chosen,
    }
}

/// Asked for another version of a package that follows a native one, uv goes through all its old
/// releases, and blames the last. So it is asked again, with that package held too.
fn explain(uv: &Uv<'_>, wanted: &Wanted, failure: Failure) -> Error {
    let Failure::Unsatisfiable(log) = &failure else { return uv.explain(failure) };
    let blame = |(follower, native): &(&str, &str)| {
        let alone = uv.resolve(&[follower.to_string()], &[], &Versions::new()).ok()?;
        let version = &alone.get(*follower)?.version;
        let pin = format!("{follower}=={version}");
        let constraints = [&wanted.constraints[..], std::slice::from_ref(&pin)].concat();
        match uv.resolve(&wanted.requirements(), &constraints, &Versions::new()) {
            Err(Failure::Unsatisfiable(log)) if names(&log, &pin) => Some(uv.failure(format!(
                "it cannot use {follower} {version}, the version that goes with the runtime's {native} (uv says: {})",
                gist(&log)
            ))),
            _ => None,
        }
    };
    let mut mentioned = FOLLOWERS
        .iter()
        .filter(|(follower, _)| log.split(' ').any(|word| python_name(word) == *follower));
    mentioned.find_map(blame).unwrap_or_else(|| uv.explain(failure))
}

fn loosened(requirements: &[String]) -> Vec<String> {
    let loosen = |line: &String| match split_pin(line) {
        Some(pin) if decides_version_of(&python_name(line)) => {
            format!("{}{}", pin.package, pin.marker)
        }
        Some(pin) => format!("{}>={}{}", pin.package, pin.version, pin.marker),
        None => line.clone(),
    };
    requirements.iter().map(loosen).collect()
}

fn describe(requirements: &[String]) -> String {
    text::abridged(&requirements.join(", "), 200).into()
}
