//! Who uses each tree and each runtime, so that none is deleted from under a guest or a lock.
//!
//! `uses-v1/NAME` is an empty file, whose time is that of the last use of the tree or the runtime of that
//! name. A runner holds a shared lock on it for as long as it has a guest that runs from there.
//! `NAME.json` has a [`Use`].

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Lock, Locked, Packages};
use crate::{atomic_file, platform};

pub(super) const FOLDER: &str = "uses-v1";

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
pub(super) struct Use {
    /// The package that it is for.
    pub title: String,
    /// Each `runner.lock` that has led to it, with the digest of its entry there.
    locks: BTreeMap<PathBuf, String>,
}

/// What is known of one tree or runtime.
pub(super) struct Record {
    /// It is only ever locked and given a time. The JSON is beside it, since that is replaced whole.
    path: PathBuf,
}

impl Packages {
    /// Notes a use of the tree or the runtime at `path`, which nobody deletes while the result is held.
    /// Where nothing can be written, nothing can be deleted either.
    pub(super) fn hold(&self, path: &Path) -> Option<Arc<File>> {
        let record = self.record_of_use(path)?;
        let held = self.holds.lock().get(path).and_then(Weak::upgrade);
        let held = held.or_else(|| {
            let file = Arc::new(record.open()?);
            // Some network drives have no locks.
            let _ = file.lock_shared();
            let mut holds = self.holds.lock();
            holds.retain(|_, held| held.strong_count() > 0);
            holds.insert(path.into(), Arc::downgrade(&file));
            Some(file)
        })?;
        let _ = held.set_modified(SystemTime::now());
        Some(held)
    }

    /// Notes which package the tree at `path` is for, and the `runner.lock` that has led to it, with its entry.
    pub(super) fn note_user(&self, path: &Path, title: &str, lock: Option<(&Path, &Locked)>) {
        let Some(record) = self.record_of_use(path) else { return };
        let known = record.read();
        let mut now = Use { title: title.into(), ..known.clone() };
        now.locks.extend(lock.map(|(file, locked)| (file.into(), locked.digest())));
        if now != known
            && let Ok(text) = serde_json::to_vec(&now)
        {
            let _ = atomic_file::replace_privately(&record.json(), &text, &record.path);
        }
    }

    pub(super) fn record_of_use(&self, path: &Path) -> Option<Record> {
        Some(Record { path: self.folder(FOLDER).ok()?.join(path.file_name()?) })
    }
}

impl Record {
    pub(super) fn read(&self) -> Use {
        let text = fs::read(self.json()).unwrap_or_default();
        serde_json::from_slice(&text).unwrap_or_default()
    }

    /// What has no record yet, as after an upgrade, counts as used now.
    pub(super) fn last_use(&self) -> SystemTime {
        let modified = self.open().and_then(|file| file.metadata().ok()?.modified().ok());
        modified.unwrap_or_else(SystemTime::now)
    }

    /// `None` if a runner is using it. Otherwise none can begin to while the result is held.
    pub(super) fn lock_if_unused(&self) -> Option<File> {
        platform::lock_if_unused(self.open()?)
    }

    /// The empty file stays, since a runner may be waiting to lock it.
    pub(super) fn delete(&self) {
        let _ = fs::remove_file(self.json());
    }

    fn open(&self) -> Option<File> {
        let open =
            || File::options().read(true).write(true).create(true).truncate(false).open(&self.path);
        open()
            .or_else(|_| {
                platform::private_dir(self.path.parent().unwrap_or(&self.path))
                    .and_then(|()| open())
            })
            .ok()
    }

    fn json(&self) -> PathBuf {
        self.path.with_added_extension("json")
    }
}

impl Use {
    /// A `runner.lock` that still leads to it. One that is there but cannot be read may well do so.
    pub(super) fn lock(&self) -> Option<&Path> {
        let still_has = |(path, digest): &(&PathBuf, &String)| match Lock::read(path) {
            Ok(lock) => lock.all().map(Locked::digest).any(|other| other == **digest),
            Err(_) => true,
        };
        self.locks.iter().find(still_has).map(|(path, _)| path.as_path())
    }
}
