//! `wasi:sockets`, through the journal.

use wasmtime::component::Resource;
use wasmtime::{Error, Result};
use wasmtime_wasi::p2::bindings::sockets::network::{
    self, ErrorCode, IpAddress, IpAddressFamily, IpSocketAddress,
};
use wasmtime_wasi::p2::bindings::sockets::{
    instance_network, ip_name_lookup, tcp, tcp_create_socket, udp, udp_create_socket,
};
use wasmtime_wasi::p2::{SocketError, SocketResult};
use wasmtime_wasi::sockets::WasiSocketsView;

use super::io::{Input, Output, Pollable};
use super::journaled;
use super::values::codes_or_traps;
use crate::recording::wire::{records, variants};
use crate::sandbox::host::names;
use crate::sandbox::host::state::Host;

type Network = Resource<network::Network>;
type Lookup = Resource<ip_name_lookup::ResolveAddressStream>;
type Tcp = Resource<tcp::TcpSocket>;
type Udp = Resource<udp::UdpSocket>;
type Incoming = Resource<udp::IncomingDatagramStream>;
type Outgoing = Resource<udp::OutgoingDatagramStream>;

impl tcp::Host for Host {}
impl udp::Host for Host {}

journaled! {
    impl network::Host as "sockets" by Host::sockets {
        {
            fn convert_error_code(&mut self, error: SocketError) -> Result<ErrorCode> {
                error.downcast()
            }
        }
        fn network_error_code(err: Resource<Error>) -> Result<Option<ErrorCode>>;
    }

    impl network::HostNetwork as "network" by Host::sockets {
        fn drop(this: Network) -> Result<()>;
    }

    impl instance_network::Host as "instance-network" by Host::sockets {
        fn instance_network() -> Result<Network>;
    }

    impl ip_name_lookup::Host as "ip-name-lookup" by Host::sockets {
        fn resolve_addresses(network: Network, name: String) -> SocketResult<Lookup> = names::begin;
    }

    impl ip_name_lookup::HostResolveAddressStream as "resolve-address-stream" by Host::sockets {
        fn resolve_next_address(resource: Lookup) -> SocketResult<Option<IpAddress>> = names::next;
        fn subscribe(resource: Lookup) -> Result<Pollable>;
        fn drop(resource: Lookup) -> Result<()>;
    }

    impl tcp_create_socket::Host as "tcp-create-socket" by Host::sockets {
        fn create_tcp_socket(address_family: IpAddressFamily) -> SocketResult<Tcp>;
    }

    impl tcp::HostTcpSocket as "tcp-socket" by Host::sockets {
        async fn start_bind(
            this: Tcp, network: Network, local_address: IpSocketAddress
        ) -> SocketResult<()>;
        fn finish_bind(this: Tcp) -> SocketResult<()>;
        fn start_connect(
            this: Tcp, network: Network, remote_address: IpSocketAddress
        ) -> SocketResult<()>;
        fn finish_connect(this: Tcp) -> SocketResult<(Input, Output)>;
        async fn start_listen(this: Tcp) -> SocketResult<()>;
        fn finish_listen(this: Tcp) -> SocketResult<()>;
        fn accept(this: Tcp) -> SocketResult<(Tcp, Input, Output)>;
        fn local_address(this: Tcp) -> SocketResult<IpSocketAddress>;
        fn remote_address(this: Tcp) -> SocketResult<IpSocketAddress>;
        fn is_listening(this: Tcp) -> Result<bool>;
        fn address_family(this: Tcp) -> Result<IpAddressFamily>;
        fn set_listen_backlog_size(this: Tcp, value: u64) -> SocketResult<()>;
        fn keep_alive_enabled(this: Tcp) -> SocketResult<bool>;
        fn set_keep_alive_enabled(this: Tcp, value: bool) -> SocketResult<()>;
        fn keep_alive_idle_time(this: Tcp) -> SocketResult<u64>;
        fn set_keep_alive_idle_time(this: Tcp, value: u64) -> SocketResult<()>;
        fn keep_alive_interval(this: Tcp) -> SocketResult<u64>;
        fn set_keep_alive_interval(this: Tcp, value: u64) -> SocketResult<()>;
        fn keep_alive_count(this: Tcp) -> SocketResult<u32>;
        fn set_keep_alive_count(this: Tcp, value: u32) -> SocketResult<()>;
        fn hop_limit(this: Tcp) -> SocketResult<u8>;
        fn set_hop_limit(this: Tcp, value: u8) -> SocketResult<()>;
        fn receive_buffer_size(this: Tcp) -> SocketResult<u64>;
        fn set_receive_buffer_size(this: Tcp, value: u64) -> SocketResult<()>;
        fn send_buffer_size(this: Tcp) -> SocketResult<u64>;
        fn set_send_buffer_size(this: Tcp, value: u64) -> SocketResult<()>;
        fn subscribe(this: Tcp) -> Result<Pollable>;
        fn shutdown(this: Tcp, shutdown_type: tcp::ShutdownType) -> SocketResult<()>;
        fn drop(this: Tcp) -> Result<()>;
    }

    impl udp_create_socket::Host as "udp-create-socket" by Host::sockets {
        async fn create_udp_socket(address_family: IpAddressFamily) -> SocketResult<Udp>;
    }

    impl udp::HostUdpSocket as "udp-socket" by Host::sockets {
        async fn start_bind(
            this: Udp, network: Network, local_address: IpSocketAddress
        ) -> SocketResult<()>;
        fn finish_bind(this: Udp) -> SocketResult<()>;
        async fn stream(
            this: Udp, remote_address: Option<IpSocketAddress>
        ) -> SocketResult<(Incoming, Outgoing)>;
        fn local_address(this: Udp) -> SocketResult<IpSocketAddress>;
        fn remote_address(this: Udp) -> SocketResult<IpSocketAddress>;
        fn address_family(this: Udp) -> Result<IpAddressFamily>;
        fn unicast_hop_limit(this: Udp) -> SocketResult<u8>;
        fn set_unicast_hop_limit(this: Udp, value: u8) -> SocketResult<()>;
        fn receive_buffer_size(this: Udp) -> SocketResult<u64>;
        fn set_receive_buffer_size(this: Udp, value: u64) -> SocketResult<()>;
        fn send_buffer_size(this: Udp) -> SocketResult<u64>;
        fn set_send_buffer_size(this: Udp, value: u64) -> SocketResult<()>;
        fn subscribe(this: Udp) -> Result<Pollable>;
        fn drop(this: Udp) -> Result<()>;
    }

    impl udp::HostIncomingDatagramStream as "incoming-datagram-stream" by Host::sockets {
        fn receive(this: Incoming, max_results: u64) -> SocketResult<Vec<udp::IncomingDatagram>>;
        fn subscribe(this: Incoming) -> Result<Pollable>;
        fn drop(this: Incoming) -> Result<()>;
    }

    impl udp::HostOutgoingDatagramStream as "outgoing-datagram-stream" by Host::sockets {
        fn check_send(this: Outgoing) -> SocketResult<u64>;
        fn send(this: Outgoing, datagrams: Vec<udp::OutgoingDatagram>) -> SocketResult<u64>;
        fn subscribe(this: Outgoing) -> Result<Pollable>;
        async fn drop(this: Outgoing) -> Result<()>;
    }
}

codes_or_traps!(SocketError: ErrorCode);

records! {
    network::Ipv4SocketAddress { port, address }
    network::Ipv6SocketAddress { port, flow_info, address, scope_id }
    udp::IncomingDatagram { data, remote_address }
    udp::OutgoingDatagram { data, remote_address }
}

variants! {
    IpAddress { Ipv4(address), Ipv6(address) }
    IpAddressFamily { Ipv4, Ipv6 }
    IpSocketAddress { Ipv4(address), Ipv6(address) }
    tcp::ShutdownType { Receive, Send, Both }
    ErrorCode {
        Unknown, AccessDenied, NotSupported, InvalidArgument, OutOfMemory, Timeout,
        ConcurrencyConflict, NotInProgress, WouldBlock, InvalidState, NewSocketLimit,
        AddressNotBindable, AddressInUse, RemoteUnreachable, ConnectionRefused, ConnectionReset,
        ConnectionAborted, DatagramTooLarge, NameUnresolvable, TemporaryResolverFailure,
        PermanentResolverFailure,
    }
}
