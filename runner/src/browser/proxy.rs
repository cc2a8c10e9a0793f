//! The browser's only way out: a SOCKS5 proxy that applies the guest's hosts.
//!
//! It is sent names, so the browser looks none up. It cannot see inside TLS, and does not need to.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Observer;
use crate::grants::Target;
use crate::net::Tunnels;

/// Chromium opens at most 32 for pages, and more for WebSockets. The rest wait for their turn.
const MAX_CONNECTIONS: usize = 256;

const MAX_GREETING: Duration = Duration::from_secs(10);

/// The self-test asks for these. Nobody has that name, and nothing listens on that port.
pub(super) const CANARIES: [&str; 2] = ["runner-self-test.invalid:80", "127.0.0.1:4"];

/// Its flags send its checks for updates here, since none turns them all off.
const UPDATES: &str = "updates.invalid:443";

const VERSION: u8 = 5;
const NO_PASSWORD: u8 = 0;
const CONNECT: u8 = 1;
const IPV4: u8 = 1;
const NAME: u8 = 3;
const IPV6: u8 = 4;
const SUCCEEDED: u8 = 0;
const REFUSED: u8 = 2;

pub(super) struct Proxy {
    tunnels: Tunnels,
    observer: Arc<dyn Observer>,
    /// A bit for each of the [`CANARIES`] that has been asked for.
    canaries: AtomicUsize,
}

impl Proxy {
    pub(super) fn new(tunnels: Tunnels, observer: Arc<dyn Observer>) -> Self {
        Self { tunnels, observer, canaries: AtomicUsize::new(0) }
    }

    pub(super) fn has_seen_canaries(&self) -> bool {
        self.canaries.load(Ordering::Relaxed).count_ones() as usize == CANARIES.len()
    }

    /// It never ends. Dropping it closes every connection.
    pub(super) async fn serve(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            while connections.try_join_next().is_some() {}
            if connections.len() == MAX_CONNECTIONS {
                connections.join_next().await;
            }
            match listener.accept().await {
                Ok((browser, _)) => drop(connections.spawn(self.clone().carry(browser))),
                // The process is out of descriptors for now.
                Err(_) => sleep(Duration::from_millis(100)).await,
            }
        }
    }

    async fn carry(self: Arc<Self>, mut browser: TcpStream) -> io::Result<()> {
        browser.set_nodelay(true)?;
        let target = timeout(MAX_GREETING, read_request(&mut browser)).await??;
        let reply = |code| [VERSION, code, 0, IPV4, 0, 0, 0, 0, 0, 0];
        let canary = CANARIES.iter().position(|canary| *canary == target.to_string());
        self.canaries.fetch_or(canary.map_or(0, |index| 1 << index), Ordering::Relaxed);
        if canary.is_some() || target.to_string() == UPDATES {
            return browser.write_all(&reply(REFUSED)).await;
        }
        match self.tunnels.open(target.clone()).await {
            Ok(mut host) => {
                self.observer.reached(&target);
                browser.write_all(&reply(SUCCEEDED)).await?;
                copy_bidirectional(&mut browser, &mut host).await.map(drop)
            }
            Err(error) => {
                self.observer.unreached(&error);
                browser.write_all(&reply(REFUSED)).await
            }
        }
    }
}

async fn read_request(browser: &mut TcpStream) -> io::Result<Target> {
    let invalid = || io::Error::from(io::ErrorKind::InvalidData);
    let [VERSION] = read_array(browser).await? else { return Err(invalid()) };
    let _ways_to_sign_in = read_counted(browser).await?;
    browser.write_all(&[VERSION, NO_PASSWORD]).await?;
    let host = match read_array(browser).await? {
        [VERSION, CONNECT, _, IPV4] => Ipv4Addr::from(read_array(browser).await?).to_string(),
        [VERSION, CONNECT, _, IPV6] => Ipv6Addr::from(read_array::<16>(browser).await?).to_string(),
        [VERSION, CONNECT, _, NAME] => {
            String::from_utf8_lossy(&read_counted(browser).await?).into()
        }
        _ => return Err(invalid()),
    };
    // Chromium sends an IPv6 address as a name, with no brackets.
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    Target::new(&host, browser.read_u16().await?).ok_or_else(invalid)
}

async fn read_array<const N: usize>(browser: &mut TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    browser.read_exact(&mut bytes).await?;
    Ok(bytes)
}

/// As many bytes as the first says.
async fn read_counted(browser: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; browser.read_u8().await?.into()];
    browser.read_exact(&mut bytes).await?;
    Ok(bytes)
}
