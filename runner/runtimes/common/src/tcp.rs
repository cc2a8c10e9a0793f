//! One TCP connection. Connecting waits, and reading does not.

use std::rc::Rc;

use wasip2::clocks::monotonic_clock::{Instant, now, subscribe_instant};
use wasip2::io::poll::Pollable;
use wasip2::io::streams::{InputStream, OutputStream, StreamError};
use wasip2::sockets::instance_network::instance_network;
use wasip2::sockets::ip_name_lookup::resolve_addresses;
use wasip2::sockets::network::{
    ErrorCode, IpAddress, IpAddressFamily, IpSocketAddress, Ipv4SocketAddress, Ipv6SocketAddress,
};
use wasip2::sockets::tcp::{ShutdownType, TcpSocket};
use wasip2::sockets::tcp_create_socket::create_tcp_socket;

use crate::stdio;
use crate::waiting::Wait;

const READ_SIZE: u64 = 64 << 10;
const CONNECT_TIMEOUT_NS: u64 = 30_000_000_000;
const LINGER_NS: u64 = 2_000_000_000;

type Outcome<T> = std::result::Result<T, ErrorCode>;

/// Dropping it closes it. WASI requires the streams to be dropped before their socket, so they come first.
pub struct Connection {
    input: InputStream,
    output: OutputStream,
    socket: TcpSocket,
    wait: Wait,
}

impl Connection {
    /// What has arrived, which may be nothing, or `None` at the end.
    pub fn read(&self) -> Outcome<Option<Vec<u8>>> {
        match self.input.read(READ_SIZE) {
            Ok(data) => Ok(Some(data)),
            Err(StreamError::Closed) => Ok(None),
            Err(StreamError::LastOperationFailed(_)) => Err(ErrorCode::ConnectionReset),
        }
    }

    /// Returns whether it is still open.
    pub fn write(&self, data: &[u8]) -> bool {
        stdio::write_all(&self.output, data, self.wait).is_ok()
    }

    /// Writes as much as there is room for now, which may be nothing. `None` if it is closed.
    pub fn write_some(&self, data: &[u8]) -> Option<usize> {
        let len = self.output.check_write().ok()?.min(data.len() as u64) as usize;
        (len == 0 || self.output.write(&data[..len]).is_ok()).then_some(len)
    }

    /// Dropping it waits, with the whole instance, until all that was written has left. So if the
    /// other end does not read that soon, it is only ended, and stays open for the instance's life.
    pub fn prepare_to_close(self: &Rc<Self>) {
        if wait_until(now() + LINGER_NS, self.wait, || self.subscribe_to_room()).is_err() {
            self.end();
            std::mem::forget(self.clone());
        }
    }

    /// Ready when all that has been written has left, or it is closed.
    pub fn subscribe_to_room(&self) -> Pollable {
        self.output.subscribe()
    }

    /// Tells the other end that nothing more will be written. Returns whether it was still open.
    pub fn end(&self) -> bool {
        self.socket.shutdown(ShutdownType::Send).is_ok()
    }

    /// Ready when there is something to read.
    pub fn subscribe(&self) -> Pollable {
        self.input.subscribe()
    }
}

/// Waits until it is connected. The runner takes `NAME:PORT` as a name that is wanted for TCP.
pub fn connect(name: &str, port: u16, wait: Wait) -> Outcome<Connection> {
    let deadline = now() + CONNECT_TIMEOUT_NS;
    let name =
        if name.contains(':') { format!("[{name}]:{port}") } else { format!("{name}:{port}") };
    let mut failure = ErrorCode::NameUnresolvable;
    for address in look_up(&name, wait)? {
        let (family, address) = match address {
            IpAddress::Ipv4(address) => {
                (IpAddressFamily::Ipv4, IpSocketAddress::Ipv4(Ipv4SocketAddress { port, address }))
            }
            IpAddress::Ipv6(address) => {
                let address = Ipv6SocketAddress { port, address, flow_info: 0, scope_id: 0 };
                (IpAddressFamily::Ipv6, IpSocketAddress::Ipv6(address))
            }
        };
        let opened = create_tcp_socket(family).and_then(|socket| {
            socket.start_connect(&instance_network(), address)?;
            wait_until(deadline, wait, || socket.subscribe())?;
            let (input, output) = socket.finish_connect()?;
            Ok(Connection { input, output, socket, wait })
        });
        match opened {
            Ok(connection) => return Ok(connection),
            Err(code) => failure = code,
        }
    }
    Err(failure)
}

/// The addresses of a granted name.
pub fn look_up(name: &str, wait: Wait) -> Outcome<Vec<IpAddress>> {
    let addresses = resolve_addresses(&instance_network(), name)?;
    wait_until(now() + CONNECT_TIMEOUT_NS, wait, || addresses.subscribe())?;
    std::iter::from_fn(|| addresses.resolve_next_address().transpose()).collect()
}

fn wait_until(deadline: Instant, wait: Wait, subscribe: impl Fn() -> Pollable) -> Outcome<()> {
    while !subscribe().ready() {
        if now() >= deadline {
            return Err(ErrorCode::Timeout);
        }
        wait(&|| vec![subscribe(), subscribe_instant(deadline)]);
    }
    Ok(())
}
