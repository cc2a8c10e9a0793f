//! The `_host` module: all that the runtime's Python asks of the host. `stubs/_host.pyi` describes it.

use pyo3::prelude::*;

#[pymodule(name = "_host")]
pub(crate) mod host {
    use common::{descriptors, stdio};
    use pyo3::prelude::*;

    use crate::errors::raising;
    #[pymodule_export]
    use crate::errors::translate_errors;
    #[pymodule_export]
    use crate::files::{
        control, duplicate, find_conflict, lock, lock_range, own_ids, set_mode, set_owner,
        set_umask,
    };
    #[pymodule_export]
    use crate::garbage::watch_memory;
    #[pymodule_export]
    use crate::network::{
        accept, addresses_of, failure_of, listen, look_up, may_connect, may_listen, open_websocket,
        query, require_connection, send_request, show_page, start_connecting, supply,
    };
    use crate::streams::{self, Outlet};
    #[pymodule_export]
    use crate::tls::TlsSession;
    #[pymodule_export]
    use crate::zone::set_time_zone;

    #[pyfunction]
    fn arguments() -> Vec<String> {
        wasip2::cli::environment::get_arguments()
    }

    #[pyfunction]
    fn environment() -> Vec<(String, String)> {
        wasip2::cli::environment::get_environment()
    }

    #[pyfunction]
    fn log(line: &str) {
        stdio::log(line);
    }

    #[pyfunction]
    fn report_lack(need: &str, advice: &str, role: &str) {
        common::lacks::report(need, advice, role);
    }

    #[pyfunction]
    fn time_running() -> u64 {
        crate::threads::time_running()
    }

    #[pyfunction]
    fn pipe() -> PyResult<(i32, i32)> {
        raising(streams::pipe)
    }

    #[pyfunction]
    fn socket_pair(family: i32) -> PyResult<(i32, i32)> {
        raising(|| streams::socket_pair(family))
    }

    #[pyfunction]
    fn is_standard_output(number: i32) -> bool {
        streams::find(number).is_some_and(|it| matches!(*it.outlet.borrow(), Outlet::Standard(_)))
    }

    #[pyfunction]
    fn redirect(number: i32, other: i32) -> PyResult<()> {
        raising(|| descriptors::put(other, descriptors::entry(number)?))
    }
}
