//! The native halves of the Node.js modules that come from wasm-rquickjs.
//!
//! That crate generates a whole runtime. We take only these files, by their private paths, which
//! is why its version is pinned exactly.

use rquickjs::{Ctx, Module, Object, Result};

macro_rules! borrow {
    ($($name:ident),*) => {
        $(
            #[allow(warnings, clippy::all, reason = "it is not our code")]
            mod $name {
                include!(concat!(env!("BORROWED_SOURCES"), "/", stringify!($name), ".rs"));
            }
        )*

        /// The exports of each native module, by its name.
        pub fn modules<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
            let modules = Object::new(ctx.clone())?;
            $(
                let name = stringify!($name);
                let (module, _) = Module::evaluate_def::<$name::js_native_module, _>(ctx.clone(), name)?;
                modules.set(name, module.namespace()?)?;
            )*
            Ok(modules)
        }
    };
}

borrow!(encoding, internal_binding_util, string_decoder, url, web_crypto, zlib);

/// What the borrowed files expect of the runtime that they were written for.
mod internal {
    use rquickjs::Ctx;

    pub(crate) fn node_package_deprecation_warning_seen(_: &Ctx<'_>, _: &str) -> bool {
        true
    }

    pub(crate) fn mark_node_package_deprecation_warning_seen(_: &Ctx<'_>, _: String) {}
}
