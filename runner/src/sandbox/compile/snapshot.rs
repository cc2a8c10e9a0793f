//! Runs a component ahead of time, and makes a new one that begins where it ended.

use wasmtime::component::{Lift, WasmList};
use wasmtime_wizer::{ComponentInstanceState, Wizer};

use super::bare::{self, BuildError, Finished};
use crate::sandbox::Tree;

/// The component gets `args`, `trees` to read, and no environment or network. Blocks for many seconds.
pub(crate) fn snapshot(
    wasm: &[u8],
    args: &[String],
    trees: &[Tree],
) -> Result<Vec<u8>, BuildError> {
    bare::with_log(async |log| {
        let wizer = Wizer::new();
        let (context, instrumented) = wizer.instrument_component(wasm)?;
        let mut finished = bare::run(&instrumented, args, trees, None, log).await?;
        wizer.snapshot_component(&context, &mut finished).await
    })
}

impl Finished {
    /// Calls one of the functions that Wizer has added to read the state.
    async fn read<T: Lift + 'static>(&mut self, interface: &str, name: &str) -> T {
        const ADDED: &str = "Wizer asks only for what it has added";
        let Self { store, instance } = self;
        let interface = instance.get_export_index(&mut *store, None, interface).expect(ADDED);
        let index = instance.get_export_index(&mut *store, Some(&interface), name).expect(ADDED);
        let function = instance.get_typed_func::<(), (T,)>(&mut *store, index).expect(ADDED);
        function.call_async(store, ()).await.expect(ADDED).0
    }
}

impl ComponentInstanceState for Finished {
    async fn call_func_ret_list_u8(
        &mut self,
        interface: &str,
        name: &str,
        contents: impl FnOnce(&[u8]) + Send,
    ) {
        let memory: WasmList<u8> = self.read(interface, name).await;
        contents(memory.as_le_slice(&self.store));
    }

    async fn call_func_ret_s32(&mut self, interface: &str, name: &str) -> i32 {
        self.read(interface, name).await
    }

    async fn call_func_ret_s64(&mut self, interface: &str, name: &str) -> i64 {
        self.read(interface, name).await
    }

    async fn call_func_ret_f32(&mut self, interface: &str, name: &str) -> u32 {
        self.read::<f32>(interface, name).await.to_bits()
    }

    async fn call_func_ret_f64(&mut self, interface: &str, name: &str) -> u64 {
        self.read::<f64>(interface, name).await.to_bits()
    }
}
