//! OpenSSL's queue of errors.

use std::ffi::c_int;

use rquickjs::convert::List;

use crate::ffi;
use crate::values::text;

/// Its whole text, its library's number and name, and its reason.
type Report = List<(Option<String>, c_int, Option<String>, Option<String>)>;

/// Empties the queue. The oldest comes first.
pub(crate) fn take() -> Vec<Report> {
    let mut reports = Vec::new();
    let mut line = [0; 256];
    // SAFETY: the line is as long as we say, and each text ends with a NUL.
    unsafe {
        while let code @ 1.. = ffi::ERR_get_error() {
            ffi::ERR_error_string_n(code, line.as_mut_ptr(), line.len());
            let library = text(ffi::ERR_lib_error_string(code));
            let reason = text(ffi::ERR_reason_error_string(code));
            reports.push(List((text(line.as_ptr()), ffi::ERR_GET_LIB(code), library, reason)));
        }
    }
    reports
}

pub(crate) fn clear() {
    // SAFETY: they take nothing.
    unsafe {
        // Looking is quicker than clearing, and there is seldom anything to clear.
        if ffi::ERR_peek_error() != 0 {
            ffi::ERR_clear_error();
        }
    }
}
