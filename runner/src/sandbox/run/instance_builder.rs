//! An instance from its store to its exit.

use std::sync::Arc;

use wasmtime::{Result, Store};
use wasmtime_wasi::I32Exit;
use wasmtime_wasi::p2::bindings::{Command, CommandPre};

use super::activity::Activity;
use super::recording::preamble;
use super::task::on_tick;
use crate::grants::Grants;
use crate::pipe::{self, pipe};
use crate::sandbox::compile::engine::{Code, Program};
use crate::sandbox::compile::saved_memory::{self, Extent, Place, SavedMemory};
use crate::sandbox::host::access_log::AccessLog;
use crate::sandbox::host::files::{Documents, Files, Mounts, Overwrites};
use crate::sandbox::host::journal::Journal;
use crate::sandbox::host::state::{Host, Runtime};
use crate::sandbox::host::stdio::{Input, Output};
use crate::sandbox::{Settings, Witness};
use crate::supervisor::{Exit, Stream};

/// All that an instance is made from.
pub(crate) struct InstanceBuilder {
    pub program: Program,
    pub settings: Settings,
    pub stdio: (Input, Output, Output),
    pub access_log: Arc<AccessLog>,
    pub overwrites: Arc<Overwrites>,
    pub documents: Arc<Documents>,
    pub has_own_thread: bool,
}

impl InstanceBuilder {
    /// `outputs` are its stdout and its stderr.
    pub(super) fn new(
        program: &Program,
        settings: &Settings,
        input: pipe::Reader,
        outputs: [&pipe::Writer; 2],
    ) -> Self {
        let activity = Arc::<Activity>::default();
        let is_preview1 = matches!(program.code, Code::Module(_));
        let output = |pipe: &pipe::Writer, stream| Output {
            pipe: pipe.clone(),
            stream,
            activity: activity.clone(),
            is_preview1,
        };
        let (stdout, stderr) =
            (output(outputs[0], Stream::Stdout), output(outputs[1], Stream::Stderr));
        Self {
            program: program.clone(),
            settings: settings.clone(),
            stdio: (Input { pipe: input, activity, is_preview1 }, stdout, stderr),
            access_log: AccessLog::new(settings.advice.clone(), settings.witness.clone()).into(),
            overwrites: Overwrites::new(settings.rescue_folder.clone()).into(),
            documents: Documents::new(settings.grants.browser.is_some()).into(),
            has_own_thread: false,
        }
    }

    /// Its folders are opened here, since even that can block.
    pub(crate) async fn run(self) -> Result<Exit> {
        #[cfg(test)]
        if let Some(main) = &self.settings.fake {
            return Ok(main(super::fake::Console::new(self.stdio.0, self.stdio.1)).await);
        }
        let package = self.settings.data.as_ref().zip(self.program.contents.as_ref());
        let name = &self.settings.name;
        let _claim = package.map(|(data, contents)| data.claim(name, contents)).transpose()?;
        if let Some((data, contents)) = package {
            let turn = Box::pin(data.turn_to_compile(&contents.cache_key)).await;
            self.stdio.0.activity.hold_until_read(turn);
        }
        let runtime = self.runtime();
        let zone = runtime.as_ref().and_then(|runtime| runtime.zone.clone());
        let saved = self.saved_memory(zone.is_some()).await;
        let store = &mut self.store(&self.settings, runtime, self.stdio.clone())?;
        if let Some(recorder) = self.settings.witness.as_ref().and_then(Witness::recorder) {
            match preamble(&self.program, &self.settings, zone.as_deref(), saved.as_ref()) {
                Ok(preamble) => recorder.start(preamble),
                Err(error) => tracing::warn!(guest = name, "cannot be recorded: {error}"),
            }
            store.data_mut().journal = Some(Journal::recording(recorder.clone()));
        }
        self.run_in(store, saved).await
    }

    pub(super) fn own_store(&self) -> Result<Store<Host>> {
        self.store(&self.settings, self.runtime(), self.stdio.clone())
    }

    pub(super) async fn run_in(
        &self,
        store: &mut Store<Host>,
        saved: Option<SavedMemory>,
    ) -> Result<Exit> {
        let ended = match &self.program.code {
            Code::Component(command) => run_component(command, store, saved).await,
            Code::Module(module) => run_module(module, store).await,
        };
        let status = |error: &wasmtime::Error| error.downcast_ref().map(|I32Exit(status)| *status);
        if !matches!(ended, Ok(Exit::Status(0))) && ended.as_ref().err().and_then(status) != Some(0)
        {
            // Dropping the store closes its files, which must not pass for having finished them.
            self.overwrites.interrupt();
        }
        ended.map_err(|error| store.data().budget.explain(error))
    }

    fn runtime(&self) -> Option<Runtime> {
        let Code::Component(command) = &self.program.code else { return None };
        let is_runtime = saved_memory::is_runtime(command.instance_pre().component());
        is_runtime.then(|| Runtime { zone: self.settings.machine_zone() })
    }

    fn store(
        &self,
        settings: &Settings,
        runtime: Option<Runtime>,
        stdio: (Input, Output, Output),
    ) -> Result<Store<Host>> {
        let Program { engine, contents, .. } = &self.program;
        let trees = contents.as_ref().map_or(&[][..], |contents| &contents.trees);
        let cache_key = contents.as_ref().map_or("", |contents| &contents.cache_key);
        let files = Files::new(
            Mounts::new(
                settings.data.as_ref().map(|data| (data, cache_key)),
                trees,
                &settings.grants,
            )?
            .with_sign_in(settings.sign_in.as_ref().map(|sign_in| &sign_in.folder))?,
            settings.grants.clone(),
            self.access_log.clone(),
            self.overwrites.clone(),
            self.documents.clone(),
            self.has_own_thread,
        );
        let log = self.access_log.clone();
        let mut store =
            Host::store(engine, contents.as_deref(), settings, runtime, stdio, log, files)?;
        if let Some(simulated) = settings.simulated {
            simulated.add_fuel(&mut store);
        } else {
            store.set_epoch_deadline(1);
            store.epoch_deadline_callback(|store| on_tick(&store.data().activity));
        }
        Ok(store)
    }

    /// A package's, which is made if it is missing. Without it, a start is only slower.
    async fn saved_memory(&self, has_zone: bool) -> Option<SavedMemory> {
        let Code::Component(command) = &self.program.code else { return None };
        let Settings { name: guest, data, grants, memory, .. } = &self.settings;
        let key = &self.program.contents.as_ref()?.cache_key;
        for extent in [Extent::Full, Extent::Basic] {
            let place = Place::new(data.as_ref()?, key, extent, grants.home.clone())?;
            let saved = match place.open() {
                Some(saved) => saved,
                None => Box::pin(self.save_memory(command, &place, extent)).await.unwrap_or_else(
                    |error| {
                        let cause = error.root_cause();
                        tracing::warn!(
                            guest,
                            "will be slow to start: its memory was not saved ({cause})"
                        );
                        None
                    },
                )?,
            };
            if saved.len() < *memory && saved.suits(grants, has_zone) {
                return Some(saved);
            }
        }
        None
    }

    async fn save_memory(
        &self,
        command: &CommandPre<Host>,
        place: &Place,
        extent: Extent,
    ) -> Result<Option<SavedMemory>> {
        let _turn = place.take_turn().await;
        if let Some(saved) = place.open() {
            return Ok(Some(saved));
        }
        let grants = Grants {
            // What is hidden in a local package is hidden from this instance too.
            path_rules: self.settings.grants.path_rules.clone(),
            home: self.settings.grants.home.clone(),
            args: Vec::from_iter((extent == Extent::Basic).then(|| "basic".into())),
            ..Grants::default()
        };
        let ungranted = Settings { grants: grants.into(), ..self.settings.clone() };
        // The first request is waiting in the real stdin, and is not for this instance.
        let ((writer, no_input), (input, _, errors)) = (pipe(0), self.stdio.clone());
        writer.close();
        let stdio = (Input { pipe: no_input, ..input }, errors.clone(), errors);
        let store = &mut self.store(&ungranted, None, stdio)?;
        let instance = command.instance_pre().instantiate_async(&mut *store).await?;
        place.fill(store, instance).await
    }
}

async fn run_component(
    command: &CommandPre<Host>,
    store: &mut Store<Host>,
    saved: Option<SavedMemory>,
) -> Result<Exit> {
    let command = match saved {
        None => command.instantiate_async(&mut *store).await?,
        Some(saved) => {
            let instance = command.instance_pre().instantiate_async(&mut *store).await?;
            saved.restore(store, instance).await?;
            Command::new(&mut *store, &instance)?
        }
    };
    let failed = command.wasi_cli_run().call_run(store).await?.is_err();
    Ok(Exit::Status(failed.into()))
}

async fn run_module(module: &wasmtime::InstancePre<Host>, store: &mut Store<Host>) -> Result<Exit> {
    let instance = module.instantiate_async(&mut *store).await?;
    instance.get_typed_func::<(), ()>(&mut *store, "_start")?.call_async(store, ()).await?;
    Ok(Exit::Status(0))
}
