//! The host's side of `runner:host/artifacts`.

use std::time::UNIX_EPOCH;

use wasmtime::Result;
use wasmtime::component::{Resource, ResourceTable};

use self::artifacts::Link;
pub(super) use self::bindings::runner::host::artifacts;
use crate::sandbox::Storage;
use crate::store::artifact::{About, Artifact, ArtifactId, Upload};

mod bindings {
    macro_rules! bind {
        ($path:tt) => {
            wasmtime::component::bindgen!({
                path: $path,
                world: "imports",
                imports: { default: async | trappable },
                with: { "runner:host/artifacts.writer": super::Writer },
            });
        };
    }
    include!(concat!(env!("OUT_DIR"), "/runner-host.rs"));
}

/// Each holds a thread and up to three writes.
const MAX_WRITERS: usize = 4;

/// The resource behind a guest's `writer`.
#[expect(unreachable_pub, reason = "the generated bindings re-export it")]
pub struct Writer(State);

enum State {
    Uploading(Upload),
    Discarding(Artifact),
    Failed(String),
}

/// All of a store that a guest's calls on artifacts can reach.
pub(super) struct ArtifactsView<'a> {
    pub storage: &'a Storage,
    pub open_writers: &'a mut usize,
    pub table: &'a mut ResourceTable,
}

impl artifacts::HostWriter for ArtifactsView<'_> {
    async fn create(
        &mut self,
        name: String,
        media_type: String,
    ) -> Result<Result<Resource<Writer>, String>> {
        if *self.open_writers == MAX_WRITERS {
            return Ok(Err(format!("at most {MAX_WRITERS} artifacts can be written at a time")));
        }
        let about = About::new(&name, &media_type, false);
        let state = match self.storage {
            Storage::Store(store) => State::Uploading(Upload::new(store.clone(), about)),
            Storage::Discard => State::Discarding(Artifact {
                id: ArtifactId::new(UNIX_EPOCH, 0),
                about,
                size: 0,
                path: "discarded".into(),
                is_local: true,
            }),
        };
        *self.open_writers += 1;
        Ok(Ok(self.table.push(Writer(state))?))
    }

    async fn write(
        &mut self,
        writer: Resource<Writer>,
        bytes: Vec<u8>,
    ) -> Result<Result<(), String>> {
        let Writer(state) = self.table.get_mut(&writer)?;
        let accepted = match state {
            State::Uploading(upload) => upload.write(bytes).await,
            State::Discarding(artifact) => {
                artifact.size += bytes.len() as u64;
                true
            }
            State::Failed(_) => false,
        };
        if accepted {
            return Ok(Ok(()));
        }
        let failed = std::mem::replace(state, State::Failed(String::new()));
        let reason = failed.finish().await.err().unwrap_or_default();
        *state = State::Failed(reason.clone());
        Ok(Err(reason))
    }

    async fn finish(&mut self, writer: Resource<Writer>) -> Result<Result<Link, String>> {
        let Writer(state) = self.table.delete(writer)?;
        *self.open_writers -= 1;
        Ok(state.finish().await.map(|artifact| Link {
            uri: artifact.id.uri(),
            description: artifact.directions(),
            size: artifact.size,
            name: artifact.about.name,
            media_type: artifact.about.media_type,
        }))
    }

    async fn drop(&mut self, writer: Resource<Writer>) -> Result<()> {
        if let Writer(State::Uploading(upload)) = self.table.delete(writer)? {
            upload.discard().await;
        }
        *self.open_writers -= 1;
        Ok(())
    }
}

impl State {
    async fn finish(self) -> Result<Artifact, String> {
        match self {
            Self::Uploading(upload) => {
                upload.finish().await.map_err(|error| format!("cannot store the artifact: {error}"))
            }
            Self::Discarding(artifact) => Ok(artifact),
            Self::Failed(reason) => Err(reason),
        }
    }
}
