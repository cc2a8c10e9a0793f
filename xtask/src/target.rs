//! Gives the Rust toolchain the standard library of another target.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::shell::{Run, cargo, command, copy_tree};

pub(crate) const WASM: &str = "wasm32-wasip2";

/// Behind some firewalls a download neither starts nor fails.
const DOWNLOAD_LIMIT: Duration = Duration::from_secs(120);

/// The one that guests are built for.
pub(crate) fn ensure() -> Result<()> {
    add(WASM)
}

/// Where rustup cannot download it, it is taken from conda-forge or built from source.
pub(crate) fn add(target: &str) -> Result<()> {
    let libdir = PathBuf::from(
        command("rustc").args(["--print", "target-libdir", "--target", target]).read()?,
    );
    if libdir.is_dir() {
        return Ok(());
    }
    let Err(error) = command("rustup").args(["target", "add", target]).run_within(DOWNLOAD_LIMIT)
    else {
        return Ok(());
    };
    eprintln!("{error}; getting the target by way of conda-forge instead");
    // Staged beside its place and then renamed, so that an interrupted run leaves no half target.
    let (work, staged) = (tempfile::tempdir()?, libdir.with_extension("partial"));
    let got = match target {
        "x86_64-pc-windows-msvc" => download(target, work.path(), &staged),
        _ => build(target, work.path(), &staged),
    };
    got.with_context(|| {
        format!("cannot get the {target} target: rustup could not download it, and the other way needs Debian and micromamba")
    })?;
    Ok(fs::rename(staged, libdir)?)
}

fn download(target: &str, work: &Path, libdir: &Path) -> Result<()> {
    let rustlib = fetch_component(&format!("rust-std-{target}"), work)?;
    copy_tree(&rustlib.join(target).join("lib"), libdir)
}

/// Compiles the standard library, and lays it out in `libdir` as rustup would.
fn build(target: &str, work: &Path, libdir: &Path) -> Result<()> {
    let (library, out) =
        (fetch_component("rust-src", work)?.join("src/rust/library"), work.join("out"));
    // A shared library would need the target's linker.
    let manifest = library.join("std/Cargo.toml");
    let static_only = fs::read_to_string(&manifest)?.replace(r#"["dylib", "rlib"]"#, r#"["rlib"]"#);
    // It is a hard link into micromamba's cache.
    fs::remove_file(&manifest)?;
    fs::write(manifest, static_only)?;

    fs::create_dir_all(libdir)?;
    let mut flags = String::from("-Zforce-unstable-if-unmarked\x1f-Cembed-bitcode=yes");
    let mut features = "backtrace,panic-unwind";
    if target == WASM {
        let libc = libdir.join("self-contained");
        install_wasi_libc(work, &libc)?;
        flags += &format!("\x1f-L\x1f{}", libc.display());
        features = "backtrace,compiler-builtins-mem";
    }
    cargo(&[
        "build",
        "--quiet",
        "--release",
        "--locked",
        "--features",
        features,
        "--target",
        target,
    ])
    .current_dir(library.join("sysroot"))
    .env("CARGO_TARGET_DIR", &out)
    .env("CARGO_ENCODED_RUSTFLAGS", flags)
    .env("RUSTC_BOOTSTRAP", "1")
    .env("__CARGO_DEFAULT_LIB_METADATA", "sysroot")
    .run()?;
    for entry in fs::read_dir(out.join(target).join("release/deps"))? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|it| it == "rlib" || it == "rmeta") {
            fs::copy(entry.path(), libdir.join(entry.file_name()))?;
        }
    }
    if target.ends_with("windows-gnu") {
        build_startup_objects(target, &library, libdir)?;
    }
    Ok(())
}

fn build_startup_objects(target: &str, library: &Path, libdir: &Path) -> Result<()> {
    for name in ["rsbegin", "rsend"] {
        let mut rustc = command("rustc");
        rustc.env("RUSTC_BOOTSTRAP", "1").args(["--emit=obj", "--target", target]);
        rustc.arg(library.join(format!("rtstartup/{name}.rs")));
        rustc.arg("-o").arg(libdir.join(format!("{name}.o"))).run()?;
    }
    Ok(())
}

fn install_wasi_libc(work: &Path, folder: &Path) -> Result<()> {
    let libc = fetch_libc(work)?;
    fs::create_dir_all(folder)?;
    for file in ["libc.a", "crt1-command.o", "crt1-reactor.o"] {
        fs::copy(libc.join(file), folder.join(file))?;
    }
    // The linker asks for an unwinder, but panics abort on this target: an empty archive will do.
    Ok(fs::write(folder.join("libunwind.a"), "!<arch>\n")?)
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

/// A part of this version of Rust. Returns the `rustlib` folder that it is in.
fn fetch_component(name: &str, work: &Path) -> Result<PathBuf> {
    let version = command("rustc").arg("--version").read()?;
    let package = format!("{name}={}", version.split(' ').nth(1).context("rustc gave no version")?);
    let prefix = work.join(name);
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
    Ok(prefix.join("lib/rustlib"))
}
