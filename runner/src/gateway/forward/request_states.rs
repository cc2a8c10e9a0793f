//! The `requestState` that a modern client is given, and the calls that wait for it to come back.

use std::collections::HashMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hmac::{Hmac, Mac};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::Sha256;
use tokio::time::Instant;

use crate::gateway::{Key, Method};
use crate::guest::Call;
use crate::json::Json;
use crate::protocol::{Id, Params, Question, RpcError};

const MAX_SUSPENDED: usize = 1024;

/// State is sealed to one token, one request and an expiry. It is not hidden from the client.
pub(crate) struct RequestStates {
    mac: Hmac<Sha256>,
    suspended: Mutex<HashMap<u128, (Instant, SuspendedCall)>>,
}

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
}

impl RequestStates {
    pub(crate) fn new(key: Key, tenant: Option<&str>) -> Self {
        let mac = Hmac::<Sha256>::new_from_slice(&key).expect("HMAC takes a key of any length");
        Self { mac: mac.chain_update(json!(tenant).to_string()), suspended: Mutex::default() }
    }

    /// Past the limit, the call that would expire first is cancelled.
    pub(crate) fn suspend(&self, suspended: SuspendedCall, lifetime: Duration) -> Resume {
        let (mut all, now, key) = (self.suspended.lock(), Instant::now(), rand::random());
        let oldest =
            all.values().map(|(expires, _)| *expires).min().filter(|_| all.len() >= MAX_SUSPENDED);
        all.retain(|_, (expires, _)| *expires > oldest.unwrap_or(now).max(now));
        all.insert(key, (now + lifetime, suspended));
        Resume::Suspended(key)
    }

    pub(crate) fn take(&self, key: u128) -> Result<SuspendedCall, RpcError> {
        let gone =
            "The question has been answered already, or was asked by another replica; call again";
        Ok(self.suspended.lock().remove(&key).ok_or_else(|| RpcError::invalid_params(gone))?.1)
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

fn millis(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64
}
