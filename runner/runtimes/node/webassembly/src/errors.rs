//! Failures, as the errors that scripts expect.

use rquickjs::{Ctx, Error, Exception, Function, JsLifetime, Result};
use wasmi::TrapCode;
use wasmi::errors::{ErrorKind, InstantiationError};

/// The classes that the scripts define.
#[derive(Clone, Copy)]
pub(crate) enum Failure {
    Compile,
    Link,
    Runtime,
    Unsupported,
}

#[derive(JsLifetime)]
struct Maker<'js>(Function<'js>);

pub(crate) fn set_maker<'js>(ctx: Ctx<'js>, maker: Function<'js>) -> Result<()> {
    let stored = ctx.store_userdata(Maker(maker)).map(drop);
    stored.map_err(|_| Exception::throw_internal(&ctx, "the user data is in use"))
}

pub(crate) fn throw<'js>(ctx: &Ctx<'js>, failure: Failure, message: &str) -> Error {
    let kind = match failure {
        Failure::Compile => "compile",
        Failure::Link => "link",
        Failure::Runtime => "runtime",
        Failure::Unsupported => "unsupported",
    };
    let Some(maker) = ctx.userdata::<Maker<'js>>().map(|maker| maker.0.clone()) else {
        return Exception::throw_message(ctx, message);
    };
    maker.call((kind, message)).map_or_else(|error| error, |made| ctx.throw(made))
}

/// Carries a JavaScript exception through WebAssembly's frames. The exception stays with QuickJS.
pub(crate) fn unwind(ctx: &Ctx<'_>, error: Error) -> wasmi::Error {
    if !error.is_exception() {
        Exception::throw_type(ctx, &error.to_string());
    }
    // Nothing else gives an exit status.
    wasmi::Error::i32_exit(1)
}

/// Throws for a call or an instantiation that failed.
pub(crate) fn rethrow(ctx: &Ctx<'_>, error: &wasmi::Error) -> Error {
    if let Some(trap) = error.as_trap_code() {
        return throw_trap(ctx, trap);
    }
    match error.kind() {
        ErrorKind::I32ExitStatus(_) => Error::Exception,
        ErrorKind::Instantiation(InstantiationError::ElementSegmentDoesNotFit { .. }) => {
            throw_trap(ctx, TrapCode::TableOutOfBounds)
        }
        ErrorKind::Instantiation(
            InstantiationError::FailedToInstantiateMemory(_)
            | InstantiationError::FailedToInstantiateTable(_),
        ) => throw_trap(ctx, TrapCode::OutOfSystemMemory),
        ErrorKind::Instantiation(_) => throw(ctx, Failure::Link, &error.to_string()),
        // A function is translated when it is first called, and a valid one may be too large.
        ErrorKind::Translation(_) | ErrorKind::Ir(_) | ErrorKind::ImplementationLimits(_) => {
            throw(ctx, Failure::Unsupported, &format!("WebAssembly of this size ({error})"))
        }
        _ => throw(ctx, Failure::Runtime, &error.to_string()),
    }
}

/// In V8's words, as far as wasmi tells the same traps apart.
fn throw_trap(ctx: &Ctx<'_>, trap: TrapCode) -> Error {
    let message = match trap {
        TrapCode::StackOverflow => {
            return Exception::throw_range(ctx, "Maximum call stack size exceeded");
        }
        TrapCode::OutOfSystemMemory => return Exception::throw_range(ctx, "Out of memory"),
        TrapCode::UnreachableCodeReached => "unreachable",
        TrapCode::MemoryOutOfBounds => "memory access out of bounds",
        TrapCode::TableOutOfBounds => "table index is out of bounds",
        TrapCode::IndirectCallToNull | TrapCode::BadSignature => {
            "null function or function signature mismatch"
        }
        TrapCode::IntegerDivisionByZero => "divide by zero",
        TrapCode::IntegerOverflow => "divide result unrepresentable",
        TrapCode::BadConversionToInteger => "float unrepresentable in integer range",
        other => other.trap_message(),
    };
    throw(ctx, Failure::Runtime, message)
}
