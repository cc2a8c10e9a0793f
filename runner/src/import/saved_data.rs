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
pub(crate) struct SavedData {
    /// Files that it wrote into its own package under npx, and where each belongs in its data.
    pub in_package: Vec<(PathBuf, PathBuf)>,
    /// Files and folders that may be its own, and that are only pointed out.
    pub elsewhere: Vec<PathBuf>,
}

impl SavedData {
    /// `package` is the folder that the runner has it in, as it was published, and `data` the guest's own.
    pub(super) fn find(source: &Source, package: &Path, data: &Path) -> Self {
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
                match data.join(&place).exists()
                    || found.in_package.iter().any(|(_, taken)| *taken == place)
                {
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
            .map(|folder| folder.join(bare));
        found.elsewhere.extend(in_home.into_iter().chain(usual).filter(|path| path.exists()));
        found.elsewhere.dedup();
        found
    }

    /// `data` is the guest's own folder. Returns the files that were left because it has one already.
    pub(super) fn carry_into(&self, data: &Path) -> io::Result<Vec<&Path>> {
        let mut left = Vec::new();
        for (file, place) in &self.in_package {
            platform::private_dir(data)?;
            let place = data.join(place);
            // A link could have been left by the guest, and lead anywhere.
            if place.exists()
                || place.ancestors().take_while(|above| *above != data).any(Path::is_symlink)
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
    installs
        .map(|install| install.path().join("node_modules").join(name))
        .filter(|copy| copy.is_dir())
        .collect()
}

/// The files of data in `copy` that were written after it was installed, and that `published` does not have as they are.
/// Each is given with its time, and then relative to `copy`.
fn written_in(copy: &Path, published: &Path) -> Vec<(SystemTime, PathBuf, PathBuf)> {
    let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    // npm writes this last.
    let lock = copy
        .ancestors()
        .find(|above| above.ends_with("node_modules"))
        .map(|modules| modules.join(".package-lock.json"));
    let installed = lock.and_then(|lock| modified(&lock));
    let is_as_published = |relative: &Path| {
        let [own, original] = [copy, published].map(|folder| folder.join(relative));
        let len = |path: &Path| fs::metadata(path).map(|metadata| metadata.len()).ok();
        len(&own) == len(&original) && fs::read(own).ok() == fs::read(original).ok()
    };
    // Another version's files differ by themselves. Only their times can tell those that were changed.
    let can_tell = installed.is_some() || is_as_published("package.json".as_ref());
    let is_changed = |relative: &Path| {
        !published.join(relative).exists()
            || (can_tell && !relative.ends_with("package.json") && !is_as_published(relative))
    };
    let mut found = Vec::new();
    let mut folders = vec![PathBuf::new()];
    let mut room = MAX_ENTRIES;
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(copy.join(&folder)).into_iter().flatten().flatten().take(room) {
            room -= 1;
            let (relative, Ok(kind)) = (folder.join(entry.file_name()), entry.file_type()) else {
                continue;
            };
            let is_data =
                relative.extension().is_some_and(|end| DATA.iter().any(|data| end == *data));
            if kind.is_dir() && entry.file_name() != "node_modules" {
                folders.push(relative);
            } else if kind.is_file()
                && is_data
                && is_changed(&relative)
                && let Some(time) = modified(&entry.path()).filter(|time| Some(*time) > installed)
            {
                found.push((time, entry.path(), relative));
            }
        }
    }
    found
}
