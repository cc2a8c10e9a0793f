//! The settings for an entry that names a remote server, by its address or by way of `mcp-remote`.

use serde_json::Value;

use super::launch::Launch;
use super::proposal::Proposal;
use super::proposed::Origin;
use super::reasons::Stays;
use super::surroundings::Surroundings;
use crate::clients::{Filled, Server};
use crate::config::{Folders, Grant, Header, ProxyChoice, VARIABLE};
use crate::grants::PortRule;
use crate::packages::{Remote, Source};

const BRIDGE: &str = "npm:mcp-remote";

const CLIENT_SECRET: &str = "OAUTH_CLIENT_SECRET";

/// The options of `mcp-remote` that the runner has no need of, and how many values each takes.
const NEEDLESS: [(&str, usize); 8] = [
    ("--allow-http", 0),
    ("--auth-timeout", 1),
    ("--connect-timeout", 1),
    ("--debug", 0),
    ("--host", 1),
    ("--ping-interval", 1),
    ("--silent", 0),
    ("--transport", 1),
];

/// What an entry says of its server. Any text may have the client's placeholders.
#[derive(Default)]
struct Described {
    address: String,
    headers: Vec<(String, String)>,
    /// Each header that is to have one of the client's variables, with the text that comes before it.
    from_variables: Vec<(String, &'static str, String)>,
    client_id: Option<String>,
    client_secret: Option<String>,
    scopes: Vec<String>,
    denied_tools: Vec<String>,
    grants: Vec<Grant>,
}

pub(super) fn is_bridge(launch: &Launch) -> bool {
    launch.source.identity() == BRIDGE
}

/// For an entry that has an address.
pub(super) fn of_entry(
    server: &Server,
    surroundings: &Surroundings,
    folders: &Folders,
) -> Result<(Launch, Proposal), Stays> {
    let text = |value: &Value| value.as_str().map(String::from);
    let pairs = |key: &str| {
        let members = server.member(key).as_object().into_iter().flatten();
        members.filter_map(|(name, value)| Some((name.clone(), text(value)?))).collect::<Vec<_>>()
    };
    if let Some(key) =
        Server::OWN_SIGN_IN_KEYS.into_iter().find(|key| !server.member(key).is_null())
    {
        return Err(Stays::UnknownOption(key.into()));
    }
    let oauth = [server.member("oauth"), server.member("auth")];
    let about_oauth = |keys: &[&str]| {
        oauth
            .iter()
            .flat_map(|oauth| keys.iter().map(|key| oauth[key].clone()))
            .find(|value| !value.is_null())
    };
    let mut described = Described {
        address: server.address().unwrap_or_default().into(),
        headers: [pairs("headers"), pairs("http_headers")].concat(),
        client_id: about_oauth(&["clientId", "CLIENT_ID"]).as_ref().and_then(text),
        client_secret: about_oauth(&["clientSecret", "CLIENT_SECRET"]).as_ref().and_then(text),
        scopes: words_in(
            &about_oauth(&["scopes", "scope"]).unwrap_or(server.member("scopes").clone()),
        ),
        ..Described::default()
    };
    let port = about_oauth(&["callbackPort"]).and_then(|port| port.to_string().parse().ok());
    described.grants.extend(port.map(Grant::Port));
    described
        .from_variables
        .extend(pairs("env_http_headers").into_iter().map(|(header, name)| (header, "", name)));
    let token = text(server.member("bearer_token_env_var"));
    described.from_variables.extend(token.map(|name| ("Authorization".into(), "Bearer ", name)));
    described.propose(surroundings, folders)
}

/// For one that starts `mcp-remote`.
pub(super) fn of_bridge(
    server: &Server,
    bridge: &Launch,
    surroundings: &Surroundings,
    folders: &Folders,
) -> Result<(Launch, Proposal), Stays> {
    let variables = [server.variables(), bridge.variables.clone()].concat();
    let mut described = Described::default();
    let mut words = bridge.args.iter();
    while let Some(word) = words.next() {
        let mut value = || words.next().cloned().ok_or_else(|| Stays::UnknownOption(word.clone()));
        let mut document = || {
            serde_json::from_str::<Value>(&value()?).map_err(|_| Stays::UnknownOption(word.clone()))
        };
        match word.as_str() {
            "--static-oauth-client-info" => {
                let client = document()?;
                described.client_id = client["client_id"].as_str().map(String::from);
                described.client_secret = client["client_secret"].as_str().map(String::from);
            }
            "--static-oauth-client-metadata" => described.scopes = words_in(&document()?["scope"]),
            "--client-metadata-url" => described.client_id = Some(value()?),
            "--header" => described.add_bridge_header(&value()?, &variables)?,
            "--ignore-tool" => described.denied_tools.push(value()?),
            "--enable-proxy" => described.grants.push(Grant::Proxy(ProxyChoice::FromEnvironment)),
            option if let Some((_, count)) = NEEDLESS.iter().find(|(name, _)| *name == option) => {
                (0..*count).try_for_each(|_| value().map(drop))?;
            }
            option if option.starts_with('-') => return Err(Stays::UnknownOption(option.into())),
            _ if described.address.is_empty() => described.address.clone_from(word),
            port => described.grants.extend(port.parse::<PortRule>().map(Grant::Port)),
        }
    }
    if let Some((_, file)) = variables.iter().find(|(name, _)| name == "NODE_EXTRA_CA_CERTS") {
        described
            .grants
            .push(Grant::Certificates(surroundings.for_a_grant(&surroundings.anchor(file))));
    }
    let used: Vec<_> = variables
        .iter()
        .filter(|(name, _)| bridge.args.iter().any(|word| word.contains(&placeholder(name))))
        .collect();
    let (launch, mut proposal) = described.propose(surroundings, folders)?;
    // Their values are now the runner's, or have been given to it under other names.
    proposal.entry_variables.splice(..0, used.into_iter().map(|(name, _)| (name.clone(), None)));
    Ok((launch, proposal))
}

impl Described {
    /// `mcp-remote` fills in `${NAME}` from its own environment.
    fn add_bridge_header(
        &mut self,
        text: &str,
        variables: &[(String, String)],
    ) -> Result<(), Stays> {
        let (name, value) = text.split_once(':').ok_or(Stays::UnknownOption("--header".into()))?;
        let filled = variables.iter().fold(value.trim().to_owned(), |text, (name, value)| {
            text.replace(&placeholder(name), value)
        });
        let inherited = ["Bearer ", ""].into_iter().find_map(|start| {
            let variable = filled.strip_prefix(start)?.strip_prefix("${")?.strip_suffix('}')?;
            variable
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
                .then(|| (start, variable.to_owned()))
        });
        match inherited {
            Some((start, variable)) => {
                self.from_variables.push((name.trim().into(), start, variable))
            }
            None => self.headers.push((name.trim().into(), filled)),
        }
        Ok(())
    }

    fn propose(
        self,
        surroundings: &Surroundings,
        folders: &Folders,
    ) -> Result<(Launch, Proposal), Stays> {
        let mut proposal = Proposal::default();
        let Filled::Fixed(address) = surroundings.fill(&self.address) else {
            return Err(Stays::AddressFilledIn);
        };
        let remote = Remote::parse(&address)
            .filter(|_| Remote::has_scheme(&address))
            .ok_or(Stays::NotAnAddress)?;
        let mut grants = vec![Grant::Host(remote.target.clone().into())];
        let (source, in_address) = proposal
            .secrets
            .take_from_address(Source::Remote(remote), folders)
            .map_err(Stays::other)?;
        grants.extend(in_address.into_iter().chain(self.grants));
        for (name, written) in self.headers {
            let mut header: Header = format!("{name}: {written}").parse().map_err(Stays::other)?;
            match surroundings.fill(&written) {
                Filled::Fixed(value) => {
                    header.value = value;
                    if let Some((variable, secret)) = header.take_secret() {
                        grants.push(
                            proposal
                                .secrets
                                .add(folders, &variable, &secret)
                                .map_err(Stays::other)?,
                        );
                    }
                }
                Filled::ByClient { .. } => {
                    let (variable, value) = header.take_value();
                    grants.push(from_the_client(&variable, value, &mut proposal));
                }
            }
            grants.push(Grant::Header(header));
        }
        for (name, start, variable) in self.from_variables {
            let header = Header { name, value: format!("{start}{VARIABLE}{variable}}}") };
            grants.extend([Grant::Variable { name: variable, value: None }, Grant::Header(header)]);
        }
        if let Some(written) = self.client_secret {
            grants.push(match surroundings.fill(&written) {
                Filled::Fixed(secret) => {
                    proposal.secrets.add(folders, CLIENT_SECRET, &secret).map_err(Stays::other)?
                }
                Filled::ByClient { .. } => from_the_client(CLIENT_SECRET, written, &mut proposal),
            });
        }
        grants.into_iter().for_each(|grant| proposal.findings.grant(grant, Origin::Entry));
        let mut launch = Launch::of(source);
        launch.others.extend(self.client_id.map(|id| ("oauth-client-id", id)));
        launch.others.extend(self.scopes.into_iter().map(|scope| ("oauth-scope", scope)));
        launch.others.extend(self.denied_tools.into_iter().map(|pattern| ("deny-tool", pattern)));
        Ok((launch, proposal))
    }
}

/// The entry gets a variable with the client's placeholder in it, and the runner passes that on.
fn from_the_client(name: &str, written: String, proposal: &mut Proposal) -> Grant {
    proposal.entry_variables.push((name.into(), Some(written)));
    Grant::Variable { name: name.into(), value: None }
}

fn placeholder(variable: &str) -> String {
    format!("${{{variable}}}")
}

/// Of a list, or of a text with spaces.
fn words_in(value: &Value) -> Vec<String> {
    let texts = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    texts
        .iter()
        .filter_map(Value::as_str)
        .flat_map(str::split_whitespace)
        .map(String::from)
        .collect()
}
