//! The sign-in on disk. The runner gives each guest, and each token of `serve --http`, a folder of its own.

use std::time::{Duration, Instant};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use url::Url;

use super::challenge::Challenge;
use crate::host::files::{self, File, LockKind, OpenFlags};
use crate::trouble::{Result, Trouble};
use crate::web::sleep;

const VERSION: u64 = 1;

const SIGN_IN: &str = "/sign-in/tokens.json";
const PARTIAL: &str = "/sign-in/tokens.partial";
const LOCK: &str = "/sign-in/lock";

/// It is only a hint for the next login, and is passed over if it cannot be read.
const CHALLENGE: &str = "/sign-in/challenge.json";

const PRIVATE: u32 = 0o600;

/// wasi-libc's number for a lock that is taken.
const AGAIN: files::Errno = 6;

/// Longer than a refresh may take.
const LOCK_PATIENCE: Duration = Duration::from_secs(45);
const LOCK_RETRY: Duration = Duration::from_millis(20);

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct SignIn {
    pub issuer: String,
    pub token_endpoint: Url,
    pub revocation_endpoint: Option<Url>,
    /// What the tokens are for, as the server spells it.
    pub resource: String,
    /// Those that were asked for.
    pub scopes: Vec<String>,
    pub client: Client,
    pub tokens: Tokens,
}

#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Client {
    pub id: String,
    pub secret: Option<String>,
    /// Otherwise it goes in the `Authorization` header.
    pub sends_secret_in_body: bool,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub(crate) struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    /// In seconds since the start of 1970. It is a little before the access token expires.
    pub renew_at: Option<u64>,
}

#[derive(Deserialize, Serialize)]
struct Versioned<T> {
    version: u64,
    #[serde(flatten)]
    content: T,
}

/// A file that is damaged counts as being signed out, since a login replaces it.
pub(crate) fn read() -> Result<Option<SignIn>> {
    let text = match fs::read(SIGN_IN) {
        Ok(text) => text,
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(cannot("read", &error)),
    };
    let damaged = |_| Trouble::SignedOut("has a stored sign-in that is damaged".into());
    match serde_json::from_slice(&text).map_err(damaged)? {
        Versioned { version: VERSION, content } => serde_json::from_value(content).map_err(damaged),
        Versioned { version, .. } => Err(Trouble::Unavailable(format!(
            "has a stored sign-in of version {version}, and this runner reads only version {VERSION}; upgrade the runner"
        ))),
    }
}

/// Hold the [`lock`]. The earlier one stays whole unless this succeeds.
pub(crate) fn write(sign_in: &SignIn) -> Result<()> {
    let text = serde_json::to_vec_pretty(&Versioned { version: VERSION, content: sign_in });
    let replace = || {
        let file = create(PARTIAL, OpenFlags::TRUNCATE)?;
        file.write(&text.expect("its keys are strings"), None)?;
        file.sync()?;
        drop(file);
        files::rename(PARTIAL.as_bytes(), SIGN_IN.as_bytes())
    };
    replace().map_err(|errno| cannot("store", &io::Error::from_raw_os_error(errno.into())))?;
    let _ = fs::remove_file(CHALLENGE);
    Ok(())
}

/// Hold the [`lock`]. Returns whether there was one.
pub(crate) fn delete() -> Result<bool> {
    let _ = [PARTIAL, CHALLENGE].map(fs::remove_file);
    match fs::remove_file(SIGN_IN) {
        Ok(()) => Ok(true),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(cannot("delete", &error)),
    }
}

/// Keeps every other runner from changing the sign-in, until the result is dropped.
pub(crate) async fn lock() -> Result<File> {
    let failed = |errno: files::Errno| cannot("lock", &io::Error::from_raw_os_error(errno.into()));
    let file = create(LOCK, OpenFlags::empty()).map_err(failed)?;
    let began = Instant::now();
    loop {
        match file.lock(Some(LockKind::Exclusive)) {
            Ok(()) => return Ok(file),
            Err(AGAIN) if began.elapsed() < LOCK_PATIENCE => sleep(LOCK_RETRY).await,
            Err(errno) => return Err(failed(errno)),
        }
    }
}

/// A server may ask for a sign-in, or for more scopes, only when a tool is called.
pub(crate) fn note_challenge(challenge: &Challenge) {
    let _ = fs::write(CHALLENGE, serde_json::to_vec(challenge).expect("its keys are strings"));
}

pub(crate) fn last_challenge() -> Option<Challenge> {
    serde_json::from_slice(&fs::read(CHALLENGE).ok()?).ok()
}

fn create(path: &str, more: OpenFlags) -> std::result::Result<File, files::Errno> {
    File::open(path.as_bytes(), OpenFlags::WRITE | OpenFlags::CREATE | more, PRIVATE)
}

fn cannot(action: &str, error: &io::Error) -> Trouble {
    Trouble::Unavailable(format!("cannot {action} its sign-in: {error}"))
}
