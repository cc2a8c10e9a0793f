//! The loop over a path's characters, which would be slow in JavaScript.

use rquickjs::function::Func;
use rquickjs::{Object, Result};

pub(crate) fn add(host: &Object<'_>) -> Result<()> {
    host.set("normalizePath", Func::from(|path: String| normalize(&path)))
}

/// As `path.posix.normalize`.
fn normalize(path: &str) -> String {
    let (is_absolute, mut names) = (path.starts_with('/'), Vec::new());
    for name in path.split('/') {
        match (name, names.last()) {
            ("" | ".", _) => {}
            ("..", Some(&last)) if last != ".." => _ = names.pop(),
            ("..", _) if is_absolute => {}
            _ => names.push(name),
        }
    }
    let (root, ending) =
        (if is_absolute { "/" } else { "" }, if path.ends_with('/') { "/" } else { "" });
    match (names.is_empty(), is_absolute) {
        (true, true) => "/".into(),
        (true, false) => [".", ending].concat(),
        (false, _) => [root, &names.join("/"), ending].concat(),
    }
}
