//! A runtime's memory with a package's libraries loaded, in a file that later instances map.
//!
//! It is made by an instance that is given no variable, argument, granted folder or network, so it
//! holds nothing that is not in the package or in the guest's own data, but for the path of the home folder.
//! The file is among that data, but not in a folder that the guest can reach. Instances share its pages
//! until they write to them. `runtimes/common/memory.wit` is the runtime's side of this.
//!
//! The file is a line of JSON, and from [`BLOCK`] on, the memory. It is disposable.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wasmtime::component::{
    Component, ComponentNamedList, ComponentType, Instance, Lift, Lower, WasmList,
};
use wasmtime::{Result, Store, ensure};
use wasmtime_wasi::WasiView;

use super::threading::RUNTIME_INTERFACE;
use crate::grants::Grants;
use crate::sandbox::PrivateData;
use crate::sandbox::host::state::{self, Host};
use crate::units::KIB;
use crate::{lock_wait, platform};

/// A multiple of every system's page size. Blocks that are all zeroes take no room on disk.
const BLOCK: usize = 64 * KIB;

/// A runtime lists in this file, beside its bytecode, the libraries that the package has been seen to load.
const LIBRARIES: &str = "libraries";

/// Making a memory takes seconds. Whoever takes this long is stuck, and is not waited for.
const PATIENCE: Duration = Duration::from_secs(60);

/// Among the variables that libraries looked for, this says that they were told of the home folder.
const HOME: &str = "~";

/// Where one version of a package has a memory.
pub(crate) struct Place {
    folder: PathBuf,
    key: String,
    extent: Extent,
    /// The length of [`LIBRARIES`], which only grows.
    libraries: u64,
    /// The path of the guest's home folder, if it is not the usual one.
    home: Option<String>,
}

/// Which libraries a memory has.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// All that the package has been seen to load.
    Full,
    /// Only the SDK. It is for when one of the others has made the full memory unfit.
    Basic,
}

/// An open file, whose length agrees with its header.
pub(crate) struct SavedMemory {
    file: File,
    header: Header,
}

#[derive(Default, Deserialize, Serialize)]
struct Header {
    /// Zero if there is never to be a memory for this version.
    len: u32,
    /// The libraries looked for these variables, and were told that they are not set.
    unset_variables: Vec<String>,
    /// These two are as they were in its [`Place`] when it was made.
    libraries: u64,
    home: Option<String>,
}

#[derive(ComponentType, Lift)]
#[component(variant)]
enum Readiness {
    #[component(name = "ready")]
    Ready(String),
    #[component(name = "later")]
    Later,
    #[component(name = "never")]
    Never,
}

/// Whether it is one of our runtimes, or a guest that was built on one.
pub(crate) fn is_runtime(component: &Component) -> bool {
    component.get_export_index(None, RUNTIME_INTERFACE).is_some()
}

impl Place {
    /// `None` if there is no such memory apart from the full one.
    pub(crate) fn new(
        data: &PrivateData,
        key: &str,
        extent: Extent,
        home: Option<String>,
    ) -> Option<Self> {
        let list = fs::symlink_metadata(data.bytecode_folder(key).join(LIBRARIES));
        let libraries = match (extent, list.map_or(0, |list| list.len())) {
            (Extent::Full, len) => len,
            (Extent::Basic, 0) => return None,
            (Extent::Basic, _) => 0,
        };
        Some(Self { folder: data.memory_folder(), key: key.into(), extent, libraries, home })
    }

    /// Waits for any other instance that is making it, in any runner.
    pub(crate) async fn take_turn(&self) -> Option<File> {
        let turn = File::create(self.folder.with_added_extension("lock")).ok()?;
        lock_wait::wait(&turn, File::try_lock, PATIENCE).await;
        Some(turn)
    }

    /// `None` if there is none, or if it is out of date.
    pub(crate) fn open(&self) -> Option<SavedMemory> {
        let (file, mut line) = (File::open(self.path()).ok()?, Vec::new());
        BufReader::new((&file).take(BLOCK as u64)).read_until(b'\n', &mut line).ok()?;
        let header: Header = serde_json::from_slice(&line).ok()?;
        let is_whole = file.metadata().ok()?.len() == BLOCK as u64 + u64::from(header.len);
        let has_other_home =
            header.home != self.home && header.unset_variables.iter().any(|name| name == HOME);
        let is_current = header.libraries >= self.libraries && !has_other_home;
        (is_whole && is_current).then_some(SavedMemory { file, header })
    }

    /// Has a new instance load the libraries, and saves its memory. That blocks, but by then the
    /// instance has computed for long enough to be on a thread of its own.
    pub(crate) async fn fill(
        &self,
        store: &mut Store<Host>,
        instance: Instance,
    ) -> Result<Option<SavedMemory>> {
        let readiness = match call(store, instance, "prepare", ()).await {
            // It would trap again at every start, and there is the basic memory.
            Err(_) if self.libraries > 0 => Readiness::Never,
            readiness => readiness?,
        };
        // A handle would mean nothing to another instance, or something else.
        let has_handles = !store.data_mut().ctx().table.is_empty();
        let header =
            Header { libraries: self.libraries, home: self.home.clone(), ..Header::default() };
        Ok(Some(match readiness {
            Readiness::Later => return Ok(None),
            Readiness::Ready(variables) if !has_handles => {
                let memory = lend(store, instance, 0).await?.as_le_slice(&*store);
                let unset_variables = variables.lines().map(String::from).collect();
                let len = memory.len().try_into()?;
                self.write(Header { len, unset_variables, ..header }, memory)?
            }
            Readiness::Ready(_) | Readiness::Never => self.write(header, &[])?,
        }))
    }

    /// A file that is mapped must never change, so it is written whole and then given its name.
    fn write(&self, header: Header, memory: &[u8]) -> Result<SavedMemory> {
        platform::private_dir(&self.folder)?;
        remove_all_but(&self.folder, &self.key)?;
        let line = serde_json::to_string(&header)? + "\n";
        ensure!(line.len() <= BLOCK, "its libraries looked for too many variables");

        let (mut file, partial) = tempfile::NamedTempFile::new_in(&self.folder)?.into_parts();
        file.write_all(line.as_bytes())?;
        for (index, block) in memory.chunks(BLOCK).enumerate() {
            if block != [0; BLOCK] {
                file.seek(SeekFrom::Start(((index + 1) * BLOCK) as u64))?;
                file.write_all(block)?;
            }
        }
        file.set_len((BLOCK + memory.len()) as u64)?;
        file.sync_data()?;
        // Another instance may have been doing the same, and have deleted this one's. It still serves.
        let _ = partial.persist(self.path());
        Ok(SavedMemory { file, header })
    }

    fn path(&self) -> PathBuf {
        let path = self.folder.join(&self.key);
        if self.extent == Extent::Basic { path.with_added_extension("basic") } else { path }
    }
}

impl SavedMemory {
    /// For a replay. `None` if `memory` is empty.
    pub(crate) fn holding(memory: &[u8]) -> io::Result<Option<Self>> {
        if memory.is_empty() {
            return Ok(None);
        }
        let mut file = tempfile::tempfile()?;
        file.seek(SeekFrom::Start(BLOCK as u64))?;
        file.write_all(memory)?;
        let len = memory.len().try_into().map_err(io::Error::other)?;
        Ok(Some(Self { file, header: Header { len, ..Header::default() } }))
    }

    /// Its file, and where in that the memory begins.
    pub(crate) fn place_in_file(&self) -> io::Result<(File, u64)> {
        Ok((self.file.try_clone()?, BLOCK as u64))
    }

    pub(crate) fn len(&self) -> usize {
        self.header.len as usize
    }

    /// Whether it is what an instance would come to by itself, if it had those grants.
    pub(crate) fn suits(&self, grants: &Grants, has_zone: bool) -> bool {
        let is_set = |name: &String| match name.as_str() {
            HOME => grants.has_variable("HOME"),
            name => (has_zone && name == "TZ") || state::sets_variable(grants, name),
        };
        self.header.len > 0 && !self.header.unset_variables.iter().any(is_set)
    }

    /// For an instance of the same runtime that has yet to run.
    #[expect(unsafe_code, reason = "wasmtime has no way to map a file into a component's memory")]
    pub(crate) async fn restore(&self, store: &mut Store<Host>, instance: Instance) -> Result<()> {
        let len = self.len();
        let lent = lend(store, instance, self.header.len).await?.as_le_slice(&*store);
        ensure!(lent.len() >= len && len.is_multiple_of(BLOCK), "its saved memory does not fit");
        let start = std::ptr::with_exposed_provenance_mut(lent.as_ptr().addr());
        // SAFETY: wasmtime has checked that the range is within the guest's memory, where any bytes are
        // valid, and it unmaps that memory whole. The guest is not running, and `store` is ours alone.
        // The file is out of every guest's reach, and is never changed in place.
        Ok(unsafe { platform::overlay(&self.file, BLOCK as u64, start, len) }?)
    }
}

async fn lend(store: &mut Store<Host>, instance: Instance, size: u32) -> Result<WasmList<u8>> {
    // This bounds what the host may be made to copy, and here it copies nothing.
    let fuel = store.hostcall_fuel();
    store.set_hostcall_fuel(usize::MAX);
    let lent = call(store, instance, "lend", (size,)).await;
    store.set_hostcall_fuel(fuel);
    lent
}

async fn call<A: ComponentNamedList + Lower + 'static, R: Lift + 'static>(
    store: &mut Store<Host>,
    instance: Instance,
    name: &str,
    arguments: A,
) -> Result<R> {
    let interface = instance.get_export_index(&mut *store, None, RUNTIME_INTERFACE);
    let index = instance.get_export_index(&mut *store, interface.as_ref(), name);
    let index = index.ok_or_else(|| wasmtime::format_err!("the runtime lacks `{name}`"))?;
    let function = instance.get_typed_func::<A, (R,)>(&mut *store, index)?;
    Ok(function.call_async(store, arguments).await?.0)
}

/// The others are for other versions, or were left half written.
fn remove_all_but(folder: &Path, key: &str) -> io::Result<()> {
    let is_other = |entry: &fs::DirEntry| !entry.file_name().to_string_lossy().starts_with(key);
    for entry in fs::read_dir(folder)?.flatten().filter(is_other) {
        // Another runner may have been first, or on Windows may have the file open.
        let _ = fs::remove_file(entry.path());
    }
    Ok(())
}
