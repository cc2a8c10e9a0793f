//! The one place where the event loop sleeps.

use rquickjs::function::Func;
use rquickjs::{Object, Result};
use wasip2::clocks::monotonic_clock::subscribe_duration;
use wasip2::io::poll::{Pollable, poll};

use crate::{browser, http, sockets};

pub(crate) fn add(host: &Object<'_>) -> Result<()> {
    host.set("wait", Func::from(wait))
}

/// Returns the sources that are ready. With only stdin and no timeout, the runner sees an idle guest.
fn wait(sources: Vec<i32>, timeout_ms: Option<f64>) -> Vec<i32> {
    let timer = timeout_ms.map(|ms| subscribe_duration((ms * 1e6).ceil() as u64));
    let pollables: Vec<_> = sources.iter().copied().map(subscribe).chain(timer).collect();
    let ready = poll(&pollables.iter().collect::<Vec<_>>());
    ready.into_iter().filter_map(|index| sources.get(index as usize).copied()).collect()
}

/// Stdin is 0. The id of a connection, an exchange or a browser stands for reading it, and its negation for writing.
fn subscribe(source: i32) -> Pollable {
    let id = source.unsigned_abs();
    let found = match source {
        0 => Some(common::stdio::subscribe()),
        1.. => sockets::subscribe(id)
            .or_else(|| http::subscribe(id))
            .or_else(|| browser::subscribe(id)),
        _ => sockets::subscribe_to_room(id)
            .or_else(|| http::subscribe_to_room(id))
            .or_else(|| browser::subscribe_to_room(id)),
    };
    found.unwrap_or_else(|| subscribe_duration(0))
}
