//! The environment, the clock, random numbers, what the server lacks, and exiting.

use rquickjs::convert::List;
use rquickjs::function::Func;
use rquickjs::{Object, Result};
use wasip2::cli::{environment, exit};
use wasip2::clocks::monotonic_clock;

const PAGE: usize = 64 << 10;

pub(crate) fn add(host: &Object<'_>) -> Result<()> {
    let variables = || environment::get_environment().into_iter().map(List).collect::<Vec<_>>();
    host.set("environment", Func::from(variables))?;
    host.set("now", Func::from(|| monotonic_clock::now() as f64 / 1e6))?;
    host.set("random", Func::from(rand::random::<f64>))?;
    host.set("memorySize", Func::from(|| (core::arch::wasm32::memory_size(0) * PAGE) as f64))?;
    host.set("memoryLimit", Func::from(|| common::limits::memory() as f64))?;
    let report =
        |need: String, advice: String, role: String| common::lacks::report(&need, &advice, &role);
    host.set("reportLack", Func::from(report))?;
    host.set("log", Func::from(|line: String| common::stdio::log(&line)))?;
    host.set("exit", Func::from(|status: i32| exit::exit_with_code(status as u8)))
}
