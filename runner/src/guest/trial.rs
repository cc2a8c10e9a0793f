//! Lets a changed guest show that it starts, with no way to change the data that is in use.

use std::io;
use std::sync::Arc;

use crate::grants::Folder;
use crate::packages::{self, Packages, Staging};
use crate::sandbox::Settings;

/// What one instance on trial is given.
pub(super) struct Trial {
    pub settings: Settings,
    /// Holds the copy of a package's own data. Dropping it deletes that, and blocks.
    _staging: Option<Staging>,
}

impl Trial {
    /// Its folders are read-only, and its own data is a copy. It has no port, since the version that is
    /// running may have that, and opens no page. Blocks.
    pub(super) fn prepare(real: &Settings, packages: &Packages) -> io::Result<Self> {
        let mut settings = real.clone();
        let read_only = |folder: &Folder| Folder { writable: false, ..folder.clone() };
        let grants = Arc::make_mut(&mut settings.grants);
        grants.folders = real.grants.folders.iter().map(read_only).collect();
        grants.ports.clear();
        grants.pages.clear();
        let Some(data) = &real.data else { return Ok(Self { settings, _staging: None }) };
        let name = packages::digest([data.path.as_os_str().as_encoded_bytes()]);
        let staging = packages.stage(&format!("trial-{name}")).map_err(io::Error::other)?;
        settings.data = Some(data.copy_to(staging.path())?.into());
        Ok(Self { settings, _staging: Some(staging) })
    }
}
