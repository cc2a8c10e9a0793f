//! `runner:system/permissions`.

use wasmtime::Result;

use super::view::NetworkView;
use crate::grants::Target;
use crate::net;
use crate::sandbox::host::bindings::system::permissions::{self as wit, Access};

impl wit::Host for NetworkView<'_> {
    fn allows(&mut self, access: Access) -> Result<bool> {
        let network = &self.network;
        Ok(match access {
            Access::Requests((host, port)) => Target::new(&host, port)
                .is_some_and(|target| target.is_allowed(&network.grants.hosts)),
            Access::Connection((host, port)) => {
                Target::new(&host, port).is_some_and(|target| network.sockets.may_connect(&target))
            }
            Access::Listening(port) => network.sockets.may_listen(port),
        })
    }

    fn require(&mut self, access: Access) -> Result<bool> {
        if self.allows(access.clone())? {
            return Ok(true);
        }
        let network = &self.network;
        match access {
            Access::Requests((host, port)) if let Some(target) = Target::new(&host, port) => {
                network.http.note(&net::Error::NotGranted(target));
            }
            Access::Connection((host, port)) if let Some(target) = Target::new(&host, port) => {
                network.access_log.deny_connection(&target);
            }
            Access::Listening(port) => network.access_log.deny_port(port),
            Access::Requests(_) | Access::Connection(_) => {}
        }
        Ok(false)
    }
}
