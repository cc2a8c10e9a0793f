//! One request, and what answering it needs.

use std::sync::Arc;

use super::{Client, Gateway, Outbox, ReplyFormat};
use crate::protocol::Id;

#[derive(Clone)]
pub(crate) struct RequestContext {
    pub client: Arc<Client>,
    /// The number of the session, for a legacy request.
    pub session: Option<u64>,
    pub outbox: Outbox,
    pub id: Id,
    pub format: ReplyFormat,
}

impl RequestContext {
    pub(crate) fn gateway(&self) -> &Arc<Gateway> {
        &self.client.gateway
    }
}
