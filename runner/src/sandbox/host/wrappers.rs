//! Functions that are served by the store as a whole: to watch a wait, to hold a guest to a bound that
//! wasmtime does not, or to tell of the sandbox.

use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi::WasiView;
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi_http::WasiHttpView;
use wasmtime_wasi_http::p2::bindings::http::types::{HostOutgoingRequest, Method, OutgoingRequest};
use wasmtime_wasi_io::bindings::wasi::io::poll::Host as _;

use super::bindings::system::lacks::Role;
use super::state::Host;
use crate::sandbox::run::activity::Mark;

/// The longest method or authority of a request. wasmtime keeps either for as long as the handle.
const MAX_WORD: usize = 1024;

type Request = Resource<OutgoingRequest>;

pub(super) async fn poll(host: &mut Host, list: Vec<Resource<DynPollable>>) -> Result<Vec<u32>> {
    let _waiting = host.activity.mark(Mark::Poll(list.len()));
    host.wasi.ctx().table.poll(list).await
}

pub(super) fn set_method(
    host: &mut Host,
    request: Request,
    method: Method,
) -> Result<Result<(), ()>> {
    let is_too_long = matches!(&method, Method::Other(word) if word.len() > MAX_WORD);
    if is_too_long { Ok(Err(())) } else { host.http().set_method(request, method) }
}

pub(super) fn set_authority(
    host: &mut Host,
    request: Request,
    name: Option<String>,
) -> Result<Result<(), ()>> {
    let is_too_long = name.as_ref().is_some_and(|word| word.len() > MAX_WORD);
    if is_too_long { Ok(Err(())) } else { host.http().set_authority(request, name) }
}

pub(super) fn report_lack(host: &mut Host, need: String, advice: String, role: Role) -> Result<()> {
    host.access_log.report_lack(&need, &advice, role);
    Ok(())
}

pub(super) fn memory_limit(host: &mut Host) -> Result<u64> {
    Ok(host.budget.limit() as u64)
}
