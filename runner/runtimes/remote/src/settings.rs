//! What the runner tells this guest. It has checked all of it.
//!
//! The first argument is the server's address. The rest are `KEY=VALUE`, or a command.

use std::env;
use std::time::Duration;

use http::{HeaderMap, HeaderName};
use url::Url;

pub(crate) enum Command {
    Serve,
    Login,
    Logout,
}

pub(crate) struct Settings {
    pub url: Url,
    /// The user's own, with stand-ins for their secrets.
    pub headers: HeaderMap,
    /// Of a client that has been registered by hand, or the address of a client's metadata.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scopes: Vec<String>,
    /// Where the browser comes back to. Zero stands for any port that is free.
    pub port: u16,
    /// How long the user has to sign in.
    pub patience: Duration,
    /// What the user must type to sign in.
    pub login: String,
}

impl Settings {
    pub(crate) fn read() -> (Command, Self) {
        let mut arguments = env::args().skip(1);
        let url = arguments.next().and_then(|url| url.parse().ok());
        let mut command = Command::Serve;
        let mut settings = Self {
            url: url.expect("the first argument is an address"),
            headers: HeaderMap::new(),
            client_id: None,
            client_secret: env::var("OAUTH_CLIENT_SECRET").ok(),
            scopes: Vec::new(),
            port: 0,
            patience: Duration::ZERO,
            login: env::var("RUNNER_LOGIN").unwrap_or("runner login".into()),
        };
        for argument in arguments {
            match argument.split_once('=').unwrap_or((&argument, "")) {
                ("header", header) => settings.add_header(header),
                ("client-id", id) => settings.client_id = Some(id.into()),
                ("scope", scopes) => {
                    settings.scopes.extend(scopes.split_whitespace().map(String::from))
                }
                ("port", port) => settings.port = port.parse().expect("it is a port"),
                ("patience-ms", time) => {
                    settings.patience = Duration::from_millis(time.parse().expect("it is a number"))
                }
                ("login", _) => command = Command::Login,
                ("logout", _) => command = Command::Logout,
                (key, _) => panic!("there is no setting `{key}`"),
            }
        }
        (command, settings)
    }

    fn add_header(&mut self, header: &str) {
        let (name, value) = header.split_once(':').expect("it has a colon");
        let name: HeaderName = name.parse().expect("it is a name");
        self.headers.append(name, value.trim().parse().expect("it is fit for a header"));
    }
}
