//! A disposable store on disk for compiled code and tool lists.
//!
//! Entries hold native code, so the folder is private to the user. Each is written whole and then
//! renamed, so runners can share the folder. It ends in an HMAC under a key that is
//! kept elsewhere, so one that is damaged, or that somebody else put there, is a miss.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hmac::{Hmac, Mac};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::units::{GIB, KIB};
use crate::{lock_wait, platform};

/// Past this total, the entries written longest ago are deleted.
const MAX_BYTES: u64 = 2 * GIB;

/// A larger entry is checked once, and again only if it changes. A smaller one is quicker to check.
const CHECKED_EVERY_TIME: u64 = 32 * KIB as u64;

/// File times can be this coarse, so a file changed more recently could change again unnoticed.
const SETTLED: Duration = Duration::from_secs(3);

/// What the name of an entry begins with while it is being written.
const UNFINISHED: &str = ".unfinished-entry-";

/// The folder of entries.
#[derive(Clone)]
pub(crate) struct Cache {
    dir: PathBuf,
    key_dir: PathBuf,
    mac: Hmac<Sha256>,
}

/// The place of one entry, whether or not anything is there.
pub(crate) struct Entry {
    path: PathBuf,
    /// Has been given the entry's name, so that one entry cannot pass for another.
    mac: Hmac<Sha256>,
}

/// The right to make one entry. It lasts until this is dropped, or no process has `file` open.
pub(crate) struct Turn {
    pub file: File,
    path: PathBuf,
}

impl Turn {
    /// Nothing that is worth keeping takes longer to make.
    pub(crate) const LONGEST: Duration = Duration::from_secs(10 * 60);
}

impl Drop for Turn {
    /// Whoever is waiting still gets the turn, and whoever comes later finds the entry.
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Cache {
    /// The key is in `key_dir`, and is made if it is not there.
    pub(crate) fn open(dir: &Path, key_dir: &Path) -> io::Result<Self> {
        let dir = Self::folder(dir);
        platform::private_dir(&dir)?;
        let mac = Hmac::new_from_slice(&key(key_dir)?).expect("HMAC takes a key of any length");
        Ok(Self { dir, key_dir: key_dir.into(), mac })
    }

    /// What [`Cache::open`] was given.
    pub(crate) fn folders(&self) -> (&Path, &Path) {
        (self.dir.parent().unwrap_or(&self.dir), &self.key_dir)
    }

    pub(crate) fn key_file(key_dir: &Path) -> PathBuf {
        key_dir.join("cache-key-v1")
    }

    /// The part of `dir` that is ours. The rest may be shared with other programs.
    pub(crate) fn folder(dir: &Path) -> PathBuf {
        dir.join("entries")
    }

    /// The entries in its [`Cache::folder`], whole or not. A file of any other name is somebody else's.
    pub(crate) fn own_files(folder: &Path) -> impl Iterator<Item = (PathBuf, fs::Metadata)> {
        let is_ours = |entry: &fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            let digest = name.split_once('.').map_or("", |(digest, _kind)| digest);
            name.starts_with(UNFINISHED)
                || (digest.len() == 64 && digest.chars().all(|digit| digit.is_ascii_hexdigit()))
        };
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().filter(is_ours);
        entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
    }

    /// `key` is everything that the content depends on, besides the runner's version.
    pub(crate) fn entry(&self, kind: &str, key: impl Hash) -> Entry {
        self.entry_of_any_version(kind, (env!("CARGO_PKG_VERSION"), key))
    }

    /// One that later releases of the runner may find too.
    pub(crate) fn entry_of_any_version(&self, kind: &str, key: impl Hash) -> Entry {
        let mut hasher = KeyHasher(Sha256::new());
        // Runners with different keys may share the folder, and must not replace each other's entries.
        let owner = self.mac.clone().finalize().into_bytes();
        (&owner[..], key).hash(&mut hasher);
        let name = format!("{:x}.{kind}", hasher.0.finalize());
        Entry { path: self.dir.join(&name), mac: self.mac.clone().chain_update(name) }
    }

    /// What `examine` finds in the file at `path`, or found when the file was last as it is now.
    pub(crate) fn while_unchanged<T: Serialize + DeserializeOwned, E>(
        &self,
        kind: &str,
        path: &Path,
        now: SystemTime,
        examine: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let version = || {
            let file = fs::metadata(path).ok()?;
            let version = platform::file_version(&file).filter(|it| it.changed + SETTLED < now)?;
            Some((version, file.len(), file.modified().ok()))
        };
        let Some(before) = version() else { return examine() };
        let entry = self.entry(kind, (path, &before));
        if let Some(known) = entry.read().and_then(|it| serde_json::from_slice(&it).ok()) {
            return Ok(known);
        }
        let found = examine()?;
        if version() == Some(before) {
            entry.write(&serde_json::to_vec(&found).unwrap_or_default()[..]);
        }
        Ok(found)
    }

    /// The entry's file, if it is authentic. The HMAC follows the content.
    pub(crate) fn verified_path<'a>(&self, entry: &'a Entry, now: SystemTime) -> Option<&'a Path> {
        let check = || entry.verify(|_| {}).ok().filter(|&is_intact| is_intact).ok_or(());
        let is_small = fs::metadata(&entry.path).ok()?.len() <= CHECKED_EVERY_TIME;
        let checked = match is_small {
            true => check(),
            false => self.while_unchanged("checked", &entry.path, now, check),
        };
        checked.is_ok().then_some(&entry.path)
    }
}

impl Entry {
    pub(crate) fn read(&self) -> Option<Vec<u8>> {
        let mut content = Vec::new();
        self.verify(|chunk| content.extend_from_slice(chunk)).ok()?.then_some(content)
    }

    /// Waits for any other runner that is making it, though not for one that has been stuck for long.
    pub(crate) fn take_turn(&self) -> Option<Turn> {
        let path = self.path.with_added_extension("turn");
        let file = File::create(&path).ok()?;
        lock_wait::blocking(&file, File::try_lock, Turn::LONGEST).then(|| Turn { file, path })
    }

    /// A failure costs only time, at the next start.
    pub(crate) fn write(&self, content: impl Read) {
        if let Err(error) = self.try_write(content) {
            tracing::warn!("cannot write to the cache at {}: {error}", self.path.display());
        }
    }

    fn try_write(&self, mut content: impl Read) -> io::Result<()> {
        let dir = self.path.parent().unwrap_or(&self.path);
        platform::private_dir(dir)?;
        let mut file = tempfile::NamedTempFile::with_prefix_in(UNFINISHED, dir)?;
        let mut mac = self.mac.clone();
        // Linux caches a file in pieces as large as it was written in, and maps a whole piece for one
        // page of it. In small ones, the code that a guest never runs stays out of memory.
        let mut piece = Vec::new();
        while content.by_ref().take(64 * KIB as u64).read_to_end(&mut piece)? > 0 {
            mac.update(&piece);
            file.write_all(&piece)?;
            piece.clear();
        }
        file.write_all(&mac.finalize().into_bytes())?;
        let is_large = file.as_file().metadata()?.len() > CHECKED_EVERY_TIME;
        if is_large {
            // Once checked it is trusted, so a power cut must not be able to undo part of it.
            file.as_file().sync_all()?;
        }
        file.persist(&self.path)?;
        // Pruning looks at every entry, which a small one adds too little to be worth.
        if is_large {
            prune(dir, MAX_BYTES);
        }
        Ok(())
    }

    fn verify(&self, mut visit: impl FnMut(&[u8])) -> io::Result<bool> {
        let mut file = File::open(&self.path)?;
        let (mut mac, mut stored) = (self.mac.clone(), [0; 32]);
        let mut left = file.metadata()?.len().saturating_sub(stored.len() as u64);
        let mut buffer = vec![0; left.min(64 * KIB as u64) as usize];
        while left > 0 {
            let len = left.min(buffer.len() as u64) as usize;
            file.read_exact(&mut buffer[..len])?;
            mac.update(&buffer[..len]);
            visit(&buffer[..len]);
            left -= len as u64;
        }
        file.read_exact(&mut stored)?;
        Ok(mac.verify_slice(&stored).is_ok())
    }
}

/// Runners that start together agree, since only the first to make one can give it its name.
fn key(dir: &Path) -> io::Result<[u8; 32]> {
    let path = Cache::key_file(dir);
    let read = || fs::read(&path)?.try_into().map_err(|_| io::Error::from(ErrorKind::InvalidData));
    match read() {
        Err(error) if error.kind() == ErrorKind::NotFound => fs::create_dir_all(dir)?,
        Err(error) if error.kind() == ErrorKind::InvalidData => fs::remove_file(&path)?,
        found => return found,
    }
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(&rand::random::<[u8; 32]>())?;
    match file.persist_noclobber(&path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => read(),
    }
}

fn prune(dir: &Path, max_bytes: u64) {
    let describe = |(path, file): (PathBuf, fs::Metadata)| (file.modified().ok(), file.len(), path);
    let mut entries: Vec<_> = Cache::own_files(dir).map(describe).collect();
    entries.sort();
    let mut total = 0;
    for (_, len, path) in entries.into_iter().rev() {
        total += len;
        if total > max_bytes {
            // Another runner may have been first, or on Windows may have the file mapped.
            let _ = fs::remove_file(path);
        }
    }
}

/// Lets anything `Hash` be a key, with no collisions that a guest's author could arrange.
struct KeyHasher(Sha256);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize().iter().take(8).fold(0, |hash, &byte| hash << 8 | u64::from(byte))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(unix)]
    fn a_large_entry_that_was_found_intact_is_checked_again_once_it_changes() {
        let dir = tempfile::tempdir().unwrap();
        let (cache, later) =
            (Cache::open(dir.path(), dir.path()).unwrap(), SystemTime::now() + 2 * SETTLED);
        let entry = cache.entry("test", 0);
        entry.write(&vec![1; 64 * KIB][..]);
        assert!(cache.verified_path(&entry, later).is_some());
        assert_eq!(fs::read_dir(&cache.dir).unwrap().count(), 2);
        let mut file = File::options().write(true).open(&entry.path).unwrap();
        file.write_all(&[0]).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert!(cache.verified_path(&entry, later).is_none());
    }

    #[test]
    fn the_oldest_entries_go_when_the_cache_is_too_large() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::open(dir.path(), dir.path()).unwrap();
        let entries = [1, 2, 3].map(|day| {
            let entry = cache.entry("test", day);
            entry.write(&[0; 68][..]);
            let written = SystemTime::UNIX_EPOCH + Duration::from_secs(day * 86_400);
            File::options().write(true).open(&entry.path).unwrap().set_modified(written).unwrap();
            entry
        });
        let kept = || entries.each_ref().map(|entry| entry.read().is_some());
        prune(&cache.dir, 300);
        assert_eq!(kept(), [true, true, true]);
        prune(&cache.dir, 299);
        assert_eq!(kept(), [false, true, true]);
    }
}
