//! What a recording says of its instance, before the first step of that.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::grants::{Folder, Scrubber};
use crate::recording::{GrantedFolder, Header, Preamble};
use crate::sandbox::compile::saved_memory::SavedMemory;
use crate::sandbox::host::state;
use crate::sandbox::{Program, Settings};

pub(super) fn preamble(
    program: &Program,
    settings: &Settings,
    zone: Option<&str>,
    saved: Option<&SavedMemory>,
) -> std::io::Result<Preamble> {
    let (grants, contents) = (&settings.grants, program.contents.as_ref());
    let places = contents.map(|_| state::places_of_package(grants)).unwrap_or_default();
    let added = places.into_iter().chain(zone.map(|zone| ("TZ", zone.into())));
    let is_secret = |(name, value): &&(String, String)| {
        grants.held_as(name).is_none() && grants.secrets.mask(value) != **value
    };
    let folder = |folder: &Folder| GrantedFolder {
        path: folder.guest.clone(),
        is_writable: folder.writable,
        is_file: folder.is_file,
    };
    let header = Header {
        guest: settings.name.clone(),
        runner: env!("CARGO_PKG_VERSION").into(),
        started: SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis()
            as u64,
        sha256: program.binary.digest.clone(),
        package: contents.map(|contents| (contents.title.clone(), contents.version.clone())),
        memory_limit: settings.memory,
        saved_memory: saved.map_or(0, SavedMemory::len),
        arguments: grants.args.clone(),
        variables: added
            .map(|(name, value)| (name.into(), value))
            .chain(grants.env.clone())
            .collect(),
        folders: grants.folders.iter().map(folder).collect(),
        home: grants.home.clone(),
        hosts: grants.hosts.iter().map(ToString::to_string).collect(),
        secrets: grants.env.iter().filter(is_secret).map(|(name, _)| name.clone()).collect(),
        held_secrets: grants.held.iter().map(|secret| secret.name.clone()).collect(),
    };
    Ok(Preamble {
        header,
        code: program.file.to_path_buf(),
        saved_memory: saved.map(SavedMemory::place_in_file).transpose()?,
        scrubber: Scrubber::new(grants.held.iter()),
    })
}
