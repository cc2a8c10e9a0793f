//! The Node.js runtime that all npm packages share: built by its recipe on first need, and kept.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use super::store::{NAME_LEN, take_turn};
use super::{Error, Packages, Progress, digest};
use crate::{atomic_file, kit, platform, sandbox};

pub(super) const FOLDER: &str = "runtimes-v1";

const SOURCE: &str = "runner/runtimes/node/";

/// As its first argument, this has the engine take in scripts, each a name and then its text.
const PRELOAD: &str = "runner:preload";
/// The script that is the runtime, and so comes first.
const MAIN: &str = "main";
/// The script that the runtime takes for its own server.
const SERVER: &str = "server";

/// How many lines of a failed build's log are shown.
const LOG_LINES: usize = 12;

/// Named after all that it is made from, so that each release of the runner finds its own.
static FILE_NAME: LazyLock<String> = LazyLock::new(|| {
    let sources = kit::under(SOURCE).flat_map(|(path, content)| [path.as_bytes(), content]);
    format!("node-{}.wasm", &digest(sources)[..NAME_LEN])
});

impl Packages {
    /// One component that holds the runtime and the bundled `server`, and needs no other file.
    pub(crate) fn embed(&self, server: String, progress: Progress<'_>) -> Result<Vec<u8>, Error> {
        let path = self.node_runtime(progress)?;
        let runtime = fs::read(&path).map_err(Error::io("read", &path))?;
        sandbox::snapshot(&runtime, &[PRELOAD.into(), SERVER.into(), server]).map_err(|error| {
            Error::Package {
                package: "the server".into(),
                problem: format!("cannot be loaded: {error}"),
            }
        })
    }

    pub(super) fn node_runtime(&self, progress: Progress<'_>) -> Result<PathBuf, Error> {
        let folder = self.folder(FOLDER)?;
        let path = folder.join(&*FILE_NAME);
        if path.is_file() {
            return Ok(path);
        }
        let (workshop, progress) = (self.workshop()?, |step: &str| {
            progress(&format!("building the Node.js runtime, once: {step}"))
        });
        for folder in [&folder, &workshop] {
            platform::private_dir(folder).map_err(Error::io("create", folder))?;
        }
        let turn = take_turn(&workshop.join("lock"), || progress("already under way"))?;
        if !path.is_file() {
            follow_recipe(&workshop, &turn, &progress)?;
            progress("taking its snapshot");
            let runtime = preload(&workshop)?;
            atomic_file::replace(&path, &runtime, &path).map_err(Error::io("write", &path))?;
        }
        Ok(path)
    }
}

fn follow_recipe(workshop: &Path, turn: &File, progress: Progress<'_>) -> Result<(), Error> {
    let (source, log_path) = (workshop.join("source"), workshop.join("build.log"));
    for (path, content) in kit::under(SOURCE) {
        kit::write(&source.join(path), content)
            .map_err(|error| Error::Runtime(error.to_string()))?;
    }
    let log = File::create(&log_path).map_err(Error::io("create", &log_path))?;
    let mut node = Command::new("node");
    // The recipe may outlive us. With the locked file as its stdin, it keeps the turn until it ends.
    let turn = turn.try_clone().map_err(Error::io("lock", workshop))?;
    node.arg(source.join("recipe.mjs")).arg(workshop).stdin(turn).stdout(Stdio::piped());
    let mut recipe = node.stderr(log).spawn().map_err(Error::starting("node"))?;
    let steps = BufReader::new(recipe.stdout.take().expect("it is piped")).lines();
    for step in steps.map_while(Result::ok) {
        progress(&step);
    }
    if recipe.wait().is_ok_and(|status| status.success()) {
        return Ok(());
    }
    // The recipe's last line is the cause, and those before it are its tools' own words.
    let log = fs::read(&log_path).map_err(Error::io("read", &log_path))?;
    let log = String::from_utf8_lossy(&log);
    let mut lines: Vec<_> = log.lines().rev().take(LOG_LINES).collect();
    lines.reverse();
    let cause = lines.pop().unwrap_or("its recipe was stopped");
    Err(Error::Runtime(match lines.is_empty() {
        true => cause.into(),
        false => format!("{cause}. Its log, {}, ends:\n{}", log_path.display(), lines.join("\n")),
    }))
}

/// Has the engine run the scripts that the recipe left, and keeps its memory as it then is.
fn preload(workshop: &Path) -> Result<Vec<u8>, Error> {
    let (engine, folder) = (workshop.join("engine.wasm"), workshop.join("scripts"));
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok([name, fs::read_to_string(path)?])
    };
    let scripts = fs::read_dir(&folder).and_then(|entries| entries.map(read).collect());
    let mut scripts: Vec<[String; 2]> = scripts.map_err(Error::io("read", &folder))?;
    scripts.sort_by_key(|[name, _]| (name != MAIN, name.clone()));
    let arguments: Vec<_> =
        [PRELOAD.into()].into_iter().chain(scripts.into_iter().flatten()).collect();
    let engine = fs::read(&engine).map_err(Error::io("read", &engine))?;
    sandbox::snapshot(&engine, &arguments).map_err(|error| Error::Runtime(error.to_string()))
}
