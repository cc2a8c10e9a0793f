//! The options of `serve --http`, and its tokens.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::oauth::{BadAudience, OauthFlags};
use crate::config::{self, BadValue, expand_home};
use crate::plan::Trusted;
use crate::server::http::{Origin, Settings, Token};
use crate::text_file;
use crate::units::{MIB, Size, parse_duration};

const VARIABLE: &str = "RUNNER_TOKENS";
const MIN_SECRET: usize = 16;
const MAX_TOKENS: usize = 1024;

#[derive(Args)]
#[command(next_help_heading = "HTTP")]
pub(crate) struct HttpOptions {
    /// Serve Streamable HTTP at /mcp in place of stdio: on PORT of 127.0.0.1, or on ADDRESS:PORT
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    http: Option<SocketAddr>,

    /// Bearer tokens, a line each: NAME SECRET [GUEST...]. Reloaded when it changes. RUNNER_TOKENS may hold such lines too
    #[arg(long, value_name = "FILE", requires = "http")]
    tokens: Option<PathBuf>,

    #[command(flatten)]
    oauth: OauthFlags,

    /// Admit this name in Host and Origin, for a proxy in front
    #[arg(long, value_name = "NAME", requires = "http", value_parser = parse_host)]
    public_host: Vec<String>,

    /// Let web pages from this origin, such as `http://localhost:6274`, use the endpoint
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    allow_origin: Vec<Origin>,

    /// Instances of all guests and callers together; idle ones are evicted to stay within it
    #[arg(long, value_name = "COUNT", default_value = "256", requires = "http", value_parser = parse_count)]
    pub max_instances: usize,

    /// The longest request, up to 64 MiB
    #[arg(long, value_name = "SIZE", default_value = "16MiB", requires = "http", value_parser = parse_body)]
    max_body: u64,

    /// Past this, a connection with no call is closed; if there is none, the new one gets 503
    #[arg(long, value_name = "COUNT", default_value = "1024", requires = "http", value_parser = parse_count)]
    max_connections: usize,

    /// Callers who are kept in memory; idle ones are evicted to stay within it
    #[arg(long, value_name = "COUNT", default_value = "4096", requires = "http", value_parser = parse_count)]
    max_callers: usize,

    /// Stop the instances of a caller who has been idle this long [default: 10min for those who sign in, and never for --tokens]
    #[arg(long, value_name = "TIME", requires = "http", value_parser = parse_duration)]
    caller_timeout: Option<Duration>,

    /// Legacy sessions for each caller; idle ones are evicted to stay within it
    #[arg(long, value_name = "COUNT", default_value = "1024", requires = "http", value_parser = parse_count)]
    max_sessions: usize,

    /// End a legacy session that has been idle this long
    #[arg(long, value_name = "TIME", default_value = "30min", requires = "http", value_parser = parse_duration)]
    session_timeout: Duration,

    /// Close a connection that is idle, or stops sending or reading, for this long
    #[arg(long, value_name = "TIME", default_value = "60s", requires = "http", value_parser = parse_duration)]
    connection_timeout: Duration,

    /// Fail /readyz until every guest has started, and the issuer has given its keys
    #[arg(long, requires = "http")]
    require_guests: bool,

    /// After SIGTERM, fail /readyz and go on serving for this long, so that a load balancer can turn away [default: none]
    #[arg(long, value_name = "TIME", requires = "http", value_parser = parse_duration)]
    drain_delay: Option<Duration>,

    /// How long calls in flight get after that
    #[arg(long, value_name = "TIME", default_value = "25s", requires = "http", value_parser = parse_duration)]
    drain_timeout: Duration,
}

/// It never quotes what might be a secret.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TokensError {
    #[error(transparent)]
    File(#[from] text_file::Error),
    #[error(
        "{0} can be reached from other machines, so it needs --tokens FILE or {VARIABLE}, or else --oauth-issuer"
    )]
    Required(SocketAddr),
    #[error("{place}:{line}: {problem}")]
    Line { place: String, line: usize, problem: BadToken },
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum BadToken {
    #[error("expected NAME SECRET, and then any guests that it is limited to")]
    Incomplete,
    #[error("a name is up to 64 letters, digits, `-` and `_`")]
    Name,
    #[error(
        "a secret is at least {MIN_SECRET} characters of ASCII; `openssl rand -hex 32` makes one"
    )]
    Secret,
    #[error("an earlier token has the same name or the same secret")]
    Repeated,
    #[error("there may be at most {MAX_TOKENS} tokens")]
    TooMany,
}

impl HttpOptions {
    pub(crate) fn is_on(&self) -> bool {
        self.http.is_some()
    }

    /// `None` without `--http`.
    pub(crate) fn settings(&self) -> Result<Option<Settings>, BadAudience> {
        let Some(address) = self.http else { return Ok(None) };
        let oauth = self.oauth.settings()?;
        let own_host = oauth.as_ref().and_then(|oauth| oauth.resource.host_str()).map(String::from);
        Ok(Some(Settings {
            address,
            public_hosts: self.public_host.iter().cloned().chain(own_host).collect(),
            origins: self.allow_origin.clone(),
            max_body: self.max_body,
            max_connections: self.max_connections,
            max_sessions: self.max_sessions,
            session_timeout: self.session_timeout,
            connection_timeout: self.connection_timeout,
            max_callers: self.max_callers,
            caller_timeout: self.caller_timeout,
            drain_delay: self.drain_delay.unwrap_or_default(),
            drain_timeout: self.drain_timeout,
            requires_guests: self.require_guests,
            oauth,
        }))
    }

    pub(crate) fn token_file(&self) -> Option<Trusted> {
        self.tokens.as_ref().map(|path| Trusted::file(&expand_home(path), "the tokens"))
    }

    /// `None` if none are required. Blocks.
    pub(crate) fn tokens(&self) -> Result<Option<Vec<Token>>, TokensError> {
        let variable =
            std::env::var(VARIABLE).ok().map(|text| (VARIABLE.into(), text.replace(';', "\n")));
        let file = self.token_file().map(|file| {
            text_file::read(&file.path).map(|text| (file.path.display().to_string(), text))
        });
        let sources: Vec<(String, String)> =
            variable.into_iter().chain(file.transpose()?).collect();
        match self.http.filter(|address| !address.ip().is_loopback()) {
            _ if !sources.is_empty() => {}
            _ if self.oauth.is_on() => return Ok(None),
            Some(address) => return Err(TokensError::Required(address)),
            None if self.public_host.is_empty() => return Ok(None),
            None => {
                tracing::warn!(
                    "there are no tokens, so whoever the proxy lets through can call every tool"
                );
                return Ok(None);
            }
        }
        let mut tokens = Vec::new();
        for (source, text) in &sources {
            for (number, line) in
                (1..).zip(text.split('\n').flat_map(|line| line.trim_end().split('\r')))
            {
                let token = parse_token(line, &tokens).map_err(|problem| TokensError::Line {
                    place: source.clone(),
                    line: number,
                    problem,
                })?;
                tokens.extend(token);
            }
        }
        Ok(Some(tokens))
    }
}

fn parse_token(line: &str, earlier: &[Token]) -> Result<Option<Token>, BadToken> {
    let words: Vec<&str> =
        line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
    let (name, secret, guests) = match words[..] {
        [] => return Ok(None),
        [name, secret, ref guests @ ..] => (name, secret, guests),
        _ => return Err(BadToken::Incomplete),
    };
    let guests = guests
        .iter()
        .flat_map(|list| list.split(','))
        .filter(|name| !name.is_empty())
        .map(String::from);
    let token = Token::new(name, secret, (words.len() > 2).then(|| guests.collect()));
    // It names a folder.
    if name.len() > 64
        || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    {
        Err(BadToken::Name)
    } else if secret.len() < MIN_SECRET || !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        Err(BadToken::Secret)
    } else if earlier
        .iter()
        .any(|other| other.caller.name.eq_ignore_ascii_case(name) || other.has_secret_of(&token))
    {
        Err(BadToken::Repeated)
    } else if earlier.len() == MAX_TOKENS {
        Err(BadToken::TooMany)
    } else {
        Ok(Some(token))
    }
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost").unwrap_or(text).trim_start_matches(':').parse();
    let local = port.map(|port| SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), port));
    local
        .or(text.parse())
        .map_err(|_| "expected PORT, or an address and a port such as 0.0.0.0:8080")
}

fn parse_host(text: &str) -> Result<String, &'static str> {
    let name = text
        .parse::<http::uri::Authority>()
        .map_err(|_| "expected a host's name, with no scheme or path")?;
    Ok(name.host().into())
}

fn parse_count(text: &str) -> Result<usize, BadValue> {
    config::parse_count(text, 1 << 20)
}

fn parse_body(text: &str) -> Result<u64, BadValue> {
    const MAX: Size = Size(64 * MIB as u64);
    let Size(size) = text.parse()?;
    if size <= MAX.0 { Ok(size) } else { Err(BadValue::TooLarge(MAX)) }
}
