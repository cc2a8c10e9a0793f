//! What an instance went without: features that the sandbox lacks, and grants that it was not given.

use super::granted::Grants;
use super::secrets::Secrets;
use crate::text;

#[derive(Clone, Debug, Default)]
pub(crate) struct Lacked {
    pub features: Vec<MissingFeature>,
    pub denials: Vec<DeniedSetting>,
}

/// Something that no setting would give it. All of this is the guest's own word.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct MissingFeature {
    /// Such as "a child process (git)".
    pub need: String,
    /// It may be empty.
    pub advice: String,
    /// Whether it is what ended the instance, and not something that the instance survived.
    pub is_fatal: bool,
}

/// A setting that would have allowed what was refused.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DeniedSetting {
    /// Such as "allow-host".
    pub key: &'static str,
    /// The guest chose it. What only the user can know is a word in capitals, as in `FOLDER`,
    /// `FILE`, `HOST:PORT` or `NAME=HOST`.
    pub value: String,
}

impl Lacked {
    /// Whether an instance that failed with less than `grants` might start with them. A server may
    /// give up for a reason that it keeps to itself, so with no denial, any grant might do.
    pub(crate) fn may_be_met_by(&self, grants: &Grants) -> bool {
        let can_write = grants.folders.iter().any(|folder| folder.writable);
        let is_granted = |denial: &DeniedSetting| match denial.key {
            "allow-host" => !grants.hosts.is_empty(),
            "allow-tcp" => !grants.tcp.is_empty(),
            "allow-listen" => !grants.ports.is_empty(),
            "browser" => grants.browser.is_some(),
            "dir-rw" => can_write,
            _ => false,
        };
        match &self.denials[..] {
            _ if self.features.iter().any(|feature| feature.is_fatal) => false,
            [] => can_write || grants.has_network(),
            denials => denials.iter().any(is_granted),
        }
    }

    /// With no secret, and nothing that a terminal would act on.
    pub(crate) fn fit_to_show(mut self, secrets: &Secrets) -> Self {
        let clean = |words: &mut String| *words = text::printable(&secrets.mask(words)).into();
        for feature in &mut self.features {
            clean(&mut feature.need);
            clean(&mut feature.advice);
        }
        self.denials.iter_mut().for_each(|denial| clean(&mut denial.value));
        self
    }
}
