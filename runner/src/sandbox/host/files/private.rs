//! The folders that a package guest has to itself, and the quota on them.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Weak;
use std::time::Duration;

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::units::KIB;
use crate::{file_tree, lock_wait, platform};

/// Where a package guest finds its home. It is at the path of the user's too, if any of that is granted.
pub(crate) const HOME: &str = "/home/guest";
pub(crate) const TEMPORARY: &str = "/tmp";

/// The runtime lays this over the package, and finds it at the second.
pub(super) const LAYER: &str = "layer";
pub(crate) const GUEST_LAYER: &str = "/opt/runner/layer";

/// It has a folder of bytecode for each version. A guest is given only its own version's, and so can
/// leave nothing there for another.
pub(super) const CACHE: &str = "cache";
pub(super) const GUEST_CACHE: &str = "/opt/runner/cache";

/// The folder that says which versions have used the layer. The guest cannot reach it, and it does not
/// count against the quota.
pub(super) const VERSIONS: &str = "versions";

/// The folder of its saved memory, which it cannot reach. That is no larger than its memory may be, and
/// does not count against the quota.
const MEMORY: &str = "memory-v1";

/// A first instance may be waiting for something else, such as a sign-in, so the others soon go on without it.
const WAIT_FOR_BYTECODE: Duration = Duration::from_secs(3);

/// What each file, folder and link counts for besides its length, so that their number is bounded.
pub(crate) const ENTRY_COST: u64 = 4 * KIB as u64;

/// One guest's data, shared by its instances.
pub(crate) struct PrivateData {
    pub path: PathBuf,
    pub quota: u64,
    /// At least what is in use, once that has been measured. Growth is added as it is asked for.
    /// What is freed is noticed only by measuring again, when the quota seems to be reached.
    used: Mutex<Option<u64>>,
    /// Every file of it that an instance may still have open, by a handle or by a stream.
    open: Mutex<Vec<Weak<File>>>,
    _temporary: Option<TempDir>,
}

impl PrivateData {
    /// Nothing is created until an instance starts.
    pub(crate) fn new(path: PathBuf, quota: u64) -> Self {
        Self { path, quota, used: Mutex::default(), open: Mutex::default(), _temporary: None }
    }

    /// Empty, but for a copy of the bytecode and the memory that `warm` has. It is deleted when dropped.
    pub(crate) fn temporary(quota: u64, warm: Option<&Self>) -> io::Result<Self> {
        let folder = tempfile::tempdir()?;
        for name in [CACHE, MEMORY] {
            if let Some(kept) = warm.map(|it| it.path.join(name)).filter(|it| it.exists()) {
                file_tree::copy(&kept, &folder.path().join(name))?;
            }
        }
        let path = folder.path().into();
        Ok(Self { _temporary: Some(folder), ..Self::new(path, quota) })
    }

    /// The same files in `folder`, for a guest to change with no harm to these.
    pub(crate) fn copy_to(&self, folder: &Path) -> io::Result<Self> {
        if self.path.exists() {
            file_tree::copy(&self.path, folder).map_err(|error| self.cannot("copy", &error))?;
        }
        Ok(Self::new(folder.into(), self.quota))
    }

    /// Spares the next start the compiling that a run on `copy` has done.
    pub(crate) fn take_bytecode(&self, copy: &Self) -> io::Result<()> {
        platform::private_dir(&self.path)?;
        for name in [CACHE, MEMORY].into_iter().filter(|name| copy.path.join(name).exists()) {
            platform::private_dir(&self.path.join(name))?;
            take_entries(&copy.path.join(name), &self.path.join(name))?;
        }
        Ok(())
    }

    pub(crate) fn memory_folder(&self) -> PathBuf {
        self.path.join(MEMORY)
    }

    /// All that it has only to make a start quicker.
    pub(crate) fn warm_start_folders(&self) -> [PathBuf; 2] {
        [CACHE, MEMORY].map(|name| self.path.join(name))
    }

    pub(crate) fn bytecode_folder(&self, cache_key: &str) -> PathBuf {
        self.path.join(CACHE).join(short(cache_key))
    }

    /// The first instance of a version gets the turn to make its bytecode. Any other, in any runner,
    /// waits until that has let go of it.
    pub(crate) async fn turn_to_compile(&self, cache_key: &str) -> Option<File> {
        let path = self.compiling_lock(cache_key);
        if !path.exists() {
            platform::private_dir(&self.path.join(CACHE)).ok()?;
            if let Ok(turn) = File::create_new(&path) {
                return turn.try_lock().is_ok().then_some(turn);
            }
        }
        lock_wait::wait(&File::open(&path).ok()?, File::try_lock_shared, WAIT_FOR_BYTECODE).await;
        None
    }

    pub(super) fn compiling_lock(&self, cache_key: &str) -> PathBuf {
        self.bytecode_folder(cache_key).with_added_extension("lock")
    }

    /// Returns each folder, and where the guest is to find it.
    pub(crate) fn create_folders(
        &self,
        cache_key: &str,
    ) -> io::Result<Vec<(PathBuf, &'static str)>> {
        let mut folders = self.create_own_folders()?;
        let bytecode = self.bytecode_folder(cache_key);
        let created = [&self.path.join(CACHE), &bytecode]
            .into_iter()
            .try_for_each(|it| platform::private_dir(it));
        created.map_err(|error| self.cannot("keep", &error))?;
        folders.push((bytecode, GUEST_CACHE));
        Ok(folders)
    }

    /// Likewise, but for that of the bytecode.
    pub(crate) fn create_own_folders(&self) -> io::Result<Vec<(PathBuf, &'static str)>> {
        let folders = vec![
            (self.path.join("home"), HOME),
            (self.path.join("tmp"), TEMPORARY),
            (self.path.join(LAYER), GUEST_LAYER),
        ];
        let own = folders.iter().map(|(folder, _)| folder);
        let created = [&self.path]
            .into_iter()
            .chain(own)
            .try_for_each(|folder| platform::private_dir(folder));
        created.map(|()| folders).map_err(|error| self.cannot("keep", &error))
    }

    /// Counts `growth` against the quota, if it fits.
    pub(crate) fn reserve(&self, growth: u64) -> bool {
        if growth == 0 {
            return true;
        }
        let mut used = self.used.lock();
        let fits = |used: &u64| used.saturating_add(growth) <= self.quota;
        let measured = || measure(&self.path).saturating_add(self.deleted_but_open());
        let now = used.filter(fits).unwrap_or_else(measured);
        *used = Some(if fits(&now) { now + growth } else { now });
        fits(&now)
    }

    /// For when something of unknown size has been moved in.
    pub(crate) fn measure_anew(&self) {
        *self.used.lock() = None;
    }

    pub(crate) fn note_opened(&self, file: Weak<File>) {
        let mut open = self.open.lock();
        open.retain(|file| file.strong_count() > 0);
        open.push(file);
    }

    /// Such files take room, though no walk finds them.
    fn deleted_but_open(&self) -> u64 {
        let open: Vec<_> = self.open.lock().iter().filter_map(Weak::upgrade).collect();
        let sizes = open.iter().filter_map(|file| file.metadata().ok());
        sizes.filter(platform::is_deleted).map(|metadata| metadata.len()).sum()
    }

    pub(super) fn cannot(&self, action: &str, error: &io::Error) -> io::Error {
        io::Error::other(format!("cannot {action} its data in {}: {error}", self.path.display()))
    }
}

/// As much of a digest as a name needs. Windows is short of room for paths.
pub(super) fn short(digest: &str) -> &str {
    digest.get(..24).unwrap_or(digest)
}

/// Leaves `to` with what `from` has. A run has deleted from that whatever was for earlier versions.
fn take_entries(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(to)? {
        let entry = entry?;
        if !from.join(entry.file_name()).exists() {
            match entry.file_type()?.is_dir() {
                true => fs::remove_dir_all(entry.path())?,
                false => fs::remove_file(entry.path())?,
            }
        }
    }
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let place = to.join(entry.file_name());
        // A folder that is there already has the same key, and so serves as well.
        if !place.is_dir() {
            fs::rename(entry.path(), place)?;
        }
    }
    Ok(())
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
        for entry in entries.flatten().filter(|entry| entry.path() != root.join(VERSIONS)) {
            let Ok(metadata) = entry.metadata() else { continue };
            let len = if metadata.is_dir() { 0 } else { metadata.len() };
            total = total.saturating_add(len).saturating_add(ENTRY_COST);
            if metadata.is_dir() && entry.path() != root.join(MEMORY) {
                folders.push(entry.path());
            }
        }
    }
    total
}
