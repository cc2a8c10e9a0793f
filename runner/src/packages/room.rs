//! What takes room in the data folder and the cache, and deleting what can be made again.
//!
//! It never deletes a guest's own data, nor the record of which versions were chosen.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::store::{SHARED_FILES, STAGING, TREES, sweep};
use super::{Error, Packages, data, npm, pypi, recipe, remote, uses};
use crate::prebuilt::Prebuilt;
use crate::sandbox::PrivateData;
use crate::store::Cache;
use crate::{file_tree, platform};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// What nothing has used for so long is deleted unasked.
const EXPIRY: Duration = DAY.saturating_mul(30);

/// Its time is that of the last pruning.
const LAST_PRUNED: &str = "last-pruned";

/// The name that each runtime's files begin with, and what people call it.
const RUNTIMES: [(&str, &str); 3] = [
    ("node", "the Node.js runtime"),
    ("python", "the Python runtime"),
    ("remote", "the remote servers' runtime"),
];

/// Something that takes room.
pub(crate) struct Item {
    pub name: String,
    pub standing: Standing,
    pub last_use: SystemTime,
    kind: Kind,
    path: PathBuf,
}

pub(crate) enum Standing {
    /// Nothing is known to need it.
    Unused,
    /// It only makes a start quicker.
    SpeedsUp,
    /// This `runner.lock` needs it.
    Locked(PathBuf),
    /// A runner is using it now.
    Running,
    /// This runner could not unpack it again, but would have to build it.
    SlowToBuild,
    /// It cannot be made again.
    OwnData,
}

enum Kind {
    /// A tree or a runtime.
    Stored,
    Workshop,
    /// A guest's bytecode and saved memory, for all its callers.
    WarmStart,
    GuestData,
    CacheEntries,
}

impl Packages {
    pub(crate) fn survey(&self) -> Result<Vec<Item>, Error> {
        let trees = entries(&self.folder(Self::STORE)?.join(TREES));
        let mut items: Vec<_> = trees.into_iter().filter_map(|tree| self.tree_item(tree)).collect();
        let runtimes = entries(&self.folder(recipe::FOLDER)?);
        items.extend(runtimes.into_iter().filter_map(|runtime| self.runtime_item(runtime)));
        for (runtime, title) in RUNTIMES {
            items.extend(workshop_item(self.workshop(runtime)?, title));
        }
        items.extend(entries(&self.folder(data::FOLDER)?).into_iter().flat_map(guest_items));
        items.extend(self.cache_dir().map(Cache::folder).map(|path| Item {
            name: "compiled code and lists of tools".into(),
            standing: Standing::SpeedsUp,
            last_use: SystemTime::now(),
            kind: Kind::CacheEntries,
            path,
        }));
        Ok(items)
    }

    /// Returns whether it is gone. It stays if a runner has begun to use it. Call [`Packages::sweep_up`] afterwards.
    pub(crate) fn delete(&self, item: &Item) -> Result<bool, Error> {
        let path = &item.path;
        match item.kind {
            Kind::Stored => {
                let Some(record) = self.record_of_use(path) else { return Ok(false) };
                let staging = self.stage("cleaning")?;
                let Some(_lock) = record.lock_if_unused() else { return Ok(false) };
                staging.discard(path)?;
                record.delete();
            }
            Kind::Workshop => {
                let Some(_turn) = lock_workshop(path) else { return Ok(false) };
                fs::remove_dir_all(path).map_err(Error::io("remove", path))?;
            }
            Kind::WarmStart => {
                let mut is_gone = true;
                for part in parts_of(path) {
                    is_gone &= part.delete_warm_start().map_err(Error::io("remove from", path))?;
                }
                return Ok(is_gone);
            }
            Kind::CacheEntries => delete_unread_since(path, None),
            Kind::GuestData => return Ok(false),
        }
        Ok(true)
    }

    /// Deletes what interruptions have left, and the files that no tree has any more.
    pub(crate) fn sweep_up(&self) -> Result<(), Error> {
        let store = self.folder(Self::STORE)?;
        sweep(&store.join(STAGING));
        let shared = store.join(SHARED_FILES);
        let swept = file_tree::visit(&shared, &mut |path, status| {
            if status.links == 1 {
                // Another runner may have been first.
                let _ = fs::remove_file(path);
            }
            Ok(())
        });
        swept.map_err(Error::io("read", &shared))
    }

    /// Deletes what has gone unused for a month, and no lock needs. It looks at most once a day.
    pub(crate) fn prune(&self) -> Result<(), Error> {
        let (stamp, now) = (self.folder(uses::FOLDER)?.join(LAST_PRUNED), SystemTime::now());
        if modified(&stamp).is_some_and(|last| (now - DAY..=now).contains(&last)) {
            return Ok(());
        }
        for item in self.survey()? {
            let is_spare = matches!(item.standing, Standing::Unused | Standing::SpeedsUp);
            if let Kind::CacheEntries = item.kind {
                delete_unread_since(&item.path, Some(now - EXPIRY));
            } else if is_spare
                && item.last_use < now - EXPIRY
                && let Err(error) = self.delete(&item)
            {
                tracing::warn!("an unused thing still takes room: {error}");
            }
        }
        self.sweep_up()?;
        // With no such folder there are no packages either, and looking is quick.
        let _ = File::create(&stamp).and_then(|stamp| stamp.set_modified(now));
        Ok(())
    }

    fn tree_item(&self, path: PathBuf) -> Option<Item> {
        let record = self.record_of_use(&path)?;
        let known = record.read();
        let standing = match record.lock_if_unused() {
            None => Standing::Running,
            Some(_) => known.lock().map_or(Standing::Unused, |lock| Standing::Locked(lock.into())),
        };
        let name = match known.title.is_empty() {
            true => format!("the package in {TREES}/{}", path.file_name()?.display()),
            false => known.title,
        };
        Some(Item { name, standing, last_use: record.last_use(), kind: Kind::Stored, path })
    }

    fn runtime_item(&self, path: PathBuf) -> Option<Item> {
        let file = path.file_name()?.to_str()?;
        let (_, title) = RUNTIMES.iter().find(|(start, _)| file.starts_with(start))?;
        let record = self.record_of_use(&path)?;
        let ours = [&npm::RUNTIME_NAME, &pypi::RUNTIME_NAME, &remote::FILE_NAME];
        let is_ours = ours.iter().any(|name| name.as_str() == file);
        let standing = match record.lock_if_unused() {
            None => Standing::Running,
            Some(_) if !is_ours => Standing::Unused,
            Some(_) if Prebuilt::find(&format!("runtimes/{file}")).is_some() => Standing::SpeedsUp,
            Some(_) => Standing::SlowToBuild,
        };
        let name = if is_ours { title.to_string() } else { format!("{title} of another release") };
        Some(Item { name, standing, last_use: record.last_use(), kind: Kind::Stored, path })
    }
}

impl Item {
    /// In bytes. A file that several packages share is divided among them.
    pub(crate) fn size(&self) -> u64 {
        let warm_start = || -> u64 {
            let folders =
                parts_of(&self.path).into_iter().flat_map(|part| part.warm_start_folders());
            folders.map(|folder| file_tree::room_of(&folder, 0)).sum()
        };
        match self.kind {
            // One name of each file is in the folder of shared files.
            Kind::Stored => file_tree::room_of(&self.path, 1),
            Kind::Workshop => file_tree::room_of(&self.path, 0),
            Kind::CacheEntries => Cache::own_files(&self.path).map(|(_, file)| file.len()).sum(),
            Kind::WarmStart => warm_start(),
            Kind::GuestData => file_tree::room_of(&self.path, 0).saturating_sub(warm_start()),
        }
    }
}

/// The cache's folder may be shared with other programs, so its name does not show that it is ours.
fn workshop_item(path: PathBuf, title: &str) -> Option<Item> {
    let last_use = modified(&path.join("lock")).filter(|_| path.join("wit").is_dir())?;
    let standing = lock_workshop(&path).map_or(Standing::Running, |_| Standing::Unused);
    let name = format!("what {title} was built with");
    Some(Item { name, standing, last_use, kind: Kind::Workshop, path })
}

/// `None` if a runtime is being built there.
fn lock_workshop(workshop: &Path) -> Option<File> {
    platform::lock_if_unused(File::open(workshop.join("lock")).ok()?)
}

fn guest_items(path: PathBuf) -> [Item; 2] {
    let folder = path.file_name().unwrap_or_default().to_string_lossy();
    let guest = folder.rsplit_once('-').map_or(&*folder, |(guest, _digest)| guest);
    let parts = parts_of(&path);
    let last_use = parts.iter().filter_map(PrivateData::last_start).max();
    let last_use = last_use.unwrap_or(SystemTime::UNIX_EPOCH);
    let is_running = parts.iter().any(PrivateData::is_in_use);
    let item = |what: &str, standing, kind| Item {
        name: format!("{guest}: {what}"),
        standing,
        last_use,
        kind,
        path: path.clone(),
    };
    let standing = if is_running { Standing::Running } else { Standing::SpeedsUp };
    [
        item("bytecode and saved memory", standing, Kind::WarmStart),
        item("its own data", Standing::OwnData, Kind::GuestData),
    ]
}

/// A guest's data for each caller. Its sign-ins are none of those, and the guest can write there.
fn parts_of(guest: &Path) -> Vec<PrivateData> {
    let parts = entries(guest).into_iter().filter(|path| data::is_part(path));
    parts.map(|path| PrivateData::new(path, 0)).collect()
}

/// With no `time`, it deletes every entry. Where reads are not recorded, its age is that of its writing.
fn delete_unread_since(folder: &Path, time: Option<SystemTime>) {
    for (path, file) in Cache::own_files(folder) {
        let last_use = file.accessed().ok().max(file.modified().ok());
        if time.is_none() || last_use < time {
            // Another runner may have been first, or on Windows may have the file mapped.
            let _ = fs::remove_file(path);
        }
    }
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}
