//! One guest, while its settings are applied one after another.

use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::rustls::RootCertStore;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;

use super::error::{Error, Missing, Problem};
use super::machine::Machine;
use super::route::canonical_so_far;
use super::trusted::{Trusted, TrustedKind};
use crate::config::paths::resolve;
use crate::config::{
    BadValue, HOME, Header, Limit, Named, PROJECT, ProxyChoice, expand_home, unicode,
};
use crate::grants::{Grants, HostRule, Proxies, secret_words};
use crate::guest::{Pin, Spec, ToolFilter};
use crate::packages::{Ecosystem, Source};
use crate::supervisor::Policy;
use crate::units::GIB;
use crate::{net, sandbox, text_file};

pub(super) type Outcome = Result<(), BadValue>;

pub(super) struct SpecBuilder<'a> {
    pub spec: Spec,
    pub grants: Grants,
    /// The files that were read for it, and its folders as they were spelled.
    pub files: Vec<Trusted>,
    pub folders: Vec<PathBuf>,
    pub problems: Vec<Problem>,
    /// Each `deny-path`, made whole, and as it was written.
    pub denied_paths: Vec<(PathBuf, String)>,
    /// The variables that it takes from the runner's own environment.
    pub passed_variables: Vec<String>,
    pub pins_tools: bool,
    pub has_browser: bool,
    pub browser_program: Option<PathBuf>,
    pub remote: RemoteSettings,
    /// Each use of `secret-host`: a variable, a host, and where it was written.
    pub secret_hosts: Vec<(String, HostRule, String)>,
    /// The file that each secret was read from.
    pub secret_files: Vec<(String, PathBuf)>,
    pub machine: &'a Machine,
    pub lacks_project: bool,
    /// Those of the entry that is being applied.
    pub base: PathBuf,
    pub origin: String,
}

/// The settings that only a remote server has.
#[derive(Default)]
pub(super) struct RemoteSettings {
    pub headers: Vec<Header>,
    pub client_id: Option<String>,
    pub scopes: Vec<String>,
}

impl<'a> SpecBuilder<'a> {
    /// With every setting at its default.
    pub(super) fn new(guest: &Named, machine: &'a Machine) -> Self {
        // Python's SDK speaks both eras, but only in the legacy one can a tool await an answer.
        let prefers_legacy = matches!(&guest.source, Source::Package(package) if package.ecosystem == Ecosystem::Pypi);
        let is_package = matches!(guest.source, Source::Package(_));
        let overlap = if is_package { Policy::PACKAGE_OVERLAP } else { 1 };
        let spec = Spec {
            source: guest.source.clone(),
            pin: guest.sha256.clone().map(|sha256| Pin { sha256, is_locked: true }),
            sandbox: sandbox::Settings {
                advice: guest.advice.clone(),
                ..sandbox::Settings::new(&guest.name)
            },
            policy: Policy { prefers_legacy, overlap, ..Policy::default() },
            max_message: 2 * GIB,
            tools: ToolFilter::new(&guest.name),
            descriptions: guest.descriptions.clone(),
            has_history: true,
            unmet: None,
            recording: Default::default(),
            own_secrets: Default::default(),
        };
        Self {
            spec,
            grants: Grants::default(),
            files: Vec::new(),
            folders: Vec::new(),
            problems: Vec::new(),
            denied_paths: Vec::new(),
            passed_variables: Vec::new(),
            pins_tools: true,
            has_browser: false,
            browser_program: None,
            remote: RemoteSettings::default(),
            secret_hosts: Vec::new(),
            secret_files: Vec::new(),
            machine,
            lacks_project: false,
            base: PathBuf::new(),
            origin: String::new(),
        }
    }

    pub(super) fn finish(mut self) -> (Spec, Vec<Problem>) {
        self.spec.sandbox.grants = Arc::new(self.grants);
        self.spec.descriptions.take_if(|_| !self.pins_tools);
        (self.spec, self.problems)
    }

    pub(super) fn require_all_outside_the_client(self) -> Result<(), Error> {
        let is_for_later = |problem: &&Problem| {
            // The grant that holds its code may be among the settings that it has already.
            problem.missing.comes_from_the_client()
                || matches!(problem.missing, Missing::GrantOfCode(_))
        };
        match self.problems.iter().find(|problem| !is_for_later(problem)) {
            Some(problem) => {
                Err(Error::Unmet { guest: self.spec.sandbox.name, problem: problem.to_string() })
            }
            None => Ok(()),
        }
    }

    /// Those that are granted, with those that are not there.
    pub(super) fn folders_to_watch(&self) -> Vec<PathBuf> {
        let absent = self.problems.iter().filter_map(|problem| match &problem.missing {
            Missing::Folder(path, _) => Some(path.clone()),
            _ => None,
        });
        self.grants.folders.iter().map(|grant| grant.host_folder().into()).chain(absent).collect()
    }

    /// Notes that the setting which is being applied names something that is not there.
    pub(super) fn lack(&mut self, missing: Missing) {
        self.problems.push(Problem { origin: self.origin.clone(), missing });
    }

    /// What was `found`, or else a note of its lack.
    pub(super) fn require<T>(&mut self, found: Result<T, Missing>) -> Option<T> {
        found.map_err(|missing| self.lack(missing)).ok()
    }

    /// On Windows a guest finds `C:\notes` at `/c/notes`, so that is what it is told, where an argument or
    /// a variable is a path in one of its folders.
    pub(super) fn respell_paths(&mut self) {
        if !cfg!(windows) {
            return;
        }
        let mut args = take(&mut self.grants.args);
        let mut env = take(&mut self.grants.env);
        for text in args.iter_mut().chain(env.iter_mut().map(|(_, value)| value)) {
            let start = text.find('=').filter(|_| text.starts_with('-')).map_or(0, |at| at + 1);
            let path = canonical_so_far(Path::new(&text[start..]));
            if let Some(respelled) = path.and_then(|path| self.grants.path_of(&path)) {
                text.replace_range(start.., &respelled);
            }
        }
        (self.grants.args, self.grants.env) = (args, env);
    }

    /// `text` with the home folder and the project in it. `None` if it names the project, and there
    /// is none.
    pub(super) fn with_folders(&mut self, text: &str) -> Result<Option<String>, BadValue> {
        let mut text = text.to_owned();
        if text.contains(HOME) {
            text = text.replace(HOME, unicode(&expand_home("~".as_ref()))?.trim_end_matches('/'));
        }
        if !text.contains(PROJECT) {
            return Ok(Some(text));
        }
        let Some(project) = self.machine.project() else { return Ok(None) };
        let text = text.replace(PROJECT, &unicode(dunce::simplified(&project))?);
        self.grants.project = Some(project);
        Ok(Some(text))
    }

    /// For an argument or a variable. A guest that was given the rest without it would take them
    /// to mean something else, so it does not start.
    pub(super) fn with_required_folders(&mut self, text: &str) -> Result<String, BadValue> {
        let filled = self.with_folders(text)?.ok_or(Missing::Project);
        // A command that only lists its tools starts it all the same, in its own temporary folder.
        Ok(self.require(filled).unwrap_or_else(|| text.replace(PROJECT, "/tmp")))
    }

    pub(super) fn set_proxy(&mut self, choice: &ProxyChoice) -> Outcome {
        let given = match choice {
            ProxyChoice::Off => {
                self.grants.proxies = None;
                return Ok(());
            }
            ProxyChoice::FromEnvironment => None,
            ProxyChoice::Address(address) => Some(address),
        };
        let mut read = |names: &[&str]| {
            let (name, value) = names.iter().find_map(|name| net::proxy_variable(name))?;
            self.passed_variables.push(name);
            Some(value)
        };
        let except = read(&["NO_PROXY"]).unwrap_or_default();
        let [http, https] = ["HTTP_PROXY", "HTTPS_PROXY"].map(|name| match given {
            Some(address) => address.clone(),
            None => read(&[name, "ALL_PROXY"]).unwrap_or_default(),
        });
        for address in [&http, &https].into_iter().filter(|address| !address.is_empty()) {
            if !net::is_proxy_address(address) {
                return Err(BadValue::ProxyVariable);
            }
            for secret in secret_words::in_text(address) {
                self.grants.secrets.add(secret);
            }
        }
        self.grants.proxies = Some(Proxies { http, https, except });
        Ok(())
    }

    pub(super) fn add_authorities(&mut self, file: &str) -> Outcome {
        let path = resolve(&self.base, file)?;
        let bytes = text_file::read_bytes(&path).map_err(Missing::File);
        self.files.push(Trusted::file(&path, "a certificate").of_kind(TrustedKind::Settings));
        let Some(bytes) = self.require(bytes) else { return Ok(()) };
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let in_pem: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
        let mut certificates = in_pem.unwrap_or_default();
        if certificates.is_empty() {
            certificates.push(CertificateDer::from(&bytes[..]).into_owned());
        }
        let (_, unusable) = RootCertStore::empty().add_parsable_certificates(certificates.clone());
        if unusable > 0 {
            return Err(BadValue::NotCertificates(file.into()));
        }
        self.grants.authorities.extend(certificates.iter().map(|certificate| certificate.to_vec()));
        Ok(())
    }

    pub(super) fn set_pin(&mut self, sha256: String) -> Outcome {
        if let Source::Package(_) | Source::Remote(_) = self.spec.source {
            return Err(BadValue::PinOnPackage);
        }
        self.spec.pin = Some(Pin { sha256, is_locked: false });
        Ok(())
    }

    pub(super) fn set_bin(&mut self, text: &str) -> Outcome {
        let Source::Package(package) = &mut self.spec.source else {
            return Err(BadValue::BinOnFile(self.spec.source.to_string()));
        };
        package.bin = Some(text.into());
        Ok(())
    }

    pub(super) fn add_requirement(&mut self, text: &str) -> Outcome {
        match &mut self.spec.source {
            Source::Package(package) if package.ecosystem == Ecosystem::Pypi => {
                package.with.push(text.into());
                Ok(())
            }
            other => Err(BadValue::NotPython(other.to_string())),
        }
    }

    pub(super) fn set_in_place(&mut self, is_on: bool) -> Outcome {
        let is_local = self.spec.source.is_local_package();
        match &mut self.spec.source {
            Source::Package(package) if is_local => package.is_in_place = is_on,
            _ if is_on => {
                return Err(BadValue::Expected(
                    "off, since this is not a package or a script on this machine",
                ));
            }
            _ => {}
        }
        Ok(())
    }

    /// A guest that runs in place reads its own code as it does any other file.
    pub(super) fn require_code_in_a_grant(&mut self) {
        let is_in_place =
            matches!(&self.spec.source, Source::Package(package) if package.is_in_place);
        let code = self.spec.source.path().filter(|_| is_in_place).and_then(canonical_so_far);
        if let Some(code) = code.filter(|code| self.grants.path_of(code).is_none()) {
            self.origin = "in-place".into();
            self.lack(Missing::GrantOfCode(code));
        }
    }

    pub(super) fn set_limit(&mut self, limit: &Limit) {
        let Spec { sandbox, policy, max_message, .. } = &mut self.spec;
        match *limit {
            Limit::Memory(bytes) => sandbox.memory = bytes,
            Limit::DataQuota(bytes) => sandbox.data_quota = bytes,
            Limit::MaxHttpBody(bytes) => sandbox.max_http_body = bytes,
            Limit::Pipe(capacity) => sandbox.pipes = [capacity; 3],
            Limit::MaxMessage(bytes) => *max_message = bytes,
            Limit::Timeout(time) => policy.timeout = time,
            Limit::MaxTime(time) => policy.max_time = time,
            Limit::AnswerTimeout(time) => policy.answer_timeout = time,
            Limit::IdleTimeout(time) => policy.idle_timeout = time,
            Limit::MaxQueued(count) => policy.max_queued = count,
            Limit::Instances(count) => policy.instances = count,
            Limit::IsolatesCalls(isolates) => policy.isolates_calls = isolates,
            Limit::Concurrency(count) => {
                policy.concurrency = count;
                policy.app_concurrency = count;
                policy.overlap = 1;
            }
        }
    }
}
