//! What a package's own code suggests that it needs. Few packages say, and a guess that the user
//! can look over is better than a failure for each key and host.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::grants::{Need, Urgency, Want, secret_words};
use crate::text_file;
use crate::units::{KIB, MIB};

const SOURCE: [&str; 5] = ["js", "mjs", "cjs", "ts", "py"];
const NOT_THE_SERVER: [&str; 9] =
    ["__tests__", ".git", ".venv", "docs", "examples", "node_modules", "scripts", "test", "tests"];

/// How much is looked at in all.
const MAX_ENTRIES: usize = 10_000;
const MAX_BYTES: u64 = 32 * MIB as u64;

/// A longer file is taken for a bundle, in which most of the code is other people's.
const MAX_OWN_FILE: usize = 256 * KIB;

/// The most hosts, and the most variables, that are guessed. More would be noise.
const MAX_GUESSES: usize = 4;

/// What comes before the name of a variable that is read.
const READS: [&str; 5] = ["process.env.", "process.env[", "environ[", "environ.get(", "getenv("];

const USES_NETWORK: [&str; 15] = [
    "aiohttp",
    "axios",
    "boto3",
    "fetch(",
    "googleapis",
    "http.client",
    "http.get(",
    "http.request(",
    "https.get(",
    "https.request(",
    "httpx",
    "import requests",
    "smtplib",
    "undici",
    "urllib.request",
];
const READS_FILES: [&str; 10] = [
    "createReadStream",
    "existsSync",
    "glob(",
    "listdir(",
    " open(",
    "readFile",
    "read_text(",
    "readdir",
    "sqlite",
    "walk(",
];
const WRITES_FILES: [&str; 15] = [
    ", \"a\"",
    ", \"w\"",
    ", \"wb\"",
    ", 'a'",
    ", 'w'",
    ", 'wb'",
    "FileHandler(",
    "appendFile",
    "createWriteStream",
    "makedirs(",
    "mkdir",
    "sqlite",
    "writeFile",
    "write_bytes(",
    "write_text(",
];
const USES_ROOTS: [&str; 3] = ["listRoots(", "list_roots(", "roots/list"];
const USES_WORKING_FOLDER: [&str; 3] = [".cwd()", "CLAUDE_PROJECT_DIR", "getcwd("];
const USES_HOME: [&str; 5] = ["\"~/.", "'~/.", "Path.home(", "env.HOME", "homedir("];
const USES_OWN_PLACE: [&str; 3] = ["__dirname", "__file__", "import.meta"];

/// With these, a key goes into a query or a body. In lower case.
const KEY_PARAMETERS: [&str; 5] = ["&key=", "?key=", "api_key=$", "apikey=$", "token=$"];

const STARTS_PROGRAMS: [&str; 4] =
    ["child_process\"", "child_process'", "import subprocess", "from subprocess "];

/// In lower case.
const KEY_HEADERS: [&str; 5] =
    ["authorization", "bearer ", "api-key\"", "api-key'", "subscription-token"];

/// Words of a package's name that tell nothing of whose it is.
const COMMON_WORDS: [&str; 6] = ["mcp", "server", "modelcontextprotocol", "api", "com", "tools"];

#[derive(Default)]
pub(crate) struct SourceHints {
    /// The hosts in addresses that look like an API's, and in the others.
    api_hosts: BTreeSet<String>,
    other_hosts: BTreeSet<String>,
    /// The variables that it reads, and that are named as secrets are.
    pub secrets: BTreeSet<String>,
    /// Of the names that were looked for, in lower case, whether each was found.
    mentioned: BTreeMap<String, bool>,
    sends_keys_elsewhere: bool,
    /// Whether its code has a header that keys are sent in.
    sends_keys_in_headers: bool,
    pub starts_programs: bool,
    pub uses_network: bool,
    pub reads_files: bool,
    pub writes_files: bool,
    pub uses_roots: bool,
    pub uses_working_folder: bool,
    pub uses_own_place: bool,
    pub uses_home: bool,
}

impl SourceHints {
    /// `code` is the package's own folders and files. `names` are variables that are set to an
    /// address, which takes the place of one that stands beside them as a default. Blocks.
    pub(crate) fn gather<'a>(code: &[PathBuf], names: impl IntoIterator<Item = &'a str>) -> Self {
        let mentioned = names.into_iter().map(|name| (name.to_ascii_lowercase(), false)).collect();
        let mut hints = Self { mentioned, ..Self::default() };
        let mut room = MAX_BYTES;
        for file in code.iter().flat_map(|own| source_files(own)) {
            if let Ok(text) = text_file::read_up_to(&file, room) {
                room = room.saturating_sub(text.len() as u64);
                hints.read(&text);
            }
        }
        hints
    }

    /// Whether its code has one of the names that were looked for.
    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.mentioned.get(&name.to_ascii_lowercase()) == Some(&true)
    }

    /// Whether a variable seems to be a package's own, and not that of a library in its bundle.
    pub(crate) fn is_related(package: &str, variable: &str) -> bool {
        shares_a_word(package, variable)
    }

    /// Whether the secret in `variable` seems to be sent as it is, and only in a header.
    pub(crate) fn sends_in_a_header(&self, variable: &str) -> bool {
        // These are used to sign a request, or are exchanged for a token.
        let others = ["SECRET", "PASSWORD", "PRIVATE", "CREDENTIAL", "REFRESH", "KEY_ID"];
        self.sends_keys_in_headers
            && !self.sends_keys_elsewhere
            && !others.iter().any(|word| variable.contains(word))
    }

    /// `package` is its name. A host that shares a word with that is the likeliest.
    pub(crate) fn hosts(&self, package: &str) -> Vec<String> {
        let related = |hosts: &BTreeSet<String>| -> Vec<String> {
            hosts.iter().filter(|host| shares_a_word(package, host)).cloned().collect()
        };
        let choices = [
            related(&self.api_hosts),
            Vec::from_iter(self.api_hosts.clone()),
            related(&self.other_hosts),
        ];
        let is_plausible = |hosts: &Vec<String>| (1..=MAX_GUESSES).contains(&hosts.len());
        choices.into_iter().find(is_plausible).unwrap_or_default()
    }

    /// The host among `hosts` that the secret in `variable` is likely to be sent to, in a header.
    pub(crate) fn host_for<'a>(&self, variable: &str, hosts: &'a [String]) -> Option<&'a String> {
        let related: Vec<_> = hosts.iter().filter(|host| shares_a_word(variable, host)).collect();
        let host = match (&related[..], hosts) {
            (&[only], _) | ([], [only]) => only,
            _ => return None,
        };
        self.sends_in_a_header(variable).then_some(host)
    }

    /// Its guesses at whatever kind of thing `declared` has none of.
    pub(crate) fn needs(&self, package: &str, declared: &[Need]) -> Vec<Need> {
        let hosts = self.hosts(package);
        let related = self.secrets.iter().filter(|name| shares_a_word(package, name));
        let secrets = related.filter(|_| declared.is_empty()).take(MAX_GUESSES);
        let secrets = secrets.map(|name| Want::Secret(name.clone(), None));
        let wants = secrets.chain(hosts.iter().cloned().map(Want::Host));
        let guessed = wants.filter_map(|want| Need::new(want, Urgency::Guessed, ""));
        let mut needs: Vec<_> = declared.iter().cloned().chain(guessed).collect();
        for need in &mut needs {
            if let Want::Secret(name, host @ None) = &mut need.want {
                *host = self.host_for(name, &hosts).cloned();
            }
        }
        needs
    }

    fn read(&mut self, text: &str) {
        let is_comment = |line: &str| ["//", "/*", "*", "#"].iter().any(|it| line.starts_with(it));
        for line in text.lines().map(str::trim_start).filter(|line| !is_comment(line)) {
            for (at, scheme) in line.match_indices("https://") {
                let (before, rest) = line.split_at(at);
                let near = before[before.floor_char_boundary(at.saturating_sub(80))..]
                    .to_ascii_lowercase();
                let is_replaced = self.mentioned.keys().any(|name| near.contains(name));
                if before.ends_with(['"', '\'', '`']) && !is_replaced {
                    self.add_address(&rest[scheme.len()..]);
                }
            }
            for (at, read) in READS.iter().flat_map(|read| line.match_indices(read)) {
                let rest = line[at + read.len()..].trim_start_matches(['"', '\'']);
                let name = leading(rest, |c| c.is_ascii_alphanumeric() || c == '_');
                if secret_words::is_argument_name(name) || name.ends_with("_KEY") {
                    self.secrets.insert(name.into());
                }
            }
            let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
            self.starts_programs |= text.len() <= MAX_OWN_FILE && has(&STARTS_PROGRAMS);
            self.uses_network |= has(&USES_NETWORK);
            self.writes_files |= has(&WRITES_FILES);
            self.reads_files |= self.writes_files || has(&READS_FILES);
            // The SDK has these, so a bundle does too.
            self.uses_roots |= text.len() <= MAX_OWN_FILE && has(&USES_ROOTS);
            self.uses_working_folder |= has(&USES_WORKING_FOLDER);
            self.uses_home |= text.len() <= MAX_OWN_FILE && has(&USES_HOME);
            self.uses_own_place |= has(&USES_OWN_PLACE);
        }
        let lower = text.to_ascii_lowercase();
        for (name, is_found) in &mut self.mentioned {
            *is_found |= lower.contains(name);
        }
        self.sends_keys_elsewhere |= KEY_PARAMETERS.iter().any(|text| lower.contains(text));
        self.sends_keys_in_headers |= KEY_HEADERS.iter().any(|header| lower.contains(header));
    }

    /// `address` begins with its host, and goes on to the end of the line.
    fn add_address(&mut self, address: &str) {
        let host = leading(address, |c| c.is_ascii_alphanumeric() || c == '.' || c == '-');
        let (rest, labels) = (&address[host.len()..], Vec::from_iter(host.split('.')));
        let is_whole = (rest.starts_with(['/', '"', '\'', '`']) || rest.starts_with("${"))
            && labels.len() > 1
            && !labels.contains(&"");
        let is_example = |label: &&str| {
            ["example", "docs", "your", "my-"].iter().any(|it| label.starts_with(it))
        };
        if !is_whole || labels.iter().any(is_example) {
            return;
        }
        let is_api = labels
            .iter()
            .any(|label| label.split('-').any(|it| it == "api" || it.ends_with("apis")))
            || ["/api", "/v1", "/v2", "/graphql"].iter().any(|path| rest.starts_with(path));
        let hosts = if is_api { &mut self.api_hosts } else { &mut self.other_hosts };
        hosts.insert(host.to_ascii_lowercase());
    }
}

fn leading(text: &str, is_part: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !is_part(c)).unwrap_or(text.len())]
}

fn shares_a_word(name: &str, other: &str) -> bool {
    let (name, other) = (name.to_ascii_lowercase(), other.to_ascii_lowercase());
    let mut words = name.split(|c: char| !c.is_ascii_alphanumeric());
    let is_telling = |word: &str| {
        word.len() > 2 && word.starts_with(char::is_alphabetic) && !COMMON_WORDS.contains(&word)
    };
    words.any(|word| is_telling(word) && other.contains(word))
}

/// Links are not followed.
fn source_files(own: &Path) -> Vec<PathBuf> {
    let is_source = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_other = [".d.ts", ".test.", ".spec."].iter().any(|part| name.contains(part));
        !is_other && path.extension().is_some_and(|it| SOURCE.iter().any(|source| it == *source))
    };
    if own.is_file() {
        return vec![own.into()];
    }
    let (mut folders, mut files, mut room) = (vec![own.to_owned()], Vec::new(), MAX_ENTRIES);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(room) {
            room -= 1;
            match entry.file_type() {
                Ok(kind) if kind.is_file() => files.push(entry.path()),
                Ok(kind)
                    if kind.is_dir()
                        && !NOT_THE_SERVER.iter().any(|it| entry.file_name() == *it) =>
                {
                    folders.push(entry.path());
                }
                _ => {}
            }
        }
    }
    files.retain(|file| is_source(file));
    files.sort();
    files
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_api_is_told_from_the_other_addresses() {
        let mut hints = SourceHints::default();
        hints.read(
            r#"// See "https://api.comment.test/v1"
            const help = "Read https://api.prose.test", schema = "https://json-schema.org/draft";
            const site = "https://tea.test/about", sample = 'https://api.example.com';
            fetch(`https://api.tea.test/pots/${id}`, { headers: { Authorization: process.env.TEA_TOKEN } });
            fetch(`https://${region}.tea.test/api`, process.env["TEA_COLOUR"], process.env.NPM_TOKEN);"#,
        );
        let wants: Vec<_> =
            hints.needs("@acme/tea-mcp", &[]).into_iter().map(|it| it.want).collect();
        let host = || String::from("api.tea.test");
        assert_eq!(wants, [Want::Secret("TEA_TOKEN".into(), Some(host())), Want::Host(host())]);
        assert_eq!(hints.host_for("TEA_CLIENT_SECRET", &[host()]), None);
        assert!(!hints.starts_programs);

        let mut hints = SourceHints::default();
        hints.read("fetch(`https://api.brew7.test${path}`, 'https://api.brew.test/v1')");
        assert_eq!(hints.hosts("brew7-mcp"), ["api.brew7.test"]);
    }
}
