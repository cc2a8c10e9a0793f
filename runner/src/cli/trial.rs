//! Tries a guest for a command, with a line that says how it is getting on.

use super::progress::SharedLine;
use super::{Result, warn};
use crate::app::{self, Offer, Reach};
use crate::config::{Config, Editor};
use crate::guest::Spec;
use crate::packages::Source;
use crate::plan::{Planner, Selection};
use crate::supervisor::Failure;

pub(super) async fn run(
    spec: Spec,
    reach: Reach,
    config: &Config,
) -> Result<std::result::Result<Offer, Failure>> {
    let name = spec.sandbox.name.clone();
    let outcome = app::try_guest(spec, reach, config, &SharedLine::new().reporter()).await?;
    let rules = outcome
        .iter()
        .filter(|_| reach == Reach::Everything)
        .flat_map(|offer| &offer.unmatched_rules);
    warn(&rules.map(|rule| format!("{name} {rule}")).collect::<Vec<_>>());
    Ok(outcome)
}

/// A package as `editor` now has it: with its lock, and the settings that say what to fetch.
pub(super) fn with_settings(
    editor: &Editor,
    name: &str,
    source: Source,
    planner: &Planner<'_>,
) -> Result<Source> {
    if let Source::File(_) = source {
        return Ok(source);
    }
    Ok(planner.spec_of(editor, name)?.source)
}

/// The guest as `editor` now has it. The warnings about its settings are printed.
pub(super) fn checked_spec(editor: &Editor, name: &str, planner: &Planner<'_>) -> Result<Spec> {
    let mut plan = planner.plan_edited(editor, Selection::One(name.as_ref()))?;
    warn(&plan.warnings);
    Ok(plan.specs.remove(0))
}
