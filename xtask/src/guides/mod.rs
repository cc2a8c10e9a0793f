//! `cargo xtask guides`: follows each guide, in a home folder of its own.

mod page;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use self::page::Step;
use crate::shell::{Run, both, command, put_on_path, root, target_dir};
use crate::{http, node, prerequisites, python};

/// The port that the guides name. A free one takes its place.
const PORT: &str = "8080";

/// Runs `$1` where the last command left off: in its folder, with its variables and its `$?`.
/// That state is replaced whole, since a command that was started with `&` may be reading it.
const RESUME: &str = r#"exec 2>&1
source "$GUIDE_STATE"
eval "$1"
status=$?
{ export -p; printf 'cd %q; (exit %d)\n' "$PWD" $status; } > "$GUIDE_STATE.new"
mv "$GUIDE_STATE.new" "$GUIDE_STATE"
exit $status"#;

/// A reader's terminal.
struct Terminal {
    /// What was started with `&`, each with its line.
    jobs: Vec<(String, Child)>,
    home: TempDir,
    runner: PathBuf,
    port: String,
    /// The process whose network namespace commands run in, once the guide has gone offline.
    namespace: Option<u32>,
}

/// Only the guides whose names have `filter` in them.
pub(crate) fn run(filter: &str) -> Result<()> {
    prerequisites::ensure()?;
    let runner = crate::build_runner(false)?;
    both(|| node::build(&runner), || python::build(&runner))?;
    let mut pages = Vec::new();
    for entry in fs::read_dir(root().join("docs/guides"))? {
        pages.push(entry?.path());
    }
    pages.retain(|page| page.file_name().unwrap_or_default().to_string_lossy().contains(filter));
    pages.sort();
    ensure!(!pages.is_empty(), "no guide has `{filter}` in its name");
    let follow_all = |pages: &[PathBuf]| {
        pages
            .iter()
            .try_for_each(|page| follow(page, &runner).with_context(|| page.display().to_string()))
    };
    let (first, second) = pages.split_at(pages.len() / 2);
    both(|| follow_all(first), || follow_all(second)).map(drop)
}

fn follow(page: &Path, runner: &Path) -> Result<()> {
    let (steps, mut terminal) = (page::steps(&fs::read_to_string(page)?)?, Terminal::new(runner)?);
    let mut count = 0;
    for (index, step) in steps.iter().enumerate() {
        match step {
            Step::Listing { path, content } => {
                let source = fs::read_to_string(root().join(path))?;
                ensure!(source.contains(content), "its listing is not in {path}");
            }
            Step::GoOffline => terminal.go_offline()?,
            Step::Save { path, content } => terminal.save(path, content)?,
            Step::Run { line, shown } => {
                let may_fail = steps.get(index + 1).is_some_and(Step::shows_status);
                terminal.run(line, shown, may_fail).with_context(|| format!("$ {line}"))?;
                count += 1;
            }
        }
    }
    ensure!(count > 0, "it has no command");
    println!("ok: the {count} commands of {}", page.file_name().unwrap_or_default().display());
    Ok(())
}

impl Terminal {
    /// It starts with the runtimes built and compiled, which would take minutes for each guide.
    fn new(runner: &Path) -> Result<Self> {
        let home = tempfile::tempdir()?;
        fs::write(home.path().join(".state"), "")?;
        let data = home.path().join(".local/share/wasi-mcp-runner");
        let cache = home.path().join(".cache/wasi-mcp-runner");
        for (kept, folder) in
            [("data/runtimes-v1", &data), ("data/cache-key-v1", &data), ("cache/entries", &cache)]
        {
            fs::create_dir_all(folder)?;
            command("cp").arg("-a").arg(node::home().join(kept)).arg(folder).run()?;
        }
        let port = http::free_port()?.to_string();
        Ok(Self { jobs: Vec::new(), home, runner: runner.into(), port, namespace: None })
    }

    /// For running other people's servers natively.
    fn go_offline(&mut self) -> Result<()> {
        let mut holder = node::isolated("sh");
        holder.args(["-c", "ip link set lo up && echo && exec sleep infinity"]);
        let mut holder = holder.stdout(Stdio::piped()).spawn()?;
        holder
            .stdout
            .take()
            .context("it is piped")?
            .read_exact(&mut [0])
            .context("making a network namespace")?;
        self.namespace = Some(holder.id());
        self.jobs.push((String::new(), holder));
        Ok(())
    }

    fn save(&self, path: &str, content: &str) -> Result<()> {
        let folder = self.shell("pwd")?.read()?;
        let path = match path.strip_prefix("~/") {
            Some(in_home) => self.home.path().join(in_home),
            None => Path::new(&folder).join(path),
        };
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        Ok(fs::write(path, self.localize(content))?)
    }

    fn run(&mut self, line: &str, shown: &[String], may_fail: bool) -> Result<()> {
        let line = self.localize(line);
        if let Some(job) = line.strip_suffix('&') {
            let child = self.shell(&format!("exec {job}"))?.stdout(Stdio::null()).spawn()?;
            self.jobs.push((job.into(), child));
            return Ok(());
        } else if let Some(word) = line.strip_prefix("kill %?") {
            // Each command has a shell of its own, which knows no jobs.
            let job = self.jobs.iter().find(|(line, _)| line.contains(word));
            return command("kill")
                .arg(job.context("there is no such job")?.1.id().to_string())
                .run();
        }
        let output = self.shell(&line)?.output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        ensure!(output.status.success() || may_fail, "it failed, and printed:\n{printed}");
        let shown: Vec<_> = shown.iter().map(|line| self.localize(line)).collect();
        ensure!(page::agrees(&shown, &printed), "it printed:\n{printed}");
        Ok(())
    }

    /// The guides are written for a user whose home is `/home/me`.
    fn localize(&self, text: &str) -> String {
        text.replace("/home/me", &self.home.path().to_string_lossy()).replace(PORT, &self.port)
    }

    fn shell(&self, line: &str) -> Result<Command> {
        let mut bash = command(if self.namespace.is_some() { "nsenter" } else { "bash" });
        if let Some(holder) = self.namespace {
            bash.args([
                &format!("--target={holder}"),
                "--user",
                "--net",
                "--preserve-credentials",
                "bash",
            ]);
        }
        bash.args(["-c", RESUME, "bash", line]).current_dir(&self.home).stdin(Stdio::null());
        bash.env("GUIDE_STATE", self.home.path().join(".state"));
        put_on_path(&mut bash, &self.runner)?;
        for (name, _) in env::vars().filter(|(name, _)| name.starts_with("XDG_")) {
            bash.env_remove(name);
        }
        // The package managers keep the real user's settings and downloads.
        let real = env::home_dir().context("there is no home folder")?;
        for (name, usual) in [
            ("CARGO_HOME", ".cargo"),
            ("RUSTUP_HOME", ".rustup"),
            ("UV_CACHE_DIR", ".cache/uv"),
            ("npm_config_cache", ".npm"),
            ("npm_config_userconfig", ".npmrc"),
        ] {
            bash.env(name, env::var_os(name).unwrap_or(real.join(usual).into()));
        }
        bash.env("HOME", self.home.path()).env("CARGO_TARGET_DIR", target_dir().join("guides"));
        Ok(bash)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        for (_, job) in &mut self.jobs {
            let _ = job.kill().and_then(|()| job.wait());
        }
    }
}
