//! Finds out which era a fresh instance speaks, and collects its tools.

use std::time::Duration;

use tokio::time::Instant;

use crate::json::{Json, Object};
use crate::protocol::{Answer, IDENTITY, Params, Revision, code, meta};
use crate::units::{MIB, Size};

/// How long a guest that is reading its input may ignore `server/discover`.
const SILENCE: Duration = Duration::from_secs(2);

const MAX_TOOLS: usize = 10_000;
const MAX_PAGES: usize = 1000;
const MAX_LISTING: u64 = 8 * MIB as u64;

/// The exchange up to the point where the revision is known.
pub(super) struct Handshake {
    stage: Stage,
    /// Whether `server/discover` came first, which some legacy servers do not survive.
    probed_first: bool,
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
pub(super) enum Step {
    Ask(&'static str, Params),
    Agreed(Revision),
    /// The text completes the sentence "the guest ...".
    Refused(String),
}

/// The pages of `tools/list` so far.
#[derive(Default)]
pub(super) struct Pages {
    pub tools: Vec<Json>,
    pages: usize,
    bytes: u64,
}

/// Puts `params` in the form that a guest of this revision expects.
pub(super) fn stamp(mut params: Params, revision: Revision) -> Params {
    if revision.is_modern() {
        params.meta.set(meta::VERSION, revision.to_json());
        params.meta.set(meta::CAPABILITIES, Json::literal("{}"));
    } else {
        params.meta.remove_all(&[
            meta::VERSION,
            meta::CAPABILITIES,
            meta::CLIENT_INFO,
            meta::LOG_LEVEL,
        ]);
    }
    params
}

impl Handshake {
    pub(super) fn begin(expect_legacy: bool) -> (Self, Step) {
        let mut handshake =
            Self { stage: Stage::Discover { silent_at: None }, probed_first: !expect_legacy };
        let step = if expect_legacy { handshake.initialize() } else { discover() };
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
                    Some(revision) => Step::Agreed(revision.min(Revision::LAST_LEGACY)),
                    None => {
                        Step::Refused(format!("speaks an unknown revision, {}", Json::of(&version)))
                    }
                }
            }
            (Stage::Initialize, Err(error)) => {
                self.stage =
                    Stage::Rediscover { refusal: format!("refused to initialize: {error}") };
                discover()
            }
            (_, Ok(result)) if offered(result, "supportedVersions").contains(&Revision::MODERN) => {
                Step::Agreed(Revision::MODERN)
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
            .with("capabilities", Json::literal("{}"))
            .with("clientInfo", IDENTITY);
        Step::Ask("initialize", Params::new(fields))
    }
}

impl Pages {
    /// Takes one page, and returns the parameters that ask for the next, if there is one.
    pub(super) fn push(&mut self, answer: Answer) -> Result<Option<Params>, String> {
        let page = match answer {
            Ok(page) => page,
            Err(error) if error.code() == code::METHOD_NOT_FOUND => return Ok(None),
            Err(error) => return Err(format!("refused to list its tools: {error}")),
        };
        let too_much = || {
            let size = Size(MAX_LISTING);
            format!("lists more than the limit of {MAX_TOOLS} tools, {MAX_PAGES} pages or {size}")
        };
        self.pages += 1;
        self.bytes += page.len();
        if self.pages > MAX_PAGES || self.bytes > MAX_LISTING {
            return Err(too_much());
        }
        let malformed = |error| format!("sent a tool list that cannot be read: {error}");
        if let Some(tools) = page.get("tools").filter(|tools| !tools.is("null")) {
            let tools = Json::Memory(tools.load().map_err(|error| malformed(error.into()))?);
            for tool in tools.elements().map_err(malformed)? {
                if self.tools.len() == MAX_TOOLS {
                    return Err(too_much());
                }
                self.tools.push(tool.map_err(malformed)?);
            }
        }
        let cursor = page.get_as::<String>("nextCursor").filter(|cursor| !cursor.is_empty());
        Ok(cursor.map(|cursor| Params::new(Object::default().with("cursor", Json::of(&cursor)))))
    }
}

fn discover() -> Step {
    let params = Params {
        fields: Object::default(),
        meta: Object::default().with(meta::CLIENT_INFO, IDENTITY),
    };
    Step::Ask("server/discover", stamp(params, Revision::MODERN))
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
