//! `wasi:sockets`, held to `--allow-tcp` and `--allow-listen`.
//!
//! A guest connects to an address, and a grant names a host. So the addresses that each lookup gave
//! are remembered, and a connection is judged by the name that led to it.

use std::collections::VecDeque;
use std::future::ready;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use parking_lot::Mutex;
use url::Host;
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::sockets::SocketAddrUse;

use crate::grants::{Grants, HostRule, PortRule, Target, may_look_up};
use crate::sandbox::host::access_log::AccessLog;

/// Lists the grants for the Python guests that earlier releases built, which would otherwise take a
/// connection to be for HTTP.
const VARIABLE: &str = "RUNNER_ALLOWED_TCP";

const MAX_REMEMBERED: usize = 256;

pub(crate) struct TcpGuard {
    grants: Arc<Grants>,
    access_log: Arc<AccessLog>,
    /// Oldest first.
    looked_up: Mutex<VecDeque<(IpAddr, Host)>>,
}

impl TcpGuard {
    pub(crate) fn install(
        builder: &mut WasiCtxBuilder,
        grants: &Arc<Grants>,
        access_log: &Arc<AccessLog>,
    ) -> Arc<Self> {
        let (grants, access_log) = (grants.clone(), access_log.clone());
        if !grants.tcp.is_empty() {
            let targets: Vec<_> = grants.tcp.iter().map(HostRule::to_string).collect();
            builder.env(VARIABLE, targets.join(","));
        }
        let guard = Arc::new(Self { grants, access_log, looked_up: Mutex::default() });
        let judge = guard.clone();
        builder.allow_tcp(true);
        builder.socket_addr_check(move |address, purpose| {
            Box::pin(ready(judge.allows(address, purpose)))
        });
        guard
    }

    pub(crate) fn is_granted(&self, host: &Host) -> bool {
        may_look_up(&host.to_string(), &self.grants.tcp)
    }

    pub(crate) fn remember(&self, address: IpAddr, host: Host) {
        let (mut looked_up, found) = (self.looked_up.lock(), (address.to_canonical(), host));
        looked_up.retain(|earlier| *earlier != found);
        if looked_up.len() == MAX_REMEMBERED {
            looked_up.pop_front();
        }
        looked_up.push_back(found);
    }

    fn allows(&self, address: SocketAddr, purpose: SocketAddrUse) -> bool {
        match purpose {
            // Connecting takes any free port first, and does not yet say where to.
            SocketAddrUse::TcpBind if address.ip().is_unspecified() && address.port() == 0 => {
                if self.grants.tcp.is_empty() {
                    self.access_log.deny_without("allow-tcp", "HOST:PORT", "a TCP socket");
                }
                !self.grants.tcp.is_empty()
            }
            SocketAddrUse::TcpBind | SocketAddrUse::TcpListen => self.allows_listening(address),
            SocketAddrUse::TcpAccept => address.ip().is_loopback(),
            SocketAddrUse::TcpConnect => self.allows_connection(address),
            _ => false,
        }
    }

    fn allows_listening(&self, address: SocketAddr) -> bool {
        if !address.ip().is_loopback() {
            self.access_log
                .deny(format!("listening on {address}; a guest can listen only on loopback"));
            return false;
        }
        let is_granted = PortRule::allowing(address.port()).is_within(&self.grants.ports);
        if !is_granted {
            self.access_log.deny_port(address.port());
        }
        is_granted
    }

    fn allows_connection(&self, address: SocketAddr) -> bool {
        let (ip, port) = (address.ip().to_canonical(), address.port());
        let itself = match ip {
            IpAddr::V4(ip) => Host::Ipv4(ip),
            IpAddr::V6(ip) => Host::Ipv6(ip),
        };
        let looked_up = self.looked_up.lock();
        let names = looked_up.iter().rev().filter(|(found, _)| *found == ip).map(|(_, name)| name);
        let meant: Vec<_> =
            names.chain([&itself]).map(|host| Target { host: host.clone(), port }).collect();
        let granted = meant.iter().find(|target| target.may_connect_by_tcp(ip, &self.grants.tcp));
        match granted {
            Some(target) => self.access_log.reached(target),
            None => self.access_log.deny_connection(&meant[0]),
        }
        granted.is_some()
    }
}
