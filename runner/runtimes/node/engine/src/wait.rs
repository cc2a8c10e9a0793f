//! The one place where the event loop sleeps.

use rquickjs::function::Func;
use rquickjs::{Object, Result};
use wasip2::clocks::monotonic_clock;
use wasip2::io::poll::poll;

use crate::{http, tcp};

/// Every other source is a TCP connection or an HTTP exchange.
const STDIN: u32 = 0;

pub(crate) fn add(host: &Object<'_>) -> Result<()> {
    host.set("wait", Func::from(wait))
}

/// Returns the sources that are ready. With only stdin and no timeout, the runner sees an idle guest.
fn wait(sources: Vec<u32>, timeout_ms: Option<f64>) -> Vec<u32> {
    let subscribe = |&source: &u32| match source {
        STDIN => common::stdio::subscribe(),
        other => tcp::subscribe(other).unwrap_or_else(|| http::subscribe(other)),
    };
    let timer = timeout_ms.map(|ms| monotonic_clock::subscribe_duration((ms * 1e6).ceil() as u64));
    let pollables: Vec<_> = sources.iter().map(subscribe).chain(timer).collect();
    let ready = poll(&pollables.iter().collect::<Vec<_>>());
    ready.into_iter().filter_map(|index| sources.get(index as usize).copied()).collect()
}
