//! Gives an `OSError` that comes from C the number and the text that it would have on Linux.
//!
//! CPython's C compares `errno` with WASI's numbers, so those stay as they are until an error is made.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::OnceLock;

use common::Outcome;
use pyo3::exceptions::{PyBlockingIOError, PyOSError};
use pyo3::ffi::{self, PyObject};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyString, PyTuple};

/// Linux's number and text, by WASI's. No program would write one of those pairs by itself.
static TRANSLATIONS: OnceLock<Py<PyDict>> = OnceLock::new();

#[pyfunction]
pub(crate) fn translate_errors(python: Python<'_>, translations: Py<PyDict>) {
    TRANSLATIONS.get_or_init(|| translations);
    // These are the two that C calls.
    for class in [python.get_type::<PyOSError>(), python.get_type::<PyBlockingIOError>()] {
        // SAFETY: the interpreter is attached. No subclass inherits this slot.
        unsafe { (*class.as_type_ptr()).tp_vectorcall = Some(make_error) };
    }
}

/// Turns an `errno` into an `OSError`.
pub(crate) fn raising<T>(work: impl FnOnce() -> Outcome<T>) -> PyResult<T> {
    work().map_err(|errno| {
        // SAFETY: libc returns a C string of its own for any number.
        let text = unsafe { CStr::from_ptr(libc::strerror(errno)) }.to_string_lossy().into_owned();
        PyOSError::new_err((errno, text))
    })
}

/// What calling one of those classes does.
unsafe extern "C" fn make_error(
    class: *mut PyObject,
    arguments: *const *mut PyObject,
    count: usize,
    keywords: *mut PyObject,
) -> *mut PyObject {
    Python::attach(|python| {
        // SAFETY: CPython gives that many objects, and then one for each name in `keywords`.
        let (positional, named) = unsafe {
            let argument = |index| Bound::from_borrowed_ptr(python, *arguments.add(index));
            let count = ffi::PyVectorcall_NARGS(count) as usize;
            let names = Bound::from_borrowed_ptr_or_opt(python, keywords);
            let names = names.into_iter().flat_map(|names| names.cast_into_unchecked::<PyTuple>());
            let named: Vec<_> = names.zip((count..).map(argument)).collect();
            ((0..count).map(argument).collect(), named)
        };
        let made = translated(python, positional).and_then(|positional| {
            let named = pyo3::types::IntoPyDict::into_py_dict(named, python)?;
            // SAFETY: `type` has this slot, which is what a class does by default when it is called.
            Ok(unsafe {
                let call = ffi::PyType_Type.tp_call.unwrap_unchecked();
                call(class, positional.as_ptr(), named.as_ptr())
            })
        });
        made.unwrap_or_else(|error| {
            error.restore(python);
            null_mut()
        })
    })
}

fn translated<'py>(
    python: Python<'py>,
    mut arguments: Vec<Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyTuple>> {
    if let ([number, text, ..], Some(translations)) = (&mut arguments[..], TRANSLATIONS.get())
        && number.is_exact_instance_of::<PyInt>()
        && text.is_exact_instance_of::<PyString>()
        && let Some(on_linux) = translations.bind(python).get_item((&*number, &*text))?
    {
        (*number, *text) = on_linux.extract()?;
    }
    PyTuple::new(python, arguments)
}
