//! Finds the packages of a server whose native code the runtime does not have.

use std::collections::HashSet;
use std::fmt;

use super::installed::{FETCHED, files_of, packages_in};
use super::runtime::EXTENSIONS;
use crate::sandbox::Image;
use crate::text;

/// Where the native code of one of these cannot be imported, Python does its work.
const SPEED_UPS: &[&str] = &[
    "aiohttp",
    "caio",
    "coverage",
    "fastavro",
    "fonttools",
    "frozenlist",
    "hiredis",
    "ijson",
    "lazy-object-proxy",
    "markupsafe",
    "msgpack",
    "multidict",
    "propcache",
    "protobuf",
    "pymongo",
    "pyrsistent",
    "pyyaml",
    "ruamel-yaml-clib",
    "simplejson",
    "sqlalchemy",
    "tornado",
    "wcwidth",
    "websockets",
    "wrapt",
    "yarl",
];

/// No tool needs these for their own sake. They serve other native packages, or a port to listen on.
const HELPERS: &[&str] = &["cffi", "httptools", "uvloop", "watchfiles"];

/// Their names, in order. There is at least one. It prints as whole sentences.
pub(crate) struct MissingNative(Vec<String>);

impl MissingNative {
    /// Reads the list of files of every package.
    pub(crate) fn in_image(image: &Image) -> Option<Self> {
        let site = image.contents.as_ref()?.trees.iter().find(|tree| tree.guest == FETCHED)?;
        let is_provided_for = |name: &str| {
            EXTENSIONS.contains_key(name) || SPEED_UPS.contains(&name) || HELPERS.contains(&name)
        };
        let mut names: Vec<_> = packages_in(&site.host)
            .filter(|(name, _)| !is_provided_for(name))
            .filter(|(_, about)| has_native_code(&files_of(about).unwrap_or_default()))
            .map(|(name, _)| name)
            .collect();
        names.sort();
        (!names.is_empty()).then_some(Self(names))
    }

    /// Such as "the native packages numpy and pandas".
    pub(crate) fn phrase(&self) -> String {
        let phrase = match &self.0[..] {
            [others @ .., last] if !others.is_empty() => {
                format!("the native packages {} and {last}", others.join(", "))
            }
            only => format!("the native package {}", only.concat()),
        };
        text::abridged(&phrase, 400).into()
    }
}

impl fmt::Display for MissingNative {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let them = if self.0.len() == 1 { "it" } else { "them" };
        write!(f, "The sandbox does not have {}. Tools that use {them} will fail.", self.phrase())
    }
}

/// A module that is also there as Python does not count, nor does mypyc's library for such modules.
fn has_native_code(files: &[String]) -> bool {
    let sources: HashSet<_> = files.iter().filter_map(|file| file.strip_suffix(".py")).collect();
    files.iter().filter(|file| file.ends_with(".so")).any(|file| {
        let name_start = file.rfind('/').map_or(0, |slash| slash + 1);
        let module = &file[..name_start + file[name_start..].find('.').unwrap_or_default()];
        !sources.contains(module) && !module.ends_with("__mypyc")
    })
}
