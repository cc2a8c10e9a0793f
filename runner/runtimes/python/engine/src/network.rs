//! Joins a socket to the host's network, for `lib/_runner/net`.
//!
//! A failure is a `ConnectionError` whose text is a code such as `ECONNREFUSED`, or WASI's name for
//! the failure of a request.

use std::rc::Rc;

use common::http::{self, Request};
use common::permissions::{self, Access};
use common::sockets::{
    Address, Connection, Failure, Family, Listener, Lookup, NameRecord, Query, RecordKind,
};
use pyo3::exceptions::{PyConnectionError, PyValueError};
use pyo3::prelude::*;

use crate::errors::raising;
use crate::streams::{self, Channel, Feed, Outlet, Port, Response, Stream};
use crate::threads::wait_for_host;

#[derive(FromPyObject)]
pub(crate) struct Outgoing {
    method: String,
    is_secure: bool,
    authority: String,
    path: String,
    headers: Vec<(String, Vec<u8>)>,
    closes_connection: bool,
}

#[derive(IntoPyObject)]
pub(crate) enum Record {
    /// The priority, the weight, the port and the host.
    Service(u16, u16, u16, String),
    Text(Vec<Vec<u8>>),
}

#[pyfunction]
pub(crate) fn may_connect(name: String, port: u16) -> bool {
    permissions::allows(&Access::Connection((name, port)))
}

/// If it may not, the runner tells the user how to grant it.
#[pyfunction]
pub(crate) fn require_connection(name: String, port: u16) -> bool {
    permissions::require(&Access::Connection((name, port)))
}

#[pyfunction]
pub(crate) fn may_listen(port: u16) -> bool {
    permissions::allows(&Access::Listening(port))
}

#[pyfunction]
pub(crate) fn show_page(address: &str) -> bool {
    common::pages::show(address)
}

/// It holds up only its own thread, here and in `query`.
#[pyfunction]
pub(crate) fn look_up(name: &str) -> PyResult<Vec<String>> {
    let lookup = Lookup::start(name);
    loop {
        match lookup.addresses().map_err(raise)? {
            Some(addresses) => return Ok(addresses),
            None => wait_for_host(&|| vec![lookup.subscribe()]),
        }
    }
}

#[pyfunction]
pub(crate) fn query(name: &str, is_for_text: bool) -> PyResult<Vec<Record>> {
    let query = Query::new(name, if is_for_text { RecordKind::Text } else { RecordKind::Service });
    let convert = |record| match record {
        NameRecord::Service(it) => Record::Service(it.priority, it.weight, it.port, it.host),
        NameRecord::Text(pieces) => Record::Text(pieces),
    };
    loop {
        match query.records().map_err(raise)? {
            Some(records) => return Ok(records.into_iter().map(convert).collect()),
            None => wait_for_host(&|| vec![query.subscribe()]),
        }
    }
}

/// The socket is writable once that has ended, in whichever way.
#[pyfunction]
pub(crate) fn start_connecting(number: i32, name: &str, port: u16) -> PyResult<()> {
    socket(number)?.0.connect(Connection::open(name, port));
    Ok(())
}

/// Its own end and the other, or `None` while it is connecting.
#[pyfunction]
pub(crate) fn addresses_of(number: i32) -> PyResult<Option<(Address, Address)>> {
    let Outlet::Connection(connection) = socket(number)?.0.outlet.borrow().clone() else {
        return Err(raise(Failure::Reset));
    };
    Ok(connection.is_open().map_err(raise)?.then(|| connection.addresses()).flatten())
}

/// `version` is that of IP, or zero for both. Returns the port.
#[pyfunction]
pub(crate) fn listen(number: i32, port: u16, version: u8) -> PyResult<u16> {
    let family = match version {
        4 => Family::Ipv4,
        6 => Family::Ipv6,
        _ => Family::Both,
    };
    let listener = Listener::open(port, family).map_err(raise)?;
    let port = listener.port();
    socket(number)?.1.set_feed(Feed::Port(Port::new(listener)));
    Ok(port)
}

/// Makes the socket `new_number` that of a visitor, if there is one.
#[pyfunction]
pub(crate) fn accept(number: i32, new_number: i32) -> PyResult<bool> {
    let (_, incoming) = socket(number)?;
    let (accepted, _) = socket(new_number)?;
    Ok(incoming.take_visitor().map(|visitor| accepted.connect(visitor)).is_some())
}

/// The response is read from the socket. A request that cannot be sent breaks the socket.
#[pyfunction]
pub(crate) fn send_request(number: i32, mut request: Outgoing, content: &[u8]) -> PyResult<()> {
    let (_, incoming) = socket(number)?;
    let closes_connection = request.closes_connection;
    match Response::start(request.take(), content, closes_connection) {
        Ok(response) => incoming.set_feed(Feed::Response(response)),
        Err(http::Failure::Connection(cause)) => incoming.fail(cause),
        Err(http::Failure::Invalid(part)) => {
            return Err(PyValueError::new_err(format!("invalid {part} in a request")));
        }
    }
    Ok(())
}

/// From now on the socket is a connection to the server, which begins with its response.
#[pyfunction]
pub(crate) fn open_websocket(number: i32, mut request: Outgoing) -> PyResult<()> {
    socket(number)?.0.connect(Connection::to_websocket(request.take()));
    Ok(())
}

/// Has these bytes read from the socket, as if they had arrived.
#[pyfunction]
pub(crate) fn supply(number: i32, bytes: &[u8]) -> PyResult<()> {
    socket(number)?.1.supply(bytes);
    Ok(())
}

/// What has broken the socket.
#[pyfunction]
pub(crate) fn failure_of(number: i32) -> PyResult<Option<String>> {
    Ok(socket(number)?.1.failure())
}

impl Outgoing {
    fn take(&mut self) -> Request<'_> {
        Request {
            method: std::mem::take(&mut self.method),
            is_secure: self.is_secure,
            authority: &self.authority,
            path: &self.path,
            headers: std::mem::take(&mut self.headers),
        }
    }
}

fn socket(number: i32) -> PyResult<(Rc<Stream>, Rc<Channel>)> {
    raising(|| {
        let stream = streams::find(number).ok_or(libc::EBADF)?;
        let incoming = stream.incoming.clone().ok_or(libc::ENOTSOCK)?;
        Ok((stream, incoming))
    })
}

fn raise(failure: Failure) -> PyErr {
    PyConnectionError::new_err(failure.code())
}
