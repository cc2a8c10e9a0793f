//! The folder of artifacts.
//!
//! Each artifact is two files in `v1/`: `ID.EXTENSION` holds the bytes, and `ID.about` is an
//! [`About`] as JSON. Both are written with no name and then moved in, the bytes last, so runners
//! that share the folder never see half of one. They take turns only to make room.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cap_std::fs::Dir;
use cap_tempfile::TempFile;

use super::folder::{self, ABOUT, INCOMING, Removed, Stored};
use super::index::Index;
use super::lock::{Lock, PATIENCE};
use super::{About, Artifact, ArtifactId, ReadError, WriteError};
use crate::backlog::{Backlog, Charge};
use crate::json::{Scratch, SpillFile};
use crate::platform;
use crate::protocol::media;
use crate::units::{KIB, Size};

const FORMAT: &str = "v1";
const TENANTS: &str = "tokens";
const KEY: &str = "key";

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// The oldest artifacts are removed to keep the total under this.
    pub quota: u64,
    pub expiry: Duration,
}

/// Everything here blocks. The folder is created when it is first written to.
pub(crate) struct Store {
    path: PathBuf,
    limits: Limits,
    is_local: bool,
    lock: Lock,
    /// Bytes in this process's unfinished artifacts, and in its spill files. Each total is held to
    /// the quota too.
    unfinished: Arc<Backlog>,
    spilled: Arc<Backlog>,
}

/// Counts what passes, and stops it at the quota.
struct Metered<W> {
    out: W,
    charge: Charge,
    over_quota: bool,
}

impl Store {
    pub(crate) fn new(dir: &Path, limits: Limits) -> io::Result<Self> {
        Ok(Self::at(std::path::absolute(dir)?.join(FORMAT), limits, true))
    }

    /// The store for clients on the network: this one's folder, or a token's own.
    pub(crate) fn remote(&self, token: Option<&str>) -> Self {
        let path = token.map_or(self.path.clone(), |name| self.path.join(TENANTS).join(name));
        Self::at(path, self.limits, false)
    }

    /// This store, and that of every token that has one.
    pub(crate) fn with_tenants(self) -> Vec<Self> {
        let folders = std::fs::read_dir(self.path.join(TENANTS)).into_iter().flatten().flatten();
        let mut stores: Vec<_> = folders.map(|it| Self::at(it.path(), self.limits, true)).collect();
        stores.insert(0, self);
        stores
    }

    /// A secret that all runners which share the folder agree on. The first to ask makes it.
    pub(crate) fn shared_key(&self) -> io::Result<[u8; 32]> {
        platform::private_dir(&self.path)?;
        let dir = self.open()?;
        let _turn = self.lock.require(&dir)?;
        if let Some(key) = dir.read(KEY).ok().and_then(|key| key.try_into().ok()) {
            return Ok(key);
        }
        let (key, mut file): ([u8; 32], _) = (rand::random(), private(TempFile::new(&dir)?)?);
        file.write_all(&key)?;
        file.replace(KEY).map(|()| key)
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.path
    }

    pub(crate) fn quota(&self) -> u64 {
        self.limits.quota
    }

    /// Gives files for messages that are too large for memory. They are here rather than in the
    /// system's temporary folder because that is often memory too.
    pub(crate) fn scratch(self: &Arc<Self>) -> Scratch {
        let store = self.clone();
        Arc::new(move || {
            store.prepare()?;
            let file = tempfile::tempfile_in(store.path.join(INCOMING))?;
            Ok(SpillFile { file, charge: store.spilled.charge(0) })
        })
    }

    /// Names an artifact that is yet to be written.
    pub(crate) fn draft(&self, about: About) -> Artifact {
        self.describe(
            ArtifactId::new(SystemTime::now() + self.limits.expiry, rand::random()),
            about,
        )
    }

    /// Stores whatever `fill` writes, or nothing if it fails.
    pub(crate) fn put(
        &self,
        mut artifact: Artifact,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Artifact, WriteError> {
        let dir = self.prepare()?;
        let incoming = dir.open_dir(INCOMING)?;
        let mut data = private(TempFile::new(&incoming)?)?;
        let out = BufWriter::with_capacity(256 * KIB, &mut data);
        let mut metered = Metered { out, charge: self.unfinished.charge(0), over_quota: false };
        let filled = fill(&mut metered).and_then(|()| metered.flush());
        artifact.size = metered.charge.bytes();
        if metered.over_quota {
            return Err(WriteError::Quota(self.limits.quota));
        }
        drop(metered);
        filled?;
        let mut about = private(TempFile::new(&incoming)?)?;
        about.write_all(&serde_json::to_vec(&artifact.about).map_err(io::Error::other)?)?;
        data.as_file().sync_data()?;

        // The result is finished, so no trouble with the lock or the index may lose it.
        let stored = stored(&artifact);
        let turn = self.lock.take(&dir, PATIENCE).ok().flatten();
        let index = turn.as_ref().and_then(|turn| {
            let mut index = Index::open(&dir, turn).ok()?;
            index.make_room_for(&stored, self.limits.quota).ok()?;
            Some(index)
        });
        for (file, name) in [(about, stored.about_name()), (data, stored.data_name())] {
            file.replace(&name)?;
            incoming.rename(&name, &dir, &name)?;
        }
        if index.is_none_or(|index| index.save().is_err()) {
            Index::discard(&dir);
        }
        Ok(artifact)
    }

    pub(crate) fn get(&self, id: ArtifactId) -> Result<(Artifact, File), ReadError> {
        if id.expires() <= SystemTime::now() {
            return Err(ReadError::Expired(id.expires()));
        }
        self.open().and_then(|dir| self.load(&dir, id)).map_err(|error| match error.kind() {
            ErrorKind::NotFound => ReadError::Gone,
            _ => error.into(),
        })
    }

    /// Every artifact that is whole, expired ones included, soonest to expire first.
    pub(crate) fn list(&self) -> io::Result<Vec<Artifact>> {
        let Some(dir) = self.open_if_present()? else { return Ok(Vec::new()) };
        let mut ids: Vec<_> = folder::scan(&dir)?.iter().map(|stored| stored.id).collect();
        ids.sort();
        Ok(ids.into_iter().filter_map(|id| Some(self.load(&dir, id).ok()?.0)).collect())
    }

    /// Removes what has expired, or everything.
    pub(crate) fn prune(&self, everything: bool) -> io::Result<Removed> {
        let Some(dir) = self.open_if_present()? else { return Ok(Removed::default()) };
        let _turn = self.lock.require(&dir)?;
        Index::discard(&dir);
        Ok(folder::sweep(&dir, if everything { 0 } else { usize::MAX })?.0)
    }

    fn at(path: PathBuf, limits: Limits, is_local: bool) -> Self {
        let [unfinished, spilled] = [(); 2].map(|()| Backlog::new(Size(limits.quota).as_usize()));
        Self { path, limits, is_local, lock: Lock::default(), unfinished, spilled }
    }

    /// Makes the folder ready for a write. What has expired goes first, since it may fill the disk.
    fn prepare(&self) -> io::Result<Dir> {
        platform::private_dir(&self.path)?;
        let dir = self.open()?;
        // Whoever else has the turn is doing the same. If this fails, the write will say why.
        if let Ok(Some(turn)) = self.lock.take(&dir, Duration::ZERO) {
            let _ = Index::open(&dir, &turn).and_then(Index::save);
        }
        platform::private_dir(&self.path.join(INCOMING))?;
        Ok(dir)
    }

    fn open(&self) -> io::Result<Dir> {
        Dir::open_ambient_dir(&self.path, cap_std::ambient_authority())
    }

    fn open_if_present(&self) -> io::Result<Option<Dir>> {
        match self.open() {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    fn load(&self, dir: &Dir, id: ArtifactId) -> io::Result<(Artifact, File)> {
        let mut artifact =
            self.describe(id, serde_json::from_slice(&dir.read(format!("{id}.{ABOUT}"))?)?);
        let file = match dir.open(stored(&artifact).data_name()) {
            // The runner that stored it may have had no extension for its type.
            Err(error) if error.kind() == ErrorKind::NotFound => {
                artifact.path.set_extension(media::OTHER_EXTENSION);
                dir.open(format!("{id}.{}", media::OTHER_EXTENSION))?
            }
            opened => opened?,
        };
        Ok((Artifact { size: file.metadata()?.len(), ..artifact }, file.into_std()))
    }

    fn describe(&self, id: ArtifactId, about: About) -> Artifact {
        let path = self.path.join(format!("{id}.{}", media::extension(&about.media_type)));
        Artifact { id, about, size: 0, path, is_local: self.is_local }
    }
}

fn stored(artifact: &Artifact) -> Stored {
    let extension = media::extension(&artifact.about.media_type).into();
    Stored { id: artifact.id, size: artifact.size, extension }
}

fn private(file: TempFile<'_>) -> io::Result<TempFile<'_>> {
    platform::make_private(&file.as_file().try_clone()?.into_std())?;
    Ok(file)
}

impl<W: Write> Write for Metered<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.charge.grow(bytes.len() as u64) {
            self.over_quota = true;
            return Err(ErrorKind::QuotaExceeded.into());
        }
        self.out.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
