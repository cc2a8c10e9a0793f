//! The adapter for a legacy client: what its session remembers, and our requests to it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::oneshot;

use super::subscriptions::{Interests, Subscription};
use super::{Gateway, Kind, Outbox};
use crate::json::{Json, Object};
use crate::protocol::{
    self, Answer, Id, List, LogLevel, Params, Question, Revision, RpcError, capabilities, code,
    meta,
};

/// The other end of one connection or session. A modern client leaves nothing here.
pub(crate) struct Client {
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) number: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What `initialize` agreed on, if the client has sent it.
    revision: Option<Revision>,
    /// What a modern client would say in the `_meta` of each request.
    meta: Object,
    /// Never dropped under this lock. That takes the gateway's, whose holder may be waiting for a
    /// reader of the catalog, who may be waiting for this one.
    subscriptions: HashMap<String, Vec<Subscription>>,
    /// Our requests. Calls in flight bound them.
    asked: HashMap<u64, oneshot::Sender<Answer>>,
    last_id: u64,
}

/// All of a session that another replica needs in order to go on with it.
#[derive(Deserialize, Serialize)]
pub(crate) struct Remembered {
    revision: String,
    meta: Map<String, Value>,
    subscriptions: Vec<String>,
}

/// A request of ours, which is cancelled if this is dropped before the answer comes.
struct Asking<'a>(&'a Client, &'a Outbox, u64);

impl Client {
    pub(crate) fn new(gateway: Arc<Gateway>) -> Self {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        Self { gateway, number: NUMBERS.fetch_add(1, Ordering::Relaxed), state: Mutex::default() }
    }

    pub(crate) fn revision(&self) -> Option<Revision> {
        self.state.lock().revision
    }

    /// Tells it of changes from now on, for as long as `outbox` and the gateway are open.
    pub(crate) async fn announce(&self, outbox: &Outbox) {
        self.gateway.announce(self, Object::default(), outbox).await;
    }

    /// Returns the revision that is agreed on. Only the first `initialize` counts.
    pub(crate) fn initialize(&self, params: &Params) -> Result<Revision, RpcError> {
        let asked = params.fields.get_as::<String>("protocolVersion");
        let asked =
            asked.ok_or_else(|| RpcError::invalid_params("`protocolVersion` must be a string"))?;
        let mut state = self.state.lock();
        if let Some(revision) = state.revision {
            return Ok(revision);
        }
        let revision =
            Revision::named(&asked).filter(|it| !it.is_modern()).unwrap_or(Revision::LAST_LEGACY);
        let kept = |key| params.fields.object(key).filter(|it| it.len() <= capabilities::MAX_LEN);
        let mut capabilities = kept("capabilities").unwrap_or_default();
        if !revision.has_elicitation() {
            capabilities.remove("elicitation");
        }
        state.meta.set(meta::CAPABILITIES, capabilities::relayed(capabilities).to_json());
        if let Some(info) = kept("clientInfo") {
            state.meta.set(meta::CLIENT_INFO, info.to_json());
        }
        Ok(*state.revision.insert(revision))
    }

    /// `None` before `initialize`.
    pub(crate) fn remembered(&self) -> Option<Remembered> {
        let state = self.state.lock();
        Some(Remembered {
            revision: state.revision?.name().into(),
            meta: state.meta.to_json().parse()?,
            subscriptions: state.subscriptions.keys().cloned().collect(),
        })
    }

    /// In place of `initialize`. `None` if it cannot be had as it was.
    pub(crate) fn resume(&self, remembered: Remembered) -> Option<()> {
        let mut state = self.state.lock();
        state.revision = Some(Revision::named(&remembered.revision)?);
        state.meta = Object::parse(&Json::of(&remembered.meta)).ok()?;
        // The answer to a question of the other replica's must not pass for one to a question of ours.
        state.last_id = u64::from(rand::random::<u32>()) << 20;
        drop(state);
        remembered.subscriptions.into_iter().try_for_each(|uri| self.subscribe(uri).ok())
    }

    /// Gives a legacy request the `_meta` of a modern one, and returns the session that it is in.
    pub(crate) fn modernize(&self, params: &mut Params) -> u64 {
        params.meta.remove_all(&[meta::CAPABILITIES, meta::CLIENT_INFO, meta::LOG_LEVEL]);
        params.meta.extend_from(&self.state.lock().meta);
        self.number
    }

    pub(crate) fn set_log_level(&self, level: LogLevel) {
        self.state.lock().meta.set(meta::LOG_LEVEL, Json::of(&level));
    }

    pub(crate) fn subscribe(&self, uri: String) -> Result<(), RpcError> {
        let subscription = self.gateway.subscribe(vec![uri.clone()])?;
        let replaced = self.state.lock().subscriptions.insert(uri, subscription);
        drop(replaced);
        Ok(())
    }

    pub(crate) fn unsubscribe(&self, uri: &str) {
        let removed = self.state.lock().subscriptions.remove(uri);
        drop(removed);
    }

    /// Puts a question to it through `outbox`, which is that of the call that caused the question.
    pub(crate) async fn ask(&self, question: &Question, outbox: &Outbox) -> Answer {
        let ((sender, answer), refuse) =
            (oneshot::channel(), |why| Err(RpcError::new(code::INTERNAL, why)));
        let (id, revision) = {
            let mut state = self.state.lock();
            state.last_id += 1;
            (state.last_id, state.revision.unwrap_or(Revision::LAST_LEGACY))
        };
        let request =
            protocol::request(&id.into(), question.method, &question.params_for(revision));
        if request.len() >= self.gateway.settings.max_line {
            return refuse("The question is longer than --max-inline");
        } else if outbox.backlog.is_full() {
            return refuse("The client is not keeping up");
        } else if outbox.takes_only_answers {
            return refuse(
                "The client cannot be asked, since it does not accept text/event-stream",
            );
        }
        self.state.lock().asked.insert(id, sender);
        let _asking = Asking(self, outbox, id);
        outbox.send(request, Kind::Interim, None);
        tokio::select! {
            Ok(answer) = answer => answer.map(|answer| question.answer_from(revision, answer)),
            () = outbox.closed() => refuse("The client has gone"),
            () = self.gateway.closed() => refuse("The runner is shutting down"),
        }
    }

    /// Whether it is a legacy client, and has declared what that question needs.
    pub(super) fn can_answer(&self, question: &Question) -> bool {
        let declared = self.state.lock().meta.object(meta::CAPABILITIES);
        declared.is_some_and(|declared| question.check(&declared).is_ok())
    }

    pub(crate) fn is_asking(&self, id: Option<&Id>) -> bool {
        id.and_then(Id::number).is_some_and(|id| self.state.lock().asked.contains_key(&id))
    }

    pub(crate) fn handle_answer(&self, id: Option<Id>, answer: Answer) {
        let asker = id.and_then(|id| self.state.lock().asked.remove(&id.number()?));
        let _ = asker.map(|asker| asker.send(answer));
    }
}

impl Interests for Client {
    fn list(&self, _: List) -> bool {
        self.revision().is_some()
    }

    fn uris(&self) -> Vec<String> {
        self.state.lock().subscriptions.keys().cloned().collect()
    }

    fn log_level(&self) -> Option<LogLevel> {
        self.state.lock().meta.get_as(meta::LOG_LEVEL)
    }
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        let Self(client, outbox, id) = self;
        if client.state.lock().asked.remove(id).is_some() {
            let params = Params::new(Object::default().with("requestId", Json::of(id)));
            outbox.offer(protocol::notification("notifications/cancelled", &params), u64::MAX);
        }
    }
}
