//! Where a client starts a server, and so what the paths in its entry mean.
//!
//! A path is *anchored* once it is absolute or begins with `${project}`.

use std::path::{Component, Path, PathBuf};

use super::proposed::{Findings, Origin};
use super::reasons::Stays;
use crate::clients::{Client, Filled, Server};
use crate::config::{Grant, HOME, PROJECT, expand_home, with_tilde};

pub(super) struct Surroundings {
    pub client: Client,
    /// The canonical folder of the one project that the entry is for, if there is one.
    pub project: Option<PathBuf>,
    /// Whether its settings are to go into that project, and so must hold in any checkout.
    is_shared: bool,
    /// The folder that the server is started in, anchored.
    start: String,
    python_path: Option<String>,
}

impl Surroundings {
    pub(super) fn of(
        server: &Server,
        project: Option<PathBuf>,
        is_shared: bool,
    ) -> Result<Self, Stays> {
        let start = server.project().unwrap_or(PROJECT).into();
        let mut variables = server.variables().into_iter();
        let python_path = variables.find(|(name, _)| name == "PYTHONPATH").map(|(_, value)| value);
        let mut surroundings =
            Self { client: server.client, project, is_shared, start, python_path };
        if let Some(folder) = server.member("cwd").as_str() {
            surroundings.start_in(folder)?;
        }
        Ok(surroundings)
    }

    pub(super) fn start_in(&mut self, folder: &str) -> Result<(), Stays> {
        self.start = self.anchor(&self.fixed(folder)?);
        Ok(())
    }

    pub(super) fn start(&self) -> &str {
        &self.start
    }

    pub(super) fn real_start(&self) -> Option<PathBuf> {
        self.real(&self.start)
    }

    /// Whether `${project}` will mean anything when the client starts it.
    pub(super) fn has_project(&self) -> bool {
        self.project.is_some() || self.client.has_projects()
    }

    /// Has the guest start where the server did, if it is granted that folder or a file in it.
    pub(super) fn keep_working_folder(&self, findings: &mut Findings) {
        let start = self.real_start();
        let holds_start = |grant: &Grant| {
            let Grant::Path { path, .. } = grant else { return false };
            let granted = self.anchor(path);
            let (granted, start) = self
                .real(&granted)
                .zip(start.clone())
                .unwrap_or((granted.into(), self.start.clone().into()));
            start.starts_with(&granted) || (!granted.is_dir() && granted.parent() == Some(&start))
        };
        // The runner is itself started in the project.
        if self.start != PROJECT && findings.has(holds_start) {
            let value = Some(self.for_the_guest(&self.start));
            findings.grant(Grant::Variable { name: "PWD".into(), value }, Origin::Entry);
        }
    }

    pub(super) fn fill(&self, text: &str) -> Filled {
        self.client.fill(text, PROJECT)
    }

    /// `path` has been filled in.
    pub(super) fn anchor(&self, path: &str) -> String {
        let whole = match expand_home(path.as_ref()) {
            _ if path.starts_with(PROJECT) => path.into(),
            expanded => Path::new(&self.start).join(expanded),
        };
        // Outside the project, `${project}` leads nowhere.
        let climbs = whole.components().any(|step| step == Component::ParentDir);
        let real = self.real(&whole.to_string_lossy()).filter(|_| climbs);
        let real = real.and_then(|real| dunce::canonicalize(real).ok());
        real.unwrap_or_else(|| whole.components().collect()).to_string_lossy().into()
    }

    /// Where an anchored path is. `None` if that depends on which project is open.
    pub(super) fn real(&self, anchored: &str) -> Option<PathBuf> {
        match Path::new(anchored).strip_prefix(PROJECT) {
            Ok(inside) => {
                Some(dunce::simplified(self.project.as_ref()?).join(inside).components().collect())
            }
            Err(_) => Some(anchored.into()),
        }
    }

    /// Where a script or a folder of code is, given its path as the entry has it.
    pub(super) fn path_of_code(&self, text: &str) -> Result<PathBuf, Stays> {
        self.real(&self.anchor(&self.fixed(text)?)).ok_or(Stays::CodeInEachProject)
    }

    pub(super) fn python_path(&self) -> Vec<PathBuf> {
        let folders = self.python_path.iter().flat_map(|list| list.split([':', ';']));
        folders.filter_map(|folder| self.path_of_code(folder).ok()).collect()
    }

    /// An anchored path as a grant has it, so that it holds on another machine.
    pub(super) fn for_a_grant(&self, anchored: &str) -> String {
        let project = self.project.as_deref().filter(|_| self.is_shared).map(dunce::simplified);
        match project.and_then(|project| Path::new(anchored).strip_prefix(project).ok()) {
            Some(inside) => {
                let steps = inside.iter().map(|step| step.to_string_lossy());
                [PROJECT.into()].into_iter().chain(steps).collect::<Vec<_>>().join("/")
            }
            None => with_tilde(anchored.as_ref()).unwrap_or(anchored.into()),
        }
    }

    /// An anchored path as an argument or a variable has it, where nothing expands a `~`.
    pub(super) fn for_the_guest(&self, anchored: &str) -> String {
        let path = self.for_a_grant(anchored);
        path.strip_prefix('~').map_or(path.clone(), |rest| format!("{HOME}{rest}"))
    }

    fn fixed(&self, text: &str) -> Result<String, Stays> {
        match self.fill(text) {
            Filled::Fixed(text) => Ok(text),
            Filled::ByClient { .. } => Err(Stays::PlaceFilledIn),
        }
    }
}
