//! The four lists that a server has.

/// As a number, it indexes an array of one thing for each list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    pub(crate) const ALL: [Self; 4] =
        [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    pub(crate) fn method(self) -> &'static str {
        ["tools/list", "prompts/list", "resources/list", "resources/templates/list"][self as usize]
    }

    /// The member of the result that holds it.
    pub(crate) fn key(self) -> &'static str {
        ["tools", "prompts", "resources", "resourceTemplates"][self as usize]
    }

    /// The member that tells its items apart.
    pub(crate) fn identifier(self) -> &'static str {
        ["name", "name", "uri", "uriTemplate"][self as usize]
    }

    /// What one of its items is called.
    pub(crate) fn noun(self) -> &'static str {
        ["tool", "prompt", "resource", "resource template"][self as usize]
    }

    /// The list whose capability and notification it goes under.
    pub(crate) fn family(self) -> Self {
        if self == Self::Templates { Self::Resources } else { self }
    }

    pub(crate) fn notification(self) -> &'static str {
        [
            "notifications/tools/list_changed",
            "notifications/prompts/list_changed",
            "notifications/resources/list_changed",
        ][self.family() as usize]
    }

    /// What asks for that notification in `subscriptions/listen`.
    pub(crate) fn filter(self) -> &'static str {
        ["toolsListChanged", "promptsListChanged", "resourcesListChanged"][self.family() as usize]
    }
}
