//! Compiles a guest for the lab.

use std::fmt;
use std::path::{Path, PathBuf};

use super::Scenario;
use crate::sandbox::{Cache, Engine, Mode, Program};

/// A compiled guest. Clones share its code, and every run gets a fresh instance of it.
#[derive(Clone)]
pub struct Guest {
    pub(crate) name: String,
    pub(crate) program: Program,
}

/// Loads guests, with choices that [`Guest::load`] leaves at their defaults.
#[derive(Clone, Debug, Default)]
pub struct Loader {
    interpreted: bool,
    cache_dir: Option<PathBuf>,
}

/// A file could not be loaded. The message names the file and the cause.
#[derive(thiserror::Error)]
#[error("{0}")]
pub struct LoadError(String);

impl Guest {
    /// Compiles a `wasi:cli/command` component, or a WASI preview 1 module.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        Loader::new().load(path)
    }

    /// A scenario with 64 KiB pipes, readers that drain them, and no calls yet.
    pub fn scenario(&self) -> Scenario {
        Scenario::new(self.clone())
    }
}

impl Loader {
    /// Compiles to native code, and caches nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs guests in the Pulley interpreter. Every run comes out the same, only slower.
    #[must_use]
    pub fn interpreted(self, interpreted: bool) -> Self {
        Self { interpreted, ..self }
    }

    /// Keeps compiled code in `dir`, such as `env!("CARGO_TARGET_TMPDIR")`, for the next time.
    #[must_use]
    pub fn cache_dir(self, dir: impl Into<PathBuf>) -> Self {
        Self { cache_dir: Some(dir.into()), ..self }
    }

    /// See [`Guest::load`].
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Guest, LoadError> {
        let open = |dir: &Path| {
            Cache::open(dir).map_err(|error| {
                LoadError(format!("cannot use {} as a cache: {error}", dir.display()))
            })
        };
        self.load_with(path.as_ref(), self.cache_dir.as_deref().map(open).transpose()?)
    }

    pub(crate) fn load_with(&self, path: &Path, cache: Option<Cache>) -> Result<Guest, LoadError> {
        let load =
            || Engine::new(Mode::Simulate { interpreted: self.interpreted }, cache)?.load(path);
        let program = load().map_err(|error| LoadError(format!("{} {error}", path.display())))?;
        Ok(Guest { name: path.file_stem().unwrap_or_default().to_string_lossy().into(), program })
    }
}

impl fmt::Debug for Guest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guest").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The message itself, since `unwrap` and `?` in a test print this.
impl fmt::Debug for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
