//! Compiles a guest for the lab.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Guest, Scenario};
use crate::packages::{Error, Packages, Source};
use crate::sandbox::{Engine, Image, Mode, PrivateData, Settings};
use crate::store::Cache;

/// Several times what the largest packages take to compile their scripts.
const WARMING_FUEL: u64 = 200_000_000_000;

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
    ///
    /// `npm:NAME` or `pypi:./FOLDER` is a package, as for `runner serve`. Each run of one begins
    /// with empty private folders.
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
            Cache::open(dir, dir).map_err(|error| {
                LoadError(format!("cannot use {} as a cache: {error}", dir.display()))
            })
        };
        let cache = self.cache_dir.as_deref().map(open).transpose()?;
        let source = Source::parse(path.as_ref()).unwrap_or(Ok(Source::File(path.as_ref().into())));
        let source = source.map_err(LoadError::new)?;
        let packages = Packages::new(None, self.cache_dir.clone());
        let image = packages.image(&source, cache.as_ref(), &|_| {}).map_err(LoadError::new)?;
        self.load_image(&image, &Settings::new(&source.default_name()), cache)
    }

    /// A package is started ahead, with `settings`, so that no run has to compile its scripts or
    /// save its memory.
    pub(crate) fn load_image(
        &self,
        image: &Image,
        settings: &Settings,
        cache: Option<Cache>,
    ) -> Result<Guest, LoadError> {
        let load =
            || Engine::new(Mode::Simulate { interpreted: self.interpreted }, cache)?.load(image);
        let program = load().map_err(Error::unloadable(&image.file)).map_err(LoadError::new)?;
        let mut guest = Guest { name: settings.name.clone(), program, warm: None };
        if image.contents.is_some() {
            let data = PrivateData::temporary(settings.data_quota, None).map_err(LoadError::new)?;
            let data = Some(Arc::new(data));
            let settings = Settings { data: data.clone(), ..settings.clone() };
            // An npm package's memory is saved at its second start.
            for _ in 0..2 {
                // However it ends, a real run will end so too, and report it.
                drop(guest.scenario().settings(settings.clone()).fuel(WARMING_FUEL).run());
            }
            guest.warm = data;
        }
        Ok(guest)
    }
}

impl LoadError {
    pub(super) fn new(error: impl fmt::Display) -> Self {
        Self(error.to_string())
    }
}

/// The message itself, since `unwrap` and `?` in a test print this.
impl fmt::Debug for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
