//! The folder of artifacts.
//!
//! Each artifact is two files in `v1/`: `ID.EXTENSION` holds the bytes, and `ID.about` is an
//! [`About`] as JSON. Both are written with no name and then linked in, the bytes last, so runners
//! that share the folder never see half of one. They take turns only to make room.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use cap_std::fs::{Dir, OpenOptions};
use cap_tempfile::TempFile;

use super::{About, Artifact, ArtifactId, ReadError, WriteError};
use crate::backlog::{Backlog, Charge};
use crate::platform;
use crate::protocol::media;
use crate::units::{KIB, Size};

const FORMAT: &str = "v1";
const ABOUT: &str = "about";
const LOCK: &str = "lock";
const TENANTS: &str = "tokens";
const KEY: &str = "key";

/// Every write looks at every artifact, so their number is limited as well as their size.
const MAX_ARTIFACTS: usize = 10_000;

/// Where files cannot be written nameless, a crash leaves one behind. At this age it is swept.
const ABANDONED: Duration = Duration::from_secs(86_400);

/// The lock is held for a moment, unless its holder has been suspended.
const LOCK_WAIT: Duration = Duration::from_secs(5);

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
    /// Bytes in this process's unfinished artifacts, which are held to the quota too.
    unfinished: Arc<Backlog>,
}

/// What a sweep removed.
#[derive(Default)]
pub(crate) struct Removed {
    pub count: u64,
    pub bytes: u64,
}

/// The files of one artifact, as a listing of the folder shows them.
#[derive(Default)]
struct Files {
    written: Option<SystemTime>,
    size: u64,
    names: Vec<String>,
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
        let _turn = lock(&dir)?;
        if let Some(key) = dir.read(KEY).ok().and_then(|key| key.try_into().ok()) {
            return Ok(key);
        }
        let (key, mut file): ([u8; 32], _) = (rand::random(), private(TempFile::new(&dir)?)?);
        file.write_all(&key)?;
        file.replace(KEY).map(|()| key)
    }

    pub(crate) fn quota(&self) -> u64 {
        self.limits.quota
    }

    /// A file with no name, for a message that is too large for memory. It is here rather than in
    /// the system's temporary folder because that is often memory too.
    pub(crate) fn scratch(&self) -> io::Result<File> {
        platform::private_dir(&self.path)?;
        tempfile::tempfile_in(&self.path)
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
        platform::private_dir(&self.path)?;
        let dir = self.open()?;
        let mut data = private(TempFile::new(&dir)?)?;
        let out = BufWriter::with_capacity(256 * KIB, &mut data);
        let mut metered = Metered { out, charge: self.unfinished.charge(0), over_quota: false };
        let filled = fill(&mut metered).and_then(|()| metered.flush());
        artifact.size = metered.charge.bytes();
        if metered.over_quota {
            return Err(WriteError::Quota(self.limits.quota));
        }
        drop(metered);
        filled?;
        let mut about = private(TempFile::new(&dir)?)?;
        about.write_all(&serde_json::to_vec(&artifact.about).map_err(io::Error::other)?)?;
        data.as_file().sync_data()?;

        let _turn = lock(&dir)?;
        sweep(&dir, self.limits.quota - artifact.size, MAX_ARTIFACTS - 1)?;
        about.replace(format!("{}.{ABOUT}", artifact.id))?;
        data.replace(data_name(&artifact))?;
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
        Ok(scan(&dir)?.into_keys().filter_map(|id| Some(self.load(&dir, id).ok()?.0)).collect())
    }

    /// Removes what has expired, or everything.
    pub(crate) fn prune(&self, everything: bool) -> io::Result<Removed> {
        let Some(dir) = self.open_if_present()? else { return Ok(Removed::default()) };
        let _turn = lock(&dir)?;
        sweep(&dir, u64::MAX, if everything { 0 } else { usize::MAX })
    }

    fn at(path: PathBuf, limits: Limits, is_local: bool) -> Self {
        Self { path, limits, is_local, unfinished: Backlog::new(Size(limits.quota).as_usize()) }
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
        let artifact =
            self.describe(id, serde_json::from_slice(&dir.read(format!("{id}.{ABOUT}"))?)?);
        let file = dir.open(data_name(&artifact))?.into_std();
        Ok((Artifact { size: file.metadata()?.len(), ..artifact }, file))
    }

    fn describe(&self, id: ArtifactId, about: About) -> Artifact {
        let path = self.path.join(format!("{id}.{}", media::extension(&about.media_type)));
        Artifact { id, about, size: 0, path, is_local: self.is_local }
    }
}

fn data_name(artifact: &Artifact) -> &std::ffi::OsStr {
    artifact.path.file_name().unwrap_or_default()
}

fn private(file: TempFile<'_>) -> io::Result<TempFile<'_>> {
    platform::make_private(&file.as_file().try_clone()?.into_std())?;
    Ok(file)
}

/// Held until the file is dropped, or its process dies.
fn lock(dir: &Dir) -> io::Result<File> {
    let file = dir.open_with(LOCK, OpenOptions::new().create(true).write(true))?.into_std();
    platform::make_private(&file)?;
    let began = Instant::now();
    while let Err(error) = file.try_lock() {
        match error {
            TryLockError::WouldBlock if began.elapsed() < LOCK_WAIT => {
                thread::sleep(LOCK_WAIT / 1000)
            }
            TryLockError::WouldBlock => {
                return Err(io::Error::other("another runner is holding its lock"));
            }
            TryLockError::Error(error) => return Err(error),
        }
    }
    Ok(file)
}

/// Removes what has expired, and then the oldest, until the rest is within both limits.
fn sweep(dir: &Dir, max_bytes: u64, max_count: usize) -> io::Result<Removed> {
    let mut artifacts: Vec<_> = scan(dir)?.into_iter().collect();
    artifacts.sort_by_key(|(id, files)| std::cmp::Reverse((files.written, *id)));
    let (now, mut removed, mut bytes, mut count) = (SystemTime::now(), Removed::default(), 0u64, 0);
    for (id, files) in artifacts {
        if id.expires() > now {
            (bytes, count) = (bytes.saturating_add(files.size), count + 1);
            if bytes <= max_bytes && count <= max_count {
                continue;
            }
        }
        // On Windows, a file that somebody has open stays until the next sweep.
        if files.names.iter().all(|name| dir.remove_file(name).is_ok()) {
            removed.count += 1;
            removed.bytes += files.size;
        }
    }
    Ok(removed)
}

fn scan(dir: &Dir) -> io::Result<BTreeMap<ArtifactId, Files>> {
    let mut artifacts = BTreeMap::<_, Files>::new();
    for entry in dir.entries()? {
        let entry = entry?;
        let (Ok(name), Ok(metadata)) = (entry.file_name().into_string(), entry.metadata()) else {
            continue;
        };
        let written = metadata.modified()?.into_std();
        let (stem, extension) = name.split_once('.').unwrap_or((&name, ""));
        if let Some(id) = ArtifactId::parse(stem) {
            let files = artifacts.entry(id).or_default();
            files.written = files.written.max(Some(written));
            files.size += if extension == ABOUT { 0 } else { metadata.len() };
            files.names.push(name);
        } else if is_temporary(&name) && written.elapsed().is_ok_and(|age| age > ABANDONED) {
            let _ = entry.remove_file();
        }
    }
    Ok(artifacts)
}

/// `TempFile` names its files with a UUID.
fn is_temporary(name: &str) -> bool {
    name.len() == 36 && name.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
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
