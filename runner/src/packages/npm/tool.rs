//! Has npm resolve and fetch, with the user's registry settings and with no code of a package run.

use std::fs;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use super::resolution::{Dependencies, Resolution, Wanted};
use crate::packages::choice::{Choice, Network, PATIENCE_SECONDS};
use crate::packages::{Error, digest};
use crate::text;

const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

/// No such program exists.
const NO_PROGRAM: &str = "runner-starts-no-program";

const NEEDS_GIT: &str = "it needs a package from git, and only published archives are taken";

const NEEDS_ADDRESS: &str = "it needs a package from an address, which npm is set not to fetch";

/// These override the user's settings.
const SETTINGS: &[(&str, &str)] = &[
    // Older releases of npm prepare a git dependency by running its scripts, whatever they are told.
    ("ignore-scripts", "true"),
    ("script-shell", NO_PROGRAM),
    ("git", NO_PROGRAM),
    // The same tree on every machine, with none of the optional packages that hold native code.
    ("install-strategy", "hoisted"),
    ("legacy-peer-deps", "false"),
    ("include", "optional"),
    ("include", "peer"),
    ("os", "linux"),
    ("cpu", "none"),
    ("bin-links", "false"),
    ("engine-strict", "false"),
    // A lock that names no registry, for this folder alone.
    ("package-lock", "true"),
    ("save", "true"),
    ("lockfile-version", "3"),
    ("omit-lockfile-registry-resolved", "true"),
    ("global", "false"),
    ("workspaces", "false"),
    ("dry-run", "false"),
    // What npm has cached about a package may be older than the version that is wanted.
    ("prefer-online", "true"),
    // With no network, it fails in seconds.
    ("fetch-retry-mintimeout", "500"),
    ("fetch-retry-maxtimeout", "2000"),
    ("audit", "false"),
    ("update-notifier", "false"),
];

/// Of the npm that is on the `PATH`.
pub(crate) fn npm_version() -> Result<String, Error> {
    let output = Command::new(NPM).arg("--version").stdin(Stdio::null()).output();
    let output = output.map_err(Error::starting("npm"))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).trim().into()),
        false => Err(Error::broken("npm", &output)),
    }
}

impl Choice for Resolution {
    type Wanted = Wanted;

    /// It asks about a package, since each scope may have a registry of its own.
    fn require_registry(wanted: &Wanted, folder: &Path) -> Result<(), Error> {
        let Some(name) = wanted.dependencies.keys().next() else { return Ok(()) };
        let mut npm = command(&["view", "--fetch-retries=0"], &wanted.dependencies, folder)?;
        if std::env::var_os("npm_config_fetch_timeout").is_none() {
            npm.arg(format!("--fetch-timeout={}", PATIENCE_SECONDS * 1000));
        }
        // With an empty cache, it has nothing to fall back on.
        npm.arg("--cache").arg(folder.join("cache")).args(["--", name, "name"]);
        let output = npm.output().map_err(Error::starting("npm"))?;
        match outcome(&wanted.dependencies, &output) {
            // One dropped connection does not show that there is no network.
            Err(error @ Error::Offline { .. })
                if report(&output)["error"]["code"] != "ECONNRESET" =>
            {
                Err(error)
            }
            _ => Ok(()),
        }
    }

    fn resolve(wanted: &Wanted, network: Network, folder: &Path) -> Result<Self, Error> {
        resolve(wanted, network, folder)
    }

    fn install(&self, folder: &Path) -> Result<(), Error> {
        install(self, folder)
    }

    fn is_installed_in(&self, tree: &Path) -> bool {
        self.has_required(|path| tree.join(path).join("package.json").is_file())
    }

    fn answers(&self, wanted: &Wanted) -> bool {
        *self.dependencies() == wanted.dependencies
    }

    fn key(wanted: &Wanted) -> String {
        let preferred = wanted.preferred.as_ref().map(Choice::digest);
        let asked = wanted.dependencies.iter().flat_map(|(name, version)| [name, version]);
        digest(asked.chain(&preferred))
    }

    fn describe(wanted: &Wanted) -> String {
        describe(&wanted.dependencies)
    }
}

fn resolve(wanted: &Wanted, network: Network, folder: &Path) -> Result<Resolution, Error> {
    let dependencies = &wanted.dependencies;
    let path = folder.join("package-lock.json");
    if let Some(preferred) = &wanted.preferred {
        write(&path, &preferred.to_npm())?;
    }
    let mut npm = command(&["install", "--package-lock-only"], dependencies, folder)?;
    if network == Network::Off {
        npm.arg("--offline");
    }
    let mut output = npm.output().map_err(Error::starting("npm"))?;
    let refuses_addresses = mistakes_bundle_for_address(&report(&output));
    if refuses_addresses {
        output = npm.arg("--allow-remote=all").output().map_err(Error::starting("npm"))?;
    }
    outcome(dependencies, &output)?;
    let lock = fs::read(&path).map_err(Error::io("read", &path))?;
    let resolution = Resolution::from_npm(dependencies, &lock).map_err(|error| {
        failure(dependencies, format!("npm wrote a lock that is not valid: {error}"))
    })?;
    require_sound(&resolution)?;
    match resolution.first_from_an_address().filter(|_| refuses_addresses) {
        Some(name) => Err(failure(dependencies, format!("{NEEDS_ADDRESS} ({name})"))),
        None => Ok(resolution),
    }
}

/// To list what a package bundles, npm 12 opens its archive, and then refuses that as it would any
/// address. When it refuses a dependency, the address has a name before it.
fn mistakes_bundle_for_address(report: &Value) -> bool {
    let detail = report["error"]["detail"].as_str().unwrap_or_default();
    report["error"]["code"] == "EALLOWREMOTE"
        && ["\"http://", "\"https://"].iter().any(|start| detail.contains(start))
}

fn install(resolution: &Resolution, folder: &Path) -> Result<(), Error> {
    require_sound(resolution)?;
    write(&folder.join("package-lock.json"), &resolution.to_npm())?;
    let mut npm = command(&["ci", "--package-lock-only=false"], resolution.dependencies(), folder)?;
    outcome(resolution.dependencies(), &npm.output().map_err(Error::starting("npm"))?)?;
    // npm passes over an optional package that it cannot fetch, whatever the reason.
    match resolution.first_missing(|path| folder.join(path).join("package.json").is_file()) {
        None => Ok(()),
        Some(name) => Err(failure(
            resolution.dependencies(),
            format!("{name} cannot be fetched, or does not have the hash that it should"),
        )),
    }
}

fn describe(dependencies: &Dependencies) -> String {
    match dependencies.iter().next().filter(|_| dependencies.len() == 1) {
        Some((name, version)) if version == "*" => name.clone(),
        Some((name, version)) => format!("{name}@{version}"),
        None => "the package's dependencies".into(),
    }
}

fn command(
    arguments: &[&str],
    dependencies: &Dependencies,
    folder: &Path,
) -> Result<Command, Error> {
    write(&folder.join("package.json"), &json!({ "private": true, "dependencies": dependencies }))?;
    let mut npm = Command::new(NPM);
    npm.args(arguments)
        .args(["--json", "--loglevel=warn"])
        .current_dir(folder)
        .stdin(Stdio::null());
    for (name, value) in SETTINGS {
        // As a variable, it holds for any npm that this one starts.
        npm.arg(format!("--{name}={value}"))
            .env(format!("npm_config_{}", name.replace('-', "_")), value);
    }
    // Only newer releases know this one, so it is not given as a flag.
    npm.env("npm_config_allow_git", "none");
    Ok(npm)
}

fn outcome(dependencies: &Dependencies, output: &Output) -> Result<(), Error> {
    let log = String::from_utf8_lossy(&output.stderr);
    match unpacking_fault(&log) {
        Some(cause) => Err(failure(dependencies, cause)),
        None if output.status.success() => Ok(()),
        None => Err(explain(dependencies, &report(output), &log)),
    }
}

/// What npm printed for `--json`.
fn report(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap_or_default()
}

/// npm only warns of a file that it has not unpacked, and reports success.
fn unpacking_fault(log: &str) -> Option<String> {
    let (_, warning) = log.lines().find_map(|line| line.split_once("TAR_ENTRY_"))?;
    let detail = warning.split_once(' ').map_or(warning, |(_, detail)| detail);
    Some(if detail.contains("ENOSPC") || detail.contains("EDQUOT") {
        "the disk is full".into()
    } else if detail.contains("'..'") || detail.contains("absolute path") {
        "an archive holds a path that leads out of its package".into()
    } else {
        format!("an archive cannot be unpacked: {detail}")
    })
}

fn explain(dependencies: &Dependencies, report: &Value, log: &str) -> Error {
    let error = &report["error"];
    let said = error["summary"].as_str().and_then(|text| text.lines().next());
    let said = said.or(log.lines().rfind(|line| !line.trim().is_empty())).unwrap_or("nothing");
    let said = text::abridged(said.trim_end_matches('.'), 300).into_owned();
    let cause = match error["code"].as_str().unwrap_or_default() {
        "E404" => {
            "the registry has no such package, or not for you; that may be one of its dependencies"
        }
        "ETARGET" | "ENOVERSIONS" => "the registry has no such version",
        "E401" | "E403" | "ENEEDAUTH" => "the registry refused; see `npm login`",
        "EINTEGRITY" => "an archive does not have the hash that it should",
        "ENOSPC" | "EDQUOT" => "the disk is full",
        "EALLOWGIT" | "ENOGIT" => NEEDS_GIT,
        "EALLOWREMOTE" => NEEDS_ADDRESS,
        _ if said.contains("network timeout at") => return offline(dependencies, said),
        _ if said.contains(NO_PROGRAM) || log.contains(NO_PROGRAM) => {
            return failure(dependencies, NEEDS_GIT.into());
        }
        "ECONNREFUSED" | "ECONNRESET" | "ENOTFOUND" | "EAI_AGAIN" | "ETIMEDOUT" | "ENETUNREACH"
        | "EHOSTUNREACH" | "ENOTCACHED" | "ECONNECTIONTIMEOUT" | "EIDLETIMEOUT" | "E502"
        | "E503" | "E504" => return offline(dependencies, said),
        _ => "npm failed",
    };
    failure(dependencies, format!("{cause} (npm says: {said})"))
}

fn require_sound(resolution: &Resolution) -> Result<(), Error> {
    resolution.fault().map_or(Ok(()), |fault| Err(failure(resolution.dependencies(), fault)))
}

fn write(path: &Path, content: &Value) -> Result<(), Error> {
    fs::write(path, content.to_string()).map_err(Error::io("write", path))
}

fn offline(dependencies: &Dependencies, said: String) -> Error {
    Error::Offline { package: describe(dependencies), tool: "npm", said }
}

fn failure(dependencies: &Dependencies, cause: String) -> Error {
    Error::Fetch { package: describe(dependencies), cause }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of these npm says depends on what it was writing when the room ran out.
    #[test]
    fn a_full_disk_is_named_however_npm_reports_it() {
        let warning = "npm warn tar TAR_ENTRY_ERROR ENOSPC: no space left on device, write\n";
        assert_eq!(unpacking_fault(warning).unwrap(), "the disk is full");
        let report = json!({ "error": { "code": "ENOSPC", "summary": "no space left" } });
        let error = explain(&[("a".into(), "*".into())].into(), &report, "").to_string();
        assert_eq!(error, "cannot fetch a: the disk is full (npm says: no space left)");
    }
}
