//! Plain connections to a guest's granted hosts, for a browser, which speaks HTTP and TLS itself.

use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;

use super::Error;
use super::client::CONNECT_TIMEOUT;
use super::connector::Connector;
use crate::grants::{Grants, Target};

const HTTP_PORT: u16 = 80;

pub(crate) struct Tunnels(Connector);

impl Tunnels {
    pub(crate) fn new(grants: Arc<Grants>) -> Self {
        Self(Connector::new(grants))
    }

    pub(crate) async fn open(
        &self,
        target: Target,
    ) -> Result<impl AsyncRead + AsyncWrite + Send + Unpin + use<>, Error> {
        // The port is all that says which of the user's proxies is meant.
        let is_secure = target.port != HTTP_PORT;
        let destination = self.0.check(target.clone(), is_secure)?;
        let opening = timeout(CONNECT_TIMEOUT, self.0.tunnel(&destination));
        opening.await.map_err(|_| Error::ConnectTimeout(target))?
    }
}
