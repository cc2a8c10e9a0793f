//! Keeps a file's permissions when a guest saves it by writing a new file and renaming that over it.
//!
//! WASI has no permissions, so the guest cannot. Editing a private file would make it public.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::sync::Arc;

use cap_std::fs::Dir;
use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p2::FsResult;

use crate::platform;

/// How many saves may be under way at once.
const REMEMBERED: usize = 1024;
const MAX_PATH: usize = 4096;

/// The files that an instance last wrote from nothing, each by its folder's handle and its path.
/// Any other file is the user's, and keeps its own permissions when it is moved.
#[derive(Default)]
pub(crate) struct NewFiles(VecDeque<(u32, String)>);

impl NewFiles {
    pub(crate) fn note(&mut self, dir: u32, path: String) {
        if path.len() <= MAX_PATH {
            self.0.truncate(REMEMBERED - 1);
            self.0.push_front((dir, path));
        }
    }

    /// Call it before `from` is renamed to `to`.
    pub(crate) async fn prepare_replacement(
        &mut self,
        table: &mut ResourceTable,
        (dir, from): (&Resource<Descriptor>, &str),
        (other, to): (&Resource<Descriptor>, &str),
    ) -> FsResult<()> {
        if self.take(dir.rep(), from)
            && let (Some(dir), Some(other)) = (writable(table, dir), writable(table, other))
        {
            let (from, to) = (from.to_owned(), to.to_owned());
            let pass_on = move || pass_on_permissions((&other, &to), (&dir, &from));
            wasmtime_wasi::runtime::spawn_blocking(pass_on).await?;
        }
        Ok(())
    }

    fn take(&mut self, dir: u32, path: &str) -> bool {
        let before = self.0.len();
        self.0.retain(|(other_dir, other)| (*other_dir, other.as_str()) != (dir, path));
        self.0.len() < before
    }
}

fn writable(table: &ResourceTable, dir: &Resource<Descriptor>) -> Option<Arc<File>> {
    match table.get(dir) {
        Ok(Descriptor::Dir(dir)) if !dir.perms.write_not_permitted() => Some(dir.dir.clone()),
        _ => None,
    }
}

/// Does nothing unless both are plain files. If either is not there, the rename will say so.
fn pass_on_permissions(old: (&File, &str), new: (&File, &str)) -> io::Result<()> {
    let open = |dir: &File| dir.try_clone().map(Dir::from_std_file);
    let (old_dir, new_dir) = (open(old.0)?, open(new.0)?);
    let permissions = |dir: &Dir, path| {
        let metadata = dir.symlink_metadata(path).ok().filter(|metadata| metadata.is_file())?;
        Some(platform::without_privileges(metadata.permissions()))
    };
    match (permissions(&old_dir, old.1), permissions(&new_dir, new.1)) {
        (Some(wanted), Some(found)) if wanted != found => new_dir.set_permissions(new.1, wanted),
        _ => Ok(()),
    }
}
