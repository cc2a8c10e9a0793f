//! `runner new`, `runner build` and `runner samples`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::projects::{self, Language};
use super::{FAILED, Result, complain};
use crate::config::{CacheDir, Folders, expand_home};
use crate::text;

#[derive(Args)]
pub(super) struct New {
    /// The folder to create, which names the guest
    name: PathBuf,

    /// Its language
    #[arg(long, default_value = "rust")]
    lang: Language,
}

#[derive(Args)]
pub(super) struct Build {
    /// The project's folder
    #[arg(default_value = ".")]
    dir: PathBuf,

    /// Its language [default: told from its files]
    #[arg(long)]
    lang: Option<Language>,

    /// The server: a Python or TypeScript file, a Go package, or the name of a Rust binary
    #[arg(long)]
    entry: Option<String>,

    /// Where to put the guest [default: DIR/NAME.wasm]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,

    #[command(flatten)]
    folders: Folders,
}

#[derive(Args)]
pub(super) struct Samples {
    /// Where to put them
    #[arg(default_value = "tools")]
    dir: PathBuf,

    #[command(flatten)]
    cache: CacheDir,
}

impl New {
    pub(super) fn run(&self) -> Result<u8> {
        projects::create(&expand_home(&self.name), self.lang)?;
        let (dir, name) =
            (self.name.display(), self.name.file_name().unwrap_or_default().display());
        // An interpreter's source runs as it is, which is quicker than a build.
        let (build, guest) = match self.lang {
            Language::Python => ("", "pypi:.".into()),
            Language::Typescript => ("", "npm:.".into()),
            Language::Rust | Language::Go => ("\n  runner build", format!("{name}.wasm")),
        };
        writeln!(
            io::stdout(),
            "Next:\n  cd {dir}{build}\n  runner call {guest} repeat text=hello times=2"
        )?;
        Ok(0)
    }
}

impl Build {
    pub(super) fn run(&self) -> Result<u8> {
        let out = self.out.as_deref().map(expand_home);
        let (dir, packages) = (expand_home(&self.dir), self.folders.packages());
        let (entry, out) = (self.entry.as_deref(), out.as_deref());
        let built = projects::build(&dir, self.lang, entry, out, &packages);
        report(built.map(|it| vec![it]))
    }
}

impl Samples {
    pub(super) fn run(&self) -> Result<u8> {
        let cache =
            self.cache.path().ok_or("there is no home folder to build in; set --cache-dir")?;
        report(projects::write_samples(
            &std::path::absolute(cache.join("samples"))?,
            &expand_home(&self.dir),
        ))
    }
}

fn report(built: Result<Vec<impl AsRef<Path>>>) -> Result<u8> {
    let Ok(paths) = built.inspect_err(|error| complain(error)) else { return Ok(FAILED) };
    for path in paths {
        writeln!(io::stdout(), "{}", text::printable(&path.as_ref().to_string_lossy()))?;
    }
    Ok(0)
}
