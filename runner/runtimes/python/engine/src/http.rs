//! An HTTP exchange, as an object of Python's.

use common::http::{self, Failure, Request};
use pyo3::exceptions::{PyConnectionError, PyValueError};
use pyo3::prelude::*;
use wasip2::clocks::monotonic_clock::subscribe_duration;
use wasip2::io::poll::Pollable;

/// It holds nothing once it is closed.
#[pyclass(unsendable, module = "_host")]
pub(crate) struct Exchange(Option<http::Exchange>);

#[derive(IntoPyObject)]
enum Step {
    Head(u16, Vec<(String, Vec<u8>)>),
    /// It is empty at the end.
    Data(Vec<u8>),
}

#[pymethods]
impl Exchange {
    #[new]
    fn new(
        method: String,
        is_secure: bool,
        authority: &str,
        path: &str,
        headers: Vec<(String, Vec<u8>)>,
        content: &[u8],
    ) -> PyResult<Self> {
        let request = Request { method, is_secure, authority, path, headers, content };
        Ok(Self(Some(http::Exchange::start(request).map_err(raise)?)))
    }

    fn step(&mut self) -> PyResult<Option<Step>> {
        let step = self.0.as_mut().map_or(Ok(http::Step::End), http::Exchange::step);
        Ok(match step.map_err(raise)? {
            http::Step::Pending => None,
            http::Step::Head { status, headers } => Some(Step::Head(status, headers)),
            http::Step::Data(data) => Some(Step::Data(data)),
            http::Step::End => Some(Step::Data(Vec::new())),
        })
    }

    fn close(&mut self) {
        self.0 = None;
    }
}

impl Exchange {
    /// Ready when it can take its next step.
    pub(crate) fn subscribe(&self) -> Pollable {
        self.0.as_ref().map_or_else(|| subscribe_duration(0), http::Exchange::subscribe)
    }
}

fn raise(failure: Failure) -> PyErr {
    match failure {
        Failure::Invalid(part) => PyValueError::new_err(format!("invalid {part} in a request")),
        Failure::Connection(code) => PyConnectionError::new_err(code),
    }
}
