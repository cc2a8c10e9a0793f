//! What the driver adds to a call: why it failed, and where its files really are.

use serde_json::json;
use url::Url;

use super::Driver;
use crate::guest::loader::Loader;
use crate::guest::log::Note;
use crate::json::Json;
use crate::protocol::{Answer, content};
use crate::sandbox::SavedDocument;
use crate::supervisor::{Audience, Cause, Effect, Failure};
use crate::text;

impl Driver {
    /// A guest knows only that it was refused. We know which flag would have allowed it.
    pub(super) fn with_denials(
        &mut self,
        index: usize,
        client: Option<u64>,
        mut answer: Answer,
    ) -> Answer {
        if !self.untold_overwrites.is_empty() {
            let sentences = std::mem::take(&mut self.untold_overwrites).join("\n");
            let note = format!(
                "Before this call, {} was stopped.\n{sentences}",
                self.loader.spec.sandbox.name
            );
            answer = content::append(answer, &[content::text(&note)]);
        }
        let instance = self.instances[index].as_mut();
        let mut denials = Vec::new();
        for note in instance.map(|instance| instance.take_notes(client)).unwrap_or_default() {
            match note {
                Note::Trouble(sentence) if !self.is_package => denials.push(sentence),
                Note::Trouble(sentence) | Note::Lack(sentence) | Note::Announcement(sentence) => {
                    answer = with_sentence(answer, &sentence)
                }
            }
        }
        denials.extend_from_slice(&self.missing);
        if denials.is_empty() {
            answer
        } else {
            content::annotate_failure(answer, &denials.join("\n"))
        }
    }

    /// It tells nothing that the guest may have logged for any other than `client`.
    pub(super) fn explain(
        &mut self,
        index: usize,
        client: Option<u64>,
        cause: Cause,
        effect: Effect,
    ) -> Failure {
        let Loader { spec, .. } = &self.loader;
        let mut failure = Failure {
            effect,
            ..Failure::not_run(&spec.sandbox.name, cause.masked(&spec.sandbox.grants.secrets))
        };
        let is_shown = |audience: &Audience| audience.includes(client);
        match &mut self.instances[index] {
            _ if !failure.cause.concerns_guest() => {}
            Some(instance) => {
                failure.doing = failure.cause.is_deadline().then(|| instance.process.doing());
                failure.log = instance.tail().lines(is_shown);
                *failure.lacked = instance.lacked(&spec.sandbox.grants.secrets);
                for note in instance.take_notes(client) {
                    match note {
                        // What it went without as it started need not be why it failed.
                        Note::Lack(_) if effect == Effect::NotRun => {}
                        Note::Lack(sentence) if failure.log.contains(&sentence) => {}
                        Note::Lack(sentence)
                        | Note::Trouble(sentence)
                        | Note::Announcement(sentence) => failure.notes.push(sentence),
                    }
                }
                if effect == Effect::StateLost {
                    failure.notes.extend(instance.process.interrupt_overwrites());
                    instance.has_told_of_overwrites = true;
                }
            }
            None => {
                failure.log = self.last_words.lines(is_shown);
                *failure.lacked = self.last_lacked.clone();
            }
        }
        failure.notes.extend_from_slice(&self.untold_overwrites);
        failure.notes.extend_from_slice(&self.missing);
        failure
    }

    /// A server that saves to `~/report.xlsx` says so, and knows nothing of where that is.
    ///
    /// A browser's server puts most of each result in files. Those are returned, to be stored for the client.
    pub(super) fn with_documents(
        &self,
        index: usize,
        answer: Answer,
    ) -> (Answer, Vec<SavedDocument>) {
        let instance = self.instances[index].as_ref();
        let mut documents =
            instance.map(|instance| instance.process.take_documents()).unwrap_or_default();
        documents.retain(|SavedDocument { path, must_be_named, .. }| {
            // A result may give it from the working folder, so it goes by its last two parts.
            let start = path.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1);
            !must_be_named || content::first_text(&answer).contains(&path[start..])
        });
        let spec = &self.loader.spec;
        if documents.is_empty() || spec.sandbox.grants.browser.is_some() {
            return (answer, documents);
        }
        let mut sentences: Vec<_> = documents.iter().map(whereabouts).collect();
        sentences.iter().for_each(|sentence| spec.logger().info(sentence));
        let grant = spec.sandbox.advice.grant("dir-rw", "FOLDER");
        sentences.push(format!("To save among the user's own files, it needs a whole path in a folder that the user has allowed with {grant}."));
        let note = content::text(&spec.sandbox.grants.secrets.mask(&sentences.join("\n")));
        let blocks: Vec<_> = [note].into_iter().chain(documents.iter().filter_map(link)).collect();
        (content::append(answer, &blocks), Vec::new())
    }
}

/// A package was not written for a sandbox. It may have caught the error, and answered with less
/// than it should have.
fn with_sentence(answer: Answer, sentence: &str) -> Answer {
    if content::first_text(&answer).contains(sentence) {
        return answer;
    }
    content::annotate(answer, sentence)
}

fn whereabouts(SavedDocument { path, real_path, .. }: &SavedDocument) -> String {
    let sentence = format!(
        "{path} was saved where only this server finds it by that name. It is really at {}.",
        real_path.display()
    );
    text::printable(&sentence).into()
}

fn link(SavedDocument { real_path, .. }: &SavedDocument) -> Option<Json> {
    let uri = Url::from_file_path(real_path).ok()?;
    let name = real_path.file_name()?.to_string_lossy();
    Some(Json::of(&json!({ "type": "resource_link", "uri": uri.as_str(), "name": name })))
}
