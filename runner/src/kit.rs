//! The source that `build.rs` embeds: guest-sdk, the WIT, the samples, the templates, the runtimes
//! and the runner.

use std::path::Path;
use std::{fs, io};

use toml_edit::{Array, DocumentMut};

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/kit.rs"));

/// What Rust builds a guest for.
pub(crate) const TARGET: &str = "wasm32-wasip2";

/// What a guest is built with.
pub(crate) const SDK: Parts =
    Parts { folders: &["guest-sdk/", "wit/"], members: &["guest-sdk", "guest-sdk/macros"] };

/// The guest that stands for a remote server.
pub(crate) const REMOTE: Parts = Parts {
    folders: &["runner/runtimes/remote/", "wit/deps/runner-system/"],
    members: &["runner/runtimes/remote"],
};

/// With the samples, and the runner for its lab.
pub(crate) const EVERYTHING: Parts = Parts {
    folders: &[""],
    members: &["runner", "guest-sdk", "guest-sdk/macros", "sample-tools/*"],
};

#[derive(Clone, Copy)]
pub(crate) struct Parts {
    folders: &'static [&'static str],
    members: &'static [&'static str],
}

/// The files whose paths begin with `prefix`, without it.
pub(crate) fn under(prefix: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().filter_map(move |&(path, content)| Some((path.strip_prefix(prefix)?, content)))
}

/// Makes `dir` a cargo workspace of `parts`, such as [`SDK`].
pub(crate) fn unpack(dir: &Path, parts: Parts) -> io::Result<()> {
    for (path, content) in files_of(parts) {
        match path {
            "Cargo.toml" => write(&dir.join(path), manifest(content, parts.members).as_bytes())?,
            _ => write(&dir.join(path), content)?,
        }
    }
    Ok(())
}

/// With the workspace's own manifest and lock.
pub(crate) fn files_of(parts: Parts) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    under("").filter(move |(path, _)| {
        ["Cargo.toml", "Cargo.lock"].contains(path)
            || parts.folders.iter().any(|folder| path.starts_with(folder))
    })
}

/// Leaves a file that is the same untouched, so that nothing is rebuilt or reloaded for it.
/// Otherwise it is replaced whole, so that `--watch` never sees half of it.
pub(crate) fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    let partial = path.with_added_extension("partial");
    let replace = || {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        fs::write(&partial, content)?;
        fs::rename(&partial, path)
    };
    replace().map_err(|error| io::Error::other(format!("cannot write {}: {error}", path.display())))
}

/// Our own workspace's manifest, for `members` alone.
fn manifest(original: &[u8], members: &[&str]) -> String {
    let mut manifest: DocumentMut =
        String::from_utf8_lossy(original).parse().expect("cargo has built us from it");
    let members = toml_edit::value(Array::from_iter(members.iter().copied()));
    manifest["workspace"]["default-members"] = members.clone();
    manifest["workspace"]["members"] = members;
    // It names packages that are left out, of which cargo would warn.
    manifest["profile"].as_table_mut().map(|profiles| profiles.remove("dev"));
    manifest.to_string()
}
