//! Finding files by name and by content.

#[cfg(not(target_os = "wasi"))]
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use globset::{GlobBuilder, GlobMatcher};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use guest_sdk::{Context, Result, tool};

use crate::MAX_REPLY;
use crate::folder::Kind;
#[cfg(target_os = "wasi")]
use crate::opening::File;
use crate::roots::Roots;
use crate::spelling;
use crate::walk::{Skipped, Walk};

/// A matching line is shown up to this length, and searched up to that.
const SHOWN: usize = 300;
const MAX_LINE: usize = 32 << 20;

const MAX_CONTEXT: usize = 50;
const REPORT_EVERY: Duration = Duration::from_millis(500);

const NO_MATCHES: &str = "No matches. What .gitignore excludes was not looked at; list shows it.\n";

/// What has been found so far.
#[derive(Default)]
struct Found {
    lines: String,
    skipped: Skipped,
}

/// Takes the lines that are found in one file.
struct Printer<'a> {
    file: &'a Path,
    matcher: &'a RegexMatcher,
    lines: &'a mut String,
}

/// Which files are wanted, by their paths.
struct Filter {
    matcher: GlobMatcher,
    is_negated: bool,
}

/// Finds files, not folders, by name. What .gitignore or .ignore excludes is skipped.
#[tool(read_only, open_world = false)]
pub(crate) fn glob(
    roots: &Roots,
    context: &mut Context,
    /// Such as *.rs, which matches at any depth, *.{py,cs}, src/**/test_*.py, or !*.lock for all but those.
    pattern: &str,
    /// The folder to look in. Every root by default.
    path: Option<String>,
) -> Result<String> {
    each_file(&roots.resolve_or_all(path.as_deref())?, Some(pattern), context, |file, found| {
        found.lines += &format!("{}\n", file.display());
    })
}

/// Finds lines that match, as PATH:LINE:TEXT. Binary files, and what .gitignore or .ignore excludes, are skipped.
#[tool(read_only, open_world = false)]
#[expect(clippy::too_many_arguments, reason = "they are the tool's arguments")]
pub(crate) fn search(
    roots: &Roots,
    call: &mut Context,
    /// A regular expression, with no look-around or back-references.
    pattern: &str,
    /// The file or folder to look in. Every root by default.
    path: Option<String>,
    /// Only files that match this, such as *.rs, or that do not, such as !*.lock.
    glob: Option<String>,
    /// Whether upper and lower case are alike.
    #[serde(default)]
    ignore_case: bool,
    /// Whether the pattern is plain text, and not a regular expression.
    #[serde(default)]
    literal: bool,
    /// How many lines to show before and after each match, as PATH-LINE-TEXT; at most 50.
    #[serde(default)]
    context: usize,
) -> Result<String> {
    if context > MAX_CONTEXT {
        return Err(format!("context can be at most {MAX_CONTEXT}; use read for more.").into());
    }
    let matcher = RegexMatcherBuilder::new()
        .case_insensitive(ignore_case)
        .fixed_strings(literal)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(pattern)
        .map_err(|error| format!("{error}\nSet literal to search for plain text."))?;
    let mut searcher = SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .before_context(context)
        .after_context(context)
        .heap_limit(Some(MAX_LINE))
        .build();
    each_file(&roots.resolve_or_all(path.as_deref())?, glob.as_deref(), call, |file, found| {
        let printer = Printer { file, matcher: &matcher, lines: &mut found.lines };
        let searched =
            File::open(file).and_then(|it| searcher.search_reader(&matcher, it, printer));
        found.skipped.unreadable += usize::from(searched.is_err());
    })
}

/// Visits the files under `starts` that match `pattern`, in order, until the reply is full.
fn each_file(
    starts: &[PathBuf],
    pattern: Option<&str>,
    call: &mut Context<'_>,
    mut visit: impl FnMut(&Path, &mut Found),
) -> Result<String> {
    let filter = pattern.map(Filter::new).transpose()?;
    let (mut found, mut count, mut reported) = (Found::default(), 0, Instant::now());
    for start in starts {
        let mut walk = Walk::new(start, usize::MAX)?;
        for entry in &mut walk {
            count += 1;
            if entry.kind == Kind::File
                && filter.as_ref().is_none_or(|it| it.wants(&entry.path, start))
            {
                visit(&entry.path, &mut found);
            }
            if found.lines.len() > MAX_REPLY {
                return Ok(found.lines + "[There may be more. Narrow the pattern or the path.]");
            } else if reported.elapsed() > REPORT_EVERY {
                if call.is_cancelled() {
                    return Err("The search was cancelled.".into());
                }
                call.progress(count, None, "files looked at");
                reported = Instant::now();
            }
        }
        found.skipped.unreadable += walk.skipped.unreadable;
    }
    let lines = if found.lines.is_empty() { NO_MATCHES.into() } else { found.lines };
    Ok(lines + &found.skipped.notes())
}

impl Filter {
    fn new(pattern: &str) -> Result<Self> {
        let (is_negated, pattern) =
            pattern.strip_prefix('!').map_or((false, pattern), |rest| (true, rest));
        let pattern = pattern.trim_end_matches('/');
        let anywhere = if pattern.contains('/') { "" } else { "**/" };
        let pattern = format!("{anywhere}{}", spelling::plain(pattern.trim_start_matches("./")));
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build()?;
        Ok(Self { matcher: glob.compile_matcher(), is_negated })
    }

    /// A pattern may be written from `start`, or as a whole path.
    fn wants(&self, file: &Path, start: &Path) -> bool {
        let matches =
            |path: &Path| self.matcher.is_match(&*spelling::plain(&path.to_string_lossy()));
        let below = file.strip_prefix(start).unwrap_or(file);
        if self.is_negated {
            // Leaving out a folder leaves out all that is in it.
            !below.ancestors().any(|path| path != "" && matches(path)) && !matches(file)
        } else {
            matches(below) || matches(file)
        }
    }
}

impl Printer<'_> {
    /// Returns whether there is room for more.
    fn print(&mut self, number: Option<u64>, mark: char, line: &[u8]) -> io::Result<bool> {
        // In a long line, what is shown begins a little before the match.
        let found = (line.len() > SHOWN).then(|| self.matcher.find(line).ok()).flatten().flatten();
        let from = found
            .filter(|it| it.end() > SHOWN)
            .map_or(0, |it| it.start().saturating_sub(SHOWN / 3));
        let (line, number) = (String::from_utf8_lossy(&line[from..]), number.unwrap_or_default());
        let skipped = if from > 0 { "..." } else { "" };
        let line = line.trim_end();
        let (shown, cut) =
            (&line[..line.floor_char_boundary(SHOWN)], if line.len() > SHOWN { "..." } else { "" });
        *self.lines +=
            &format!("{}{mark}{number}{mark}{skipped}{shown}{cut}\n", self.file.display());
        Ok(self.lines.len() <= MAX_REPLY)
    }
}

impl Sink for Printer<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch<'_>) -> io::Result<bool> {
        self.print(line.line_number(), ':', line.bytes())
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext<'_>) -> io::Result<bool> {
        self.print(line.line_number(), '-', line.bytes())
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        *self.lines += "--\n";
        Ok(true)
    }
}
