//! Starting CPython, and calling the runtime's own Python.

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use common::stdio;
use pyo3::prelude::*;

use crate::host::host;
use crate::streams;

/// Where the runner mounts the runtime's files.
const HOME: &CStr = c"/opt/python";
const LIBRARY: &CStr = c"/opt/python/lib";
const CACHE: &str = "/opt/runner/cache";

unsafe extern "C" {
    safe fn PyInitConfig_Create() -> *mut c_void;
    fn PyInitConfig_SetInt(config: *mut c_void, name: *const c_char, value: i64) -> c_int;
    fn PyInitConfig_SetStr(config: *mut c_void, name: *const c_char, value: *const c_char)
    -> c_int;
    fn PyInitConfig_SetStrList(
        config: *mut c_void,
        name: *const c_char,
        len: usize,
        items: *const *const c_char,
    ) -> c_int;
    fn PyInitConfig_GetError(config: *mut c_void, message: *mut *const c_char) -> c_int;
    fn Py_InitializeFromInitConfig(config: *mut c_void) -> c_int;
}

/// With a `key`, bytecode is kept under it in the guest's cache.
pub(crate) fn initialize(key: Option<&str>) -> Result<(), ()> {
    streams::install();
    pyo3::append_to_inittab!(host);
    let bytecode = key.and_then(|key| CString::new(format!("{CACHE}/{key}.bytecode")).ok());
    let numbers = [
        (c"site_import", 0),
        (c"utf8_mode", 1),
        (c"module_search_paths_set", 1),
        (c"write_bytecode", i64::from(bytecode.is_some())),
    ];
    let config = PyInitConfig_Create();
    // SAFETY: every string outlives its call. A setter's failure is kept in `config`, and reported.
    unsafe {
        for (name, value) in numbers {
            PyInitConfig_SetInt(config, name.as_ptr(), value);
        }
        PyInitConfig_SetStr(config, c"home".as_ptr(), HOME.as_ptr());
        // Frozen modules, such as `os`, take their `__file__` from this.
        PyInitConfig_SetStr(config, c"stdlib_dir".as_ptr(), LIBRARY.as_ptr());
        PyInitConfig_SetStrList(config, c"module_search_paths".as_ptr(), 1, &LIBRARY.as_ptr());
        if let Some(folder) = &bytecode {
            PyInitConfig_SetStr(config, c"pycache_prefix".as_ptr(), folder.as_ptr());
        }
        if Py_InitializeFromInitConfig(config) == 0 {
            return Ok(());
        }
        let mut message = c"it gives no reason".as_ptr();
        PyInitConfig_GetError(config, &mut message);
        let message =
            format!("Python cannot start: {}\n", CStr::from_ptr(message).to_string_lossy());
        stdio::write(stdio::STDERR, message.as_bytes());
    }
    Err(())
}

/// Calls a function of `_runner.main`. Each returns `None` or a list of names.
pub(crate) fn call(function: &str) -> Result<Option<Vec<String>>, ()> {
    Python::attach(|python| {
        let result = python.import("_runner.main").and_then(|main| main.call_method0(function));
        result.and_then(|result| result.extract()).map_err(|error| error.display(python))
    })
}
