//! Finding files by name and by content.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use globset::{GlobBuilder, GlobMatcher};
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use guest_sdk::{Context, Result, tool};
use ignore::WalkBuilder;

use crate::MAX_REPLY;
use crate::roots::{Roots, about};

/// A matching line is shown up to this length, and searched up to that.
const SHOWN: usize = 300;
const MAX_LINE: usize = 32 << 20;

/// What has been found so far.
#[derive(Default)]
struct Found {
    lines: String,
    unreadable: usize,
}

/// Finds files by name. What .gitignore or .ignore excludes is skipped.
#[tool(read_only, open_world = false)]
pub(crate) fn glob(
    roots: &Roots,
    context: &mut Context,
    /// Such as *.rs, which matches at any depth, or src/**/test_*.py.
    pattern: &str,
    /// The folder to look in. Every root by default.
    path: Option<String>,
) -> Result<String> {
    walk(&roots.resolve_or_all(path.as_deref())?, Some(pattern), context, |file, found| {
        found.lines += &format!("{}\n", file.display());
    })
}

/// Finds lines that match a regular expression, as PATH:LINE:TEXT. Binary files, and what .gitignore or .ignore excludes, are skipped.
#[tool(read_only, open_world = false)]
pub(crate) fn search(
    roots: &Roots,
    context: &mut Context,
    /// A regular expression, with no look-around or back-references.
    pattern: &str,
    /// The file or folder to look in. Every root by default.
    path: Option<String>,
    /// Only files that match this, such as *.rs.
    glob: Option<String>,
    /// Whether upper and lower case are alike.
    #[serde(default)]
    ignore_case: bool,
) -> Result<String> {
    let matcher = RegexMatcherBuilder::new()
        .case_insensitive(ignore_case)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(pattern)?;
    let mut searcher = SearcherBuilder::new()
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(MAX_LINE))
        .build();
    walk(&roots.resolve_or_all(path.as_deref())?, glob.as_deref(), context, |file, found| {
        let note = sinks::Lossy(|number, line: &str| {
            let line = line.trim_end();
            let cut = if line.len() > SHOWN { "..." } else { "" };
            found.lines += &format!(
                "{}:{number}:{}{cut}\n",
                file.display(),
                &line[..line.floor_char_boundary(SHOWN)]
            );
            Ok(found.lines.len() <= MAX_REPLY)
        });
        let failed = searcher.search_path(&matcher, file, note).is_err();
        found.unreadable += usize::from(failed);
    })
}

/// Visits the files under `starts` that match `pattern`, in order, until the reply is full.
fn walk(
    starts: &[PathBuf],
    pattern: Option<&str>,
    context: &mut Context<'_>,
    mut visit: impl FnMut(&Path, &mut Found),
) -> Result<String> {
    let (matcher, mut found, mut reported) =
        (pattern.map(matcher).transpose()?, Found::default(), Instant::now());
    starts.iter().try_for_each(|start| start.metadata().map(drop).map_err(about(start)))?;
    let entries = starts.iter().flat_map(|start| {
        let mut walk = WalkBuilder::new(start);
        walk.hidden(false).require_git(false).git_global(false).sort_by_file_name(Ord::cmp);
        walk.filter_entry(|entry| entry.file_name() != ".git")
            .build()
            .map(move |entry| (start, entry))
    });
    for (count, (start, entry)) in entries.enumerate() {
        if found.lines.len() > MAX_REPLY {
            return Ok(found.lines + "[There may be more. Narrow the pattern or the path.]");
        } else if reported.elapsed() > Duration::from_millis(500) {
            if context.is_cancelled() {
                break;
            }
            context.progress(count as u64, None, "files looked at");
            reported = Instant::now();
        }
        let is_wanted = |file: &Path| {
            matcher.as_ref().is_none_or(|it| {
                it.is_match(file.strip_prefix(start).unwrap_or(file)) || it.is_match(file)
            })
        };
        match entry {
            Ok(entry)
                if entry.file_type().is_some_and(|it| it.is_file()) && is_wanted(entry.path()) =>
            {
                visit(entry.path(), &mut found)
            }
            Ok(_) => {}
            Err(_) => found.unreadable += 1,
        }
    }
    let lines = if found.lines.is_empty() { "No matches.\n".into() } else { found.lines };
    Ok(if found.unreadable == 0 {
        lines
    } else {
        format!("{lines}[{} files or folders could not be read.]", found.unreadable)
    })
}

fn matcher(pattern: &str) -> Result<GlobMatcher> {
    let anywhere = if pattern.contains('/') { "" } else { "**/" };
    let pattern = format!("{anywhere}{}", pattern.trim_start_matches("./"));
    Ok(GlobBuilder::new(&pattern).literal_separator(true).build()?.compile_matcher())
}
