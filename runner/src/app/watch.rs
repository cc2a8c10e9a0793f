//! Waits for the files and the folders that a plan was made from to change.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::event::{AccessKind, AccessMode};
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::blocking;
use crate::plan::Trusted;
use crate::platform::{FileId, OpenFolder};

/// A build or an editor writes in several steps. Changes count once they have paused this long.
const SETTLE: Duration = Duration::from_millis(150);

/// The system gives no notice of a drive that is plugged in, so granted folders are looked at this often.
const LOOK_AT_FOLDERS: Duration = Duration::from_secs(2);

pub(crate) struct Watch {
    _watcher: RecommendedWatcher,
}

/// Which folder each path was last seen to be, if any.
pub(crate) struct FolderWatch(Vec<(PathBuf, Option<FileId>)>);

/// Set by any number of watches, and waited for by one task.
#[derive(Clone, Default)]
pub(crate) struct Changes(Arc<Notify>);

impl Watch {
    /// Blocks. It watches folders, not files, since saving a file often replaces it.
    pub(crate) fn new(sources: &[Trusted], changes: &Changes) -> notify::Result<Self> {
        let spellings = |source: &Trusted| {
            [Some(source.path.clone()), fs::canonicalize(&source.path).ok()].into_iter().flatten()
        };
        let paths: Vec<PathBuf> = sources.iter().flat_map(spellings).collect();
        let mut folders = BTreeMap::new();
        for path in &paths {
            // The parent too, to see the folder itself being replaced.
            folders.extend(
                path.ancestors()
                    .filter(|it| it.is_dir())
                    .take(2)
                    .map(|it| (it.to_owned(), RecursiveMode::NonRecursive)),
            );
        }
        folders.extend(
            sources
                .iter()
                .filter(|it| it.recursive)
                .map(|it| (it.path.clone(), RecursiveMode::Recursive)),
        );

        let trees: Vec<PathBuf> =
            sources.iter().filter(|it| it.recursive).flat_map(spellings).collect();
        let Changes(changed) = changes.clone();
        let matters = move |path: &Path| {
            path.extension().is_some_and(|it| it.eq_ignore_ascii_case("wasm"))
                || paths.iter().any(|it| it.starts_with(path))
                || trees.iter().any(|tree| path.starts_with(tree))
                // Kubernetes replaces the files of a mounted volume by renaming this link.
                || path.ends_with("..data")
        };
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            // Our own reading must not count.
            let is_read = |kind| matches!(kind, EventKind::Access(access) if access != AccessKind::Close(AccessMode::Write));
            if event.is_ok_and(|it| {
                it.need_rescan() || (!is_read(it.kind) && it.paths.iter().any(|path| matters(path)))
            }) {
                changed.notify_one();
            }
        })?;
        for (folder, mode) in folders {
            if let Err(error) = watcher.watch(&folder, mode) {
                tracing::warn!("cannot watch {}: {error}", folder.display());
            }
        }
        Ok(Self { _watcher: watcher })
    }
}

impl FolderWatch {
    /// Blocks.
    pub(crate) fn new(paths: Vec<PathBuf>) -> Self {
        let id = |path: &Path| Some(OpenFolder::open(path).ok()?.status(b".").ok()?.id);
        Self(paths.into_iter().map(|path| (path.clone(), id(&path))).collect())
    }

    /// Waits until one has gone, has come, or has been replaced.
    pub(crate) async fn changed(&mut self) {
        if self.0.is_empty() {
            return std::future::pending().await;
        }
        loop {
            sleep(LOOK_AT_FOLDERS).await;
            let paths = self.0.iter().map(|(path, _)| path.clone()).collect();
            let now = blocking::run(move || Self::new(paths)).await;
            if now.0 != self.0 {
                return *self = now;
            }
        }
    }
}

impl Changes {
    pub(crate) async fn settled(&self) {
        self.0.notified().await;
        while timeout(SETTLE, self.0.notified()).await.is_ok() {}
    }
}
