//! What a client puts into the text of an entry, such as for `${HOME}` or `${input:key}`.

use std::env;

use super::Client;

/// An entry's text, as its server gets it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Filled {
    /// It is the same at each start, but for the project's folder.
    Fixed(String),
    /// Only the client knows it. `likely` is what it would be in this shell, if that can be told.
    ByClient { likely: Option<String> },
}

const PROJECT_NAMES: [&str; 5] =
    ["CLAUDE_PROJECT_DIR", "PWD", "cwd", "workspaceFolder", "workspaceRoot"];
const HOME_NAMES: [&str; 3] = ["HOME", "USERPROFILE", "userHome"];

impl Filled {
    pub(crate) fn likely(&self) -> Option<&str> {
        match self {
            Self::Fixed(text) => Some(text),
            Self::ByClient { likely } => likely.as_deref(),
        }
    }
}

impl Client {
    /// `project` is put where the client would put the project's folder.
    pub(crate) fn fill(self, text: &str, project: &str) -> Filled {
        let mut filled = Some(String::new());
        let mut is_fixed = true;
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            let (piece, len) = match self.placeholder_at(rest) {
                None => (Some(first.to_string()), first.len_utf8()),
                Some((inside, len)) => {
                    let inside = inside.strip_prefix("env:").unwrap_or(inside);
                    let (name, default) = match inside.split_once(":-") {
                        Some((name, default)) => (name, Some(default.to_owned())),
                        None => (inside, None),
                    };
                    let known = well_known(name, project);
                    is_fixed &= known.is_some();
                    (known.or_else(|| env::var(name).ok()).or(default), len)
                }
            };
            filled = filled.zip(piece).map(|(start, piece)| start + &piece);
            rest = &rest[len..];
        }
        match filled {
            Some(text) if is_fixed => Filled::Fixed(text),
            likely => Filled::ByClient { likely },
        }
    }

    /// What is inside the placeholder that `text` begins with, and the length of the whole.
    fn placeholder_at(self, text: &str) -> Option<(&str, usize)> {
        let between = |opening: &str, closing: char| {
            let (inside, _) = text.strip_prefix(opening)?.split_once(closing)?;
            Some((inside, opening.len() + inside.len() + 1))
        };
        let bare = || {
            let rest = text.strip_prefix('$')?;
            let is_other = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
            let len = rest.find(is_other).unwrap_or(rest.len());
            (len > 0).then(|| (&rest[..len], len + 1))
        };
        match self {
            Self::ClaudeDesktop | Self::Codex => None,
            Self::OpenCode if text.starts_with("{env:") || text.starts_with("{file:") => {
                between("{", '}')
            }
            Self::OpenCode => None,
            Self::Gemini | Self::Copilot => between("${", '}')
                .or_else(bare)
                .or_else(|| between("%", '%').filter(|_| cfg!(windows))),
            _ => between("${", '}'),
        }
    }
}

fn well_known(name: &str, project: &str) -> Option<String> {
    match name {
        _ if PROJECT_NAMES.contains(&name) => Some(project.into()),
        _ if HOME_NAMES.contains(&name) => Some(env::home_dir()?.to_str()?.into()),
        "/" | "pathSeparator" => Some("/".into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_client_fills_in_its_own_kind_of_placeholder() {
        let fixed = |text: &str| Filled::Fixed(text.into());
        let unknown = Filled::ByClient { likely: None };
        let likely = |text: &str| Filled::ByClient { likely: Some(text.into()) };
        for (client, text, expected) in [
            (Client::ClaudeCode, "${CLAUDE_PROJECT_DIR:-.}/a", fixed("P/a")),
            (Client::ClaudeCode, "a${NEVER_SET:-é}b", likely("aéb")),
            (Client::ClaudeCode, "pa$word", fixed("pa$word")),
            (Client::Gemini, "$never_set", unknown.clone()),
            (Client::Vscode, "Bearer ${input:key}", unknown.clone()),
            (Client::Cursor, "${workspaceFolder}${/}a", fixed("P/a")),
            (Client::OpenCode, "{env:NEVER_SET}", unknown),
            (Client::OpenCode, "{\"a\": 1}", fixed("{\"a\": 1}")),
            (Client::Codex, "${NEVER_SET}", fixed("${NEVER_SET}")),
        ] {
            assert_eq!(client.fill(text, "P"), expected, "{text}");
        }
    }
}
