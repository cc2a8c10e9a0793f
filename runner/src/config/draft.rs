//! One guest's settings, as they are applied one after another.

use std::fs;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::rustls::RootCertStore;
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;

use super::Assumptions;
use super::error::{BadValue, Error, Missing};
use super::paths::{Named, PROJECT, expand_home, project, resolve, unicode};
use super::route::canonical_so_far;
use super::trusted::{Trusted, TrustedKind};
use crate::grants::{Grants, HeldSecret, HostRule, Proxies, secret_words};
use crate::guest::{Pin, Spec, ToolFilter};
use crate::packages::{Ecosystem, Source, is_requirement};
use crate::pipe::PROFILES;
use crate::supervisor::Policy;
use crate::units::{GIB, MIB, Size};
use crate::{net, sandbox, text_file};

/// What a variable that is not set is taken to hold, where that is allowed.
const ASSUMED: &str = "not-set-here";

pub(super) type Outcome = Result<(), BadValue>;

pub(super) struct Draft {
    pub spec: Spec,
    pub grants: Grants,
    /// The files that were read for it, and its folders as they were spelled.
    pub files: Vec<Trusted>,
    pub folders: Vec<PathBuf>,
    /// The folders that are not there, each with a sentence that says so.
    pub absent_folders: Vec<(PathBuf, String)>,
    /// Each `deny-path`, made whole, and as it was written.
    pub denied_paths: Vec<(PathBuf, String)>,
    /// The variables that it takes from the runner's own environment.
    pub passed_variables: Vec<String>,
    pub pins_tools: bool,
    /// Each use of `secret-host`: a variable, a host, and where it was written.
    secret_hosts: Vec<(String, HostRule, String)>,
    /// The file that each secret was read from.
    secret_files: Vec<(String, PathBuf)>,
    assumptions: Assumptions,
    lacks_project: bool,
    /// Those of the entry that is being applied.
    pub base: PathBuf,
    pub origin: String,
}

impl Draft {
    /// With every setting at its default.
    pub(super) fn new(guest: &Named, assumptions: &Assumptions) -> Self {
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
            tools: ToolFilter::default(),
            descriptions: guest.descriptions.clone(),
            is_recorded: true,
            unmet: None,
        };
        Self {
            spec,
            grants: Grants::default(),
            files: Vec::new(),
            folders: Vec::new(),
            absent_folders: Vec::new(),
            denied_paths: Vec::new(),
            passed_variables: Vec::new(),
            pins_tools: true,
            secret_hosts: Vec::new(),
            secret_files: Vec::new(),
            assumptions: assumptions.clone(),
            lacks_project: false,
            base: PathBuf::new(),
            origin: String::new(),
        }
    }

    pub(super) fn finish(mut self) -> Spec {
        self.spec.unmet = self.unmet();
        self.spec.sandbox.grants = Arc::new(self.grants);
        self.spec.descriptions.take_if(|_| !self.pins_tools);
        self.spec
    }

    /// Why it cannot start, if it cannot.
    pub(super) fn unmet(&self) -> Option<String> {
        let absent = || self.absent_folders.first().map(|(_, problem)| problem.clone());
        self.spec.unmet.clone().or_else(absent)
    }

    /// Lets it start without the folders that are not there, if it has another. Returns warnings.
    pub(super) fn do_without_absent_folders(&mut self) -> Vec<String> {
        if self.grants.folders.is_empty() {
            return Vec::new();
        }
        let name = &self.spec.sandbox.name;
        let warning =
            |(_, problem)| format!("{name} runs without a folder until it is back: {problem}");
        self.absent_folders.drain(..).map(warning).collect()
    }

    /// Once every setting has been applied, takes from the guest each secret that has a host.
    pub(super) fn hold_secrets(&mut self) -> Result<(), Error> {
        for secret in secret_words::in_arguments(self.grants.args.iter().map(String::as_str)) {
            self.grants.secrets.add(secret);
        }
        for (name, host, origin) in take(&mut self.secret_hosts) {
            self.origin = origin;
            let held = self.hold_secret(&name, host);
            held.map_err(|problem| Error::Setting { place: self.origin.clone(), problem })?;
        }
        Ok(())
    }

    /// On Windows a guest finds `C:\notes` at `/c/notes`, so that is what it is told, where an argument or
    /// a variable is a path in one of its folders.
    pub(super) fn respell_paths(&mut self) {
        if !cfg!(windows) {
            return;
        }
        let (mut args, mut env) = (take(&mut self.grants.args), take(&mut self.grants.env));
        for text in args.iter_mut().chain(env.iter_mut().map(|(_, value)| value)) {
            let start = text.find('=').filter(|_| text.starts_with('-')).map_or(0, |at| at + 1);
            let path = canonical_so_far(Path::new(&text[start..]));
            if let Some(respelled) = path.and_then(|path| self.grants.path_of(&path)) {
                text.replace_range(start.., &respelled);
            }
        }
        (self.grants.args, self.grants.env) = (args, env);
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let (name, mut warnings) = (&self.spec.sandbox.name, self.unreachable_paths());
        if self.lacks_project {
            warnings.push(format!(
                "{name} gets nothing for {PROJECT}, since the runner was started in the home folder or above it"
            ));
        }
        for (variable, file) in &self.secret_files {
            let is_granted = fs::canonicalize(file)
                .is_ok_and(|file| self.grants.folders.iter().any(|grant| grant.host == file));
            if is_granted && self.grants.held_as(variable).is_some() {
                let file = file.display();
                warnings.push(format!(
                    "{name} has only a stand-in for {variable}, but can read it in {file}"
                ));
            }
        }
        warnings
    }

    /// `None` if `text` names the project, and there is none.
    pub(super) fn with_project(&mut self, text: &str) -> Result<Option<String>, BadValue> {
        if !text.contains(PROJECT) {
            return Ok(Some(text.into()));
        }
        let folder =
            self.project().map(|folder| unicode(dunce::simplified(&folder))).transpose()?;
        self.lacks_project |= folder.is_none();
        Ok(folder.map(|folder| text.replace(PROJECT, &folder)))
    }

    pub(super) fn project(&self) -> Option<PathBuf> {
        self.assumptions.project.clone().or_else(project)
    }

    /// A warning for each of the user's paths that a package is told of, and will not find.
    fn unreachable_paths(&self) -> Vec<String> {
        let Source::Package(_) = self.spec.source else { return Vec::new() };
        let (name, grants) = (&self.spec.sandbox.name, &self.grants);
        let arguments = grants.args.iter().filter_map(|word| word.rsplit('=').next());
        let values = arguments.chain(grants.env.iter().map(|(_, value)| value.as_str()));
        // The guest has a `/tmp` of its own, and one name after a slash is seldom a file.
        let is_in_a_folder = |path: &Path| {
            path.parent().is_some_and(|it| it.is_dir() && it.parent().is_some() && it != "/tmp")
        };
        let is_in_a_grant =
            |path: &Path| grants.folders.iter().any(|folder| path.starts_with(&folder.guest));
        let warning = |value: &str| {
            let (path, shown) = (Path::new(value), grants.secrets.mask(value));
            let in_home = path.strip_prefix("~").ok().zip(grants.home.as_ref());
            let is_granted = is_in_a_grant(path)
                || in_home.is_some_and(|(rest, home)| is_in_a_grant(&Path::new(home).join(rest)));
            if path.starts_with("~") && expand_home(path).exists() && !is_granted {
                Some(format!("{name} will take {shown} to be in its own home; grant it with --dir"))
            } else if path.is_absolute() && path.exists() && !is_granted && value != "/tmp" {
                Some(format!("{name} is told of {shown}, but cannot reach it; grant it with --dir"))
            } else if path.is_absolute() && !path.exists() && !is_granted && is_in_a_folder(path) {
                Some(format!(
                    "{name} is told of {shown}, but cannot create it; grant its folder with --dir-rw"
                ))
            } else {
                None
            }
        };
        values.filter_map(warning).collect()
    }

    pub(super) fn add_variable(&mut self, text: &str) -> Outcome {
        let Some((name, value)) = text.split_once('=') else {
            self.passed_variables.push(text.into());
            let value = match std::env::var(text) {
                Err(_) if self.assumptions.variables => Ok(ASSUMED.into()),
                found => found.map_err(|error| Missing::Variable(text.into(), error)),
            };
            let value = self.require(value).unwrap_or_default();
            return self.set_variable(text, value, true);
        };
        for secret in secret_words::in_variable(name, value) {
            self.grants.secrets.add(secret);
        }
        let value = self.with_project(value)?;
        value.map_or(Ok(()), |value| self.set_variable(name, value, false))
    }

    pub(super) fn add_secret_host(&mut self, text: &str) -> Outcome {
        let expected = || BadValue::Expected("NAME=HOST or NAME=HOST:PORT, for one host");
        let (name, host) = text.split_once('=').ok_or_else(expected)?;
        let host = host.parse().ok().filter(HostRule::is_one_host).ok_or_else(expected)?;
        self.secret_hosts.push((name.into(), host, self.origin.clone()));
        Ok(())
    }

    pub(super) fn set_proxy(&mut self, text: &str) -> Outcome {
        if text == "off" {
            self.grants.proxies = None;
            return Ok(());
        }
        let mut read = |names: &[&str]| {
            let (name, value) = names.iter().find_map(|name| net::proxy_variable(name))?;
            self.passed_variables.push(name);
            Some(value)
        };
        let except = read(&["NO_PROXY"]).unwrap_or_default();
        let [http, https] = ["HTTP_PROXY", "HTTPS_PROXY"].map(|name| match text {
            "env" => read(&[name, "ALL_PROXY"]).unwrap_or_default(),
            address => address.into(),
        });
        for address in [&http, &https].into_iter().filter(|it| text != "env" || !it.is_empty()) {
            if !net::is_proxy_address(address) {
                return Err(if text == "env" { BadValue::ProxyVariable } else { BadValue::Proxy });
            }
            secret_words::in_text(address).into_iter().for_each(|it| self.grants.secrets.add(it));
        }
        self.grants.proxies = Some(Proxies { http, https, except });
        Ok(())
    }

    pub(super) fn add_secret_file(&mut self, text: &str) -> Outcome {
        let (name, file) = text.split_once('=').ok_or(BadValue::Expected("NAME=FILE"))?;
        // The variable is granted even if it has no value today, so that a reload sees none revoked.
        let path = resolve(&self.base, file)?;
        let text = self.require(text_file::read(&path).map_err(Missing::File)).unwrap_or_default();
        self.secret_files.push((name.into(), path.clone()));
        self.files.push(Trusted::file(&path, "a secret").of_kind(TrustedKind::Secret));
        self.set_variable(name, text.trim_end_matches(['\r', '\n']).into(), true)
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
        self.grants.authorities.extend(certificates.iter().map(|it| it.to_vec()));
        Ok(())
    }

    pub(super) fn set_pin(&mut self, text: &str) -> Outcome {
        if text.len() != 64 || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(BadValue::Expected("64 hexadecimal digits, as `runner inspect` shows"));
        }
        if let Source::Package(_) = self.spec.source {
            return Err(BadValue::PinOnPackage);
        }
        self.spec.pin = Some(Pin { sha256: text.to_lowercase(), is_locked: false });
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
            _ if !is_requirement(text.trim()) => {
                Err(BadValue::Expected("a package from an index, such as `rich` or `mcp<2`"))
            }
            Source::Package(package) if package.ecosystem == Ecosystem::Pypi => {
                package.with.push(text.trim().into());
                Ok(())
            }
            other => Err(BadValue::NotPython(other.to_string())),
        }
    }

    pub(super) fn set_isolation(&mut self, text: &str) -> Outcome {
        self.spec.policy.isolates_calls = match text {
            "call" => true,
            "shared" => false,
            _ => return Err(BadValue::Expected("shared or call")),
        };
        Ok(())
    }

    fn set_variable(&mut self, name: &str, value: String, is_secret: bool) -> Outcome {
        if name.is_empty() || name.contains(['\0', ' ']) || value.contains('\0') {
            return Err(BadValue::Expected("a name with no spaces, and a value with no NUL"));
        }
        if is_secret {
            self.grants.secrets.add(&value);
        }
        self.grants.env.retain(|(other, _)| other != name);
        self.grants.env.push((name.into(), value));
        Ok(())
    }

    /// A variable that no other setting gives is the runner's own. The host is granted too.
    fn hold_secret(&mut self, name: &str, host: HostRule) -> Outcome {
        if !self.grants.has_variable(name) {
            self.add_variable(name)?;
        }
        let Grants { env, args, secrets, held, hosts, .. } = &mut self.grants;
        let value =
            env.iter().find(|(own, _)| own == name).map(|(_, value)| value.trim().to_owned());
        let value = value.unwrap_or_default();
        if value.eq_ignore_ascii_case(&host.to_string()) {
            return Err(BadValue::Expected("the host that the secret is for, and not the secret"));
        } else if !hosts.contains(&host) {
            hosts.push(host.clone());
        }
        // It may be held already, under this name or another.
        if let Some(same) = held.iter_mut().find(|it| it.name == name || it.stand_in == value) {
            if !same.hosts.contains(&host) {
                same.hosts.push(host);
            }
            return Ok(());
        }
        let secret = HeldSecret::new(name, &value, vec![host]);
        let is_fit = value.len() >= HeldSecret::MIN_LEN && !value.contains(char::is_control);
        if is_fit {
            secrets.add(&value);
            for text in env.iter_mut().map(|(_, text)| text).chain(args) {
                *text = text.replace(&value, &secret.stand_in);
            }
        }
        held.push(secret);
        if !is_fit {
            self.require::<()>(Err(Missing::FitSecret(name.into())));
        }
        Ok(())
    }

    /// For something of this machine's that a setting names. Without it, the guest cannot start.
    pub(super) fn require<T>(&mut self, found: Result<T, Missing>) -> Option<T> {
        if let Err(problem) = &found {
            self.spec.unmet.get_or_insert(format!("{}: {problem}", self.origin));
        }
        found.ok()
    }
}

pub(crate) fn count(text: &str, max: usize) -> Result<usize, BadValue> {
    text.parse().ok().filter(|count| (1..=max).contains(count)).ok_or(BadValue::Count(max))
}

pub(crate) fn parse_pipe(text: &str) -> Result<usize, BadValue> {
    const MAX: Size = Size(16 * MIB as u64);
    if let Some(&(_, capacity)) = PROFILES.iter().find(|(name, _)| *name == text) {
        return Ok(capacity);
    }
    let size = text.parse::<Size>().ok().filter(|size| size.0 <= MAX.0);
    size.map(Size::as_usize).ok_or(BadValue::Pipe(MAX))
}
