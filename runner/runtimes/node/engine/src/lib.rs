//! QuickJS as a WASI command, with the system calls that Node's modules are written on.
//!
//! It is run in two ways. With [`PRELOAD`] as its first argument it takes in scripts, and the
//! runner then keeps a snapshot of its memory. Otherwise it starts the server. Nothing that is
//! preloaded may keep a WASI handle, a variable or random state: each instance has its own.
//! The same goes for a package's libraries, which [`prepare`] loads into a memory of that package's.
//!
//! `js/host.ts` declares what the scripts can call.

mod address;
mod browser;
mod buffer;
mod bytes;
mod code;
mod files;
mod http;
mod modules;
mod path;
mod sockets;
mod stdio;
mod system;
mod tls;
mod unicode;
mod wait;
mod zone;

use std::cell::OnceCell;

use common::memory::Readiness;
use rquickjs::function::Func;
use rquickjs::{CatchResultExt, Context, Ctx, Function, Object, Result, Runtime, Value};

const PRELOAD: &str = "runner:preload";

/// What our own script is called in stacks, where libraries pass over all that begins so.
const RUNTIME_FILE: &str = "node:internal/runner";

/// How much of its stack QuickJS may use before it throws a `RangeError`. The recipe gives it
/// more than this, and the runner allows the machine's own stack to grow in proportion.
const STACK_LIMIT: usize = 7 << 19;

thread_local! {
    static CONTEXT: OnceCell<Context> = const { OnceCell::new() };
}

struct Command;

wasip2::cli::command::export!(Command);

impl wasip2::exports::cli::run::Guest for Command {
    fn run() -> std::result::Result<(), ()> {
        let context = CONTEXT.with(|context| context.get_or_init(new_context).clone());
        context.with(|ctx| {
            let outcome = run(&ctx, wasip2::cli::environment::get_arguments());
            outcome.catch(&ctx).map_err(|error| {
                common::stdio::write(common::stdio::STDERR, format!("{error}\n").as_bytes());
            })
        })
    }
}

#[unsafe(export_name = "runner:runtime/memory#prepare")]
extern "C" fn prepare_memory() -> &'static [usize; 3] {
    prepare().into_result()
}

fn prepare() -> Readiness {
    let context = CONTEXT.with(|context| context.get_or_init(new_context).clone());
    let readiness = context.with(|ctx| -> Result<Readiness> {
        let arguments = wasip2::cli::environment::get_arguments();
        let readiness: Value = hook(&ctx, "prepare")?.call((arguments,))?;
        Ok(match readiness.get::<String>().as_deref() {
            Ok("later") => Readiness::Later,
            Ok(_) => Readiness::Never,
            Err(_) => {
                Readiness::Ready { unset_variables: readiness.get::<Vec<String>>()?.join("\n") }
            }
        })
    });
    readiness.unwrap_or(Readiness::Never)
}

fn new_context() -> Context {
    let runtime = Runtime::new().expect("there is memory for a runtime");
    runtime.set_max_stack_size(STACK_LIMIT);
    runtime.set_loader(modules::Hooks, modules::Hooks);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(code::report_rejection)));
    Context::full(&runtime).expect("there is memory for a context")
}

/// The arguments of a preload are pairs of a name and a script. The very first is the runtime.
fn run(ctx: &Ctx<'_>, arguments: Vec<String>) -> Result<()> {
    if arguments.first().is_none_or(|first| first != PRELOAD) {
        rand::rng().reseed().expect("WASI has random numbers");
        return hook(ctx, "main")?.call((arguments,));
    }
    for [name, source] in arguments[1..].as_chunks().0 {
        if ctx.userdata::<Host<'_>>().is_some() {
            hook(ctx, "preload")?.call::<_, ()>((name, source))?;
        } else {
            boot(ctx, source)?;
        }
    }
    hook(ctx, "preloaded")?.call::<_, ()>(())?;
    ctx.run_gc();
    Ok(())
}

/// The object through which the scripts call us, and on whose `hooks` we call them.
#[derive(rquickjs::JsLifetime)]
struct Host<'js>(Object<'js>);

fn boot<'js>(ctx: &Ctx<'js>, source: &str) -> Result<()> {
    let host = Object::new(ctx.clone())?;
    host.set("createCompression", Func::from(|ctx: Ctx<'js>| compression::create(&ctx)))?;
    host.set("createCrypto", Func::from(|ctx: Ctx<'js>| crypto::create(&ctx)))?;
    host.set("createSqlite", Func::from(|ctx: Ctx<'js>| sqlite::create(&ctx)))?;
    host.set("createWebAssembly", Func::from(|ctx: Ctx<'js>| webassembly::create(&ctx)))?;
    address::add(&host)?;
    browser::add(&host)?;
    buffer::add(&host)?;
    code::add(&host)?;
    files::add(&host)?;
    http::add(&host)?;
    modules::add(&host)?;
    path::add(&host)?;
    sockets::add(&host)?;
    stdio::add(&host)?;
    system::add(&host)?;
    tls::add(&host)?;
    unicode::add(&host)?;
    wait::add(&host)?;
    zone::add(&host)?;
    ctx.store_userdata(Host(host.clone())).expect("nothing else is using the user data");
    let bytecode = code::compile(ctx, RUNTIME_FILE, source.as_bytes(), code::KEEP_NOTHING)?;
    code::evaluate(ctx, &bytecode)?.get::<Function>()?.call((host,))
}

fn hook<'js>(ctx: &Ctx<'js>, name: &str) -> Result<Function<'js>> {
    let host = ctx.userdata::<Host<'js>>().expect("the runtime has been preloaded");
    host.0.get::<_, Object>("hooks")?.get(name)
}
