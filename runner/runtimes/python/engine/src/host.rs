//! The `_host` module: all that the runtime's Python asks of the host. `stubs/_host.pyi` describes it.

use pyo3::prelude::*;

#[pymodule(name = "_host")]
pub(crate) mod host {
    use common::stdio;
    use pyo3::prelude::*;
    use wasip2::clocks::monotonic_clock;
    use wasip2::io::poll::poll;

    #[pymodule_export]
    use crate::files::{
        control, duplicate, find_conflict, lock, lock_range, own_ids, set_mode, set_owner,
        set_umask,
    };
    #[pymodule_export]
    use crate::garbage::watch_memory;
    #[pymodule_export]
    use crate::http::Exchange;
    #[pymodule_export]
    use crate::tcp::Connection;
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
    fn read_stdin() -> Option<Vec<u8>> {
        stdio::read()
    }

    #[pyfunction]
    fn write(descriptor: u32, data: &[u8]) -> bool {
        stdio::write(descriptor, data)
    }

    #[pyfunction]
    fn log(line: &str) {
        stdio::log(line);
    }

    #[pyfunction]
    fn report_lack(need: &str, advice: &str, role: &str) {
        common::lacks::report(need, advice, role);
    }

    /// With only stdin and no timeout, the runner sees an idle guest.
    #[pyfunction]
    fn wait(
        stdin: bool,
        exchanges: Vec<PyRef<'_, Exchange>>,
        connections: Vec<PyRef<'_, Connection>>,
        timeout: Option<f64>,
    ) {
        let timer =
            |seconds: f64| monotonic_clock::subscribe_duration((seconds * 1e9).ceil() as u64);
        let mut pollables: Vec<_> = exchanges.iter().map(|exchange| exchange.subscribe()).collect();
        pollables.extend(connections.iter().map(|connection| connection.subscribe()));
        pollables.extend(stdin.then(stdio::subscribe));
        pollables.extend(timeout.map(timer));
        poll(&pollables.iter().collect::<Vec<_>>());
    }
}
