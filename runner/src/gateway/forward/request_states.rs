//! The `requestState` that a modern client is given, and the calls that wait for it to come back.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hmac::{Hmac, Mac};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::Sha256;
use tokio::time::Instant;

use super::HeldTool;
use crate::gateway::{Key, Method};
use crate::guest::Call;
use crate::json::Json;
use crate::protocol::{Id, Params, Question, RpcError};

const MAX_SUSPENDED: usize = 1024;

/// State is sealed to one token, one request and an expiry. It is not hidden from the client.
pub(crate) struct RequestStates {
    mac: Hmac<Sha256>,
    suspended: Waiting<SuspendedCall>,
    held: Waiting<Arc<HeldTool>>,
}

/// Each can be taken once, by its key, until it expires.
struct Waiting<T>(Mutex<HashMap<u128, (Instant, T)>>);

/// A call whose legacy guest is waiting for an answer.
pub(crate) struct SuspendedCall {
    pub call: Call,
    pub id: Id,
    pub question: Question,
}

/// How a request goes on.
#[derive(Deserialize, Serialize)]
pub(crate) enum Resume {
    /// Its guest is asked again, with the state that it gave.
    Retry(Option<String>),
    /// It is here, under this key, and can be taken once.
    Suspended(u128),
    /// It runs if it brings the user's approval of the tool that is here under this key.
    Held(u128),
    /// As `Retry`, for a call that the user has accepted. The key keeps it from being run twice.
    Accepted(u128, Option<String>),
}

impl RequestStates {
    pub(crate) fn new(key: Key, tenant: Option<&str>) -> Self {
        let mac = Hmac::<Sha256>::new_from_slice(&key).expect("HMAC takes a key of any length");
        let mac = mac.chain_update(json!(tenant).to_string());
        Self { mac, suspended: Waiting(Mutex::default()), held: Waiting(Mutex::default()) }
    }

    pub(super) fn suspend(&self, suspended: SuspendedCall, lifetime: Duration) -> Resume {
        Resume::Suspended(self.suspended.put(suspended, lifetime))
    }

    pub(super) fn take_suspended(&self, key: u128) -> Result<SuspendedCall, RpcError> {
        self.suspended.take(key)
    }

    /// Returns its key.
    pub(super) fn hold(&self, tool: Arc<HeldTool>, lifetime: Duration) -> u128 {
        self.held.put(tool, lifetime)
    }

    pub(super) fn take_held(&self, key: u128) -> Result<Arc<HeldTool>, RpcError> {
        self.held.take(key)
    }

    pub(crate) fn has_any_waiting(&self) -> bool {
        self.suspended.has_any() || self.held.has_any()
    }

    /// `guest` is empty where the subject's name says whose it is.
    pub(crate) fn seal(
        &self,
        resume: &Resume,
        (method, guest, params): (&Method, &str, &Params),
        lifetime: Duration,
    ) -> Json {
        let payload = BASE64_URL_SAFE_NO_PAD.encode(
            serde_json::to_vec(&(millis(SystemTime::now() + lifetime), resume)).unwrap_or_default(),
        );
        let tag = self.mac(&payload, method, guest, params).finalize().into_bytes();
        Json::of(&format!("{payload}.{}", BASE64_URL_SAFE_NO_PAD.encode(tag)))
    }

    pub(crate) fn open(
        &self,
        state: &Json,
        (method, guest, params): (&Method, &str, &Params),
    ) -> Result<Resume, RpcError> {
        let verify = || {
            let state: String = state.parse()?;
            let (payload, tag) = state.split_once('.')?;
            self.mac(payload, method, guest, params)
                .verify_slice(&BASE64_URL_SAFE_NO_PAD.decode(tag).ok()?)
                .ok()?;
            serde_json::from_slice::<(u64, Resume)>(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?)
                .ok()
        };
        match verify() {
            Some((expires, resume)) if millis(SystemTime::now()) < expires => Ok(resume),
            Some(_) => Err(RpcError::invalid_params("The question has expired; call again")),
            None => Err(RpcError::invalid_params(
                "`requestState` was not given to this client for this request",
            )),
        }
    }

    fn mac(&self, payload: &str, method: &Method, guest: &str, params: &Params) -> Hmac<Sha256> {
        let request = json!([payload, method.name(), method.subject(), guest]);
        let mac = self.mac.clone().chain_update(request.to_string());
        // A client may spell the same arguments differently when it retries.
        let arguments = params.fields.get("arguments").map(Json::normalized);
        match arguments.filter(|it| !it.is("{}") && !it.is("null")).map(|it| it.load()) {
            None => mac,
            Some(Ok(text)) => mac.chain_update(text),
            // No other request will match.
            Some(Err(_)) => mac.chain_update(rand::random::<Key>()),
        }
    }
}

impl<T> Waiting<T> {
    /// Past the limit, the one that would expire first is dropped.
    fn put(&self, item: T, lifetime: Duration) -> u128 {
        let (mut all, now, key) = (self.0.lock(), Instant::now(), rand::random());
        let oldest =
            all.values().map(|(expires, _)| *expires).min().filter(|_| all.len() >= MAX_SUSPENDED);
        all.retain(|_, (expires, _)| *expires > oldest.unwrap_or(now).max(now));
        all.insert(key, (now + lifetime, item));
        key
    }

    fn take(&self, key: u128) -> Result<T, RpcError> {
        let gone =
            "The question has been answered already, or was asked by another replica; call again";
        Ok(self.0.lock().remove(&key).ok_or_else(|| RpcError::invalid_params(gone))?.1)
    }

    fn has_any(&self) -> bool {
        let now = Instant::now();
        self.0.lock().values().any(|(expires, _)| *expires > now)
    }
}

fn millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}
