//! Gets a panic's message and place to the caller.
//!
//! Natively the panic is caught. In WebAssembly it cannot be, so the hook answers the call itself
//! before the instance ends.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::Result;

thread_local! {
    static CURRENT: RefCell<Current> = RefCell::default();
}

#[derive(Default)]
struct Current {
    /// Empty between calls.
    id: String,
    is_tool: bool,
    panic: String,
}

pub(crate) fn install() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            earlier(info);
            let place = info.location().map(|it| format!(" at {it}")).unwrap_or_default();
            CURRENT.with_borrow_mut(|current| {
                current.panic = format!(
                    "The server panicked{place}: {}",
                    info.payload_as_str().unwrap_or("no message")
                );
                #[cfg(target_os = "wasi")]
                current.answer();
            });
        }));
    });
}

/// Names the request that the next [`catch`] is working on.
pub(crate) fn expect_reply(id: &str, is_tool: bool) {
    CURRENT.with_borrow_mut(|current| {
        current.id.push_str(id);
        current.is_tool = is_tool;
    });
}

pub(crate) fn catch(work: &mut dyn FnMut() -> Result<()>) -> Result<()> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    CURRENT.with_borrow_mut(|current| {
        current.id.clear();
        outcome.unwrap_or_else(|_| Err(std::mem::take(&mut current.panic).into()))
    })
}

#[cfg(target_os = "wasi")]
impl Current {
    fn answer(&self) {
        if self.id.is_empty() {
            return;
        }
        let (mut line, message) =
            (crate::json::Text::default(), format!("{}\nIts state was lost.", self.panic));
        line.raw(r#"{"jsonrpc":"2.0","id":"#).raw(&self.id);
        match self.is_tool {
            true => line
                .raw(r#","result":{"resultType":"complete","isError":true,"content":"#)
                .list([&*message], crate::content::write_text),
            false => line.raw(r#","error":{"code":-32603,"message":"#).string(&message),
        };
        let _ =
            crate::wire::host::write_all(&wasip2::cli::stdout::get_stdout(), &line.raw("}}\n").0);
    }
}
