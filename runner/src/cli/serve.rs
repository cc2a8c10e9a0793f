//! `runner serve`.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use clap::Args;

use super::{Guests, Result};
use crate::config::{Changes, Plan, Role, Selection, Watch};
use crate::gateway::{Gateway, Wanted};
use crate::sandbox::Source;
use crate::supervisor::Spec;
use crate::{blocking, platform, transport};

#[derive(Args)]
pub(super) struct Serve {
    /// Reload guests and the configuration when their files change
    #[arg(long)]
    watch: bool,

    #[command(flatten)]
    pub guests: Guests,
}

impl Serve {
    pub(super) async fn run(self) -> Result<u8> {
        let stop = platform::shutdown_signal()?;
        let Guests { paths, no_prefix, options } = &self.guests;
        let Plan { specs, warnings, sources } = options.plan(Selection::All(paths))?;
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let changes = Changes::default();
        let watch = self.watch.then(|| Watch::new(&sources, &changes)).transpose()?;
        let guests =
            specs.into_iter().map(if self.watch { fingerprinted } else { Wanted::from }).collect();
        let gateway =
            options.start(guests, Role::Server { prefixed: !no_prefix, watches: self.watch })?;

        let platform::Stdio { input, output, restore: _restore } = platform::stdio()?;
        let stop = async {
            tokio::select! {
                () = stop => {}
                () = reload(Arc::new(self.guests), &gateway, watch, &changes) => {}
            }
        };
        transport::serve(gateway.clone(), input, output, stop).await?;
        Ok(0)
    }
}

/// Never returns.
async fn reload(
    guests: Arc<Guests>,
    gateway: &Arc<Gateway>,
    mut watch: Option<Watch>,
    changes: &Changes,
) {
    loop {
        changes.settled().await;
        let (guests, changes) = (guests.clone(), changes.clone());
        let planned = blocking::run(move || {
            let Plan { specs, warnings, sources } =
                guests.options.plan(Selection::Remaining(&guests.paths))?;
            warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
            // Watching first, so that a file that changes as it is read is read again.
            let watch = Watch::new(&sources, &changes).map_err(|error| error.to_string())?;
            Ok::<_, String>((watch, specs.into_iter().map(fingerprinted).collect()))
        });
        match planned.await {
            Ok((new, wanted)) => {
                watch.replace(new);
                gateway.reload(wanted);
            }
            Err(error) => tracing::error!("{error}; nothing was reloaded"),
        }
    }
}

/// Blocks, to read the file.
fn fingerprinted(spec: Spec) -> Wanted {
    let mut hasher = DefaultHasher::new();
    (&spec, Source::read(&spec.path).ok().map(|(source, _)| source.digest)).hash(&mut hasher);
    Wanted { spec, fingerprint: hasher.finish() }
}
