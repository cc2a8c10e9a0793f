//! Name lookups, held to the grants.
//!
//! A guest needs an address for TCP. For HTTP it does not, but libraries look the name up all the
//! same, and servers that fetch what a model asks for refuse a private address.
//!
//! The JavaScript and Python guests that earlier releases built ask for `NAME:PORT` when they want TCP.

use std::net::{IpAddr, Ipv4Addr};

use wasmtime::component::Resource;
use wasmtime_wasi::p2::SocketResult;
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::{
    Host as _, HostResolveAddressStream, ResolveAddressStream,
};
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddress, Network};
use wasmtime_wasi::sockets::WasiSocketsView;

use super::state::{self, Host};
use crate::grants::{Target, may_learn, may_learn_for_tcp, may_look_up};
use crate::net::Routes;

const MAX_LOOKUPS: usize = 64;

/// The answer for a name that only a proxy can resolve, and for any on a stage. It is reserved.
const NOWHERE: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);

type Lookup = Resource<ResolveAddressStream>;

pub(super) fn begin(
    host: &mut Host,
    network: Resource<Network>,
    asked: String,
) -> SocketResult<Lookup> {
    let name = permitted_name(host, &asked)?;
    if host.lookups.unfinished == MAX_LOOKUPS {
        host.access_log.deny(format!("more than {MAX_LOOKUPS} name lookups at a time"));
        return Err(ErrorCode::TemporaryResolverFailure.into());
    }
    let is_staged = host.access_log.stage().is_some() && matches!(name, url::Host::Domain(_));
    let resolved = if is_staged { NOWHERE.to_string() } else { name.to_string() };
    let lookup = host.sockets().resolve_addresses(network, resolved)?;
    host.lookups.unfinished += 1;
    host.lookups.awaited.insert(lookup.rep(), state::Lookup { name, is_answered: false });
    Ok(lookup)
}

fn permitted_name(host: &Host, asked: &str) -> Result<url::Host, ErrorCode> {
    if let Ok(target) = asked.parse::<Target>() {
        if !target.is_allowed(&host.grants.tcp) {
            host.access_log.deny_connection(&target);
            return Err(ErrorCode::AccessDenied);
        }
        return Ok(target.host);
    }
    let name = Target::new(asked, 0).ok_or(ErrorCode::InvalidArgument)?.host;
    if !may_look_up(asked, &host.grants.hosts) && !host.tcp.is_granted(&name) {
        let log = &host.access_log;
        // Only the runtimes look up the names that they send HTTP to.
        match host.is_package {
            true => log.deny_without("allow-host", &name, format!("a request to {name}")),
            false => log.deny(format!(
                "a lookup of {name}; the user can allow TCP with {}, or HTTP with {}",
                log.advice.grant("allow-tcp", &format!("{name}:PORT")),
                log.advice.grant("allow-host", &name.to_string())
            )),
        }
        return Err(ErrorCode::AccessDenied);
    }
    Ok(name)
}

pub(super) fn next(host: &mut Host, handle: Lookup) -> SocketResult<Option<IpAddress>> {
    let Some(mut lookup) = host.lookups.awaited.remove(&handle.rep()) else { return Ok(None) };
    let found = next_permitted(host, &handle, &mut lookup);
    let is_pending =
        matches!(&found, Err(error) if error.downcast_ref() == Some(&ErrorCode::WouldBlock));
    if is_pending || matches!(found, Ok(Some(_))) {
        host.lookups.awaited.insert(handle.rep(), lookup);
    } else if found.is_err() && has_proxy(host, lookup.name) {
        return Ok(Some(IpAddress::Ipv4(NOWHERE.octets().into())));
    }
    found
}

/// Passes over the addresses that nothing could be sent to, which would map the user's own network.
fn next_permitted(
    host: &mut Host,
    handle: &Lookup,
    lookup: &mut state::Lookup,
) -> SocketResult<Option<IpAddress>> {
    while let Some(found) = next_of_any_kind(host, handle, lookup)? {
        let address = match found {
            IpAddress::Ipv4(parts) => IpAddr::from(<[u8; 4]>::from(parts)),
            IpAddress::Ipv6(parts) => IpAddr::from(<[u16; 8]>::from(parts)),
        };
        let grants = &host.grants;
        if host.access_log.stage().is_some()
            || may_learn(address, &grants.hosts)
            || may_learn_for_tcp(&lookup.name, address, &grants.tcp)
        {
            host.tcp.remember(address, lookup.name.clone());
            return Ok(Some(found));
        }
        if host.tcp.is_granted(&lookup.name) {
            let what = format!("a TCP connection to {}, whose address is not public", lookup.name);
            host.access_log.deny_without("allow-tcp", format!("{}:PORT", lookup.name), what);
        } else {
            let what = format!("a request to {address}, which is not public");
            host.access_log.deny_without("allow-host", address, what);
        }
    }
    Ok(None)
}

fn next_of_any_kind(
    host: &mut Host,
    handle: &Lookup,
    lookup: &mut state::Lookup,
) -> SocketResult<Option<IpAddress>> {
    let found = host.sockets().resolve_next_address(Resource::new_borrow(handle.rep()));
    let is_pending =
        matches!(&found, Err(error) if error.downcast_ref() == Some(&ErrorCode::WouldBlock));
    if !is_pending && !std::mem::replace(&mut lookup.is_answered, true) {
        host.lookups.unfinished -= 1;
        if found.is_err() {
            let target = Target { host: lookup.name.clone(), port: 443 };
            host.network.http.note_unreached(&target, "its name was not found");
        }
    }
    found
}

fn has_proxy(host: &Host, name: url::Host) -> bool {
    let (routes, target) =
        (Routes::new(host.grants.proxies.as_ref()), Target { host: name, port: 443 });
    !host.tcp.is_granted(&target.host)
        && [true, false].iter().any(|&is_secure| routes.proxy_for(&target, is_secure).is_some())
}
