//! An instance's browsers, and what its calls are told of them.

use std::sync::Arc;

use tokio::io::DuplexStream;
use tokio_util::task::AbortOnDropHandle;

use super::access_log::AccessLog;
use super::network::http::Network;
use crate::browser::{self, Observer};
use crate::grants::Target;
use crate::net;
use crate::sandbox::Settings;
use crate::units::Size;

/// Dropping it ends them.
pub(super) struct Browsers {
    is_granted: bool,
    /// `None` if it cannot have one, granted or not.
    settings: Option<browser::Settings>,
    notes: Notes,
    running: Vec<AbortOnDropHandle<()>>,
}

#[derive(Clone)]
struct Notes {
    access_log: Arc<AccessLog>,
    network: Network,
}

impl Browsers {
    pub(super) fn new(settings: &Settings, access_log: Arc<AccessLog>, network: Network) -> Self {
        let is_granted = settings.grants.browser.is_some();
        let is_possible = is_granted && settings.simulated.is_none();
        let folder = settings.browser_folder.clone().filter(|_| is_possible);
        let settings = folder.map(|folder| browser::Settings {
            name: settings.name.clone(),
            grants: settings.grants.clone(),
            folder,
            max_download: Size(settings.max_http_body),
            max_uploads: Size(settings.data_quota),
        });
        Self { is_granted, settings, notes: Notes { access_log, network }, running: Vec::new() }
    }

    /// If it can have none, that is noted as a denial.
    pub(super) fn require(&self) -> Option<&browser::Settings> {
        let log = &self.notes.access_log;
        match &self.settings {
            Some(_) => {}
            None if self.is_granted => {
                log.deny("a browser, which only a package has, and not in the lab".into())
            }
            None => log.deny_without("browser", "", "a browser"),
        }
        self.settings.as_ref()
    }

    /// The error is a sentence. The call's result has the cause even if the guest swallows it.
    pub(super) async fn start(&mut self, flags: &[String]) -> Result<DuplexStream, String> {
        let settings = self.require().ok_or("The runner denied a browser.")?.clone();
        let started = browser::start(settings, flags, Arc::new(self.notes.clone())).await;
        let (stream, task) = started
            .map_err(|error| format!("The browser did not start, since {error}."))
            .inspect_err(|sentence| self.notes.access_log.tell(sentence.clone()))?;
        self.running.retain(|task| !task.is_finished());
        self.running.push(task);
        Ok(stream)
    }
}

impl Observer for Notes {
    fn reached(&self, target: &Target) {
        self.access_log.reached(target);
    }

    fn unreached(&self, error: &net::Error) {
        self.network.note(error);
    }

    fn denied(&self, what: String) {
        self.access_log.deny(what);
    }

    fn too_large(&self, max_download: Size) {
        let what = format!("a download over {max_download}");
        self.access_log.deny_without("max-http-body", max_download.doubled(), what);
    }

    fn lost(&self, error: &browser::Error) {
        self.access_log.tell(format!("The browser was closed, since {error}."));
    }
}
