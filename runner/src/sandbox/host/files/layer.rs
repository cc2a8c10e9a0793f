//! Tells the code in a guest's layer from its data, and takes the code out.
//!
//! The runtimes' side is `common/src/layer.rs`. Their loaders run a file from the layer only if
//! that is named as code is, so whatever is left here can be read but never run.

use std::fs::{self, File, FileType};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::sandbox::{Contents, Language, PACKAGE};

/// It begins the name of an empty file, which marks the rest of that name as deleted.
const DELETED: &str = ".wh.";

const JAVASCRIPT: [&str; 10] =
    ["cjs", "cts", "js", "jsx", "mjs", "mts", "node", "ts", "tsx", "wasm"];

/// A native file is never run, but its name decides what an import finds.
const PYTHON: [&str; 5] = ["pth", "py", "pyc", "pyd", "so"];

/// The endings of the folders that describe Python's packages. They name plugins, which libraries load.
const PYTHON_METADATA: [&str; 2] = ["dist-info", "egg-info"];

pub(super) struct Layer<'a> {
    pub folder: &'a Path,
    /// The version that is about to run.
    pub contents: &'a Contents,
}

/// Who has written to a layer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    AnotherVersion,
    /// It may well be this version. So of JavaScript, only what takes the place of its own is moved.
    Unknown,
}

impl Layer<'_> {
    /// Returns the paths within the layer that it has moved.
    pub(super) fn move_code_to(&self, place: &Path, author: Author) -> io::Result<Vec<PathBuf>> {
        let mut moved = Vec::new();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            let Some(entries) = unless_gone(fs::read_dir(self.folder.join(&folder)))? else {
                continue;
            };
            for entry in entries.collect::<io::Result<Vec<_>>>()? {
                let path = folder.join(entry.file_name());
                let Some(kind) = unless_gone(entry.file_type())? else { continue };
                let may_stay = author == Author::Unknown
                    && self.contents.language == Language::JavaScript
                    && !self.hides_something(&path);
                if self.is_code(&path, kind) && !may_stay {
                    unless_gone(move_into(&entry.path(), place, &path))?;
                    moved.push(path);
                } else if kind.is_dir() {
                    folders.push(path);
                }
            }
        }
        // Python would import a folder that is left empty, and find nothing in it.
        for folder in moved.iter().flat_map(|path| path.ancestors().skip(1)) {
            if !folder.as_os_str().is_empty() {
                let _ = fs::remove_dir(self.folder.join(folder));
            }
        }
        Ok(moved)
    }

    fn is_code(&self, path: &Path, kind: FileType) -> bool {
        let path = without_mark(path);
        let shipped = self.shipped(&path);
        if kind.is_dir() {
            return shipped.is_some_and(|shipped| shipped.is_file());
        }
        // A link can lead to code anywhere, and a file in the place of a folder hides all that is in it.
        kind.is_symlink()
            || is_named_as_code(&path, self.contents.language)
            || Path::new(PACKAGE).join(&path) == Path::new(&self.contents.executable)
            || shipped.is_some_and(|shipped| shipped.is_dir() || is_script(&shipped))
    }

    /// Whether an import that the package could satisfy by itself might find this instead.
    fn hides_something(&self, path: &Path) -> bool {
        let path = without_mark(path);
        let is_package = |folder: &&Path| {
            let parent = folder.parent().unwrap_or(folder);
            folder.ends_with("node_modules") || parent.ends_with("node_modules")
        };
        let others = ["", "json", "ts"].map(|ending| path.with_extension(ending));
        path.ends_with("package.json")
            || self.shipped(&path).is_some()
            || others.iter().any(|other| self.shipped(other).is_some())
            || path.ancestors().find(is_package).is_some_and(|top| self.shipped(top).is_none())
    }

    /// Where the package's own file or folder at `path` is, if it has one.
    fn shipped(&self, path: &Path) -> Option<PathBuf> {
        let seen = Path::new(PACKAGE).join(path);
        let trees = self.contents.trees.iter().filter(|tree| seen.starts_with(tree.guest));
        let tree = trees.max_by_key(|tree| tree.guest.len())?;
        Some(tree.host.join(seen.strip_prefix(tree.guest).ok()?)).filter(|host| host.exists())
    }
}

/// What a mark of deletion stands for. Any other path is left as it is.
fn without_mark(path: &Path) -> PathBuf {
    let name = path.file_name().and_then(|name| name.to_str()?.strip_prefix(DELETED));
    name.map_or(path.into(), |name| path.with_file_name(name))
}

/// Some file systems ignore case.
fn is_named_as_code(path: &Path, language: Language) -> bool {
    let name_of =
        |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let ends_in = |path: &Path, endings: &[&str]| {
        name_of(path).rsplit_once('.').is_some_and(|(_, ending)| endings.contains(&ending))
    };
    match language {
        Language::JavaScript => name_of(path) == "package.json" || ends_in(path, &JAVASCRIPT),
        Language::Python => {
            ends_in(path, &PYTHON) || path.ancestors().any(|part| ends_in(part, &PYTHON_METADATA))
        }
    }
}

fn is_script(file: &Path) -> bool {
    let mut start = [0; 2];
    File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}

/// Gives `entry` the path `within` beneath `place`, in the place of whatever an earlier update put there.
fn move_into(entry: &Path, place: &Path, within: &Path) -> io::Result<()> {
    let mut target = place.to_owned();
    for name in within {
        // A link that was moved here earlier may lead anywhere, and must not be followed.
        if fs::symlink_metadata(&target).is_ok_and(|found| !found.is_dir()) {
            fs::remove_file(&target)?;
        }
        fs::create_dir_all(&target)?;
        target.push(name);
    }
    fs::symlink_metadata(entry)?;
    match fs::symlink_metadata(&target) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(&target)?,
        Ok(_) if entry.is_dir() => fs::remove_file(&target)?,
        _ => {}
    }
    fs::rename(entry, target)
}

/// Another instance may be doing the same work.
fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
