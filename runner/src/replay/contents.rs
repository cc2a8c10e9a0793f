//! What a recording would give away to whoever it is shared with.

use std::collections::BTreeSet;

use super::results::{counted, describe, title};
use crate::grants::secret_words;
use crate::recording::{Account, Ending, Entry, FileUse, Recording};
use crate::units::Size;

/// Where a remote server's guest has its tokens.
const SIGN_IN: &[u8] = b"/sign-in/";

pub(crate) fn contents(recording: &Recording) -> Vec<String> {
    let (header, account) = (&recording.header, Account::of(&recording.journal));
    let mut lines = vec![title(header)];
    if let Ending::Cut(why) = &recording.ending {
        lines.push(format!("It is cut, since {why}."));
    }
    let mut section = |heading: &str, items: Vec<String>| {
        lines.extend([
            String::new(),
            format!("{heading}:{}", if items.is_empty() { " none" } else { "" }),
        ]);
        lines.extend(items.iter().map(|item| format!("    {item}")));
    };
    section("Secrets that are in it", secrets(recording, &account));
    section("Held secrets, which are not in it", header.held_secrets.clone());
    let calls = account.conversation.calls.iter().map(|call| call.subject());
    let calls = Vec::from_iter(calls.collect::<BTreeSet<_>>());
    let count = counted(account.conversation.calls.len(), "call");
    section(&format!("The arguments, results and logs of {count}, to"), calls);
    section("Files", files(&account));
    section(
        "Hosts, with all that was sent to them and received",
        Vec::from_iter(account.hosts.clone()),
    );
    section("Requests", account.requests.values().map(describe).collect());
    section(
        "Variables, with their values",
        header.variables.iter().map(|(name, _)| name.clone()).collect(),
    );
    section("Arguments", header.arguments.clone());
    section("Code", code(recording));
    lines
}

fn secrets(recording: &Recording, account: &Account) -> Vec<String> {
    let header = &recording.header;
    let mut found: Vec<_> =
        header.secrets.iter().map(|name| format!("the variable {name}")).collect();
    if account
        .files
        .iter()
        .any(|(path, file)| path.starts_with(SIGN_IN) && file.first_use.is_some())
    {
        found.push("the tokens of your sign-in to its remote server".into());
    }
    if !secret_words::in_arguments(header.arguments.iter().map(String::as_str)).is_empty() {
        found.push("what looks like a key or a password, in its arguments".into());
    }
    let is_known = |text: &str| header.variables.iter().any(|(_, value)| value.contains(text));
    let mut suspect = |place: String, bytes: &[u8]| {
        if secret_words::in_text(&String::from_utf8_lossy(bytes))
            .into_iter()
            .any(|it| !is_known(it))
        {
            found.push(format!("what looks like a key or a password, in {place}"));
        }
    };
    for (index, call) in account.conversation.calls.iter().enumerate() {
        let result =
            call.answer.iter().map(|(_, answer)| answer.as_ref().unwrap_or_else(|it| it.object()));
        let texts = result.chain([&call.params.fields]).filter_map(|it| it.to_json().load().ok());
        let texts: Vec<_> = texts.chain([call.log.join("\n").into()]).collect();
        suspect(format!("call {}", index + 1), &texts.join(&b'\n'));
    }
    for request in account.requests.values() {
        let parts = [request.url.as_bytes(), &request.sent, &request.received];
        suspect(
            format!("a request with the method {}, or its response", request.method),
            &parts.join(&b'\n'),
        );
    }
    for (_, entry) in Entry::all(&recording.journal) {
        if let Some((path, bytes)) = entry.bytes_read() {
            suspect(String::from_utf8_lossy(&path).into(), &bytes);
        }
    }
    let has_cookie = |request: &crate::recording::Request| {
        request.headers.iter().any(|(name, _)| name == "set-cookie")
    };
    found.extend(
        account.requests.values().any(has_cookie).then(|| "cookies that a host has set".into()),
    );
    let mut seen = BTreeSet::new();
    found.retain(|place| seen.insert(place.clone()));
    found
}

fn files(account: &Account) -> Vec<String> {
    let used = account.files.iter().filter(|(_, file)| file.first_use.is_some());
    let mut lines: Vec<_> = used.map(|(path, file)| describe_file(path, file)).collect();
    if let others @ 1.. = account.files.len() - lines.len() {
        lines.push(format!(
            "only the names, sizes and times of {} that it looked for",
            counted(others, "path")
        ));
    }
    lines
}

pub(super) fn describe_file(path: &[u8], file: &FileUse) -> String {
    let uses = [
        (file.bytes_read > 0).then(|| format!("read {}", Size(file.bytes_read))),
        file.is_listed.then(|| "listed".into()),
        file.is_changed.then(|| "opened to be changed".into()),
    ];
    let uses: Vec<_> = uses.into_iter().flatten().collect();
    let uses = if uses.is_empty() { "read, and empty".into() } else { uses.join(", ") };
    format!("{}: {uses}", String::from_utf8_lossy(path))
}

fn code(recording: &Recording) -> Vec<String> {
    let (header, size) = (&recording.header, Size(recording.code.len() as u64));
    let mut lines = vec![format!("{size} of Wasm, with the sha256 {}", header.sha256)];
    if let Some((title, digest)) = &header.package {
        lines.push(format!("the files that it loaded of {title}, whose digest is {digest}"));
    }
    if header.saved_memory > 0 {
        lines.push(format!("{} of saved memory", Size(header.saved_memory as u64)));
    }
    lines
}
