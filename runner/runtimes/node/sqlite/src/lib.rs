//! The runtimes' SQLite, as calls from JavaScript.
//!
//! It keeps SQLite's objects from being used once they are gone, and converts values. What
//! `node:sqlite` and better-sqlite3 make of it is in the scripts, for which
//! `js/bindings/sqlite/native.ts` declares it.

mod backup;
mod callbacks;
mod connection;
mod functions;
mod resource;
mod rows;
mod session;
mod statement;
mod system;
mod tables;
mod values;

use rquickjs::function::Func;
use rquickjs::{Ctx, Object, Result};

pub fn create<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let object = Object::new(ctx.clone())?;
    macro_rules! export {
        ($($name:literal => $function:path,)*) => { $(object.set($name, Func::from($function))?;)* };
    }
    export! {
        "describeStatus" => connection::describe_status,
        "open" => connection::open,
        "close" => connection::close,
        "configure" => connection::configure,
        "limit" => connection::limit,
        "setBusyTimeout" => connection::set_busy_timeout,
        "isInTransaction" => connection::is_in_transaction,
        "fileName" => connection::file_name,
        "serialize" => connection::serialize,
        "deserialize" => connection::deserialize,
        "release" => resource::release,
        "isAlive" => resource::is_alive,
        "execute" => statement::execute,
        "prepare" => statement::prepare,
        "parameterNames" => statement::parameter_names,
        "columns" => statement::columns,
        "isReadOnly" => statement::is_read_only,
        "sourceSql" => statement::source_sql,
        "expandedSql" => statement::expanded_sql,
        "bind" => statement::bind,
        "reset" => statement::reset,
        "run" => statement::run,
        "step" => statement::step,
        "all" => statement::all,
        "addFunction" => functions::add_function,
        "addAggregate" => functions::add_aggregate,
        "setAuthorizer" => functions::set_authorizer,
        "addTableModule" => tables::add_module,
        "startSession" => session::start,
        "changeset" => session::changeset,
        "applyChangeset" => session::apply,
        "startBackup" => backup::start,
        "stepBackup" => backup::step,
    }
    Ok(object)
}

/// Makes a type a class whose objects the scripts only hand back to us.
macro_rules! opaque_class {
    ($type:ident) => {
        // SAFETY: `'js` is its only lifetime.
        unsafe impl<'js> rquickjs::JsLifetime<'js> for $type<'js> {
            type Changed<'to> = $type<'to>;
        }

        impl<'js> rquickjs::class::JsClass<'js> for $type<'js> {
            const NAME: &'static str = stringify!($type);
            type Mutable = rquickjs::class::Readable;

            fn constructor(
                _: &rquickjs::Ctx<'js>,
            ) -> rquickjs::Result<Option<rquickjs::Constructor<'js>>> {
                Ok(None)
            }
        }
    };
}
use opaque_class;
