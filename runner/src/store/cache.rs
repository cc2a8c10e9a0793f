//! A disposable store on disk for compiled code and tool lists.
//!
//! Entries hold native code, so the folder is private to the user. Each is written whole and then
//! renamed, so runners can share the folder without locks, and ends in a checksum, so a damaged
//! one is a miss.

use std::fs::{self, File};
use std::hash::{Hash, Hasher};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::platform;
use crate::units::{GIB, KIB, MIB};

/// Past this total, the entries written longest ago are deleted.
const MAX_BYTES: u64 = 2 * GIB;

/// A larger entry is checked once, and again only if it changes. A smaller one is quicker to check.
const CHECKED_EVERY_TIME: u64 = MIB as u64;

/// File times can be this coarse, so a file changed more recently could change again unnoticed.
const SETTLED: Duration = Duration::from_secs(3);

/// The folder of entries.
#[derive(Clone)]
pub(crate) struct Cache(PathBuf);

/// The place of one entry, whether or not anything is there.
pub(crate) struct Entry(PathBuf);

impl Cache {
    pub(crate) fn open(dir: &Path) -> io::Result<Self> {
        let dir = Self::folder(dir);
        platform::private_dir(&dir)?;
        Ok(Self(dir))
    }

    /// The part of `dir` that is ours. The rest may be shared with other programs.
    pub(crate) fn folder(dir: &Path) -> PathBuf {
        dir.join("entries")
    }

    /// `key` is everything that the content depends on, besides the runner's version.
    pub(crate) fn entry(&self, kind: &str, key: impl Hash) -> Entry {
        let mut hasher = KeyHasher(Sha256::new());
        (env!("CARGO_PKG_VERSION"), key).hash(&mut hasher);
        Entry(self.0.join(format!("{:x}.{kind}", hasher.0.finalize())))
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
            entry.write(&serde_json::to_vec(&found).unwrap_or_default());
        }
        Ok(found)
    }

    /// The entry's file, if it is intact. The checksum follows the content.
    pub(crate) fn verified_path<'a>(&self, entry: &'a Entry, now: SystemTime) -> Option<&'a Path> {
        let check = || entry.verify(|_| {}).ok().filter(|&is_intact| is_intact).ok_or(());
        let is_small = fs::metadata(&entry.0).ok()?.len() <= CHECKED_EVERY_TIME;
        let checked = match is_small {
            true => check(),
            false => self.while_unchanged("checked", &entry.0, now, check),
        };
        checked.is_ok().then_some(&entry.0)
    }
}

impl Entry {
    pub(crate) fn read(&self) -> Option<Vec<u8>> {
        let mut content = Vec::new();
        self.verify(|chunk| content.extend_from_slice(chunk)).ok()?.then_some(content)
    }

    /// A failure costs only time, at the next start.
    pub(crate) fn write(&self, content: &[u8]) {
        if let Err(error) = self.try_write(content) {
            tracing::warn!("cannot write to the cache at {}: {error}", self.0.display());
        }
    }

    fn try_write(&self, content: &[u8]) -> io::Result<()> {
        let dir = self.0.parent().unwrap_or(&self.0);
        platform::private_dir(dir)?;
        let mut checksum = self.checksum();
        checksum.update(content);
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        file.write_all(content)?;
        file.write_all(&checksum.finalize().to_le_bytes())?;
        if file.as_file().metadata()?.len() > CHECKED_EVERY_TIME {
            // Once checked it is trusted, so a power cut must not be able to undo part of it.
            file.as_file().sync_all()?;
        }
        file.persist(&self.0)?;
        prune(dir, MAX_BYTES)
    }

    fn verify(&self, mut visit: impl FnMut(&[u8])) -> io::Result<bool> {
        let mut file = File::open(&self.0)?;
        let (mut checksum, mut stored) = (self.checksum(), [0; 4]);
        let mut left = file.metadata()?.len().saturating_sub(stored.len() as u64);
        let mut buffer = vec![0; left.min(64 * KIB as u64) as usize];
        while left > 0 {
            let len = left.min(buffer.len() as u64) as usize;
            file.read_exact(&mut buffer[..len])?;
            checksum.update(&buffer[..len]);
            visit(&buffer[..len]);
            left -= len as u64;
        }
        file.read_exact(&mut stored)?;
        Ok(checksum.finalize() == u32::from_le_bytes(stored))
    }

    /// Covers the name too, so that one entry cannot pass for another.
    fn checksum(&self) -> crc32fast::Hasher {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(self.0.file_name().unwrap_or_default().as_encoded_bytes());
        checksum
    }
}

fn prune(dir: &Path, max_bytes: u64) -> io::Result<()> {
    let describe = |entry: io::Result<fs::DirEntry>| {
        let (path, metadata) =
            entry.and_then(|entry| Ok((entry.path(), entry.metadata()?))).ok()?;
        Some((metadata.modified().ok()?, metadata.len(), path))
    };
    let mut entries: Vec<_> = fs::read_dir(dir)?.filter_map(describe).collect();
    entries.sort();
    let mut total = 0;
    for (_, len, path) in entries.into_iter().rev() {
        total += len;
        if total > max_bytes {
            // Another runner may have been first, or on Windows may have the file mapped.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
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
        let (cache, later) = (Cache::open(dir.path()).unwrap(), SystemTime::now() + 2 * SETTLED);
        let entry = cache.entry("test", 0);
        entry.write(&vec![1; 2 * MIB]);
        assert!(cache.verified_path(&entry, later).is_some());
        assert_eq!(fs::read_dir(&cache.0).unwrap().count(), 2);
        let mut file = File::options().write(true).open(&entry.0).unwrap();
        file.write_all(&[0]).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert!(cache.verified_path(&entry, later).is_none());
    }

    #[test]
    fn the_oldest_entries_go_when_the_cache_is_too_large() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache::open(dir.path()).unwrap();
        let entries = [1, 2, 3].map(|day| {
            let entry = cache.entry("test", day);
            entry.write(&[0; 96]);
            let written = SystemTime::UNIX_EPOCH + Duration::from_secs(day * 86_400);
            File::options().write(true).open(&entry.0).unwrap().set_modified(written).unwrap();
            entry
        });
        let kept = || entries.each_ref().map(|entry| entry.read().is_some());
        prune(&cache.0, 300).unwrap();
        assert_eq!(kept(), [true, true, true]);
        prune(&cache.0, 299).unwrap();
        assert_eq!(kept(), [false, true, true]);
    }
}
