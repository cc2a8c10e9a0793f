//! The few functions of wasmtime's that we wrap: to watch a wait, or to hold a guest to a bound that
//! wasmtime does not.

use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::WasiView;
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi_http::WasiHttpView;
use wasmtime_wasi_http::p2::bindings::http::types::{HostOutgoingRequest, Method, OutgoingRequest};
use wasmtime_wasi_io::bindings::wasi::io::poll::Host as _;

use super::state::Host;
use crate::sandbox::run::activity::Mark;

/// The longest method or authority of a request. wasmtime keeps either for as long as the handle.
const MAX_WORD: usize = 1024;

type Store<'a> = StoreContextMut<'a, Host>;

pub(crate) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    wrap_poll(linker)?;
    wrap_http(linker)
}

fn wrap_poll(linker: &mut Linker<Host>) -> Result<()> {
    let mut poll = linker.instance("wasi:io/poll@0.2.12")?;
    poll.func_wrap_async("poll", |mut store: Store<'_>, (list,): (Vec<Resource<DynPollable>>,)| {
        Box::new(async move {
            let Host { wasi, activity, .. } = store.data_mut();
            let _waiting = activity.mark(Mark::Poll(list.len()));
            Ok((wasi.ctx().table.poll(list).await?,))
        })
    })
}

fn wrap_http(linker: &mut Linker<Host>) -> Result<()> {
    type Request = Resource<OutgoingRequest>;
    let mut http = linker.instance("wasi:http/types@0.2.12")?;
    http.func_wrap(
        "[method]outgoing-request.set-method",
        |mut store: Store<'_>, (request, method): (Request, Method)| {
            let too_long = matches!(&method, Method::Other(word) if word.len() > MAX_WORD);
            Ok((if too_long {
                Err(())
            } else {
                store.data_mut().http().set_method(request, method)?
            },))
        },
    )?;
    http.func_wrap(
        "[method]outgoing-request.set-authority",
        |mut store: Store<'_>, (request, name): (Request, Option<String>)| {
            let too_long = name.as_ref().is_some_and(|word| word.len() > MAX_WORD);
            Ok((if too_long {
                Err(())
            } else {
                store.data_mut().http().set_authority(request, name)?
            },))
        },
    )
}
