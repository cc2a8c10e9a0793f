//! A TCP connection, as an object of Python's.

use common::tcp;
use pyo3::exceptions::PyConnectionError;
use pyo3::prelude::*;
use wasip2::clocks::monotonic_clock::subscribe_duration;
use wasip2::io::poll::Pollable;
use wasip2::sockets::network::ErrorCode;

/// It holds nothing once it is closed.
#[pyclass(unsendable, module = "_host")]
pub(crate) struct Connection(Option<tcp::Connection>);

#[pymethods]
impl Connection {
    #[new]
    fn new(name: &str, port: u16) -> PyResult<Self> {
        Ok(Self(Some(tcp::connect(name, port).map_err(raise)?)))
    }

    /// What has arrived, which may be nothing, or `None` at the end.
    fn read(&self) -> PyResult<Option<Vec<u8>>> {
        self.0.as_ref().map_or(Ok(None), tcp::Connection::read).map_err(raise)
    }

    fn write(&self, data: &[u8]) -> bool {
        self.0.as_ref().is_some_and(|connection| connection.write(data))
    }

    fn end(&self) -> bool {
        self.0.as_ref().is_some_and(tcp::Connection::end)
    }

    fn close(&mut self) {
        self.0 = None;
    }
}

impl Connection {
    /// Ready when there is something to read.
    pub(crate) fn subscribe(&self) -> Pollable {
        self.0.as_ref().map_or_else(|| subscribe_duration(0), tcp::Connection::subscribe)
    }
}

fn raise(code: ErrorCode) -> PyErr {
    PyConnectionError::new_err(code.name())
}
