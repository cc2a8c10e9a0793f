//! Reads the arguments of node, python and `uv run`.

use super::words::{CommandLine, Program, Python, PythonTarget, Words, program_name, requirements};
use crate::import::reasons::Stays;

/// Options of node's and tsx's that the runtime has no need of.
const NODE_OPTIONS: [&str; 12] = [
    "--disable-warning",
    "--enable-source-maps",
    "--esm",
    "--experimental-modules",
    "--experimental-specifier-resolution",
    "--experimental-strip-types",
    "--experimental-transform-types",
    "--max-old-space-size",
    "--no-cache",
    "--no-deprecation",
    "--no-warnings",
    "--transpile-only",
];

pub(super) fn runs_node_files(program: &str) -> bool {
    ["node", "nodejs", "ts-node", "tsx"].contains(&program)
}

pub(super) fn is_python(program: &str) -> bool {
    ["py", "python"].contains(&program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

pub(super) fn node(words: &[&str]) -> Result<CommandLine, Stays> {
    let mut words = Words::new(words);
    while let Some(option) = words.option() {
        match option {
            // The runtime reads TypeScript by itself.
            "--import" | "--loader"
                if runs_node_files(words.value()?.split('/').next().unwrap_or_default()) => {}
            "--env-file" => return Err(Stays::EnvFile),
            _ if NODE_OPTIONS.contains(&option) => {}
            _ => return Err(Stays::UnknownOption(option.into())),
        }
    }
    let file = words.word()?.into();
    Ok(CommandLine::new(Program::Node { file }, words.rest()))
}

pub(super) fn python(interpreter: &str, words: &[&str]) -> Result<CommandLine, Stays> {
    let mut words = Words::new(words);
    let target = python_target(&mut words)?;
    let interpreter = Some(interpreter.into());
    let python = Python { target, interpreter, directory: None, project: None, with: Vec::new() };
    Ok(CommandLine::new(Program::Python(python), words.rest()))
}

/// Its options may stand before `run` as well as after it.
pub(super) fn uv_run(words: &[&str]) -> Result<CommandLine, Stays> {
    let mut words = Words::new(words);
    let mut directory = None;
    let mut project = None;
    let mut with = Vec::new();
    let mut has_run = false;
    let target = loop {
        match words.option() {
            Some("--directory") => directory = Some(words.value()?.into()),
            Some("--project") => project = Some(words.value()?.into()),
            Some("--with" | "-w") => with.extend(requirements(words.value()?)),
            Some("--module" | "-m") => break PythonTarget::Module(words.word()?.into()),
            Some(other) => words.skip(other)?,
            None => match words.word()? {
                "run" if !has_run => has_run = true,
                other if !has_run => return Err(Stays::UnknownLauncher(format!("uv {other}"))),
                file if file.ends_with(".py") => break PythonTarget::File(file.into()),
                word if is_python(&program_name(word)) => break python_target(&mut words)?,
                command => break PythonTarget::Command(command.into()),
            },
        }
    };
    let python = Python { target, interpreter: None, directory, project, with };
    Ok(CommandLine::new(Program::Python(python), words.rest()))
}

fn python_target(words: &mut Words<'_>) -> Result<PythonTarget, Stays> {
    while let Some(option) = words.option() {
        match option {
            "-m" => return Ok(PythonTarget::Module(words.word()?.into())),
            "-W" | "-X" => drop(words.value()?),
            "-3" | "-B" | "-u" => {}
            _ => return Err(Stays::UnknownOption(option.into())),
        }
    }
    Ok(PythonTarget::File(words.word()?.into()))
}
