//! Runs a guest as a command: its streams are the user's, and no deadline applies.

use std::future::poll_fn;
use std::io::{self, IsTerminal, Read, Write};
use std::task::Poll;

use bytes::Bytes;

use crate::grants::{Lacked, Secrets};
use crate::guest::Spec;
use crate::packages::{Packages, Progress};
use crate::pipe::{Reader, Writer};
use crate::sandbox::{Engine, Mode, News, Process, Program, Threads};
use crate::store::Cache;
use crate::supervisor::Exit;
use crate::text::Lines;
use crate::units::KIB;
use crate::{packages, platform};

const PIECE: usize = 64 * KIB;

/// A guest that is ready to be run, any number of times.
pub(crate) struct TerminalCommand(Program);

pub(crate) struct Ended {
    pub exit: Exit,
    pub lacked: Lacked,
}

/// One of the user's streams, which gets no secret.
///
/// A `Scrubber` will not do. It holds back the end of every line, so that a guest learns nothing from the wait.
struct Masked<'a, W> {
    out: W,
    secrets: &'a Secrets,
    /// It may be the beginning of a secret. Nothing else waits, since it may be a prompt.
    held: Vec<u8>,
}

impl<'a, W: Write> Masked<'a, W> {
    fn new(out: W, secrets: &'a Secrets) -> Self {
        Self { out, secrets, held: Vec::new() }
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.held.extend(bytes);
        let mut masked = Vec::new();
        for chunk in self.held.utf8_chunks() {
            masked.extend([self.secrets.mask(chunk.valid()).as_bytes(), chunk.invalid()].concat());
        }
        let beginnings = self
            .secrets
            .spellings()
            .iter()
            .flat_map(|secret| (1..secret.len()).map(|len| &secret.as_bytes()[..len]));
        let doubtful =
            beginnings.filter(|beginning| masked.ends_with(beginning)).map(<[u8]>::len).max();
        self.held = masked.split_off(masked.len() - doubtful.unwrap_or(0));
        self.out.write_all(&masked)?;
        self.out.flush()
    }

    fn finish(mut self) -> io::Result<()> {
        self.out.write_all(&self.held)?;
        self.out.flush()
    }
}

impl TerminalCommand {
    /// Blocks.
    pub(crate) fn load(
        spec: &Spec,
        packages: &Packages,
        cache: Option<Cache>,
        progress: Progress<'_>,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let image = packages.image(&spec.source, cache.as_ref(), progress)?;
        spec.check_pin(&image.binary)?;
        platform::raise_file_limit();
        let program = Engine::new(Mode::Serve, cache)?.load(&image);
        Ok(Self(program.map_err(packages::Error::unloadable(&image.file))?))
    }

    /// `on_news` is told what the sandbox has denied, and what the user must see. Without
    /// `takes_input` the guest's stdin is empty, and the user's is left for later questions.
    pub(crate) async fn run(
        &self,
        spec: &Spec,
        takes_input: bool,
        mut on_news: impl FnMut(&News),
    ) -> io::Result<Ended> {
        let mut process = Process::new(&self.0, &spec.sandbox, Some(&mut Threads::default()));
        if takes_input {
            let input = process.stdin.clone();
            std::thread::Builder::new().name("stdin".into()).spawn(move || feed(&input))?;
        } else {
            process.stdin.close();
        }
        let secrets = &spec.sandbox.grants.secrets;
        let mut out = Masked::new(Lines::new(io::stdout(), io::stdout().is_terminal()), secrets);
        let mut errors = Masked::new(Lines::new(io::stderr(), io::stderr().is_terminal()), secrets);
        let exit = poll_fn(|cx| {
            let ending = process.poll(cx);
            let has_moved =
                copy(&process.stdout, &mut out, cx)? | copy(&process.stderr, &mut errors, cx)?;
            if let Some(news) = process.access_log.take() {
                on_news(&news);
            }
            if has_moved {
                cx.waker().wake_by_ref();
                return Poll::Pending;
            }
            ending.map(io::Result::Ok)
        });
        let exit = exit.await?;
        out.finish()?;
        errors.finish()?;
        let lacked = process.access_log.lacked(exit != Exit::Status(0));
        Ok(Ended { exit, lacked: lacked.fit_to_show(secrets) })
    }
}

/// Returns whether there was anything.
fn copy(
    from: &Reader,
    to: &mut Masked<'_, impl Write>,
    cx: &std::task::Context<'_>,
) -> io::Result<bool> {
    let Poll::Ready(Ok(bytes)) = from.poll_read(cx, PIECE) else { return Ok(false) };
    to.write(&bytes)?;
    Ok(true)
}

/// Blocks, and reads no more than the guest has room for.
fn feed(guest: &Writer) {
    let mut buffer = vec![0; PIECE];
    while futures::executor::block_on(poll_fn(|cx| guest.poll_ready(cx))).is_ok()
        && let Ok(len @ 1..) = io::stdin().read(&mut buffer)
        && guest.write(Bytes::copy_from_slice(&buffer[..len])).is_ok()
    {}
    guest.close();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_wherever_it_is_split_and_a_prompt_does_not_wait() {
        let mut secrets = Secrets::default();
        secrets.add("hunter2-thé-hun");
        let text = "key hunter2-thé-hun, code: ".as_bytes();
        for at in 0..text.len() {
            let mut masked = Masked::new(Vec::new(), &secrets);
            masked.write(&text[..at]).unwrap();
            masked.write(&text[at..]).unwrap();
            assert_eq!(masked.out, b"key [secret], code: ");
        }
    }
}
