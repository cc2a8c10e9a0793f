//! Finds the launcher in a command line, behind any shell or `env`.

use super::words::{CommandLine, program_name};
use super::{published, scripts};
use crate::import::reasons::Stays;

pub(super) fn parse(command: &str, args: &[String]) -> Result<CommandLine, Stays> {
    // Some clients take the whole line as the command.
    if args.is_empty() && command.contains(' ') && !command.contains('\\') {
        return parse_line(command);
    }
    let words: Vec<&str> = [command].into_iter().chain(args.iter().map(String::as_str)).collect();
    parse_words(&words)
}

fn parse_line(line: &str) -> Result<CommandLine, Stays> {
    let words = shlex::split(line).ok_or(Stays::ShellScript)?;
    env(&words.iter().map(String::as_str).collect::<Vec<_>>())
}

fn parse_words(words: &[&str]) -> Result<CommandLine, Stays> {
    let (&command, rest) = words.split_first().ok_or(Stays::NothingToRun)?;
    let program = program_name(command);
    match (program.as_str(), rest) {
        ("cmd", _) => cmd(rest),
        ("bash" | "sh" | "zsh", ["-c" | "-lc", line]) => match line.contains(is_for_a_shell) {
            true => Err(Stays::ShellScript),
            false => parse_line(line.trim_start_matches("exec ")),
        },
        ("env", _) => env(rest),
        ("npx" | "bunx", rest) | ("bun", ["x", rest @ ..]) => published::npx(rest, true),
        ("pnpx", rest) | ("pnpm" | "yarn", ["dlx", rest @ ..]) => published::npx(rest, false),
        ("npm", ["exec" | "x", rest @ ..]) => published::npm_exec(rest),
        ("uvx", rest) | ("uv", ["tool", "run", rest @ ..]) | ("pipx", ["run", rest @ ..]) => {
            published::uvx(rest)
        }
        ("uv", _) => scripts::uv_run(rest),
        _ if scripts::runs_node_files(&program) => scripts::node(rest),
        _ if scripts::is_python(&program) => scripts::python(command, rest),
        _ => {
            // What follows may be a key.
            let name = program.split([' ', '=']).next().unwrap_or_default();
            Err(Stays::UnknownLauncher(name.into()))
        }
    }
}

/// As in `cmd /d /s /c npx ...`.
fn cmd(words: &[&str]) -> Result<CommandLine, Stays> {
    let switches = words.iter().take_while(|word| word.len() == 2 && word.starts_with('/')).count();
    match &words[switches..] {
        rest if rest.iter().any(|word| ["&", "&&", "|"].contains(word)) => Err(Stays::ShellScript),
        [line] if line.contains(is_for_a_shell) => Err(Stays::ShellScript),
        // A backslash is no escape there.
        [line] => parse_line(&line.replace('\\', "\\\\")),
        rest => parse_words(rest),
    }
}

fn env(words: &[&str]) -> Result<CommandLine, Stays> {
    let variables: Vec<_> = words.iter().map_while(|word| word.split_once('=')).collect();
    let mut line = parse_words(&words[variables.len()..])?;
    line.variables.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
    Ok(line)
}

fn is_for_a_shell(letter: char) -> bool {
    "$%&*;<>`|\n".contains(letter)
}

#[cfg(test)]
mod tests {
    use super::super::words::Program;
    use super::*;

    fn parsed(line: &str) -> String {
        let words = shlex::split(line).unwrap();
        let CommandLine { program, args, variables } = match parse(&words[0], &words[1..]) {
            Ok(line) => line,
            Err(reason) => return reason.to_string(),
        };
        let mut words = match program {
            Program::Published(package) => {
                let source = format!("{}{}", package.ecosystem.prefix(), package.package);
                let bin = package.bin.map(|bin| format!("bin={bin}"));
                let with = package.with.iter().map(|with| format!("with={with}"));
                [source].into_iter().chain(bin).chain(with).collect()
            }
            Program::Node { file } => vec![format!("node:{file}")],
            Program::Python(python) => {
                let directory = python.directory.map(|folder| format!("in={folder}"));
                [format!("{:?}", python.target)].into_iter().chain(directory).collect()
            }
        };
        words.extend(variables.iter().map(|(name, value)| format!("{name}={value}")));
        format!("{} {args:?}", words.join(" "))
    }

    #[test]
    fn each_way_to_start_a_server_is_read() {
        for (line, expected) in [
            ("npx -y @a/b@latest --port -y", r#"npm:@a/b@latest ["--port", "-y"]"#),
            (r"cmd /c 'C:\node\NPX.cmd' --yes a", "npm:a []"),
            (r"cmd /d /s /c 'npx -s a C:\b'", r#"npm:a ["C:\\b"]"#),
            ("/usr/bin/npx -y --package=a@1 b c", r#"npm:a@1 bin=b ["c"]"#),
            ("'npx -y a \"b c\"'", r#"npm:a ["b c"]"#),
            ("pnpm dlx a", "npm:a []"),
            ("bun x a", "npm:a []"),
            ("npm exec a -- --read-only", r#"npm:a ["--read-only"]"#),
            ("npm exec --yes -p a b c --silent", r#"npm:a bin=b ["c"]"#),
            ("env A=b npx a", "npm:a A=b []"),
            ("bash -c 'A=b node c'", "node:c A=b []"),
            ("bash -c 'exec npx a'", "npm:a []"),
            ("uvx -p 3.12 -U -qq --with 'mcp<2' a==1 x", r#"pypi:a==1 with=mcp<2 ["x"]"#),
            ("uvx --with 'a[b,c],d>1,<2,e' f", "pypi:f with=a[b,c] with=d>1,<2 with=e []"),
            ("uv tool run --from a@latest a.exe", "pypi:a@latest bin=a []"),
            ("uvx --from a python -m a.b c", r#"pypi:a bin=a.b: ["c"]"#),
            ("node --no-warnings a.js b", r#"node:a.js ["b"]"#),
            ("npx -y tsx a.ts", "node:a.ts []"),
            ("node --import tsx/esm a.ts", "node:a.ts []"),
            (".venv/bin/python3.12 -u a.py", r#"File("a.py") []"#),
            ("uv --directory d run python -m a b", r#"Module("a") in=d ["b"]"#),
            ("uv run --frozen serve", r#"Command("serve") []"#),
            (
                "npx --registry=https://u:p@a.example b",
                "the runner has nothing like the option --registry",
            ),
            ("npx -p a -p b c", "it runs several packages together"),
            ("npx -y", "its command names nothing to run"),
            ("bash -c 'cd a && node b'", "a shell script starts it"),
        ] {
            assert_eq!(parsed(line), expected);
        }
    }
}
