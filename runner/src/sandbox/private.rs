//! The folders that a package guest has to itself, and the quota on them.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::platform;
use crate::units::KIB;

/// Where a package guest finds its home.
pub(crate) const HOME: &str = "/home/guest";

/// Each folder's name on disk, and where the guest finds it. The runtime lays `layer` over the
/// package, and keeps bytecode in `cache`.
const FOLDERS: [(&str, &str); 4] =
    [("home", HOME), ("tmp", "/tmp"), ("layer", "/opt/runner/layer"), (CACHE, "/opt/runner/cache")];
const CACHE: &str = "cache";

/// What each file, folder and link counts for besides its length, so that their number is bounded.
pub(super) const ENTRY_COST: u64 = 4 * KIB as u64;

/// One guest's data, shared by its instances.
pub(crate) struct PrivateData {
    pub path: PathBuf,
    pub quota: u64,
    /// At least what is in use, once that has been measured. Growth is added as it is asked for.
    /// What is freed is noticed only by measuring again, when the quota seems to be reached.
    used: Mutex<Option<u64>>,
    _temporary: Option<TempDir>,
}

impl PrivateData {
    /// Nothing is created until an instance starts.
    pub(crate) fn new(path: PathBuf, quota: u64) -> Self {
        Self { path, quota, used: Mutex::default(), _temporary: None }
    }

    /// Empty, but for a copy of the bytecode that `warm` has. It is deleted when dropped.
    pub(crate) fn temporary(quota: u64, warm: Option<&Self>) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        let cache = folder.path().join(CACHE);
        fs::create_dir(&cache)?;
        if let Some(warm) = warm {
            for entry in fs::read_dir(warm.path.join(CACHE))? {
                let entry = entry?;
                if entry.file_type()?.is_file() {
                    fs::copy(entry.path(), cache.join(entry.file_name()))?;
                }
            }
        }
        let path = folder.path().into();
        Ok(Self { path, quota, used: Mutex::default(), _temporary: Some(folder) })
    }

    /// Returns each folder, and where the guest is to find it.
    pub(super) fn create_folders(&self) -> io::Result<Vec<(PathBuf, &'static str)>> {
        let create = |(name, guest): (&str, &'static str)| {
            let folder = self.path.join(name);
            platform::private_dir(&folder).map(|()| (folder, guest))
        };
        let created = platform::private_dir(&self.path)
            .and_then(|()| FOLDERS.map(create).into_iter().collect());
        created.map_err(|error| {
            io::Error::other(format!("cannot keep its data in {}: {error}", self.path.display()))
        })
    }

    /// Counts `growth` against the quota, if it fits. `unnamed` gives the size of the files that
    /// are open and deleted, which take room though no walk finds them.
    pub(super) fn reserve(&self, growth: u64, unnamed: impl FnOnce() -> u64) -> bool {
        let mut used = self.used.lock();
        let fits = |used: &u64| used.saturating_add(growth) <= self.quota;
        let now =
            used.filter(fits).unwrap_or_else(|| measure(&self.path).saturating_add(unnamed()));
        *used = Some(if fits(&now) { now + growth } else { now });
        fits(&now)
    }
}

/// Links are not followed. A folder that is too deep to be read counts as more than any quota.
fn measure(root: &Path) -> u64 {
    let (mut total, mut folders) = (0u64, vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        let entries = match fs::read_dir(&folder) {
            Ok(entries) => entries,
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(_) => return u64::MAX,
        };
        for entry in entries.flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            let len = if metadata.is_dir() { 0 } else { metadata.len() };
            total = total.saturating_add(len).saturating_add(ENTRY_COST);
            if metadata.is_dir() {
                folders.push(entry.path());
            }
        }
    }
    total
}
