//! `runner inspect`: what a guest imports, what it is granted, and the difference.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use serde::Serialize;

use super::{FAILED, Result, complain, warn};
use crate::config::{CacheDir, GuestFlags, Selection};
use crate::sandbox::{Engine, LoadError, Mode};
use crate::supervisor::Spec;
use crate::text;
use crate::units::{Elapsed, Size};

#[derive(Args)]
pub(super) struct Inspect {
    /// Guests: .wasm files, folders of them, or patterns
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Print JSON, with every import
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    flags: GuestFlags,

    #[command(flatten)]
    cache: CacheDir,
}

#[derive(Serialize)]
struct Inspection {
    name: String,
    path: String,
    kind: &'static str,
    sha256: String,
    imports: Vec<String>,
    capabilities: Vec<Capability>,
    limits: String,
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
        let plan = self.flags.plan(Selection::All(&self.paths), self.cache.trusted())?;
        warn(&plan.warnings);
        let (engine, mut inspections, mut code) =
            (Engine::new(Mode::Serve, self.cache.open())?, Vec::new(), 0);
        for spec in &plan.specs {
            match Inspection::new(&engine, spec) {
                Ok(inspection) => inspections.push(inspection),
                Err(error) => {
                    complain(&format!("{} {error}", spec.path.display()));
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
    fn new(engine: &Engine, spec: &Spec) -> std::result::Result<Self, LoadError> {
        let program = engine.load(&spec.path)?;
        program.source.check_pin(spec.pin.as_deref())?;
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
            format!("{} at {}, {access}", folder.host.display(), folder.guest)
        });
        let variables =
            grants.env.iter().map(|(name, _)| name.clone()).chain(
                grants.args.iter().map(|it| format!("argument {}", grants.secrets.mask(it))),
            );
        let stores = imports.iter().any(|import| import.starts_with("runner:host/artifacts"));
        let capabilities = vec![
            capability("files", &["wasi:filesystem/", "path_"], folders.collect(), "see --dir"),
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
            capability("sockets", &["wasi:sockets/", "sock_"], Vec::new(), "they never are"),
            capability(
                "artifacts",
                &["runner:host/artifacts"],
                Vec::from_iter(stores.then(|| "writing, within the quota".into())),
                "",
            ),
        ];
        let limits = format!(
            "{} of memory, {} without progress, {} in all, {} x {} calls at a time{}",
            Size(spec.sandbox.memory as u64),
            Elapsed(policy.timeout),
            Elapsed(policy.max_time),
            policy.instances,
            policy.concurrency,
            if policy.isolates_calls { ", each on a fresh instance" } else { "" },
        );
        let kind = if program.source.is_component { "component" } else { "preview 1 module" };
        let (name, path) = (spec.sandbox.name.clone(), spec.path.display().to_string());
        Ok(Self { name, path, kind, sha256: program.source.digest, imports, capabilities, limits })
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let mut row = |label: &str, value: &str| {
            writeln!(out, "{}", text::printable(format!("{label:14}{value}").trim_end()))
        };
        row(&format!("{} ", self.name), &format!("{} ({})", self.path, self.kind))?;
        row("  sha256", &self.sha256)?;
        for Capability { name, granted, difference, .. } in &self.capabilities {
            let mut lines = granted.iter().chain(difference).map(String::as_str);
            row(&format!("  {name}"), lines.next().unwrap_or("not imported"))?;
            lines.try_for_each(|line| row("", line))?;
        }
        row("  limits", &self.limits)?;
        row("", "")
    }
}
