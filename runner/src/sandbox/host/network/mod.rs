//! A guest's ways to the network. Each hands its work to `net`, and notes what is denied.

mod connection;
pub(crate) mod http;
mod pages;
mod permissions;
mod signal;
mod sockets;
mod tls;
mod view;
pub(super) mod wasi_sockets;

use wasmtime::Result;
use wasmtime::component::Linker;

use self::view::HasNetwork;
pub(crate) use self::view::{NetworkState, NetworkView};
use super::bindings::system;

/// Adds the interfaces of `runner:system`.
pub(crate) fn add_to_linker<T>(
    linker: &mut Linker<T>,
    view: fn(&mut T) -> NetworkView<'_>,
) -> Result<()> {
    system::pages::add_to_linker::<T, HasNetwork>(linker, view)?;
    system::permissions::add_to_linker::<T, HasNetwork>(linker, view)?;
    system::sockets::add_to_linker::<T, HasNetwork>(linker, view)?;
    system::tls::add_to_linker::<T, HasNetwork>(linker, view)
}
