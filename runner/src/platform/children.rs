//! What every system has to say of a child process that is started with a pipe of its own.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Child;

use super::{Leash, Socket};

/// The files and folders that a child may use, where the kernel can hold it to that. Any may be absent.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux can"))]
pub(crate) struct Reachable {
    pub runs: Vec<PathBuf>,
    pub reads: Vec<PathBuf>,
    pub writes: Vec<PathBuf>,
}

/// What the kernel enforces.
#[derive(Clone, Copy, Default)]
pub(crate) struct Confinement {
    /// It can use only what is [`Reachable`].
    pub files: bool,
    /// It has a network of its own, with nothing in it but the listener.
    pub network: bool,
}

pub(crate) struct Piped {
    pub child: Child,
    pub leash: Leash,
    /// The child has the other end as its descriptors 3 and 4.
    pub pipe: Socket,
    /// On 127.0.0.1, as the child knows that.
    pub listener: TcpListener,
    pub confinement: Confinement,
}
