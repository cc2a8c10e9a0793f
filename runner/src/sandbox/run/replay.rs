//! Runs a recording's own code again, with its journal for a host.

use std::io::{self, Write};
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use super::instance_builder::InstanceBuilder;
use super::process::exit_for;
use super::ticker::Ticker;
use crate::pipe::pipe;
use crate::recording::Recording;
use crate::sandbox::compile::saved_memory::SavedMemory;
use crate::sandbox::host::journal::{Journal, Replayer, Verdict};
use crate::sandbox::{Binary, Engine, Image, LoadError, Program, Settings, Simulated};
use crate::units::Elapsed;

/// Compiles the code that it carries, unless the cache has that. Blocks.
pub(crate) fn load_recorded(engine: &Engine, recording: &Recording) -> Result<Program, LoadError> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(&recording.code)?;
    let (binary, _) = Binary::read(file.path())?;
    engine.load(&Image { file: file.path().into(), binary, contents: None })
}

/// Nothing is waited for, so it takes as long as the guest computes, and at most `patience`. Blocks.
pub(crate) fn replay(
    program: &Program,
    recording: &Arc<Recording>,
    patience: Duration,
) -> io::Result<Verdict> {
    let header = &recording.header;
    let settings = Settings {
        memory: header.memory_limit,
        simulated: program.ticker.is_none().then(|| Simulated::new(0, u64::MAX)),
        ..Settings::new(&header.guest)
    };
    let replayer = Replayer::new(recording.clone());
    if replayer.has_nothing_to_do() {
        return Ok(replayer.verdict(None, String::new()));
    }
    let saved = SavedMemory::holding(&recording.saved_memory)?;
    let [(_, input), (output, _), (errors, _)] = [0; 3].map(pipe);
    let builder = InstanceBuilder::new(program, &settings, input, [&output, &errors]);
    let mut store = builder.own_store().map_err(io::Error::other)?;
    store.data_mut().journal = Some(Journal::replaying(replayer));

    let ended = {
        let _ticking = program.ticker.as_deref().map(Ticker::enter);
        let (mut guest, began) = (pin!(builder.run_in(&mut store, saved)), Instant::now());
        loop {
            match guest.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(ended) => break Some(ended),
                Poll::Pending if began.elapsed() > patience => break None,
                Poll::Pending => {}
            }
        }
    };
    let exit = match &ended {
        Some(Ok(exit)) => exit.to_string(),
        Some(Err(error)) => exit_for(error, settings.max_handles).to_string(),
        None => format!("was still computing after {}; see --max-time", Elapsed(patience)),
    };
    let replayer = store.into_data().journal.and_then(|journal| journal.into_replayer());
    let error = ended.as_ref().and_then(|ended| ended.as_ref().err());
    Ok(replayer.expect("it was put there above").verdict(error, exit))
}
