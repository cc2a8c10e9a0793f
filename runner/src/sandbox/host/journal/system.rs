//! `runner:system` and `runner:host`, through the journal.

use wasmtime::Result;
use wasmtime::component::Resource;

use super::io::{Input, Output, Pollable};
use super::journaled;
use super::values::flags;
use crate::recording::wire::{records, variants};
use crate::sandbox::host::artifacts::artifacts;
use crate::sandbox::host::bindings::system::permissions::Access;
use crate::sandbox::host::bindings::system::{
    files, lacks, limits, pages, permissions, sockets, tls,
};
use crate::sandbox::host::state::Host;
use crate::sandbox::host::{browser, wrappers};

type File = Resource<files::File>;
type Connection = Resource<sockets::Connection>;
type Listener = Resource<sockets::Listener>;
type Query = Resource<sockets::Query>;
type Session = Resource<tls::Session>;
type Writer = Resource<artifacts::Writer>;

type FileReply<T> = Result<Result<T, files::Errno>>;
type SocketReply<T> = Result<Result<T, sockets::Failure>>;
type TlsReply<T> = Result<Result<T, tls::Failure>>;
type Reply<T> = Result<Result<T, String>>;

impl sockets::Host for Host {}
impl tls::Host for Host {}
impl artifacts::Host for Host {}

journaled! {
    impl files::Host as "files" by Host::files {
        fn get_status(path: Vec<u8>, follow: bool) -> FileReply<files::Status>;
        fn set_attribute(path: Vec<u8>, follow: bool, change: files::Attribute) -> FileReply<()>;
        fn check_access(path: Vec<u8>, wanted: files::Permits) -> FileReply<()>;
        fn list_folder(path: Vec<u8>) -> FileReply<Vec<files::Entry>>;
        fn real_path(path: Vec<u8>) -> FileReply<Vec<u8>>;
        fn read_link(path: Vec<u8>) -> FileReply<Vec<u8>>;
        fn create_folder(path: Vec<u8>, mode: u32) -> FileReply<()>;
        fn remove_folder(path: Vec<u8>) -> FileReply<()>;
        fn remove_file(path: Vec<u8>) -> FileReply<()>;
        fn rename(path: Vec<u8>, new_path: Vec<u8>) -> FileReply<()>;
        fn hard_link(path: Vec<u8>, new_path: Vec<u8>) -> FileReply<()>;
        fn symbolic_link(target: Vec<u8>, path: Vec<u8>) -> FileReply<()>;
        fn set_umask(mask: u32) -> Result<u32>;
        fn own_ids() -> Result<(u32, u32)>;
    }

    impl files::HostFile as "file" by Host::files {
        fn open(path: Vec<u8>, how: files::OpenFlags, mode: u32) -> FileReply<File>;
        fn drop(file: File) -> Result<()>;
        fn path(file: File) -> Result<Vec<u8>>;
        fn read(file: File, length: u32, offset: Option<u64>) -> FileReply<Vec<u8>>;
        fn write(file: File, bytes: Vec<u8>, offset: Option<u64>) -> FileReply<u32>;
        fn seek(file: File, offset: i64, origin: files::Origin) -> FileReply<u64>;
        fn status(file: File) -> FileReply<files::Status>;
        fn set_size(file: File, size: u64) -> FileReply<()>;
        fn set_attribute(file: File, change: files::Attribute) -> FileReply<()>;
        fn set_appending(file: File, appends: bool) -> FileReply<()>;
        fn sync(file: File) -> FileReply<()>;
        fn lock(file: File, kind: Option<files::LockKind>) -> FileReply<()>;
        fn lock_range(
            file: File, start: u64, length: u64, kind: Option<files::LockKind>
        ) -> FileReply<()>;
        fn find_conflict(
            file: File, wanted: files::RangeLock
        ) -> FileReply<Option<files::RangeLock>>;
    }

    impl sockets::HostConnection as "connection" by Host::network {
        fn open(host: String, port: u16) -> Result<Connection>;
        fn open_websocket(handshake: sockets::Handshake) -> Result<Connection>;
        fn is_open(handle: Connection) -> SocketReply<bool>;
        fn addresses(handle: Connection) -> Result<Option<(sockets::Address, sockets::Address)>>;
        fn read(handle: Connection) -> SocketReply<Option<Vec<u8>>>;
        fn write(handle: Connection, bytes: Vec<u8>) -> SocketReply<u32>;
        fn end(handle: Connection) -> Result<()>;
        fn subscribe_to_input(handle: Connection) -> Result<Pollable>;
        fn subscribe_to_room(handle: Connection) -> Result<Pollable>;
        fn drop(handle: Connection) -> Result<()>;
    }

    impl sockets::HostListener as "listener" by Host::network {
        fn open(port: u16, family: sockets::Family) -> SocketReply<Listener>;
        fn port(handle: Listener) -> Result<u16>;
        fn accept(handle: Listener) -> Result<Option<Connection>>;
        fn subscribe(handle: Listener) -> Result<Pollable>;
        fn drop(handle: Listener) -> Result<()>;
    }

    impl sockets::HostQuery as "query" by Host::network {
        fn new(name: String, kind: sockets::RecordKind) -> Result<Query>;
        fn records(handle: Query) -> SocketReply<Option<Vec<sockets::NameRecord>>>;
        fn subscribe(handle: Query) -> Result<Pollable>;
        fn drop(handle: Query) -> Result<()>;
    }

    impl tls::HostSession as "tls-session" by Host::network {
        fn start(options: tls::Options) -> TlsReply<(Session, Vec<u8>)>;
        fn receive(handle: Session, bytes: Vec<u8>) -> TlsReply<tls::Received>;
        fn encrypt(handle: Session, plain: Vec<u8>) -> TlsReply<Vec<u8>>;
        fn end(handle: Session) -> Result<Vec<u8>>;
        fn agreement(handle: Session) -> Result<Option<tls::Agreement>>;
        fn drop(handle: Session) -> Result<()>;
    }

    impl pages::Host as "pages" by Host::network {
        fn show(address: String) -> Result<bool>;
    }

    impl permissions::Host as "permissions" by Host::network {
        fn allows(access: Access) -> Result<bool>;
        fn require(access: Access) -> Result<bool>;
    }

    impl lacks::Host as "lacks" by wrappers {
        fn report(need: String, advice: String, role: lacks::Role) -> Result<()> = wrappers::report_lack;
    }

    impl limits::Host as "limits" by wrappers {
        fn memory() -> Result<u64> = wrappers::memory_limit;
    }

    impl browser::Interface as "browser" by browser {
        fn is_granted() -> Result<bool> = browser::is_granted;
        async fn start(flags: Vec<String>) -> Reply<(Output, Input)> = browser::start;
    }

    impl artifacts::HostWriter as "artifact-writer" by Host::artifacts {
        async fn create(name: String, media_type: String) -> Reply<Writer>;
        async fn write(writer: Writer, bytes: Vec<u8>) -> Reply<()>;
        async fn finish(writer: Writer) -> Reply<artifacts::Link>;
        async fn drop(writer: Writer) -> Result<()>;
    }
}

flags! {
    files::OpenFlags { READ, WRITE, APPEND, CREATE, EXCLUSIVE, TRUNCATE, FOLDER, NO_FOLLOW, SYNC }
    files::Permits { READ, WRITE, EXECUTE }
}

records! {
    artifacts::Link { uri, name, media_type, size, description }
    files::Entry { name, mode, inode }
    files::RangeLock { start, length, kind }
    files::Status {
        mode, device, inode, links, user, group, size, blocks, accessed, modified, changed, created,
    }
    files::Time { seconds, nanoseconds }
    sockets::Handshake { is_secure, authority, path, headers }
    sockets::Service { priority, weight, port, host }
    tls::Agreement { version, cipher, protocol, certificates, summary, overlooked }
    tls::Failure { fault, message }
    tls::Identity { certificates, key }
    tls::Options {
        name, sends_name, authorities, trusts_system, requires_trust, requires_name, identity,
        protocols, allows_version12, allows_version13,
    }
    tls::Received { plain, reply, has_ended }
    tls::Summary { subject, issuer, names, not_before, not_after, serial_number }
}

variants! {
    Access { Requests(target), Connection(target), Listening(port) }
    files::Attribute { Mode(mode), Owner(owner), Times(times) }
    files::LockKind { Shared, Exclusive }
    files::NewTime { Keep, Now, At(time) }
    files::Origin { Start, Current, End }
    lacks::Role { Met, Used, Suspected, Fatal }
    sockets::Failure {
        NotGranted, Invalid, UnknownName, NoRecords, Refused, Unreachable, TimedOut, InUse,
        BadCertificate, Reset,
    }
    sockets::Family { Ipv4, Ipv6, Both }
    sockets::NameRecord { Service(service), Text(texts) }
    sockets::RecordKind { Service, Text }
    tls::Fault { SelfSigned, SelfSignedInChain, Untrusted, Expired, NotYetValid, OtherName }
}
