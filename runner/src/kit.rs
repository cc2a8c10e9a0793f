//! The source that `build.rs` embeds: guest-sdk, the WIT, the samples, the templates, the runtimes
//! and the runner.

use std::path::Path;
use std::{fs, io};

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/kit.rs"));

/// The files whose paths begin with `prefix`, without it.
pub(crate) fn under(prefix: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES.iter().filter_map(move |&(path, content)| Some((path.strip_prefix(prefix)?, content)))
}

/// Makes `dir` a cargo workspace of it all.
pub(crate) fn unpack(dir: &Path) -> io::Result<()> {
    for (path, content) in under("") {
        match path {
            "Cargo.toml" => {
                let manifest = String::from_utf8_lossy(content)
                    .replace(r#""test-guests","#, "")
                    .replace(r#""xtask""#, "");
                write(&dir.join(path), manifest.as_bytes())?;
            }
            _ => write(&dir.join(path), content)?,
        }
    }
    Ok(())
}

/// Leaves a file that is the same untouched, so that nothing is rebuilt or reloaded for it.
/// Otherwise it is replaced whole, so that `--watch` never sees half of it.
pub(crate) fn write(path: &Path, content: &[u8]) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    let partial = path.with_added_extension("partial");
    let written = path
        .parent()
        .into_iter()
        .try_for_each(fs::create_dir_all)
        .and_then(|()| fs::write(&partial, content));
    written
        .and_then(|()| fs::rename(partial, path))
        .map_err(|error| io::Error::other(format!("cannot write {}: {error}", path.display())))
}
