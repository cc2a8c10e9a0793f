//! A container image for Linux, in the format of `docker save`. It takes no daemon to write.
//!
//! It has the binary, the few libraries that this system links it with, and certificates. It has no shell.

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;

use super::{NAME, VERSION};
use crate::shell::{Run, command, copy_tree, empty_folder};

const USER: u32 = 65532;
const CERTIFICATES: &str = "/etc/ssl/certs/ca-certificates.crt";

/// The Debian packages whose files are copied, for their licences.
const BORROWED: [&str; 3] = ["libc6", "libgcc-s1", "ca-certificates"];

pub(crate) fn image_file() -> String {
    format!("{NAME}-{VERSION}-image-{ARCH}.tar")
}

/// `download` is the folder that the archive is made of.
pub(super) fn write(download: &Path, work: &Path, out: &Path) -> Result<()> {
    let (files, image) = (empty_folder(&work.join("files"))?, empty_folder(&work.join("image"))?);
    gather(download, &files)?;
    let layer = image.join("layer.tar");
    let tar = |owner: u32, action: &str, names: &[&str]| {
        let mut tar = command("tar");
        tar.args([action, "--sort=name", "--mtime=@0", "--numeric-owner", "--mode=u=rwX,go=rX"]);
        tar.args([format!("--owner={owner}"), format!("--group={owner}")]);
        tar.arg("--file").arg(&layer).arg("--directory").arg(&files).args(names).run()
    };
    let writable = ["cache", "data", "tmp"];
    let fixed: Vec<_> = fs::read_dir(&files)?
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    writable.iter().try_for_each(|folder| fs::create_dir(files.join(folder)))?;
    tar(0, "--create", &Vec::from_iter(fixed.iter().map(String::as_str)))?;
    tar(USER, "--append", &writable)?;

    let digest = command("sha256sum").arg(&layer).read()?;
    command("gzip").arg("--no-name").arg(&layer).run()?;
    let config = json!({
        "architecture": if ARCH == "aarch64" { "arm64" } else { "amd64" },
        "os": "linux",
        "config": {
            "User": format!("{USER}:{USER}"),
            "Entrypoint": ["/usr/local/bin/runner"],
            "Env": ["PATH=/usr/local/bin", "HOME=/data", "XDG_DATA_HOME=/data", "XDG_CACHE_HOME=/cache"],
            "ExposedPorts": { "8080/tcp": {} },
            "WorkingDir": "/",
        },
        "rootfs": { "type": "layers", "diff_ids": [format!("sha256:{}", &digest[..64])] },
        "history": [{ "created_by": "cargo xtask dist" }],
    });
    let manifest = json!([{ "Config": "config.json", "RepoTags": [format!("{NAME}:{VERSION}")], "Layers": ["layer.tar.gz"] }]);
    fs::write(image.join("config.json"), config.to_string())?;
    fs::write(image.join("manifest.json"), manifest.to_string())?;
    let mut pack = command("tar");
    pack.arg("-cf").arg(out.join(image_file())).arg("-C").arg(&image);
    pack.args(["manifest.json", "config.json", "layer.tar.gz"]).run()
}

fn gather(download: &Path, files: &Path) -> Result<()> {
    let place = |path: &str| -> Result<PathBuf> {
        let path = files.join(path.trim_start_matches('/'));
        fs::create_dir_all(path.parent().unwrap_or(files))?;
        Ok(path)
    };
    let binary = download.join("runner");
    fs::copy(&binary, place("/usr/local/bin/runner")?)?;
    let linked = command("ldd").arg(&binary).read()?;
    let libraries =
        linked.split_whitespace().filter(|word| word.starts_with('/')).map(String::from);
    let licences = BORROWED.map(|package| format!("/usr/share/doc/{package}/copyright"));
    for path in libraries.chain(licences) {
        fs::copy(&path, place(&path)?)
            .with_context(|| format!("the image needs {path}, as Debian and Ubuntu have it"))?;
    }
    fs::write(place(CERTIFICATES)?, public_authorities()?)?;
    copy_tree(&download.join("licenses"), &place("/usr/share/doc/runner")?)?;
    fs::write(place("/etc/passwd")?, format!("runner:x:{USER}:{USER}::/data:/sbin/nologin\n"))?;
    Ok(fs::write(place("/etc/group")?, format!("runner:x:{USER}:\n"))?)
}

/// Mozilla's alone. This machine's own bundle may have authorities that only it should trust.
fn public_authorities() -> Result<Vec<u8>> {
    let folder = fs::read_dir("/usr/share/ca-certificates/mozilla")
        .context("the image needs Debian's ca-certificates")?;
    let mut paths: Vec<_> = folder.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?.concat())
}
