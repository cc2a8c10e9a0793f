//! Guests' source projects: writing new ones, and building them with their own toolchains.

mod rust;
mod toolchain;
mod typescript;

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) use rust::write_samples;

use self::toolchain::{Result, Tool, WORK};
use super::progress;
use crate::kit;
use crate::packages::Packages;

/// What stands for the project's name in a template.
const PLACEHOLDER: &str = "my-guest";

const GO: Tool = Tool { program: "go", advice: "install Go 1.22 or later" };

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Language {
    Rust,
    Go,
    Python,
    Typescript,
}

/// Writes a project into `dir`, which names it.
pub(crate) fn create(dir: &Path, language: Language) -> Result<()> {
    let name = name_of(dir)?;
    let is_plain = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'));
    if !is_plain || !name.starts_with(|c: char| c.is_ascii_lowercase()) {
        return Err(format!("`{name}` cannot name a project: use small letters, digits, `-` and `_`, and begin with a letter").into());
    } else if dir.exists() && fs::read_dir(dir)?.next().is_some() {
        return Err(format!("{} is not empty", dir.display()).into());
    }
    for (path, content) in kit::under(&format!("runner/templates/{}/", language.name())) {
        let path = path.trim_end_matches(".in").replace("gitignore", ".gitignore");
        kit::write(
            &dir.join(path),
            String::from_utf8_lossy(content).replace(PLACEHOLDER, &name).as_bytes(),
        )?;
    }
    if language == Language::Rust {
        rust::prepare(dir)?;
    }
    Ok(())
}

/// Returns where the guest was put: `out`, or `NAME.wasm` in the project.
pub(crate) fn build(
    dir: &Path,
    language: Option<Language>,
    entry: Option<&str>,
    out: Option<&Path>,
    packages: &Packages,
) -> Result<PathBuf> {
    let dir = &std::path::absolute(dir)?;
    if !dir.is_dir() {
        return Err(format!("{} is not a folder", dir.display()).into());
    }
    let language = language.or_else(|| Language::of(dir));
    let language = language.ok_or_else(|| format!("{} has no Cargo.toml, go.mod, package.json, pyproject.toml or server.py; say which it is with --lang", dir.display()))?;
    let built = dir.join(WORK).join("guest.wasm");
    kit::write(&dir.join(WORK).join(".gitignore"), b"*\n")?;
    let built = match language {
        Language::Rust => rust::build(dir, entry)?,
        Language::Go => {
            let mut go = GO.command(dir);
            go.envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0")]);
            GO.run(
                go.args(["build", "-trimpath", "-ldflags=-s -w", "-o"])
                    .arg(&built)
                    .arg(entry.unwrap_or(".")),
            )
            .map(|()| built)?
        }
        Language::Python => {
            let guest = progress::showing(|progress| packages.embed_python(dir, entry, progress))?;
            kit::write(&built, &guest).map(|()| built)?
        }
        Language::Typescript => {
            let bundle = typescript::bundle(dir, entry)?;
            let guest = progress::showing(|progress| packages.embed_javascript(bundle, progress))?;
            kit::write(&built, &guest).map(|()| built)?
        }
    };
    let out = out.map_or(dir.join(format!("{}.wasm", name_of(dir)?)), Into::into);
    kit::write(&out, &fs::read(built)?)?;
    Ok(out)
}

impl Language {
    fn name(self) -> &'static str {
        ["rust", "go", "python", "typescript"][self as usize]
    }

    fn of(dir: &Path) -> Option<Self> {
        let signs = [
            ("Cargo.toml", Self::Rust),
            ("go.mod", Self::Go),
            ("package.json", Self::Typescript),
            ("pyproject.toml", Self::Python),
            ("server.py", Self::Python),
            ("main.py", Self::Python),
        ];
        signs.into_iter().find(|(file, _)| dir.join(file).is_file()).map(|(_, language)| language)
    }
}

fn name_of(dir: &Path) -> Result<String> {
    let dir = fs::canonicalize(dir).or_else(|_| std::path::absolute(dir))?;
    Ok(dir.file_name().ok_or("the folder has no name")?.to_string_lossy().into())
}
