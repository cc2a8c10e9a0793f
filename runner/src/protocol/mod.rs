//! JSON-RPC envelopes and the revisions of MCP. Nothing here does I/O on a peer.
//!
//! Inside the runner every request and result has its modern form. Older clients and guests are
//! translated at the edges, so there are two translations and not four paths.

pub(crate) mod apps;
pub(crate) mod capabilities;
pub(crate) mod content;
mod descriptions;
mod error;
mod form;
mod id;
mod level;
mod list;
pub(crate) mod media;
mod message;
pub(crate) mod names;
mod question;
pub(crate) mod repair;
mod revision;
pub(crate) mod schema;

pub(crate) use descriptions::Descriptions;
pub(crate) use error::{RpcError, code};
pub(crate) use id::Id;
pub(crate) use level::LogLevel;
pub(crate) use list::List;
pub(crate) use message::{Incoming, Message, Params, Problem, notification, request, response};
pub(crate) use question::Question;
pub(crate) use revision::Revision;

use crate::json::{Json, Object};

/// Keys of `_meta`. The specification defines all but the first.
pub(crate) mod meta {
    /// In a legacy guest's question, the id of the request that it is asked for.
    pub(crate) const RELATED_REQUEST: &str = "runner/relatedRequest";
    pub(crate) const PROGRESS_TOKEN: &str = "progressToken";
    pub(crate) const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
    pub(crate) const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
    pub(crate) const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
    pub(crate) const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
    pub(crate) const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
    pub(crate) const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
}

/// How the runner names itself, to clients and to guests.
pub(crate) const IDENTITY: Json =
    Json::literal(concat!(r#"{"name":"runner","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#));

/// The answer to a request.
pub(crate) type Answer = Result<Object, RpcError>;
