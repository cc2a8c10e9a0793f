//! An npm registry on loopback.

use std::collections::HashMap;
use std::fs;
use std::sync::{Arc, Condvar, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha512};

use super::{Setup, Value, Web, json, probe_folder, response};

pub(crate) struct Registry {
    pub web: Web,
    shared: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Default)]
struct State {
    /// Each package's description and each archive, by path.
    pages: HashMap<String, Vec<u8>>,
    is_holding: bool,
    held: usize,
}

/// A server that first runs `code`, and is then the probe.
pub(crate) fn server_saying(code: &str) -> String {
    format!("{code}\nawait import('./probe.js');")
}

impl Registry {
    pub(crate) fn start() -> Self {
        let shared = Arc::<(Mutex<State>, Condvar)>::default();
        let own = shared.clone();
        let web = Web::start(move |path| {
            let (state, changed) = &*own;
            let mut state = state.lock().unwrap();
            if path.ends_with(".tgz") && state.is_holding {
                state.held += 1;
                changed.notify_all();
                state = changed.wait_while(state, |state| state.is_holding).unwrap();
            }
            match state.pages.get(&path.replace("%2f", "/")) {
                Some(page) => response("200 OK", &[], page),
                None => response("404 Not Found", &[], "{}"),
            }
        });
        Self { web, shared }
    }

    /// A setup whose npm asks this registry.
    pub(crate) fn setup(&self) -> Setup {
        Setup::node().env("npm_config_registry", self.web.url("/"))
    }

    /// Publishes the probe as `NAME@VERSION`.
    pub(crate) fn probe(&self, package: &str) -> &Self {
        self.server(package, json!({}), &server_saying(""))
    }

    /// Publishes a package whose executable is `source`. The probe lies beside it.
    pub(crate) fn server(&self, package: &str, mut manifest: Value, source: &str) -> &Self {
        let read = |file| fs::read_to_string(probe_folder().join(file)).unwrap();
        manifest["type"] = json!("module");
        if manifest["bin"].is_null() {
            manifest["bin"] = json!("server.js");
        }
        let (probe, cases) = (read("server.js"), read("cases.js"));
        let files = [("server.js", source), ("probe.js", &probe), ("cases.js", &cases)];
        self.publish(package, manifest, &files)
    }

    /// `package` is `NAME@VERSION`, which becomes the latest. Any path is taken, however bad.
    pub(crate) fn publish(
        &self,
        package: &str,
        mut manifest: Value,
        files: &[(&str, &str)],
    ) -> &Self {
        let (name, version) = package.rsplit_once('@').unwrap();
        manifest["name"] = json!(name);
        manifest["version"] = json!(version);
        let archive = archive(&[files, &[("package.json", &manifest.to_string())]].concat());
        let (path, hash) =
            (archive_path(package), BASE64_STANDARD.encode(Sha512::digest(&archive)));
        manifest["dist"] =
            json!({ "tarball": self.web.url(&path), "integrity": format!("sha512-{hash}") });

        let pages = &mut self.shared.0.lock().unwrap().pages;
        let page = pages.entry(format!("/{name}")).or_insert(b"{}".into());
        let mut description: Value = serde_json::from_slice(page).unwrap();
        description["name"] = json!(name);
        description["dist-tags"]["latest"] = json!(version);
        description["versions"][version] = manifest;
        *page = description.to_string().into();
        pages.insert(path, archive);
        self
    }

    pub(crate) fn archive_of(&self, package: &str) -> Vec<u8> {
        self.shared.0.lock().unwrap().pages[&archive_path(package)].clone()
    }

    /// Swaps its archive for another, and leaves its hash.
    pub(crate) fn tamper_with(&self, package: &str) {
        let other = archive(&[("package.json", "{}")]);
        self.shared.0.lock().unwrap().pages.insert(archive_path(package), other);
    }

    /// No archive is sent until [`Registry::release`].
    pub(crate) fn hold(&self) {
        self.shared.0.lock().unwrap().is_holding = true;
    }

    pub(crate) fn wait_until_held(&self) {
        let (state, changed) = &*self.shared;
        let patience = super::client::PATIENCE;
        let waited = changed.wait_timeout_while(state.lock().unwrap(), patience, |it| it.held == 0);
        assert!(!waited.unwrap().1.timed_out(), "no archive was asked for");
    }

    pub(crate) fn release(&self) {
        self.shared.0.lock().unwrap().is_holding = false;
        self.shared.1.notify_all();
    }
}

fn archive_path(package: &str) -> String {
    let (name, version) = package.rsplit_once('@').unwrap();
    format!("/{name}/-/{}-{version}.tgz", name.rsplit('/').next().unwrap())
}

/// npm takes an archive that is not compressed.
fn archive(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, content) in files {
        let (mut header, path) = (tar::Header::new_ustar(), format!("package/{path}"));
        // `set_path` would refuse a path that leads out.
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_size(content.len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        archive.append(&header, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}
