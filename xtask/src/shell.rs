//! Running other programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

pub(crate) const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };
pub(crate) const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// Failing to start and exiting with an error are both errors that name the command.
pub(crate) trait Run {
    fn run(&mut self) -> Result<()>;
    /// Kills it if it is still running after `limit`.
    fn run_within(&mut self, limit: Duration) -> Result<()>;
    /// Its stdout, trimmed.
    fn read(&mut self) -> Result<String>;
}

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

pub(crate) fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Where a program is put that this machine lacks.
pub(crate) fn own_programs() -> PathBuf {
    target_dir().join("programs/bin")
}

/// The file that a command would run for `name`.
pub(crate) fn find(name: &str) -> Option<PathBuf> {
    path().into_iter().map(|folder| folder.join(name)).find(|file| file.is_file())
}

/// The folders in which a command looks for programs.
pub(crate) fn path() -> Vec<PathBuf> {
    let usual = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&usual).chain([own_programs()]).collect()
}

/// A command that runs at the root of the workspace.
pub(crate) fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root()).env("PATH", env::join_paths(path()).unwrap_or_default());
    // Build scripts watch some of what `cargo run` sets, and would run again for the difference.
    for (name, _) in env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        command.env_remove(name);
    }
    command
}

/// The interpreter of a virtual environment.
pub(crate) fn python_in(environment: &Path) -> Command {
    let mut python =
        command(environment.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" }));
    python.env("PYTHONDONTWRITEBYTECODE", "1");
    python
}

pub(crate) fn cargo(arguments: &[&str]) -> Command {
    let mut cargo = command(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(arguments);
    cargo
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot start {}", shown(self)))?;
        ensure!(status.success(), "{} failed: {status}", shown(self));
        Ok(())
    }

    fn run_within(&mut self, limit: Duration) -> Result<()> {
        let (mut child, began) = (
            self.spawn().with_context(|| format!("cannot start {}", shown(self)))?,
            Instant::now(),
        );
        while began.elapsed() < limit {
            if let Some(status) = child.try_wait()? {
                ensure!(status.success(), "{} failed: {status}", shown(self));
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        child.kill()?;
        child.wait()?;
        bail!("{} did not finish in {} s", shown(self), limit.as_secs())
    }

    fn read(&mut self) -> Result<String> {
        let output = self
            .stderr(Stdio::inherit())
            .output()
            .with_context(|| format!("cannot start {}", shown(self)))?;
        ensure!(output.status.success(), "{} failed: {}", shown(self), output.status);
        Ok(String::from_utf8(output.stdout)?.trim().into())
    }
}

fn shown(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    format!("`{}`", words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "))
}

/// Leaves a file that is the same untouched, so that nothing is rebuilt for it.
pub(crate) fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, copy) = (entry.path(), to.join(entry.file_name()));
        if source.is_dir() {
            copy_tree(&source, &copy)?;
        } else if fs::read(&copy).ok() != Some(fs::read(&source)?) {
            fs::copy(source, copy)?;
        }
    }
    Ok(())
}

/// Returns it, made anew.
pub(crate) fn empty_folder(folder: &Path) -> Result<PathBuf> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    fs::create_dir_all(folder)?;
    Ok(folder.into())
}

/// Does two things at once. Many builds and installs keep only one core busy.
pub(crate) fn both<A: Send, B>(
    first: impl FnOnce() -> Result<A> + Send,
    second: impl FnOnce() -> Result<B>,
) -> Result<(A, B)> {
    std::thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        Ok((first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?, second?))
    })
}

/// Has `command` find `program` by its name, ahead of any that is installed.
pub(crate) fn put_on_path(command: &mut Command, program: &Path) -> Result<()> {
    let folders = program.parent().map(PathBuf::from).into_iter();
    command.env("PATH", env::join_paths(folders.chain(path()))?);
    Ok(())
}
