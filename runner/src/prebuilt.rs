//! The runtimes, their machine code and the sample tools, ready-built, so that their user needs no compiler.
//!
//! Only a binary from `cargo xtask dist` has any. They are inside it because package managers link or
//! copy a binary away from whatever lay beside it. Its pages are read only when they are unpacked.

use std::path::{Path, PathBuf};
use std::{fs, io};

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/prebuilt.rs"));

/// A file, or a folder with all that is in it.
pub(crate) struct Prebuilt {
    name: String,
    /// Each path begins with `name`.
    files: Vec<(&'static str, &'static [u8])>,
}

impl Prebuilt {
    /// `name` is a path such as `samples/echo.wasm`.
    pub(crate) fn find(name: &str) -> Option<Self> {
        Self::among(FILES, name)
    }

    /// The content of the one file.
    pub(crate) fn content(&self) -> &'static [u8] {
        self.files[0].1
    }

    /// Writes it into `folder`, under its name.
    pub(crate) fn unpack_in(&self, folder: &Path) -> io::Result<PathBuf> {
        for (path, content) in &self.files {
            let path = folder.join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, content)?;
        }
        Ok(folder.join(&self.name))
    }

    fn among(all: &[(&'static str, &'static [u8])], name: &str) -> Option<Self> {
        let files: Vec<_> =
            all.iter().copied().filter(|(path, _)| Path::new(path).starts_with(name)).collect();
        (!files.is_empty()).then(|| Self { name: name.into(), files })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_or_a_folder_is_found_by_its_whole_name() {
        let all: [(_, &[u8]); 3] = [("a/b/c", b"1"), ("a/d", b"2"), ("ab", b"3")];
        assert!(Prebuilt::among(&all, "b").is_none());
        assert_eq!(Prebuilt::among(&all, "ab").unwrap().content(), b"3");

        let folder = tempfile::tempdir().unwrap();
        let unpacked = Prebuilt::among(&all, "a").unwrap().unpack_in(folder.path()).unwrap();
        assert_eq!(["b/c", "d"].map(|path| fs::read(unpacked.join(path)).unwrap()), [b"1", b"2"]);
        assert!(!folder.path().join("ab").exists());
    }
}
