//! Starts a guest once, before a change to it is saved.

use std::sync::Arc;

use super::{Result, list, progress, warn};
use crate::app::{self, Role};
use crate::config::{Config, Editor, Selection};
use crate::gateway::Status;
use crate::guest::Spec;
use crate::packages::{Locked, Source};
use crate::protocol::Descriptions;
use crate::supervisor::Failure;

pub(super) enum Trial {
    Started(Offer),
    Failed(Failure),
}

/// What a guest that has started has to offer.
pub(super) struct Offer {
    /// A summary of each tool that clients would be shown.
    pub tools: Vec<String>,
    /// Of all its tools, since one that is denied today may be allowed tomorrow.
    pub descriptions: Descriptions,
    /// What it is held to until those are accepted.
    pub pinned: Option<Arc<Descriptions>>,
}

/// A package as `editor` now has it: with its lock, and the settings that say what to fetch.
pub(super) fn with_settings(
    editor: &Editor,
    name: &str,
    source: Source,
    config: &Config,
) -> Result<Source> {
    if let Source::File(_) = source {
        return Ok(source);
    }
    Ok(spec(editor, name, config)?.source)
}

/// The guest as `editor` now has it.
pub(super) fn spec(editor: &Editor, name: &str, config: &Config) -> Result<Spec> {
    Ok(editor.plan(Selection::One(name.as_ref()), config.trusted())?.specs.remove(0))
}

/// Prints the warnings about its settings too.
pub(super) fn checked_spec(editor: &Editor, name: &str, config: &Config) -> Result<Spec> {
    let mut plan = editor.plan(Selection::One(name.as_ref()), config.trusted())?;
    warn(&plan.warnings);
    Ok(plan.specs.remove(0))
}

/// Many servers were written for the Python SDK 1.x, and ask for any version of it.
pub(super) fn may_need_older_sdk(locked: Option<&Locked>, failure: &Failure) -> bool {
    let is_missing = |line: &String| {
        ["AttributeError", "ImportError", "ModuleNotFoundError"].iter().any(|it| line.contains(it))
    };
    let sdk = locked.and_then(|locked| locked.version_of("mcp"));
    sdk.is_some_and(|version| version.starts_with("2.")) && failure.log.iter().any(is_missing)
}

/// A package works on a copy of its data, since a new version may change that and then fail.
pub(super) async fn run(mut spec: Spec, config: &Config) -> Result<Trial> {
    let packages = config.folders.packages();
    spec.add_data(&packages, None);
    let (real, staging) = (spec.sandbox.data.take(), packages.stage("trial")?);
    let copy = real.as_ref().map(|real| real.copy_to(staging.path())).transpose()?;
    let copy = copy.map(Arc::new);
    spec.sandbox.data.clone_from(&copy);
    let (filter, pinned) = (std::mem::take(&mut spec.tools), spec.descriptions.take());

    let gateway = app::start(config, vec![spec.clone().into()], Role::Trial)?;
    progress::until_listed(&gateway).await;
    gateway.shut_down().await;
    let catalog = gateway.catalog();
    let catalog = catalog.borrow();
    let member = &catalog.guests()[0];
    if let Status::Failed(failure) = &member.status {
        return Ok(Trial::Failed(failure.clone()));
    }
    if let Some((real, copy)) = real.zip(copy) {
        real.take_bytecode(&copy)?;
    }
    let names: Vec<_> = member.tools().map(|tool| &*tool.definition.name).collect();
    for warning in filter.unmatched(&names) {
        spec.logger().warn(None, warning);
    }
    let shown = member.tools().filter(|tool| filter.permits(&tool.definition.name));
    let tools = shown.map(|tool| list::describe(tool)).collect();
    Ok(Trial::Started(Offer { tools, descriptions: member.descriptions(), pinned }))
}
