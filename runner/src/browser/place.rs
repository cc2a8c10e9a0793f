//! Where a guest's browsers keep their files. No guest can reach any of it.
//!
//! ```text
//! guests-v1/GUEST/browser-v1/PART/    for one token, or for clients that have none
//!     profile/                        lasts, with its logins
//!     running-N/                      uploads, downloads and temporary files, until the browser ends
//!     running-N.lock                  held until then
//! ```
//!
//! Only the browser in place 0 uses `profile`. Each of the others has a profile in its `running-N`.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use cap_std::ambient_authority;
use cap_std::fs::Dir;

use super::Error;
use super::preferences::preferences;
use crate::platform;

const FOLDER: &str = "browser-v1";
const MAX_TEMPORARY: usize = 8;

/// A browser that has just been closed has ended by then, or has been killed.
const MAX_CLOSING: Duration = Duration::from_secs(5);

pub(super) struct Place {
    pub profile: PathBuf,
    pub scratch: PathBuf,
    pub lock: File,
    // The browser can put links in these, so they are opened before it starts, and no link leads out.
    pub uploads: Dir,
    pub downloads: Dir,
}

/// `data` is a guest's folder. The result has a folder for each token.
pub(crate) fn folder_in(data: &Path) -> PathBuf {
    data.join(FOLDER)
}

/// `folder` is for one token. Returns whether it had a profile. Blocks.
pub(crate) fn clear_profile(folder: &Path) -> Result<bool, Error> {
    let profile = folder.join("profile");
    if !profile.exists() {
        return Ok(false);
    }
    let _lock = wait_for_profile(folder)?;
    fs::remove_dir_all(&profile).map_err(|error| Error::Folder(profile, error))?;
    Ok(true)
}

impl Place {
    /// Blocks.
    pub(super) fn take(
        folder: &Path,
        keeps_profile: bool,
        authorities: &[Vec<u8>],
    ) -> Result<Self, Error> {
        let unusable = |error| Error::Folder(folder.into(), error);
        platform::private_dir(folder).map_err(unusable)?;
        let (number, lock) =
            if keeps_profile { (0, wait_for_profile(folder)?) } else { first_free(folder)? };
        let scratch = folder.join(format!("running-{number}"));
        let profile = if keeps_profile { folder } else { &scratch }.join("profile");
        Self::prepare(profile, scratch, lock, authorities).map_err(unusable)
    }

    fn prepare(
        profile: PathBuf,
        scratch: PathBuf,
        lock: File,
        authorities: &[Vec<u8>],
    ) -> io::Result<Self> {
        // The machine may have lost its power while the last one ran.
        if scratch.exists() {
            fs::remove_dir_all(&scratch)?;
        }
        let create = |folder: &Path| {
            fs::create_dir_all(folder)?;
            Dir::open_ambient_dir(folder, ambient_authority())
        };
        create(&scratch.join("tmp"))?;
        let uploads = create(&scratch.join("uploads"))?;
        let downloads = create(&scratch.join("downloads"))?;

        let within = create(&profile)?;
        within.create_dir_all("Default")?;
        let preferences = preferences(&scratch.join("downloads"), authorities);
        within.write("Default/Preferences", preferences.to_string())?;
        // Our own lock has shown that Chromium's is stale, if it is there.
        let _ = within.remove_file("SingletonLock");
        Ok(Self { profile, scratch, lock, uploads, downloads })
    }
}

fn wait_for_profile(folder: &Path) -> Result<File, Error> {
    let deadline = Instant::now() + MAX_CLOSING;
    loop {
        match try_lock(folder, 0)? {
            Some(lock) => return Ok(lock),
            None if Instant::now() >= deadline => return Err(Error::ProfileInUse),
            None => std::thread::sleep(Duration::from_millis(20)),
        }
    }
}

fn first_free(folder: &Path) -> Result<(usize, File), Error> {
    for number in 1..=MAX_TEMPORARY {
        if let Some(lock) = try_lock(folder, number)? {
            return Ok((number, lock));
        }
    }
    Err(Error::TooMany(MAX_TEMPORARY))
}

fn try_lock(folder: &Path, number: usize) -> Result<Option<File>, Error> {
    let unusable = |error| Error::Folder(folder.into(), error);
    let file = File::create(folder.join(format!("running-{number}.lock"))).map_err(unusable)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(unusable(error)),
    }
}
