//! Gathers the licences of all that goes into the binary, the runtimes and the samples.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::node;
use crate::shell::{Run, cargo, command, root};

/// How the name of a file with a licence in it begins. The last two are FreeType's and libjpeg's.
const NAMES: [&str; 8] =
    ["copying", "copyright", "licence", "license", "notice", "unlicense", "ftl.txt", "readme.ijg"];

/// Source files that are named so are about licences, and are not one.
const NOT_TEXT: [&str; 8] = ["c", "h", "js", "json", "py", "pyc", "rs", "toml"];

/// These are linked into the CPython that the runtime is made from, which comes without their texts.
const WITHIN_CPYTHON: [(&str, &str); 5] = [
    ("Expat", "MIT"),
    ("HACL*", "MIT"),
    ("SQLite", "public domain"),
    ("libmpdec", "BSD-2-Clause"),
    ("mimalloc", "MIT"),
];

const INTRODUCTION: &str = "\
The runner, its runtimes and its sample tools are built from the packages below. Some of them serve
only to build it, to test it, or on other systems. Rust's standard library is in a file of its own.

Each package is listed with the licence that it declares. Then comes each text that the packages carry,
once, under the names of those that carry it. A package that carries none is under the standard text of
the licence that it declares. The notices of what is within CPython are in Python's documentation, at
https://docs.python.org/3.14/license.html.

This software is based in part on the work of the Independent JPEG Group, and on the work of the
FreeType Team (https://freetype.org), whose FreeType is used under the FreeType License.
";

#[derive(Default)]
struct Licenses {
    /// What each package declares, by its name and version.
    declared: BTreeMap<String, String>,
    /// The packages that carry each text.
    carriers: BTreeMap<String, BTreeSet<String>>,
}

/// Both runtimes must have been built, since their sources are read where that left them.
pub(super) fn gather(out: &Path) -> Result<()> {
    let [node, python] =
        ["node", "python"].map(|name| node::home().join(format!("cache/{name}-runtime")));
    let mut all = Licenses::default();
    for workspace in [root(), &node.join("source"), &python.join("source")] {
        all.add_crates(workspace)?;
    }
    all.add_npm_packages(&node.join("source"))?;
    let sources = entries(&node.join("downloads"))?;
    let modules = sources.iter().find(|folder| name_of(folder).ends_with("-lib"));
    all.add_required("Node.js 24", "MIT", modules.context("Node.js has not been fetched")?)?;
    all.add_archives(&python.join("downloads"))?;
    all.add_required("CPython 3.14", "PSF-2.0", &python.join("out/lib"))?;
    for (library, license) in WITHIN_CPYTHON {
        all.declared.insert(format!("{library}, within CPython"), license.into());
    }
    all.add_required(
        "wasi-libc",
        "Apache-2.0 OR MIT, and others",
        &python.join("tools/ziglang/lib/libc/wasi"),
    )?;
    let tools = entries(&python.join("tools"))?;
    let tzdata = tools.iter().find(|folder| name_of(folder).starts_with("tzdata-"));
    all.add_required("tzdata", "Apache-2.0", tzdata.context("tzdata has not been fetched")?)?;

    fs::create_dir_all(out)?;
    fs::write(out.join("THIRD-PARTY.txt"), all.to_text()?)?;
    let sysroot = PathBuf::from(command("rustc").arg("--print=sysroot").read()?);
    let of_rust = sysroot.join("share/doc/rust/COPYRIGHT-library.html");
    fs::copy(&of_rust, out.join("rust-standard-library.html"))
        .with_context(|| format!("cannot read {}", of_rust.display()))?;
    Ok(())
}

impl Licenses {
    fn add_crates(&mut self, workspace: &Path) -> Result<()> {
        let metadata =
            cargo(&["metadata", "--quiet", "--format-version=1"]).current_dir(workspace).read()?;
        let metadata: Value = metadata.parse()?;
        let packages = metadata["packages"].as_array().context("cargo listed no packages")?;
        for package in packages.iter().filter(|package| !package["source"].is_null()) {
            let manifest = Path::new(text(&package["manifest_path"]));
            let name = format!("{} {}", text(&package["name"]), text(&package["version"]));
            self.add(&name, text(&package["license"]), manifest.parent().unwrap_or(manifest))?;
        }
        Ok(())
    }

    fn add_npm_packages(&mut self, project: &Path) -> Result<()> {
        let lock: Value = fs::read_to_string(project.join("package-lock.json"))?.parse()?;
        for (path, package) in lock["packages"].as_object().context("the lock has no packages")? {
            // The optional ones are the binaries of the bundler.
            if package["dev"] != true && package["optional"] != true && !path.is_empty() {
                let name = path.rsplit("node_modules/").next().unwrap_or(path);
                let name = format!("{name} {}", text(&package["version"]));
                self.add(&name, text(&package["license"]), &project.join(path))?;
            }
        }
        Ok(())
    }

    /// Python's native extensions, the C libraries that they use, and the crates.
    fn add_archives(&mut self, downloads: &Path) -> Result<()> {
        for archive in entries(downloads)? {
            let name = name_of(&archive);
            // Those give only CPython's headers, and some modules of its own.
            if name.starts_with("conda-forge-") || name.starts_with("debian-python3") {
                continue;
            }
            let unpacked = tempfile::tempdir()?;
            let mut tar = command("tar");
            tar.current_dir(&unpacked).args(["--strip-components=1", "-xf"]).arg(&archive).run()?;
            let (registry, package) = name.split_once('-').context("an archive has an odd name")?;
            self.add_required(package, "", unpacked.path())?;
            if registry == "pypi" && unpacked.path().join("Cargo.lock").exists() {
                self.add_crates(unpacked.path())?;
            }
        }
        Ok(())
    }

    fn add_required(&mut self, package: &str, declared: &str, folder: &Path) -> Result<()> {
        self.add(package, declared, folder)?;
        let has_text = self.carriers.values().any(|packages| packages.contains(package));
        ensure!(has_text, "{package} has no licence in {}", folder.display());
        Ok(())
    }

    fn add(&mut self, package: &str, declared: &str, folder: &Path) -> Result<()> {
        let declared = if declared.is_empty() { "see its texts" } else { declared };
        if self.declared.insert(package.into(), declared.into()).is_none() {
            self.add_texts(package, folder)?;
        }
        Ok(())
    }

    fn add_texts(&mut self, package: &str, folder: &Path) -> Result<()> {
        for path in entries(folder)? {
            if path.is_dir() {
                self.add_texts(package, &path)?;
            } else if is_license(&path) {
                let text = String::from_utf8_lossy(&fs::read(&path)?).trim().replace('\r', "");
                self.carriers.entry(text).or_default().insert(package.into());
            }
        }
        Ok(())
    }

    fn to_text(&self) -> Result<String> {
        let mut page = format!("{INTRODUCTION}\n");
        for (package, declared) in &self.declared {
            writeln!(page, "{package}: {declared}")?;
        }
        let rule = "=".repeat(100);
        for (text, packages) in &self.carriers {
            let packages = Vec::from_iter(packages.iter().cloned()).join("\n");
            writeln!(page, "\n{rule}\n{packages}\n{rule}\n\n{text}")?;
        }
        Ok(page)
    }
}

fn is_license(path: &Path) -> bool {
    let is_named =
        |path: &Path| NAMES.iter().any(|it| name_of(path).to_lowercase().starts_with(it));
    let is_source = path.extension().is_some_and(|it| NOT_TEXT.iter().any(|source| it == *source));
    (is_named(path) || path.parent().is_some_and(is_named)) && !is_source
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    entries.map(|entry| Ok(entry?.path())).collect()
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
