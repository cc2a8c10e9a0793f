//! Reading and writing JSON-RPC envelopes. Payloads stay text.

use bytes::Bytes;

use super::id::MAX_ID;
use super::{Answer, Id, RpcError, meta};
use crate::json::{self, Builder, Cursor, Json, Object};
use crate::lines::{Fault, Frame};

/// One line from a peer.
#[derive(Debug)]
pub(crate) enum Incoming {
    /// `repaired` says that its Unicode was not valid as sent.
    Message { message: Message, repaired: bool },
    /// Valid JSON that does not claim to be a JSON-RPC message, such as an array.
    Other { json: Json, id: Option<Id> },
    /// Meant as a message, but unusable. `id` is given if it could be made out.
    Broken { problem: Problem, id: Option<Id>, is_response: bool },
    /// Neither JSON nor an attempt at a message. `head` is how it began.
    Noise { fault: Fault, head: Bytes },
}

#[derive(Debug)]
pub(crate) enum Message {
    Request {
        id: Id,
        method: String,
        params: Params,
    },
    Notification {
        method: String,
        params: Params,
    },
    /// An error has no id if the peer could not read the one we sent.
    Response {
        id: Option<Id>,
        answer: Answer,
    },
}

/// What is wrong with a message. It prints as the end of the sentence "the message ...".
#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("{0}")]
    Framing(Fault),
    #[error("cannot be read: {0}")]
    Unreadable(json::Error),
    #[error(r#"does not have "jsonrpc":"2.0""#)]
    Version,
    #[error("has an id that is not a number or a short string")]
    Id,
    #[error("has a method that is not a string")]
    Method,
    #[error("has bad params: {0}")]
    Params(json::Error),
    #[error("has a bad result: {0}")]
    Result(json::Error),
    #[error("has an error without a code and a message")]
    Error,
    #[error("has no method, result or error")]
    Empty,
}

/// The parameters of a request or notification, with `_meta` set apart.
#[derive(Clone, Debug, Default)]
pub(crate) struct Params {
    pub fields: Object,
    pub meta: Object,
}

pub(crate) fn request(id: &Id, method: &str, params: &Params) -> Json {
    let mut line = Builder::default();
    id.write(line.raw(r#"{"jsonrpc":"2.0","id":"#)).raw(r#","method":""#).raw(method);
    params.finish(&mut line)
}

pub(crate) fn notification(method: &str, params: &Params) -> Json {
    params.finish(Builder::default().raw(r#"{"jsonrpc":"2.0","method":""#).raw(method))
}

pub(crate) fn response(id: Option<&Id>, answer: &Answer) -> Json {
    let mut line = Builder::default();
    line.raw(r#"{"jsonrpc":"2.0""#);
    if let Some(id) = id {
        id.write(line.raw(r#","id":"#));
    }
    match answer {
        Ok(result) => result.write(line.raw(r#","result":"#)),
        Err(error) => error.object().write(line.raw(r#","error":"#)),
    };
    line.raw("}").finish()
}

impl Incoming {
    /// Reads the envelope. This goes through all of a large message.
    pub(crate) fn new(frame: Frame) -> Self {
        match frame {
            Frame::Json { json, repaired } => Self::from_json(json, repaired),
            Frame::Rejected { fault, head } => {
                match PartialEnvelope::of(&Json::Memory(head.clone())) {
                    Some(envelope) => envelope.broken(Problem::Framing(fault)),
                    None => Self::Noise { fault, head },
                }
            }
        }
    }

    pub(crate) fn from_json(json: Json, repaired: bool) -> Self {
        let problem = match Object::parse(&json) {
            Ok(envelope) if envelope.get("jsonrpc").is_none() => {
                return Self::Other { id: envelope.get("id").and_then(Id::new), json };
            }
            Ok(envelope) => match Message::parse(&envelope) {
                Ok(message) => {
                    return Self::Message { message: message.unpadded(json.len()), repaired };
                }
                Err(problem) => problem,
            },
            Err(error) => Problem::Unreadable(error),
        };
        match PartialEnvelope::of(&json) {
            Some(envelope) => envelope.broken(problem),
            None => Self::Other { json, id: None },
        }
    }
}

impl Message {
    /// A payload keeps its whole line in memory, and limits count only the payload.
    fn unpadded(mut self, line: u64) -> Self {
        let parts = match &mut self {
            Self::Request { params, .. } | Self::Notification { params, .. } => {
                [Some(&mut params.fields), Some(&mut params.meta)]
            }
            Self::Response { answer: Ok(result), .. } => [Some(result), None],
            Self::Response { answer: Err(error), .. } => [Some(&mut error.object), None],
        };
        let payload = || parts.iter().flatten().map(|part| part.len()).sum::<u64>();
        if line.checked_sub(2 * MAX_ID).is_some_and(|most| payload() < most) {
            parts.into_iter().flatten().for_each(Object::detach);
        }
        self
    }

    fn parse(envelope: &Object) -> Result<Self, Problem> {
        let present = |key| envelope.get(key).filter(|value| !value.is("null"));
        if !envelope.get("jsonrpc").is_some_and(|version| version.is(r#""2.0""#)) {
            return Err(Problem::Version);
        }
        let id = |id| Id::new(id).ok_or(Problem::Id);
        if envelope.get("method").is_some() {
            let method = envelope.string("method").ok_or(Problem::Method)?;
            let params = present("params").map_or(Ok(Params::default()), Params::parse)?;
            return Ok(match envelope.get("id") {
                Some(json) => Self::Request { id: id(json)?, method, params },
                None => Self::Notification { method, params },
            });
        }
        let answer = match (present("result"), present("error")) {
            (_, Some(error)) => Err(RpcError::parse(error).ok_or(Problem::Error)?),
            (Some(result), None) => Ok(Object::parse(result).map_err(Problem::Result)?),
            (None, None) => return Err(Problem::Empty),
        };
        Ok(Self::Response { id: present("id").map(id).transpose()?, answer })
    }
}

impl Params {
    pub(crate) fn new(fields: Object) -> Self {
        Self { fields, meta: Object::default() }
    }

    /// Drops whatever a guest might read in place of a member that the runner goes by.
    pub(crate) fn disambiguate(&mut self) {
        self.fields.keep_one_spelling(&[
            "name",
            "arguments",
            "uri",
            "ref",
            "requestState",
            "inputResponses",
            "task",
            "_meta",
        ]);
        self.meta.keep_one_spelling(&[
            meta::PROGRESS_TOKEN,
            meta::VERSION,
            meta::CAPABILITIES,
            meta::CLIENT_INFO,
            meta::LOG_LEVEL,
        ]);
        if let Some(mut reference) = self.fields.object("ref") {
            reference.keep_one_spelling(&["name", "uri", "type"]);
            self.fields.set("ref", reference.to_json());
        }
    }

    /// Roughly the length when written.
    pub(crate) fn len(&self) -> u64 {
        self.fields.len() + self.meta.len()
    }

    pub(super) fn parse(json: &Json) -> Result<Self, Problem> {
        let open = |json: &Json| Object::parse(json).map_err(Problem::Params);
        let mut fields = open(json)?;
        let meta = fields.remove("_meta").filter(|meta| !meta.is("null"));
        Ok(Self { fields, meta: meta.as_ref().map(open).transpose()?.unwrap_or_default() })
    }

    pub(crate) fn to_json(&self) -> Json {
        self.write(&mut Builder::default()).finish()
    }

    fn write<'b>(&self, out: &'b mut Builder) -> &'b mut Builder {
        self.fields.write_members(out.raw("{"));
        if !self.meta.is_empty() {
            let comma = if self.fields.is_empty() { "" } else { "," };
            self.meta.write(out.raw(comma).raw(r#""_meta":"#));
        }
        out.raw("}")
    }

    /// Ends a message that has been written as far as the name of its method.
    fn finish(&self, line: &mut Builder) -> Json {
        self.write(line.raw(r#"","params":"#)).raw("}").finish()
    }
}

/// What can be made out of an envelope that cannot be read whole.
struct PartialEnvelope {
    id: Option<Id>,
    is_response: bool,
}

impl PartialEnvelope {
    /// `None` if nothing in `text`, which need not be valid, suggests a message.
    fn of(text: &Json) -> Option<Self> {
        let text = match text {
            Json::Memory(bytes) if bytes.starts_with(b"\xEF\xBB\xBF") => {
                &Json::Memory(bytes.slice(3..))
            }
            text => text,
        };
        let mut cursor = Cursor::object(text).ok()?;
        let (mut id, mut is_message, mut has_method, mut is_foreign) = (None, false, false, false);
        while let Ok(Some(key)) = cursor.key() {
            // A log line may have a `result` too, but seldom ahead of keys of its own.
            is_foreign |= !matches!(
                &key[..],
                b"jsonrpc" | b"id" | b"method" | b"params" | b"result" | b"error"
            );
            is_message |=
                key == "jsonrpc" || (!is_foreign && matches!(&key[..], b"result" | b"params"));
            has_method |= matches!(&key[..], b"method" | b"params");
            let Ok(value) = cursor.value() else { break };
            if key == "id" && value.parse::<serde_json::Value>().is_some() {
                id = Id::new(&value);
            }
        }
        is_message.then_some(Self { id, is_response: !has_method })
    }

    fn broken(self, problem: Problem) -> Incoming {
        Incoming::Broken { problem, id: self.id, is_response: self.is_response }
    }
}
