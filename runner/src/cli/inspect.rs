//! `runner inspect`: what a guest imports, what it is granted, and the difference.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::{FAILED, Result, complain, progress, warn};
use crate::config::Folders;
use crate::flags::GuestFlags;
use crate::guest::Spec;
use crate::packages::{Ecosystem, Error, Packages, Source};
use crate::plan::{Planner, Selection};
use crate::sandbox::{Engine, Mode};
use crate::text;
use crate::units::{Elapsed, Size};

#[derive(Args)]
pub(super) struct Inspect {
    /// Guests: npm:NAME, pypi:NAME, .wasm files, folders of them, or patterns [default: those that were added]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Print JSON, with every import
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    flags: GuestFlags,

    #[command(flatten)]
    folders: Folders,
}

#[derive(Serialize)]
struct Inspection {
    name: String,
    path: String,
    kind: &'static str,
    /// For a package, that of its runtime.
    sha256: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    package: Option<Package>,
    imports: Vec<String>,
    capabilities: Vec<Capability>,
    limits: String,
}

#[derive(Serialize)]
struct Package {
    version: String,
    executable: String,
    data: String,
    quota: u64,
}

#[derive(Serialize)]
struct Capability {
    name: &'static str,
    imported: bool,
    /// Never a variable's value.
    granted: Vec<String>,
    difference: Option<String>,
}

impl Inspect {
    pub(super) fn run(&self) -> Result<u8> {
        let planner = Planner::with_folders(&self.flags.settings, &self.folders);
        let plan = planner.resolve(Selection::to_show(&self.paths))?.require_all()?;
        warn(&plan.warnings);
        let (engine, mut inspections, mut code) =
            (Engine::new(Mode::Serve, self.folders.open_cache())?, Vec::new(), 0);
        for spec in &plan.specs {
            match Inspection::new(&engine, &self.folders.packages(), spec) {
                Ok(inspection) => inspections.push(inspection),
                Err(error) => {
                    complain(&error);
                    code = FAILED;
                }
            }
        }
        let mut out = io::stdout().lock();
        match self.json {
            true => writeln!(out, "{:#}", serde_json::json!({ "guests": inspections }))?,
            false => inspections.iter().try_for_each(|inspection| inspection.print(&mut out))?,
        }
        Ok(code)
    }
}

impl Inspection {
    fn new(engine: &Engine, packages: &Packages, spec: &Spec) -> std::result::Result<Self, Error> {
        let image =
            progress::showing(|progress| packages.image(&spec.source, engine.cache(), progress))?;
        let program = engine.load(&image).map_err(Error::unloadable(&image.file))?;
        spec.check_pin(&program.binary)?;
        let (imports, grants, policy) = (program.imports(), &spec.sandbox.grants, spec.policy);
        let capability = |name, signs: &[&str], granted: Vec<String>, remedy: &str| {
            let imported =
                imports.iter().any(|import| signs.iter().any(|sign| import.starts_with(sign)));
            let difference = match (imported, granted.is_empty()) {
                (true, true) => Some(format!("imported, not granted; {remedy}")),
                (false, false) => Some("granted, but it imports no way to use that".into()),
                _ => None,
            };
            Capability { name, imported, granted, difference }
        };
        let folders = grants.folders.iter().map(|folder| {
            let access = if folder.writable { "writable" } else { "read-only" };
            format!("{} at {}, {access}", dunce::simplified(&folder.host).display(), folder.guest)
        });
        let variables =
            grants.env.iter().map(|(name, _)| name.clone()).chain(
                grants.args.iter().map(|it| format!("argument {}", grants.secrets.mask(it))),
            );
        let stores = imports.iter().any(|import| import.starts_with("runner:host/artifacts"));
        let ports = grants.ports.iter().map(|rule| format!("listening on {rule}"));
        let mut capabilities = vec![
            capability(
                "files",
                &["wasi:filesystem/", "runner:system/files", "path_"],
                folders.collect(),
                "see --dir",
            ),
            capability(
                "environment",
                &["wasi:cli/environment", "environ_", "args_"],
                variables.collect(),
                "see --env",
            ),
            capability(
                "http",
                &["wasi:http/outgoing-handler"],
                grants.hosts.iter().map(ToString::to_string).collect(),
                "see --allow-host",
            ),
            capability(
                "sockets",
                &["wasi:sockets/", "runner:system/sockets"],
                grants.tcp.iter().map(ToString::to_string).chain(ports).collect(),
                "see --allow-tcp",
            ),
            capability(
                "pages",
                &["runner:system/pages"],
                grants.pages.iter().map(ToString::to_string).collect(),
                "see --allow-open",
            ),
            capability(
                "browser",
                &["runner:system/browser"],
                Vec::from_iter(grants.browser.as_ref().map(|_| "for its hosts".into())),
                "see --browser",
            ),
            capability(
                "artifacts",
                &["runner:host/artifacts"],
                Vec::from_iter(stores.then(|| "writing, within the quota".into())),
                "",
            ),
        ];
        // It could use none of the others.
        capabilities.retain(|capability| !policy.is_remote || !capability.granted.is_empty());
        let limits = format!(
            "{} of memory, {} without progress, {} in all, {} x {} calls at a time{}",
            Size(spec.sandbox.memory as u64),
            Elapsed(policy.timeout),
            Elapsed(policy.max_time),
            policy.instances,
            policy.concurrency,
            match (policy.isolates_calls, policy.overlaps()) {
                (true, _) => ", each on a fresh instance".into(),
                (_, true) => format!(", or up to {} while they wait", policy.overlap),
                _ => String::new(),
            },
        );
        let (name, path) = (spec.sandbox.name.clone(), spec.source.to_string());
        let package = match (&image.contents, packages.data_of(&name, &spec.source)?) {
            (Some(contents), Some(data)) => Some(Package {
                version: contents.title.clone(),
                executable: contents.executable.clone(),
                data: data.display().to_string(),
                quota: spec.sandbox.data_quota,
            }),
            _ => None,
        };
        let kind = match &spec.source {
            Source::Package(package) if package.ecosystem == Ecosystem::Npm => "npm package",
            Source::Package(_) => "PyPI package",
            Source::Remote(_) => "remote server",
            Source::File(_) if program.binary.is_component => "component",
            Source::File(_) => "preview 1 module",
        };
        Ok(Self {
            name,
            path,
            kind,
            sha256: program.binary.digest,
            package,
            imports,
            capabilities,
            limits,
        })
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let mut row = |label: &str, value: &str| {
            writeln!(out, "{}", text::printable(format!("{label:14}{value}").trim_end()))
        };
        row(&format!("{} ", self.name), &format!("{} ({})", self.path, self.kind))?;
        match &self.package {
            Some(Package { version, executable, data, quota }) => {
                row("  version", version)?;
                row("  runs", executable)?;
                row("  own data", &format!("{data}, up to {}", Size(*quota)))?;
            }
            None => row("  sha256", &self.sha256)?,
        }
        for Capability { name, granted, difference, .. } in &self.capabilities {
            let mut lines = granted.iter().chain(difference).map(String::as_str);
            row(&format!("  {name}"), lines.next().unwrap_or("not imported"))?;
            lines.try_for_each(|line| row("", line))?;
        }
        row("  limits", &self.limits)?;
        row("", "")
    }
}
