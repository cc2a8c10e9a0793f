//! A guest's file: reading it, recognising it, and saying what is wrong with it.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use wasmparser::BinaryReader;

use super::{needs, threading};
use crate::grants::Need;
use crate::store::Cache;
use crate::units::{MIB, Size};

const MAX_FILE: u64 = 512 * MIB as u64;

/// A WebAssembly file as it was when last read.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Binary {
    /// SHA-256 of the content, in hexadecimal.
    pub digest: String,
    pub is_component: bool,
    pub has_threads: bool,
    pub needs: Vec<Need>,
}

/// Why a file cannot be run. It prints as the end of the sentence "the file ...".
#[derive(Debug, thiserror::Error)]
pub(crate) enum LoadError {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("is larger than the limit of {}", Size(MAX_FILE))]
    TooLarge,
    #[error("is not WebAssembly; compile the server for wasm32-wasip2 or WASI preview 1")]
    NotWasm,
    #[error("is cut short; copy or build it again")]
    CutShort,
    #[error("is not valid WebAssembly, or uses a feature that the runner lacks: {0}")]
    Invalid(String),
    #[error("is built for WASI 0.3, which the runner lacks; build it for WASI 0.2 or preview 1")]
    Wasi3,
    #[error(
        "is a library, not a program: it does not export `{0}`; build it as a command, with a `main`"
    )]
    Library(&'static str),
    #[error("needs an import that the runner does not provide: {0}")]
    Import(String),
    #[error("has the sha256 {0}, which is not the one that it is pinned to")]
    Pin(String),
    #[error("is not the file that runner.lock records; if you changed it, run `runner update {0}`")]
    Changed(String),
}

impl Binary {
    /// Like [`Binary::read`], but a file that the cache knows to be unchanged is not read again.
    pub(crate) fn identify(
        path: &Path,
        cache: Option<&Cache>,
        now: SystemTime,
    ) -> Result<Self, LoadError> {
        let read = || Ok(Self::read(path)?.0);
        match cache {
            Some(cache) => cache.while_unchanged("source", path, now, read),
            None => read(),
        }
    }

    /// Reads the file, and returns its content too.
    pub(crate) fn read(path: &Path) -> Result<(Self, Vec<u8>), LoadError> {
        let metadata = fs::metadata(path)?;
        // Opening a FIFO would wait for ever.
        if !metadata.is_file() {
            return Err(LoadError::NotWasm);
        } else if metadata.len() > MAX_FILE {
            return Err(LoadError::TooLarge);
        }
        let bytes = fs::read(path)?;
        let is_component = match bytes[..] {
            [0, b'a', b's', b'm', _, _, layer, _, ..] => layer == 1,
            _ if b"\0asm".iter().zip(&bytes).all(|(a, b)| a == b) => {
                return Err(LoadError::CutShort);
            }
            _ => return Err(LoadError::NotWasm),
        };
        if is_cut_short(&bytes[8..]) {
            return Err(LoadError::CutShort);
        }
        let digest = format!("{:x}", Sha256::digest(&bytes));
        let has_threads = is_component && threading::is_threaded_runtime(&bytes);
        let needs = needs::read(&bytes, is_component);
        Ok((Self { digest, is_component, has_threads, needs }, bytes))
    }
}

/// Modules and components are both a run of sections, each an id and then its content.
fn is_cut_short(sections: &[u8]) -> bool {
    let mut reader = BinaryReader::new(sections, 0);
    while reader.read_u8().is_ok() {
        if reader.read_reader().is_err() {
            return true;
        }
    }
    false
}

#[cfg(all(test, unix))]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_file_is_remembered_only_once_it_has_settled_and_only_until_it_changes() {
        let dir = tempfile::tempdir().unwrap();
        let (cache, path) =
            (Cache::open(dir.path(), dir.path()).unwrap(), dir.path().join("a.wasm"));
        let entries = || fs::read_dir(Cache::folder(dir.path())).unwrap().count();
        let digest = |now| Binary::identify(&path, Some(&cache), now).unwrap().digest;
        let place = |version: u8| {
            let new = dir.path().join("new");
            fs::write(&new, [0, b'a', b's', b'm', version, 0, 0, 0]).unwrap();
            let file = fs::File::options().write(true).open(&new).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
            fs::rename(new, &path).unwrap();
        };
        let now = SystemTime::now();
        let later = now + Duration::from_secs(3600);
        place(1);
        let first = digest(now);
        assert_eq!(entries(), 0);
        assert_eq!([digest(later), digest(later)], [&*first; 2]);
        assert_eq!(entries(), 1);
        place(2);
        assert_ne!(digest(later), first);
    }
}
