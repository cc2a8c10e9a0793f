//! What a recording would give away to whoever it is shared with.

use std::collections::BTreeSet;

use super::results::{counted, describe, title};
use crate::grants::secret_words;
use crate::json::Object;
use crate::protocol::RpcError;
use crate::recording::{Account, Ending, Entry, FileUse, Recording, Request};
use crate::sandbox::SIGN_IN;
use crate::units::Size;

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
        "The values of these variables",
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
        .any(|(path, file)| path.starts_with(SIGN_IN.as_bytes()) && file.first_use.is_some())
    {
        found.push("the tokens of your sign-in to its remote server".into());
    }
    if !secret_words::in_arguments(header.arguments.iter().map(String::as_str)).is_empty() {
        found.push("what looks like a key or a password, in its arguments".into());
    }
    let is_known = |text: &str| header.variables.iter().any(|(_, value)| value.contains(text));
    let mut suspect = |place: &str, texts: &[&[u8]]| {
        let has_one =
            |line: &str| secret_words::in_setting(line).into_iter().any(|it| !is_known(it));
        if texts
            .iter()
            .any(|text| String::from_utf8_lossy(text).split(char::is_control).any(has_one))
        {
            found.push(format!("what looks like a key or a password, in {place}"));
        }
    };
    let spelled = |object: &Object| object.to_json().load().unwrap_or_default();
    let conversation = &account.conversation;
    suspect("its log", &[conversation.first_log.join("\n").as_bytes()]);
    for (index, call) in conversation.calls.iter().enumerate() {
        let result = call
            .answer
            .as_ref()
            .map(|(_, it)| spelled(it.as_ref().unwrap_or_else(RpcError::object)));
        let (request, log) = (spelled(&call.params.fields), call.log.join("\n"));
        suspect(
            &format!("call {}", index + 1),
            &[&request, &result.unwrap_or_default(), log.as_bytes()],
        );
    }
    for answer in conversation.answers.iter().filter_map(|(_, answer)| answer.as_ref().ok()) {
        suspect("an answer to one of its questions", &[&spelled(answer)]);
    }
    for request in account.requests.values() {
        let headers =
            request.headers.iter().map(|(name, value)| [name.as_bytes(), b": ", value].concat());
        let headers = headers.collect::<Vec<_>>().join(&b'\n');
        let place =
            format!("{} or its response", request.url.split('?').next().unwrap_or_default());
        suspect(&place, &[request.url.as_bytes(), &request.sent, &headers, &request.received]);
    }
    for (_, entry) in Entry::all(&recording.journal) {
        if let Some((path, bytes)) = entry.bytes_read() {
            suspect(&String::from_utf8_lossy(&path), &[&bytes]);
        } else if let Entry::Call { function, arguments } = entry {
            match function.split_once('.') {
                Some(("fields", _)) => suspect("the headers of a request", &[arguments]),
                Some((_, name)) if name.contains("write") => {
                    suspect("something that it wrote", &[arguments])
                }
                _ => {}
            }
        }
    }
    let has_cookie =
        |request: &Request| request.headers.iter().any(|(name, _)| name == "set-cookie");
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
