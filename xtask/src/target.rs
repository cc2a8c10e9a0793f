//! Gives the Rust toolchain its WebAssembly target.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::shell::{Run, cargo, command};

pub(crate) const WASM: &str = "wasm32-wasip2";

/// Behind some firewalls a download neither starts nor fails.
const DOWNLOAD_LIMIT: Duration = Duration::from_secs(120);

pub(crate) fn ensure() -> Result<()> {
    let libdir = PathBuf::from(
        command("rustc").args(["--print", "target-libdir", "--target", WASM]).read()?,
    );
    if libdir.join("self-contained").is_dir() {
        return Ok(());
    }
    let Err(error) = command("rustup").args(["target", "add", WASM]).run_within(DOWNLOAD_LIMIT)
    else {
        return Ok(());
    };
    eprintln!("{error}; building the target from source instead");
    build(&libdir).with_context(|| {
        format!("cannot get the {WASM} target: rustup could not download it, and building it needs Debian and micromamba")
    })
}

/// Compiles the standard library against a packaged wasi-libc, and installs it as rustup would.
fn build(libdir: &Path) -> Result<()> {
    let work = tempfile::tempdir()?;
    let (libc, library) = (fetch_libc(work.path())?, fetch_rust_source(work.path())?);
    let out = work.path().join("out");
    let flags =
        format!("-Zforce-unstable-if-unmarked\x1f-Cembed-bitcode=yes\x1f-L\x1f{}", libc.display());
    cargo(&[
        "build",
        "--quiet",
        "--release",
        "--locked",
        "--features=backtrace,compiler-builtins-mem",
        "--target",
        WASM,
    ])
    .current_dir(library.join("sysroot"))
    .env("CARGO_TARGET_DIR", &out)
    .env("CARGO_ENCODED_RUSTFLAGS", flags)
    .env("RUSTC_BOOTSTRAP", "1")
    .env("__CARGO_DEFAULT_LIB_METADATA", "sysroot")
    .run()?;

    // Staged beside its place and then renamed, so that an interrupted run leaves no half target.
    let staged = libdir.with_extension("partial");
    let bundled = staged.join("self-contained");
    fs::create_dir_all(&bundled)?;
    for entry in fs::read_dir(out.join(WASM).join("release/deps"))? {
        let entry = entry?;
        if entry
            .path()
            .extension()
            .is_some_and(|extension| extension == "rlib" || extension == "rmeta")
        {
            fs::copy(entry.path(), staged.join(entry.file_name()))?;
        }
    }
    for file in ["libc.a", "crt1-command.o", "crt1-reactor.o"] {
        fs::copy(libc.join(file), bundled.join(file))?;
    }
    // The linker asks for an unwinder, but panics abort on this target: an empty archive will do.
    fs::write(bundled.join("libunwind.a"), "!<arch>\n")?;
    Ok(fs::rename(staged, libdir)?)
}

/// Takes wasi-libc from trixie-backports, the first Debian suite whose copy knows WASI 0.2. apt
/// gets a state of its own, so the machine's sources are untouched.
fn fetch_libc(work: &Path) -> Result<PathBuf> {
    let sources = fs::read_to_string("/etc/apt/sources.list.d/debian.sources")?;
    let mirror =
        sources.lines().find_map(|line| line.strip_prefix("URIs:")?.split_whitespace().next());
    let keyring = "/usr/share/keyrings/debian-archive-keyring.gpg";
    let source = format!(
        "deb [signed-by={keyring}] {} trixie-backports main\n",
        mirror.context("apt has no mirror")?
    );
    fs::write(work.join("sources.list"), source)?;
    fs::create_dir_all(work.join("lists/partial"))?;
    let apt = |arguments: &[&str]| {
        let paths = [
            ("Etc::sourcelist", "sources.list"),
            ("Etc::sourceparts", "none"),
            ("State::lists", "lists"),
            ("Cache", "."),
        ];
        let options =
            paths.map(|(key, path)| format!("-oDir::{key}={}", work.join(path).display()));
        command("apt-get")
            .current_dir(work)
            .args(["-qq", "-oAPT::Sandbox::User="])
            .args(options)
            .args(arguments)
            .run()
    };
    apt(&["update"])?;
    apt(&["download", "wasi-libc/trixie-backports"])?;
    let mut files = fs::read_dir(work)?.filter_map(|entry| Some(entry.ok()?.path()));
    let package = files
        .find(|path| path.extension().is_some_and(|it| it == "deb"))
        .context("apt downloaded nothing")?;
    command("dpkg-deb").arg("--extract").arg(package).arg(work.join("libc")).run()?;
    Ok(work.join("libc/usr/lib").join(WASM))
}

fn fetch_rust_source(work: &Path) -> Result<PathBuf> {
    let version = command("rustc").arg("--version").read()?;
    let package =
        format!("rust-src={}", version.split(' ').nth(1).context("rustc gave no version")?);
    let prefix = work.join("source");
    command("micromamba")
        .args([
            "create",
            "--yes",
            "--quiet",
            "--no-deps",
            "--channel",
            "conda-forge",
            &package,
            "--prefix",
        ])
        .arg(&prefix)
        .run()?;
    Ok(prefix.join("lib/rustlib/src/rust/library"))
}
