//! Keeps what one version of a package has left in a guest's data from running as another.
//!
//! `versions/` has an empty file for each version whose code may be in the layer. Every instance holds
//! a shared lock on its own version's, so that file stays for as long as the instance could write.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::layer::{Author, Layer};
use super::private::{CACHE, LAYER, PrivateData, VERSIONS, short};
use crate::sandbox::Contents;
use crate::{lock_wait, platform, text};

/// Where code that is taken out of the layer goes. The guest cannot reach it.
const SET_ASIDE: &str = "earlier-code";

/// How long a start waits for a runner that is looking at this data, or deleting its bytecode.
const PATIENCE: Duration = Duration::from_secs(1);

/// An instance holds it for as long as it runs.
pub(crate) struct Claim {
    _mark: File,
}

impl PrivateData {
    /// Takes the code of other versions out of it, before an instance of `contents` starts.
    pub(crate) fn claim(&self, guest: &str, contents: &Contents) -> io::Result<Claim> {
        self.try_claim(guest, contents).map_err(|error| self.cannot("keep", &error))
    }

    pub(crate) fn last_start(&self) -> Option<SystemTime> {
        self.marks().iter().filter_map(|mark| fs::metadata(mark).ok()?.modified().ok()).max()
    }

    /// Whether an instance is running on it, in any runner.
    pub(crate) fn is_in_use(&self) -> bool {
        self.marks().iter().any(|mark| lock_if_unused(mark).is_none())
    }

    /// Deletes its bytecode and its saved memory, unless it is in use. Returns whether it did.
    pub(crate) fn delete_warm_start(&self) -> io::Result<bool> {
        let marks = self.marks();
        let locks: Option<Vec<_>> = marks.iter().map(|mark| lock_if_unused(mark)).collect();
        let Some(_locks) = locks else { return Ok(false) };
        let mut folders = self.warm_start_folders().into_iter().filter(|folder| folder.exists());
        folders.try_for_each(fs::remove_dir_all).map(|()| true)
    }

    fn marks(&self) -> Vec<PathBuf> {
        entries_but(&self.path.join(VERSIONS), Path::new(""))
    }

    fn try_claim(&self, guest: &str, contents: &Contents) -> io::Result<Claim> {
        let marks = self.path.join(VERSIONS);
        platform::private_dir(&self.path)?;
        platform::private_dir(&marks)?;
        let own = marks.join(short(&contents.version));
        let others = entries_but(&marks, &own);
        if !others.is_empty() || !own.exists() {
            // Only a version that had ended before the layer was cleared can be forgotten.
            let ended: Vec<_> = others.iter().filter_map(|mark| lock_if_unused(mark)).collect();
            let author = if others.is_empty() { Author::Unknown } else { Author::AnotherVersion };
            self.set_code_aside(guest, contents, author)?;
            File::create(&own)?;
            for (mark, _lock) in ended {
                let _ = fs::remove_file(mark);
            }
        }
        let bytecode = self.bytecode_folder(&contents.cache_key);
        let mut others = entries_but(&self.path.join(CACHE), &bytecode);
        others.retain(|other| *other != self.compiling_lock(&contents.cache_key));
        for other in others {
            // It only takes room, and another instance may be doing the same.
            let _ = fs::remove_dir_all(&other).or_else(|_| fs::remove_file(&other));
        }
        let mark = File::options().read(true).write(true).create(true).truncate(false).open(own)?;
        // Some network drives have no locks. The mark then goes at the next start of another version.
        lock_wait::blocking(&mark, File::try_lock_shared, PATIENCE);
        let _ = mark.set_modified(SystemTime::now());
        Ok(Claim { _mark: mark })
    }

    fn set_code_aside(&self, guest: &str, contents: &Contents, author: Author) -> io::Result<()> {
        let place = self.path.join(SET_ASIDE);
        let layer = Layer { folder: &self.path.join(LAYER), contents };
        if let Some(first) = layer.move_code_to(&place, author)?.first() {
            let first = first.to_string_lossy();
            tracing::warn!(
                guest,
                "had changed its own code before this version, as in {}; that is now in {}",
                text::printable(&first),
                place.display()
            );
        }
        Ok(())
    }
}

fn entries_but(folder: &Path, own: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path != own).collect()
}

fn lock_if_unused(mark: &Path) -> Option<(&Path, File)> {
    let file = File::options().read(true).write(true).open(mark).ok()?;
    Some((mark, platform::lock_if_unused(file)?))
}
