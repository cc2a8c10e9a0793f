//! One instance's TCP: its connections, and the ports of loopback that it listens on.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll};

use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::client::{CONNECT_TIMEOUT, hold_clock};
use crate::grants::{Grants, PortRule, Target};

const BACKLOG: u32 = 128;

const MAX_LOOKUPS: usize = 16;

pub(crate) struct Sockets {
    grants: Arc<Grants>,
    /// Where it is listening. It may connect to those with no other grant.
    own: Mutex<Vec<Weak<[SocketAddr]>>>,
    lookups: Arc<Semaphore>,
    is_simulated: bool,
}

pub(crate) struct Listener {
    sockets: Vec<TcpListener>,
    /// There is at least one, and all have one port.
    addresses: Arc<[SocketAddr]>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Family {
    Ipv4,
    Ipv6,
    /// IPv4, and IPv6 too if the machine has it.
    Both,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ConnectError {
    #[error("it is not granted")]
    NotGranted,
    #[error("it is at {0}, which is not public")]
    NotPublic(SocketAddr),
    #[error("its name was not found")]
    UnknownName,
    #[error("cannot connect: {0}")]
    Failed(io::Error),
    #[error("connecting took too long")]
    Timeout,
}

pub(crate) enum ListenError {
    NotGranted,
    Failed(io::Error),
}

impl Sockets {
    pub(crate) fn new(grants: Arc<Grants>, is_simulated: bool) -> Self {
        Self {
            grants,
            own: Mutex::default(),
            lookups: Semaphore::new(MAX_LOOKUPS).into(),
            is_simulated,
        }
    }

    pub(crate) fn may_connect(&self, target: &Target) -> bool {
        target.is_allowed(&self.grants.tcp) || !self.own_addresses(target).is_empty()
    }

    /// Zero asks for whichever is free.
    pub(crate) fn may_listen(&self, port: u16) -> bool {
        PortRule::allowing(port).is_within(&self.grants.ports)
    }

    pub(crate) async fn connect(&self, target: &Target) -> Result<TcpStream, ConnectError> {
        let _clock = self.is_simulated.then(hold_clock);
        let opening = async {
            let addresses = self.resolve(target).await?;
            let stream = TcpStream::connect(&addresses[..]).await.map_err(ConnectError::Failed)?;
            stream.set_nodelay(true).map_err(ConnectError::Failed)?;
            Ok(stream)
        };
        timeout(CONNECT_TIMEOUT, opening).await.map_err(|_| ConnectError::Timeout)?
    }

    pub(crate) fn listen(&self, port: u16, family: Family) -> Result<Listener, ListenError> {
        if !self.may_listen(port) {
            return Err(ListenError::NotGranted);
        }
        let listener = Listener::open(port, family).map_err(ListenError::Failed)?;
        let mut own = self.own.lock();
        own.retain(|addresses| addresses.strong_count() > 0);
        own.push(Arc::downgrade(&listener.addresses));
        Ok(listener)
    }

    async fn resolve(&self, target: &Target) -> Result<Vec<SocketAddr>, ConnectError> {
        let own = self.own_addresses(target);
        if !own.is_empty() {
            return Ok(own);
        } else if !target.is_allowed(&self.grants.tcp) {
            return Err(ConnectError::NotGranted);
        }
        // A lookup cannot be cancelled, so it keeps its turn though its connection is dropped.
        let turn = self.lookups.clone().acquire_owned().await;
        let place = (target.bare_name().to_owned(), target.port);
        let found = spawn_blocking(move || (place.to_socket_addrs(), turn).0).await;
        let found = found.unwrap_or_else(|error| Err(error.into()));
        let (allowed, refused): (Vec<SocketAddr>, Vec<_>) = found
            .map_err(|_| ConnectError::UnknownName)?
            .partition(|address| target.may_connect_by_tcp(address.ip(), &self.grants.tcp));
        match (&allowed[..], &refused[..]) {
            ([], [address, ..]) => Err(ConnectError::NotPublic(*address)),
            _ => Ok(allowed),
        }
    }

    fn own_addresses(&self, target: &Target) -> Vec<SocketAddr> {
        let is_meant = |own: &SocketAddr| {
            own.port() == target.port
                && target.is_loopback()
                && target.address().is_none_or(|address| address == own.ip())
        };
        let listeners: Vec<_> = self.own.lock().iter().filter_map(Weak::upgrade).collect();
        listeners.iter().flat_map(|addresses| addresses.iter().copied()).filter(is_meant).collect()
    }
}

impl Listener {
    /// A browser that is sent to `localhost` may take either family. So if another program has
    /// the port in one of them, it counts as in use.
    pub(crate) fn open(port: u16, family: Family) -> io::Result<Self> {
        let first: IpAddr = match family {
            Family::Ipv6 => Ipv6Addr::LOCALHOST.into(),
            Family::Ipv4 | Family::Both => Ipv4Addr::LOCALHOST.into(),
        };
        let mut sockets = vec![bind((first, port).into())?];
        if family == Family::Both {
            match bind((Ipv6Addr::LOCALHOST, sockets[0].local_addr()?.port()).into()) {
                Ok(second) => sockets.push(second),
                Err(error) if error.kind() == ErrorKind::AddrInUse => return Err(error),
                Err(_) => {}
            }
        }
        let addresses = sockets.iter().map(TcpListener::local_addr).collect::<io::Result<_>>()?;
        Ok(Self { sockets, addresses })
    }

    pub(crate) fn port(&self) -> u16 {
        self.addresses[0].port()
    }

    pub(crate) fn poll_accept(&self, cx: &mut Context<'_>) -> Poll<io::Result<TcpStream>> {
        let accepted =
            self.sockets.iter().map(|socket| socket.poll_accept(cx)).find(Poll::is_ready);
        accepted.unwrap_or(Poll::Pending).map(|accepted| {
            let (stream, _) = accepted?;
            stream.set_nodelay(true)?;
            Ok(stream)
        })
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this would let it take a port that is in use.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}
