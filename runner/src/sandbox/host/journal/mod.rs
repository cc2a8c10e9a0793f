//! The one place that every call from a guest to the host passes, and where it is recorded or replayed.
//!
//! `Host` implements every interface itself, and hands each function on to whatever serves it. So
//! the compiler sees to it that none is left out. A guest's code does the same whenever it is given
//! the same, so those calls are all that a replay needs.

mod files;
mod http;
mod io;
mod preview1;
mod process;
mod replayer;
mod sockets;
mod system;
mod values;

pub(crate) use self::replayer::{Difference, Replayer, Verdict};
use self::values::Failure;
use crate::recording::wire::Wire;
use crate::recording::{Entry, Recorder};

pub(crate) struct Journal {
    mode: Mode,
    /// The arguments or the result at hand.
    spelled: Vec<u8>,
}

enum Mode {
    Recording(Recorder),
    Replaying(Box<Replayer>),
}

impl Journal {
    pub(crate) fn recording(recorder: Recorder) -> Box<Self> {
        Box::new(Self { mode: Mode::Recording(recorder), spelled: Vec::new() })
    }

    pub(crate) fn replaying(replayer: Replayer) -> Box<Self> {
        Box::new(Self { mode: Mode::Replaying(replayer.into()), spelled: Vec::new() })
    }

    pub(crate) fn into_replayer(self) -> Option<Replayer> {
        match self.mode {
            Mode::Replaying(replayer) => Some(*replayer),
            Mode::Recording(_) => None,
        }
    }

    /// In a replay it returns the result, and the host must do nothing.
    #[cold]
    fn begin<T: Wire, E: Failure>(
        &mut self,
        function: &str,
        put_arguments: &dyn Fn(&mut Vec<u8>),
    ) -> Option<Result<T, E>> {
        self.spelled.clear();
        put_arguments(&mut self.spelled);
        match &mut self.mode {
            Mode::Recording(recorder) => {
                recorder.add(&Entry::Call { function, arguments: &self.spelled });
                None
            }
            Mode::Replaying(replayer) => Some(replayer.answer(function, &self.spelled)),
        }
    }

    #[cold]
    fn end(&mut self, result: &impl Wire) {
        if let Mode::Recording(recorder) = &self.mode {
            self.spelled.clear();
            result.put(&mut self.spelled);
            recorder.add(&Entry::Return(&self.spelled));
        }
    }
}

/// Implements traits of the bindings for `Host`, by way of the journal.
///
/// `impl TRAIT as "NAME" by VIEW` hands each function to the same trait of `VIEW(host)`, and one that
/// ends with `= OWN` to that function instead. A block is copied as it is. A recording knows a
/// function as `NAME.function`, so neither name may change.
macro_rules! journaled {
    ($(impl $interface:path as $label:literal by $view:path { $($functions:tt)* })*) => {$(
        impl $interface for Host {
            journaled!(@each [$interface, $label, $view] $($functions)*);
        }
    )*};
    (@each $context:tt) => {};
    (@each $context:tt { $($plain:tt)* } $($rest:tt)*) => {
        $($plain)*
        journaled!(@each $context $($rest)*);
    };
    (@each $context:tt fn $name:ident $arguments:tt -> $result:ty $(= $own:path)?; $($rest:tt)*) => {
        journaled!(@one $context [] [] $name $arguments $result [$($own)?]);
        journaled!(@each $context $($rest)*);
    };
    (@each $context:tt async fn $name:ident $arguments:tt -> $result:ty $(= $own:path)?; $($rest:tt)*) => {
        journaled!(@one $context [async] [.await] $name $arguments $result [$($own)?]);
        journaled!(@each $context $($rest)*);
    };
    (@one [$interface:path, $label:literal, $view:path] [$($async:tt)*] [$($await:tt)*]
        $name:ident ($($argument:ident: $type:ty),*) $result:ty [$($own:path)?]
    ) => {
        $($async)* fn $name(&mut self, $($argument: $type),*) -> $result {
            if let Some(journal) = &mut self.journal
                && let Some(replayed) = journal.begin(
                    concat!($label, ".", stringify!($name)),
                    &|_out| { $($crate::recording::wire::Wire::put(&$argument, _out);)* },
                )
            {
                return replayed;
            }
            let result = journaled!(@call [$($own)?] $interface, $view, $name, self, $($argument),*) $($await)*;
            if let Some(journal) = &mut self.journal {
                journal.end(&result);
            }
            result
        }
    };
    (@call [] $interface:path, $view:path, $name:ident, $host:ident, $($argument:ident),*) => {
        <_ as $interface>::$name(&mut $view($host), $($argument),*)
    };
    (@call [$own:path] $interface:path, $view:path, $name:ident, $host:ident, $($argument:ident),*) => {
        $own($host, $($argument),*)
    };
}
use journaled;
