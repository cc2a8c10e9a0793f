//! The guests as this machine has them, and what each kind of command does about what is missing.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::error::{Error, Missing, Problem};
use super::own_secrets::OwnSecrets;
use super::trusted::Trusted;
use crate::callers::Rules;
use crate::guest::Spec;

/// The guests to run.
pub(crate) struct Plan {
    /// Sorted by name.
    pub specs: Vec<Spec>,
    pub warnings: Vec<String>,
    /// The `runner.toml` that was read, if one was.
    pub config: Option<PathBuf>,
    /// The files and folders that it was made from.
    pub sources: Vec<Trusted>,
    /// Those of them that hold settings, and not code.
    pub settings: Vec<Trusted>,
    /// The granted folders, with those that are not there.
    pub folders: Vec<PathBuf>,
    /// The variables that guests take from the runner's own environment.
    pub passed_variables: BTreeSet<String>,
    /// What each caller may do, where the guests are served over HTTP.
    pub rules: Arc<Rules>,
    pub own_secrets: OwnSecrets,
}

#[must_use]
pub(crate) struct Resolved {
    pub(super) plan: Plan,
    /// For each of its specs.
    pub(super) problems: Vec<Vec<Problem>>,
}

impl Resolved {
    /// Refuses unless every guest has all that its settings name.
    pub(crate) fn require_all(self) -> Result<Plan, Error> {
        self.keep_all().require_all_met()
    }

    /// A guest for which something is missing is kept, and fails its calls.
    pub(crate) fn keep_all(self) -> Plan {
        let Self { mut plan, problems } = self;
        for (spec, problems) in plan.specs.iter_mut().zip(problems) {
            spec.unmet = problems.first().map(Problem::to_string);
        }
        plan
    }

    /// Lets a guest start without a folder that is not there, such as one on a drive that is
    /// unplugged, so long as it has another.
    pub(crate) fn without_absent_folders(mut self) -> Self {
        for (spec, problems) in self.plan.specs.iter().zip(&mut self.problems) {
            if spec.sandbox.grants.folders.is_empty() {
                continue;
            }
            let name = &spec.sandbox.name;
            let is_folder = |problem: &mut Problem| matches!(problem.missing, Missing::Folder(..));
            for problem in problems.extract_if(.., is_folder) {
                let warning = format!("{name} runs without a folder until it is back: {problem}");
                self.plan.warnings.push(warning);
            }
        }
        self
    }

    /// For a command that only lists a guest's tools, and is not started by its client. Each
    /// variable that only the client has holds a stand-in, and so does the project.
    pub(crate) fn outside_the_client(mut self) -> Self {
        for problems in &mut self.problems {
            problems.retain(|problem| !problem.missing.comes_from_the_client());
        }
        self
    }
}

impl Plan {
    /// Refuses only if no guest at all can start. One may lack what each caller will bring.
    pub(crate) fn require_any_met(self) -> Result<Self, Error> {
        let awaits_callers =
            |spec: &Spec| self.rules.secrets().any(|own| own.guest == spec.sandbox.name);
        if self.specs.iter().any(|spec| spec.unmet.is_none() || awaits_callers(spec)) {
            return Ok(self);
        }
        self.require_all_met()
    }

    fn require_all_met(self) -> Result<Self, Error> {
        let unmet = |spec: &Spec| {
            Some(Error::Unmet { guest: spec.sandbox.name.clone(), problem: spec.unmet.clone()? })
        };
        self.specs.iter().find_map(unmet).map_or(Ok(self), Err)
    }
}
