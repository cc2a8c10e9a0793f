//! `cargo xtask team`: a real issuer, the official clients, HAProxy, a collector and Kubernetes' API server.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::shell::{Run, both, command, find, python_in, root, target_dir};
use crate::{dist, interop, manual, node, python};

const ROTEL: &str = "rotel==0.0.1a15";

struct Script {
    runner: PathBuf,
    guests: PathBuf,
    work: PathBuf,
}

pub(crate) fn run() -> Result<()> {
    require(&["haproxy", "systemd-analyze", "etcd", "kube-apiserver", "kubectl"])?;
    let script = Script::prepare(false)?;
    interop::python(&script.work)?;
    script.step("clients").run()?;
    script.step("fetch-baked").run()?;
    script.step("manifests").run()
}

/// For the image that `cargo xtask dist` has written.
pub(crate) fn try_image() -> Result<()> {
    require(&["crane", "docker-registry", "systemd-analyze", "etcd", "kube-apiserver", "kubectl"])?;
    let image = target_dir().join("dist").join(dist::image_file());
    ensure!(image.exists(), "there is no {}; run `cargo xtask dist` first", image.display());
    let script = Script::prepare(false)?;
    script.step("fetch-baked").run()?;
    script.step("manifests").env("IMAGE", image).run()
}

/// With no `runner`, it builds one for release.
pub(crate) fn figures(runner: Option<&str>) -> Result<()> {
    require(&["wrk"])?;
    let mut script = Script::prepare(runner.is_none())?;
    if let Some(runner) = runner {
        script.runner = std::path::absolute(runner)?;
    }
    script.step("fetch-searched").run()?;
    let table = script.step("figures").read()?;
    println!("{table}");
    node::forget_data()?;
    manual::fill(&root().join("docs/teams.md"), "team figures", &(table + "\n"))
}

fn require(programs: &[&str]) -> Result<()> {
    for program in programs {
        find(program).with_context(|| format!("this needs `{program}` on the PATH"))?;
    }
    Ok(())
}

impl Script {
    fn prepare(is_release: bool) -> Result<Self> {
        let (guests, runner) = (crate::build_all_guests()?, crate::build_runner(is_release)?);
        let work = target_dir().join("interop");
        interop::typescript(&work)?;
        both(|| node::build(&runner), || python::build(&runner))?;
        command("uv")
            .args(["pip", "install", "--quiet", ROTEL, "--target"])
            .arg(work.join("rotel"))
            .run()?;
        Ok(Self { runner, guests, work })
    }

    /// Only a step that fetches has a network.
    fn step(&self, name: &str) -> Command {
        let node = if name.starts_with("fetch") { command("node") } else { node::isolated("node") };
        let mut step =
            node::step(node, &self.work.join("typescript/team/main.js"), name, &self.runner);
        step.env("DEPLOY", root().join("docs/deploy"))
            .env("GUESTS", &self.guests)
            .env("ROTEL", self.work.join("rotel/rotel/rotel-agent"))
            .env("PYTHON_CLIENT", python_in(&self.work.join("python")).get_program())
            .env("PYTHON_SOURCE", interop::source("python"));
        step
    }
}
