//! `runner artifacts`.

use std::io::{self, Write};
use std::time::SystemTime;

use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::Result;
use crate::config::ArtifactDir;
use crate::store::artifact::{Artifact, Store};
use crate::text;
use crate::units::{Count, Elapsed, Size};

#[derive(Args)]
pub(super) struct Artifacts {
    #[command(subcommand)]
    action: Option<Action>,

    /// Print JSON
    #[arg(long, global = true)]
    json: bool,

    #[command(flatten)]
    dir: ArtifactDir,
}

#[derive(Subcommand)]
enum Action {
    /// Show what is stored (the default)
    List,
    /// Delete what has expired
    Prune {
        /// Delete everything
        #[arg(long)]
        all: bool,
    },
}

impl Artifacts {
    pub(super) fn run(&self) -> Result<u8> {
        let (stores, mut out) = (self.dir.store()?.with_tenants(), io::stdout().lock());
        if let Some(Action::Prune { all }) = self.action {
            let each =
                stores.iter().map(|store| store.prune(all)).collect::<io::Result<Vec<_>>>()?;
            let (count, bytes) =
                (each.iter().map(|it| it.count).sum(), each.iter().map(|it| it.bytes).sum());
            match self.json {
                true => writeln!(out, "{}", json!({ "removed": count, "bytes": bytes }))?,
                false => writeln!(out, "removed {}", total(count, bytes))?,
            }
            return Ok(0);
        }
        let artifacts = stores.iter().map(Store::list).collect::<io::Result<Vec<_>>>()?.concat();
        if self.json {
            writeln!(
                out,
                "{}",
                json!({ "artifacts": artifacts.iter().map(to_json).collect::<Vec<_>>() })
            )?;
        } else {
            artifacts.iter().try_for_each(|artifact| {
                writeln!(out, "{}", text::printable_lines(&describe(artifact)))
            })?;
            writeln!(
                out,
                "{}",
                total(artifacts.len() as u64, artifacts.iter().map(|it| it.size).sum())
            )?;
        }
        Ok(0)
    }
}

fn describe(Artifact { id, about, size, path, .. }: &Artifact) -> String {
    let left = id.expires().duration_since(SystemTime::now());
    let expiry = left.map_or("expired".into(), |left| format!("expires in {}", Elapsed(left)));
    format!(
        "{} ({}, {}, {expiry})\n    {}\n    {}",
        about.name,
        about.media_type,
        Size(*size),
        id.uri(),
        path.display()
    )
}

fn to_json(Artifact { id, about, size, path, .. }: &Artifact) -> Value {
    json!({
        "uri": id.uri(),
        "name": about.name,
        "mimeType": about.media_type,
        "size": size,
        "expires": humantime::format_rfc3339_seconds(id.expires()).to_string(),
        "path": path.to_string_lossy(),
    })
}

fn total(count: u64, bytes: u64) -> String {
    format!("{} artifact{}, {}", Count(count), if count == 1 { "" } else { "s" }, Size(bytes))
}
