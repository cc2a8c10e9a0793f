//! The part of a store that serves the network interfaces of `runner:system`.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use wasmtime::Result;
use wasmtime::component::{HasData, Resource, ResourceTable};

use super::http::Network;
use crate::grants::Grants;
use crate::net::Sockets;
use crate::sandbox::Settings;
use crate::sandbox::host::access_log::AccessLog;

pub(crate) struct NetworkState {
    pub http: Network,
    pub(super) grants: Arc<Grants>,
    pub(super) sockets: Arc<Sockets>,
    pub(super) access_log: Arc<AccessLog>,
    /// How many sessions of TLS it has.
    pub(super) sessions: usize,
    /// When its latest pages were opened, oldest first.
    pub(super) opened: VecDeque<Instant>,
    pub(super) is_simulated: bool,
}

pub(crate) struct NetworkView<'a> {
    pub network: &'a mut NetworkState,
    pub table: &'a mut ResourceTable,
}

pub(super) struct HasNetwork;

impl HasData for HasNetwork {
    type Data<'a> = NetworkView<'a>;
}

impl NetworkState {
    pub(crate) fn new(settings: &Settings, access_log: Arc<AccessLog>, is_runtime: bool) -> Self {
        let is_simulated = settings.simulated.is_some();
        Self {
            http: Network::new(settings, access_log.clone(), is_runtime),
            grants: settings.grants.clone(),
            sockets: Sockets::new(settings.grants.clone(), is_simulated).into(),
            access_log,
            sessions: 0,
            opened: VecDeque::new(),
            is_simulated,
        }
    }
}

/// The bindings name each resource by an empty type, `H`. What is in the table for it is a `T`.
impl NetworkView<'_> {
    pub(super) fn add<T: Send + 'static, H: 'static>(&mut self, value: T) -> Result<Resource<H>> {
        Ok(Resource::new_own(self.table.push(value)?.rep()))
    }

    pub(super) fn get<T: 'static>(
        &mut self,
        handle: &Resource<impl Sized + 'static>,
    ) -> Result<&mut T> {
        Ok(self.table.get_mut(&Resource::new_borrow(handle.rep()))?)
    }

    pub(super) fn remove<T: 'static>(
        &mut self,
        handle: &Resource<impl Sized + 'static>,
    ) -> Result<()> {
        self.table.delete(Resource::<T>::new_own(handle.rep()))?;
        Ok(())
    }
}
