//! Joins a socket to the host's network, for `lib/_runner/net`.
//!
//! A failure is a `ConnectionError` whose text is WASI's name for the cause.

use std::net::IpAddr;
use std::rc::Rc;

use common::http::{Failure, Request};
use common::tcp;
use pyo3::exceptions::{PyConnectionError, PyValueError};
use pyo3::prelude::*;
use wasip2::sockets::network::{ErrorCode, IpAddress};

use crate::errors::raising;
use crate::streams::{self, Channel, Feed, Outlet, Response, Stream};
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

#[pyfunction]
pub(crate) fn look_up(name: &str) -> PyResult<Vec<String>> {
    let spell = |address| match address {
        IpAddress::Ipv4(parts) => IpAddr::from(<[u8; 4]>::from(parts)).to_string(),
        IpAddress::Ipv6(parts) => IpAddr::from(<[u16; 8]>::from(parts)).to_string(),
    };
    Ok(tcp::look_up(name, wait_for_host).map_err(raise)?.into_iter().map(spell).collect())
}

#[pyfunction]
pub(crate) fn connect(number: i32, name: &str, port: u16) -> PyResult<()> {
    let (stream, incoming) = socket(number)?;
    let connection = Rc::new(tcp::connect(name, port, wait_for_host).map_err(raise)?);
    stream.outlet.replace(Outlet::Connection(connection.clone()));
    incoming.set_feed(Feed::Connection(connection));
    Ok(())
}

/// The response is read from the socket. A request that cannot be sent breaks the socket.
#[pyfunction]
pub(crate) fn send_request(number: i32, request: Outgoing, content: &[u8]) -> PyResult<()> {
    let (_, incoming) = socket(number)?;
    let Outgoing { method, is_secure, authority, path, headers, closes_connection } = request;
    let request = Request { method, is_secure, authority: &authority, path: &path, headers };
    match Response::start(request, content, closes_connection) {
        Ok(response) => incoming.set_feed(Feed::Response(response)),
        Err(Failure::Connection(cause)) => incoming.fail(cause),
        Err(Failure::Invalid(part)) => {
            return Err(PyValueError::new_err(format!("invalid {part} in a request")));
        }
    }
    Ok(())
}

/// WASI's name for what has broken the socket.
#[pyfunction]
pub(crate) fn failure_of(number: i32) -> PyResult<Option<String>> {
    Ok(socket(number)?.1.failure())
}

fn socket(number: i32) -> PyResult<(Rc<Stream>, Rc<Channel>)> {
    raising(|| {
        let stream = streams::find(number).ok_or(libc::EBADF)?;
        let incoming = stream.incoming.clone().ok_or(libc::ENOTSOCK)?;
        Ok((stream, incoming))
    })
}

fn raise(code: ErrorCode) -> PyErr {
    PyConnectionError::new_err(code.name())
}
