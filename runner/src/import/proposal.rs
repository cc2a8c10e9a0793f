//! The settings that a client's entry calls for, with what the table of known servers adds.

use std::path::Path;

use super::addresses::Address;
use super::inputs::{Input, Kind, POSITIONAL};
use super::known_servers::KnownServer;
use super::launch::Launch;
use super::named_paths::{PathUse, Spelling, is_data};
use super::proposed::{Findings, Origin};
use super::reasons::{Doubt, Stays};
use super::surroundings::Surroundings;
use super::usual_settings;
use crate::clients::{self, Filled, Server};
use crate::config::{Access, Folders, Grant, PROJECT, ProxyChoice, SecretFiles, VARIABLE};
use crate::grants::secret_words;

/// Variables that name certificates to trust.
const CERTIFICATES: [&str; 4] =
    ["CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"];

/// Variables that say where a native program's own tools and scratch files are. A guest has its own.
const TOOLCHAIN: [&str; 9] = [
    "CONDA_PREFIX",
    "JAVA_HOME",
    "NVM_BIN",
    "NVM_DIR",
    "PYTHONHOME",
    "TEMP",
    "TMP",
    "TMPDIR",
    "VIRTUAL_ENV",
];

/// The endings of the names of inputs that say where something is.
const PLACE_NAMES: [&str; 10] =
    ["dir", "directory", "dsn", "endpoint", "file", "host", "path", "root", "uri", "url"];

#[derive(Default)]
pub(super) struct Proposal {
    pub findings: Findings,
    pub secrets: SecretFiles,
    pub inputs: Vec<Input>,
    /// Each address that the entry gives a server which is not in the table, with its input's name.
    pub addresses: Vec<(String, Address)>,
    /// What changes among the entry's variables: one that the runner now has goes, and an argument
    /// that the client fills in becomes one.
    pub entry_variables: Vec<(String, Option<String>)>,
}

struct Reader<'a> {
    proposal: Proposal,
    known: Option<&'static KnownServer>,
    surroundings: &'a Surroundings,
    folders: &'a Folders,
}

impl Proposal {
    /// `given` are the user's own grants for it.
    pub(super) fn new(
        server: &Server,
        launch: &Launch,
        given: &[Grant],
        surroundings: &Surroundings,
        folders: &Folders,
    ) -> Result<Self, Stays> {
        if !server.member("envFile").is_null() {
            return Err(Stays::EnvFile);
        }
        let known = KnownServer::find(&launch.source);
        let mut reader = Reader { proposal: Self::default(), known, surroundings, folders };
        let fill = |text: &str| surroundings.fill(text);
        let mut inputs = Input::arguments(&launch.args, fill);
        let variables = server.variables().into_iter().chain(launch.variables.clone());
        inputs.extend(variables.map(|(name, value)| Input::variable(&name, &value, fill)));
        if let Some(folder) = launch.local.as_ref().and_then(|code| code.folder.as_ref()) {
            let path = surroundings.for_a_grant(&folder.to_string_lossy());
            let is_guessed = launch.doubts.contains(&Doubt::Guessed);
            reader.findings().grant_path(
                path,
                Access::Read,
                if is_guessed { Origin::Package } else { Origin::Entry },
            );
        }
        reader.findings().doubts.clone_from(&launch.doubts);
        let has_chosen_folders = given.iter().any(|grant| matches!(grant, Grant::Path { .. }));
        if let Some(above) = launch
            .local
            .as_ref()
            .and_then(|code| code.folder_above.as_ref())
            .filter(|_| !has_chosen_folders)
        {
            PathUse::ReadFolder.propose(
                &above.to_string_lossy(),
                Origin::Package,
                surroundings,
                reader.findings(),
            );
            reader.findings().doubt(Doubt::Guessed);
        }
        for input in &inputs {
            match input.kind {
                Kind::Variable => reader.read_variable(input)?,
                _ => reader.read_argument(input)?,
            }
        }
        let listed = server.member("env_vars").as_array().into_iter().flatten();
        for name in listed.filter_map(|name| name.as_str()) {
            reader.pass_on(name);
            inputs.push(from_the_shell(name));
        }
        inputs.extend(given.iter().filter_map(|grant| match grant {
            Grant::Variable { name, value: Some(value) } => {
                Some(Input::variable(name, value, |text| Filled::Fixed(text.into())))
            }
            Grant::Variable { name, .. } | Grant::SecretFile { name, .. } => {
                Some(from_the_shell(name))
            }
            _ => None,
        }));
        match known {
            Some(known) => reader.consult(known, &inputs, given),
            None => {
                reader.proposal.addresses =
                    usual_settings::propose_addresses(&inputs, reader.findings())
            }
        }
        usual_settings::doubt(&inputs, reader.findings());
        Ok(Self { inputs, ..reader.proposal })
    }
}

impl Reader<'_> {
    fn findings(&mut self) -> &mut Findings {
        &mut self.proposal.findings
    }

    fn read_argument(&mut self, input: &Input) -> Result<(), Stays> {
        let value = match &input.value {
            Filled::ByClient { .. } => {
                self.read_filled_path(input);
                let name = self.variable_for(input);
                self.proposal.entry_variables.push((name.clone(), Some(input.written.clone())));
                self.pass_on(&name);
                format!("{VARIABLE}{name}}}")
            }
            Filled::Fixed(value) if let Some(path) = self.read_path(input, value) => path,
            Filled::Fixed(value) if self.is_secret_argument(input, value) => {
                let name = self.variable_for(input);
                self.add_secret(&name, value)?;
                format!("{VARIABLE}{name}}}")
            }
            Filled::Fixed(value) => value.clone(),
        };
        self.findings().grant(Grant::Argument(input.word_with(&value)), Origin::Entry);
        Ok(())
    }

    fn read_variable(&mut self, input: &Input) -> Result<(), Stays> {
        let name = &input.name;
        if names_a_registry(name) {
            return Err(Stays::OwnRegistry(name.clone()));
        }
        let value = match &input.value {
            _ if TOOLCHAIN.contains(&&**name) => {
                self.proposal.entry_variables.push((name.clone(), None));
                return Ok(());
            }
            _ if clients::is_for_the_runner(name) && !moves_a_folder(input) => {
                if name.to_uppercase().ends_with("_PROXY") {
                    self.findings()
                        .grant(Grant::Proxy(ProxyChoice::FromEnvironment), Origin::Entry);
                }
                self.proposal.entry_variables.push((name.clone(), Some(input.written.clone())));
                return Ok(());
            }
            Filled::ByClient { .. } => {
                self.read_filled_path(input);
                self.proposal.entry_variables.push((name.clone(), Some(input.written.clone())));
                self.pass_on(name);
                return Ok(());
            }
            Filled::Fixed(value) => value,
        };
        self.proposal.entry_variables.push((name.clone(), None));
        let surroundings = self.surroundings;
        let value = if CERTIFICATES.contains(&&**name) {
            let file = surroundings.real(&surroundings.anchor(value)).unwrap_or(value.into());
            let grant = Grant::Certificates(surroundings.for_a_grant(&file.to_string_lossy()));
            self.findings().grant(grant, Origin::Entry);
            return Ok(());
        } else if name == "PYTHONPATH" {
            let folders = surroundings.python_path();
            let folders =
                folders.iter().map(|path| surroundings.for_the_guest(&path.to_string_lossy()));
            folders.collect::<Vec<_>>().join(":")
        } else if let Some(path) = self.read_path(input, value) {
            path
        } else if input.is_set()
            && (self.known.is_some_and(|known| known.is_secret(input))
                || !secret_words::in_variable(name, value).is_empty())
        {
            return self.add_secret(name, value);
        } else {
            value.clone()
        };
        self.findings()
            .grant(Grant::Variable { name: name.clone(), value: Some(value) }, Origin::Entry);
        Ok(())
    }

    /// If `value` is a path, proposes that. Returns it as the guest must be given it, unless it holds a secret.
    fn read_path(&mut self, input: &Input, value: &str) -> Option<String> {
        let surroundings = self.surroundings;
        let spelling = Spelling::of(value, surroundings);
        let Spelling { scheme, path, query } = spelling;
        let Some(path_use) = self.path_use(input, spelling) else {
            if self.known.is_none() && is_data(path) && !secret_words::says_secret(&input.name) {
                self.findings().doubt(Doubt::MayBeAFile(input.title()));
            }
            return None;
        };
        let anchored = surroundings.anchor(path);
        path_use.propose(&anchored, Origin::Entry, surroundings, self.findings());
        let is_listed =
            input.kind == Kind::Variable && self.known.is_some_and(|known| known.is_secret(input));
        if query.is_empty() || (!is_listed && secret_words::in_setting(query).is_empty()) {
            return Some(format!("{scheme}{}{query}", surroundings.for_the_guest(&anchored)));
        }
        // A secret is given as it stands, so its path cannot be made whole.
        if !Path::new(path).is_absolute() {
            self.findings().doubt(Doubt::MayBeAFile(input.title()));
        }
        None
    }

    /// The guest gets the client's own text, which the runner cannot make whole.
    fn read_filled_path(&mut self, input: &Input) {
        let is_path = match input.value.likely() {
            Some(value) if Path::new(value).is_absolute() => {
                self.read_path(input, value);
                false
            }
            Some(value) => self.path_use(input, Spelling::of(value, self.surroundings)).is_some(),
            None => match self.known {
                Some(known) => known.path_use(input).is_some(),
                None => input.is_named(&PLACE_NAMES) || input.name == POSITIONAL,
            },
        };
        if is_path {
            self.findings().doubt(Doubt::FilledByClient(input.title()));
        }
    }

    fn path_use(&self, input: &Input, spelling: Spelling<'_>) -> Option<PathUse> {
        if let Some(path_use) = spelling.use_by_sqlite() {
            return Some(path_use);
        }
        let value = spelling.path;
        let judged = || PathUse::judged(input, value, self.surroundings);
        let Some(known) = self.known else { return judged() };
        match known.path_use(input) {
            _ if ["", ":memory:"].contains(&value) || known.unused.contains(&input.name) => None,
            Some(PathUse::WriteFileIfAbsolute) => {
                let is_whole = Path::new(value).is_absolute()
                    || value.starts_with(PROJECT)
                    || value.starts_with('~');
                is_whole.then_some(PathUse::WriteFile)
            }
            Some(path_use) => Some(path_use),
            None if known.is_secret(input) => None,
            None if input.kind == Kind::Word => {
                judged().map(|judged| known.positional_path_use().unwrap_or(judged))
            }
            None => judged(),
        }
    }

    fn is_secret_argument(&self, input: &Input, value: &str) -> bool {
        // A word that belongs to no flag may just as well be a subcommand.
        let is_named = input.name != POSITIONAL || value.len() >= 16;
        // An address with no password in it is better left where the user can read it.
        let is_listed = is_named
            && !value.contains("://")
            && self.known.is_some_and(|known| known.is_secret(input));
        input.is_set()
            && (is_listed || !secret_words::in_arguments([input.name.as_str(), value]).is_empty())
    }

    /// The name of a new variable that holds an argument's value.
    fn variable_for(&self, input: &Input) -> String {
        let flag = input.name.trim_start_matches(['-', '*']).to_uppercase();
        let flag = flag.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let first = if flag.is_empty() { "ARG".into() } else { format!("ARG_{flag}") };
        let is_taken = |name: &String| {
            self.proposal.findings.has(|grant| {
                matches!(grant, Grant::Variable { name: own, .. } | Grant::SecretFile { name: own, .. } if own == name)
            })
        };
        let numbered = (2..).map(|number| format!("{first}_{number}"));
        [first.clone()].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
    }

    fn add_secret(&mut self, name: &str, value: &str) -> Result<(), Stays> {
        let grant = self.proposal.secrets.add(self.folders, name, value).map_err(Stays::other)?;
        self.findings().grant(grant, Origin::Entry);
        Ok(())
    }

    fn pass_on(&mut self, name: &str) {
        if !clients::is_for_the_runner(name) {
            self.findings()
                .grant(Grant::Variable { name: name.into(), value: None }, Origin::Entry);
        }
    }

    fn consult(&mut self, known: &'static KnownServer, inputs: &[Input], given: &[Grant]) {
        let surroundings = self.surroundings;
        let findings = self.findings();
        known.propose_addresses(inputs, findings);
        known.doubt_inputs(inputs, findings);
        let has_hosts = given.iter().any(|grant| matches!(grant, Grant::Host(_)));
        known.propose_browser(has_hosts, findings);
        if known.browser && !has_hosts {
            findings.doubt(Doubt::ChoiceOfSites);
        }
        for names in known.unmet_requirements(inputs) {
            let is_in_shell = |name: &&String| {
                surroundings.client.passes_on_the_shell() && std::env::var_os(name).is_some()
            };
            findings.doubt(match names.iter().find(is_in_shell) {
                Some(name) => Doubt::WantsFromShell(name.clone()),
                None if let Some(doubt) = &known.otherwise => Doubt::Known(doubt),
                None => Doubt::NeedsInput(names.join(" or ").replace(POSITIONAL, "an argument")),
            });
        }
        let names_folder = |input: &Input| {
            input.is_set()
                && matches!(known.path_use(input), Some(PathUse::ReadFolder | PathUse::WriteFolder))
        };
        let is_folder = |grant: &Grant| match grant {
            Grant::Path { path, .. } => Path::new(path).extension().is_none(),
            _ => false,
        };
        if inputs.iter().any(names_folder) || findings.has(is_folder) || given.iter().any(is_folder)
        {
            return;
        }
        let start = surroundings.start();
        let has_project = start != PROJECT || surroundings.has_project();
        // One that takes paths anywhere is given the project only if its entry is for one.
        let is_placed = start != PROJECT || surroundings.project.is_some();
        match known.project.filter(|_| has_project).or(known.folder.filter(|_| is_placed)) {
            Some(Access::Read) => {
                PathUse::ReadFolder.propose(start, Origin::Table, surroundings, findings)
            }
            Some(Access::Write) => {
                PathUse::WriteFolder.propose(start, Origin::Table, surroundings, findings)
            }
            None if known.project.or(known.folder).is_some() => findings.doubt(Doubt::NeedsFolder),
            None => {}
        }
    }
}

/// Whether it gives the server another home or settings folder than the user's own. Left in the
/// entry, it would do that to the runner.
fn moves_a_folder(input: &Input) -> bool {
    let places = ["APPDATA", "HOME", "LOCALAPPDATA", "USERPROFILE"];
    let is_place = input.name.starts_with("XDG_") || places.contains(&&*input.name);
    matches!(&input.value, Filled::Fixed(value) if is_place && std::env::var(&input.name).as_ref() != Ok(value))
}

fn from_the_shell(name: &str) -> Input {
    Input::variable(name, "", |_| Filled::ByClient { likely: std::env::var(name).ok() })
}

/// The runner would fetch without it, and so could get somebody else's package of the same name.
fn names_a_registry(variable: &str) -> bool {
    let name = variable.to_uppercase();
    let words = ["CONFIG_FILE", "FIND_LINKS", "INDEX", "REGISTRY", "USERCONFIG"];
    ["NPM_CONFIG_", "PIP_", "UV_"].iter().any(|prefix| name.starts_with(prefix))
        && words.iter().any(|word| name.contains(word))
}
