//! Finds out which era a fresh instance speaks, and what it is capable of.

use std::time::{Duration, Instant};

use super::Profile;
use crate::json::{Json, Object};
use crate::protocol::{Answer, IDENTITY, Params, Revision, code, meta};

/// How long a guest that is reading its input may ignore `server/discover`.
const SILENCE: Duration = Duration::from_secs(2);

/// The exchange up to the point where the revision is known.
pub(crate) struct Handshake {
    stage: Stage,
    /// Whether `server/discover` came first, which some legacy servers do not survive.
    probed_first: bool,
    /// What the guest is told that its client can do.
    capabilities: Json,
}

enum Stage {
    Discover {
        silent_at: Option<Instant>,
    },
    Initialize,
    /// `initialize` was refused, so the guest may be modern after all.
    Rediscover {
        refusal: String,
    },
}

/// What follows from an answer.
pub(crate) enum Step {
    Ask(&'static str, Params),
    Agreed(Revision, Profile),
    /// The text completes the sentence "the guest ...".
    Refused(String),
}

/// Puts `params` in the form that a guest of this revision expects.
pub(super) fn stamp(mut params: Params, revision: Revision) -> Params {
    if revision.is_modern() {
        params.meta.set(meta::VERSION, revision.to_json());
        if params.meta.get(meta::CAPABILITIES).is_none() {
            params.meta.set(meta::CAPABILITIES, Json::literal("{}"));
        }
    } else {
        params.fields.remove_all(&["inputResponses", "requestState"]);
        params.meta.remove_all(&[
            meta::VERSION,
            meta::CAPABILITIES,
            meta::CLIENT_INFO,
            meta::LOG_LEVEL,
        ]);
    }
    params
}

/// For a request of our own. A server may go by its client's capabilities in what it lists.
pub(super) fn stamp_own(mut params: Params, revision: Revision, capabilities: &Json) -> Params {
    params.meta.set(meta::CAPABILITIES, capabilities.clone());
    params.meta.set(meta::CLIENT_INFO, IDENTITY);
    stamp(params, revision)
}

impl Handshake {
    pub(super) fn begin(expect_legacy: bool, capabilities: Json) -> (Self, Step) {
        let mut handshake = Self {
            stage: Stage::Discover { silent_at: None },
            probed_first: !expect_legacy,
            capabilities,
        };
        let step = if expect_legacy { handshake.initialize() } else { handshake.discover() };
        (handshake, step)
    }

    pub(super) fn probed_first(&self) -> bool {
        self.probed_first
    }

    /// A guest cannot be blamed for silence before it has begun to read.
    pub(super) fn handle_reading(&mut self, now: Instant) {
        if let Stage::Discover { silent_at } = &mut self.stage {
            *silent_at = Some(now + SILENCE);
        }
    }

    pub(super) fn silent_at(&self) -> Option<Instant> {
        match self.stage {
            Stage::Discover { silent_at } => silent_at,
            _ => None,
        }
    }

    /// `None` if the request that went unanswered is one that must be answered.
    pub(super) fn handle_silence(&mut self) -> Option<Step> {
        matches!(self.stage, Stage::Discover { .. }).then(|| self.initialize())
    }

    pub(super) fn handle_answer(&mut self, answer: &Answer) -> Step {
        match (&self.stage, answer) {
            (Stage::Initialize, Ok(result)) => {
                let version = result.get_as::<String>("protocolVersion").unwrap_or_default();
                match Revision::named(&version) {
                    // Having answered `initialize`, it is holding a session, whatever it claims.
                    Some(revision) => Step::Agreed(
                        revision.min(Revision::LAST_LEGACY),
                        Profile::new(result, true),
                    ),
                    None => {
                        Step::Refused(format!("speaks an unknown revision, {}", Json::of(&version)))
                    }
                }
            }
            (Stage::Initialize, Err(error)) => {
                self.stage =
                    Stage::Rediscover { refusal: format!("refused to initialize: {error}") };
                self.discover()
            }
            (_, Ok(result)) if offered(result, "supportedVersions").contains(&Revision::MODERN) => {
                Step::Agreed(Revision::MODERN, Profile::new(result, false))
            }
            (_, Err(error)) if is_modern_refusal(error.code(), error.object()) => {
                Step::Refused(format!("has no revision in common with the runner: {error}"))
            }
            (Stage::Discover { .. }, _) => self.initialize(),
            (Stage::Rediscover { refusal }, _) => Step::Refused(refusal.clone()),
        }
    }

    fn initialize(&mut self) -> Step {
        self.stage = Stage::Initialize;
        let fields = Object::default()
            .with("protocolVersion", Revision::LAST_LEGACY.to_json())
            .with("capabilities", self.capabilities.clone())
            .with("clientInfo", IDENTITY);
        Step::Ask("initialize", Params::new(fields))
    }

    fn discover(&self) -> Step {
        let params = stamp_own(Params::default(), Revision::MODERN, &self.capabilities);
        Step::Ask("server/discover", params)
    }
}

/// Whether the error is one only a modern server sends, with no legacy revision to fall back on.
fn is_modern_refusal(code: i64, error: &Object) -> bool {
    let supported =
        error.object("data").map(|data| offered(&data, "supported")).unwrap_or_default();
    matches!(code, code::UNSUPPORTED_VERSION | code::MISSING_CAPABILITY | code::HEADER_MISMATCH)
        && supported.iter().all(|revision| revision.is_modern())
}

fn offered(object: &Object, key: &str) -> Vec<Revision> {
    let names = object.get_as::<Vec<String>>(key).unwrap_or_default();
    names.iter().filter_map(|name| Revision::named(name)).collect()
}
