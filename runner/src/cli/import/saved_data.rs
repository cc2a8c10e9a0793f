//! Finds what a server saved while it ran outside the sandbox.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::packages::{Ecosystem, Origin, Source};
use crate::platform;

/// The endings of the files that are taken for data, and not for another version's code.
const DATA: [&str; 9] = ["csv", "db", "json", "jsonl", "md", "sqlite", "sqlite3", "txt", "yaml"];

const MAX_ENTRIES: usize = 10_000;

#[derive(Default)]
pub(super) struct SavedData {
    /// Files that it wrote into its own package under npx, and where each belongs in its data.
    pub in_package: Vec<(PathBuf, PathBuf)>,
    /// Files and folders that may be its own, and that are only pointed out.
    pub elsewhere: Vec<PathBuf>,
}

impl SavedData {
    /// `package` is the folder that the runner has it in, as it was published.
    pub(super) fn find(source: &Source, package: &Path) -> Self {
        let mut found = Self::default();
        let Source::Package(wanted) = source else { return found };
        let Origin::Registry { name, .. } = &wanted.origin else { return found };
        if wanted.ecosystem == Ecosystem::Npm {
            let mut files: Vec<_> =
                npx_copies(name).iter().flat_map(|copy| written_in(copy, package)).collect();
            files.sort_by(|a, b| b.cmp(a));
            for (_, file, relative) in files {
                let place = Path::new("layer").join("node_modules").join(name).join(relative);
                // npx keeps a copy for each way of naming the package. The latest is the one in use.
                match found.in_package.iter().any(|(_, taken)| *taken == place) {
                    true => found.elsewhere.push(file),
                    false => found.in_package.push((file, place)),
                }
            }
        }
        let bare = name.rsplit('/').next().unwrap_or(name);
        let in_home = std::env::home_dir().map(|home| home.join(format!(".{bare}")));
        let usual = [platform::config_dir(), platform::data_dir()]
            .into_iter()
            .flatten()
            .map(|it| it.join(bare));
        found.elsewhere.extend(in_home.into_iter().chain(usual).filter(|path| path.exists()));
        found.elsewhere.dedup();
        found
    }

    /// `data` is the guest's own folder. Returns the files that were left because it has one already.
    pub(super) fn carry_into(&self, data: &Path) -> io::Result<Vec<&Path>> {
        let mut left = Vec::new();
        platform::private_dir(data)?;
        for (file, place) in &self.in_package {
            let place = data.join(place);
            // A link could have been left by the guest, and lead anywhere.
            if place.exists()
                || place.ancestors().take_while(|it| *it != data).any(Path::is_symlink)
            {
                left.push(file.as_path());
                continue;
            }
            fs::create_dir_all(place.parent().unwrap_or(data))?;
            fs::copy(file, place)?;
        }
        Ok(left)
    }
}

fn npx_copies(name: &str) -> Vec<PathBuf> {
    let set = ["npm_config_cache", "NPM_CONFIG_CACHE"].into_iter().find_map(std::env::var_os);
    let usual = [
        std::env::home_dir().map(|home| home.join(".npm")),
        platform::data_dir().map(|local| local.join("npm-cache")),
    ];
    let mut caches: Vec<_> =
        set.map(PathBuf::from).into_iter().chain(usual.into_iter().flatten()).collect();
    caches.dedup();
    let installs =
        caches.iter().filter_map(|cache| fs::read_dir(cache.join("_npx")).ok()).flatten().flatten();
    installs.map(|it| it.path().join("node_modules").join(name)).filter(|it| it.is_dir()).collect()
}

/// The files of data in `copy` that were written after it was installed, and that `published` lacks.
/// Each is given with its time, and then relative to `copy`.
fn written_in(copy: &Path, published: &Path) -> Vec<(SystemTime, PathBuf, PathBuf)> {
    let modified = |path: &Path| fs::metadata(path).and_then(|it| it.modified()).ok();
    // npm writes this last.
    let lock = copy
        .ancestors()
        .find(|it| it.ends_with("node_modules"))
        .map(|it| it.join(".package-lock.json"));
    let installed = lock.and_then(|lock| modified(&lock));
    let (mut found, mut folders, mut room) = (Vec::new(), vec![PathBuf::new()], MAX_ENTRIES);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(copy.join(&folder)).into_iter().flatten().flatten().take(room) {
            room -= 1;
            let (relative, Ok(kind)) = (folder.join(entry.file_name()), entry.file_type()) else {
                continue;
            };
            let is_data =
                relative.extension().is_some_and(|it| DATA.iter().any(|data| it == *data));
            if kind.is_dir() && entry.file_name() != "node_modules" {
                folders.push(relative);
            } else if kind.is_file()
                && is_data
                && !published.join(&relative).exists()
                && let Some(time) = modified(&entry.path()).filter(|time| Some(*time) >= installed)
            {
                found.push((time, entry.path(), relative));
            }
        }
    }
    found
}
