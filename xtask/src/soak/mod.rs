//! `cargo xtask soak`: a seeded mix of good and bad calls against the real binary, on both transports.

mod http;
mod job;
mod stdio;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::process::{Usage, usage};

/// How many times the runner's usage is looked at.
const SAMPLES: u64 = 20;

/// The guests in a folder of their own, and the runner to serve them.
struct Rig {
    folder: TempDir,
    runner: PathBuf,
    echo: Vec<u8>,
}

/// The runner's usage over time.
struct Levels {
    pid: u32,
    samples: Vec<Usage>,
}

/// Half of `calls` go to each transport.
pub(crate) fn run(calls: u64, seed: u64, release: bool) -> Result<()> {
    let built = crate::build_guests(&["echo", "test-guests"])?;
    let rig = Rig {
        folder: tempfile::tempdir()?,
        runner: crate::build_runner(release)?,
        echo: fs::read(built.join("echo.wasm"))?,
    };
    fs::create_dir(rig.folder.path().join("tools"))?;
    for name in job::UNRULY {
        fs::copy(built.join("unruly.wasm"), rig.folder.path().join(format!("tools/{name}.wasm")))?;
    }
    rig.reload(0)?;
    println!("soaking with seed {seed}");
    stdio::soak(&rig, calls / 2, seed)?.judge("stdio")?;
    http::soak(&rig, calls / 2, seed)?.judge("HTTP")
}

impl Rig {
    fn serve(&self) -> Command {
        let mut serve = crate::serve(&self.runner, self.folder.path());
        serve.arg(self.folder.path().join("tools")).args([
            "--watch",
            "--timeout",
            job::TIMEOUT,
            "--artifact-quota=50MB",
        ]);
        serve.args(["--for=spins", "--timeout", job::SPIN_TIMEOUT]).stderr(Stdio::null());
        serve
    }

    /// Replaces `echo` with one of two versions that differ in a comment.
    fn reload(&self, version: u64) -> Result<()> {
        let staged = tempfile::NamedTempFile::new_in(&self.folder)?;
        fs::write(
            &staged,
            [&self.echo[..], b"\0\x02\x01", &[b'a' + (version % 2) as u8]].concat(),
        )?;
        Ok(staged.persist(self.folder.path().join("tools/echo.wasm")).map(drop)?)
    }
}

impl Levels {
    fn sample(&mut self) -> Result<()> {
        self.samples.push(usage(self.pid)?);
        Ok(())
    }

    /// What is in flight comes and goes, so the least of the last quarter is held to the most of the second.
    fn judge(&self, transport: &str) -> Result<()> {
        let quarter = self.samples.len() / 4;
        type Measure = fn(&Usage) -> f64;
        let measures: [(_, Measure, _); 4] = [
            // A guest's memory never shrinks, and `echo` holds a 10 MB result twice.
            ("MiB resident", |it| it.resident_mib, 24.0),
            ("descriptors", |it| it.descriptors as f64, 4.0),
            ("threads", |it| it.threads as f64, 4.0),
            ("temporary files", |it| it.temporary_files as f64, 1.0),
        ];
        for (what, measure, slack) in measures {
            let series: Vec<f64> = self.samples.iter().map(measure).collect();
            let early = series[quarter..2 * quarter].iter().copied().fold(0.0, f64::max);
            let late = series[3 * quarter..].iter().copied().fold(f64::MAX, f64::min);
            println!("{transport}, {what}: {series:.0?}");
            ensure!(late <= early + slack, "{what} did not level off on {transport}");
        }
        Ok(())
    }
}
