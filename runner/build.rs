//! Embeds the kit: the source that `runner new`, `build`, `samples` and the runtimes need where
//! there is no checkout. `cargo xtask dist` also has it embed the runtimes, their machine code and the samples,
//! from the folder that `RUNNER_PREBUILT` names.
//!
//! In a checkout the kit is taken from the workspace. A packaged crate cannot reach outside itself, or
//! hold another `Cargo.toml`, so there it is taken from `kit/`, whose links cargo has followed.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const SHARED: [&str; 6] =
    ["Cargo.toml", "Cargo.lock", "guest-sdk", "runner/runtimes", "sample-tools", "wit"];
const OWN: [&str; 3] = ["build.rs", "src", "templates"];

fn main() -> io::Result<()> {
    let [here, out] = ["CARGO_MANIFEST_DIR", "OUT_DIR"]
        .map(|name| PathBuf::from(env::var_os(name).expect("cargo sets it")));
    let is_packaged = here.join("Cargo.toml.orig").exists();
    let (root, manifest) =
        if is_packaged { ("kit", "Cargo.toml.orig") } else { ("..", "Cargo.toml") };
    let mut table = String::new();
    for name in SHARED {
        let path = here.join(root).join(name);
        add(
            &if path.exists() { path } else { here.join(root).join(format!("{name}.in")) },
            name,
            &mut table,
        )?;
    }
    for name in OWN {
        add(&here.join(name), &format!("runner/{name}"), &mut table)?;
    }
    add(&here.join(manifest), "runner/Cargo.toml", &mut table)?;
    fs::write(out.join("kit.rs"), format!("&[{table}]"))?;

    println!("cargo::rerun-if-env-changed=RUNNER_PREBUILT");
    let mut prebuilt = String::new();
    if let Some(folder) = env::var_os("RUNNER_PREBUILT") {
        println!("cargo::rerun-if-changed={}", folder.display());
        add_prebuilt(folder.as_ref(), "", &mut prebuilt)?;
    }
    fs::write(out.join("prebuilt.rs"), format!("&[{prebuilt}]"))?;

    println!("cargo::rustc-env=RUNNER_TARGET={}", env::var("TARGET").expect("cargo sets it"));

    // `bindgen!` takes only a literal path.
    for package in ["runner-host", "runner-system"] {
        let wit = here.join(root).join("wit/deps").join(package);
        fs::write(out.join(format!("{package}.rs")), format!("bind!({wit:?});"))?;
    }
    Ok(())
}

fn add(path: &Path, name: &str, table: &mut String) -> io::Result<()> {
    println!("cargo::rerun-if-changed={}", path.display());
    if path.is_file() {
        let name = name
            .strip_suffix(".in")
            .filter(|_| !name.starts_with("runner/templates"))
            .unwrap_or(name);
        return add_file(path, name, table);
    }
    for entry in sorted_names(path)? {
        let is_wanted = name.starts_with("runner/templates") || entry != "tests";
        if is_wanted
            && !entry.starts_with('.')
            && !["target", "__pycache__", "node_modules"].contains(&entry.as_str())
        {
            add(&path.join(&entry), &format!("{name}/{entry}"), table)?;
        }
    }
    Ok(())
}

/// `prefix` is the folder's own path within what is prebuilt.
fn add_prebuilt(folder: &Path, prefix: &str, table: &mut String) -> io::Result<()> {
    for entry in sorted_names(folder)? {
        let path = folder.join(&entry);
        if path.is_dir() {
            add_prebuilt(&path, &format!("{prefix}{entry}/"), table)?;
        } else {
            add_file(&path, &format!("{prefix}{entry}"), table)?;
        }
    }
    Ok(())
}

fn add_file(path: &Path, name: &str, table: &mut String) -> io::Result<()> {
    writeln!(table, "({name:?}, include_bytes!({path:?})),").map_err(io::Error::other)
}

fn sorted_names(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.extend(entry?.file_name().into_string().ok());
    }
    names.sort();
    Ok(names)
}
