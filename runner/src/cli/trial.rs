//! Starts a guest once, before a change to it is saved.

use std::fs;

use super::{Result, list, status, warn};
use crate::config::{Editor, Options, Role, Selection};
use crate::gateway::Status;
use crate::protocol::List;

pub(super) enum Trial {
    /// With a description of each of its tools.
    Started(Vec<String>),
    /// With the reason, and the end of its log.
    Failed(String),
}

/// Runs the guest as `editor` now has it. If it fails, it leaves no data where it had none.
pub(super) async fn run(editor: &Editor, name: &str, options: &Options) -> Result<Trial> {
    let mut plan = editor.plan(options, Selection::One(name.as_ref()))?;
    warn(&plan.warnings);
    let spec = plan.specs.remove(0);
    let new_data =
        options.folders.packages().data_of(name, &spec.source)?.filter(|it| !it.exists());

    let gateway = options.start(vec![spec.into()], Role::Trial)?;
    status::until_listed(&gateway).await;
    gateway.shut_down().await;
    let catalogue = gateway.catalogue();
    let catalogue = catalogue.borrow();
    if let Status::Failed(failure) = &catalogue.guests()[0].status {
        if let Some(folder) = new_data {
            // It may never have got as far as making one.
            let _ = fs::remove_dir_all(folder);
        }
        return Ok(Trial::Failed(failure.report()));
    }
    let all = catalogue.list(List::Tools);
    let tools = all.iter().filter(|tool| tool.guest.is_some());
    Ok(Trial::Started(tools.map(|tool| list::describe(tool)).collect()))
}
