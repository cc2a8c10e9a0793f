//! Works out which code an entry's command would run.

mod command_line;
mod imports;
mod installed;
mod local;
mod outcome;
mod published;
mod scripts;
mod words;

pub(super) use self::outcome::{Launch, LocalCode};
use self::words::Program;
use super::reasons::Stays;
use super::surroundings::Surroundings;

/// `surroundings` are changed if the command changes its folder.
pub(super) fn resolve(
    command: &str,
    args: &[String],
    surroundings: &mut Surroundings,
) -> Result<Launch, Stays> {
    let line = command_line::parse(command, args)?;
    let mut launch = match line.program {
        Program::Published(package) => installed::as_launched(package, surroundings)?,
        Program::Node { file } => local::node(&file, surroundings)?,
        Program::Python(python) => local::python(python, &line.args, surroundings)?,
    };
    launch.args = line.args;
    launch.variables.extend(line.variables);
    Ok(launch)
}
