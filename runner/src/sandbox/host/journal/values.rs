//! How handles and errors, which all interfaces have, are spelled in a recording.

use wasmtime::component::Resource;

use crate::recording::wire::Wire;

/// The error of a function of the host's. Any of them can stop the guest.
pub(super) trait Failure: Wire {
    fn trap(error: wasmtime::Error) -> Self;
}

/// An error that the host had when it was recorded.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct RecordedTrap(String);

/// In a replay nothing is behind it, and it is only ever compared.
impl<T: 'static> Wire for Resource<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.rep().put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        u32::take(input).map(Self::new_own)
    }
}

impl Wire for wasmtime::Error {
    fn put(&self, out: &mut Vec<u8>) {
        self.to_string().put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        String::take(input).map(|message| RecordedTrap(message).into())
    }
}

impl Failure for wasmtime::Error {
    fn trap(error: wasmtime::Error) -> Self {
        error
    }
}

/// For errors that are either a code for the guest, or a trap.
macro_rules! codes_or_traps {
    ($($error:ty: $code:ty),*) => {$(
        impl $crate::recording::wire::Wire for $error {
            fn put(&self, out: &mut Vec<u8>) {
                self.downcast_ref().cloned().ok_or_else(|| self.to_string()).put(out);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Result::<$code, wasmtime::Error>::take(input)?.map_or_else(Self::trap, Self::from))
            }
        }

        impl super::Failure for $error {
            fn trap(error: wasmtime::Error) -> Self {
                Self::trap(error)
            }
        }
    )*};
}

/// Spells each set of flags as a number, with a bit for each of these, from the lowest.
macro_rules! flags {
    ($($type:ty { $($flag:ident),* $(,)? })*) => {$(
        impl $crate::recording::wire::Wire for $type {
            fn put(&self, out: &mut Vec<u8>) {
                let flags = [$(Self::$flag),*].into_iter().zip(0..);
                flags.map(|(flag, bit)| u32::from(self.contains(flag)) << bit).sum::<u32>().put(out);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                let bits = u32::take(input)?;
                let set = [$(Self::$flag),*].into_iter().zip(0..).filter(|(_, bit)| bits >> bit & 1 == 1);
                Some(set.fold(Self::empty(), |all, (flag, _)| all | flag))
            }
        }
    )*};
}

pub(super) use {codes_or_traps, flags};
