//! Runs the runner at a terminal, which `script` gives it.

use std::io::{Read, Write};
use std::process::Command;

use super::Setup;

impl Setup {
    /// Types each answer once the screen ends with its question, in whatever order those come. Returns all that was shown.
    pub(crate) fn at_a_terminal(&self, line: &str, dialogue: &[(&str, &str)]) -> String {
        let runner = self.command(&line.split(' ').collect::<Vec<_>>());
        let words = [runner.get_program()].into_iter().chain(runner.get_args());
        let line = shlex::try_join(words.map(|word| word.to_str().unwrap())).unwrap();
        let mut script = Command::new("script");
        script.args(["--quiet", "--return", "--command", &line, "/dev/null"]);
        let mut script = self.at_home(script).spawn().unwrap();
        let mut keyboard = script.stdin.take().unwrap();
        let mut screen = script.stdout.take().unwrap();
        let mut shown = String::new();
        let mut unasked = dialogue.to_vec();
        while !unasked.is_empty() {
            let mut byte = [0];
            assert_eq!(screen.read(&mut byte).unwrap(), 1, "{shown}");
            shown.push(byte[0].into());
            if let Some(at) = unasked.iter().position(|(question, _)| shown.ends_with(question)) {
                writeln!(keyboard, "{}", unasked.remove(at).1).unwrap();
            }
        }
        screen.read_to_string(&mut shown).unwrap();
        assert!(script.wait().unwrap().success(), "{shown}");
        shown
    }
}
