//! All of a store that a component's calls on files can reach.

use wasmtime::component::{HasData, ResourceTable};

use super::operations::Files;

pub(crate) struct FilesView<'a> {
    pub files: &'a mut Files,
    pub table: &'a mut ResourceTable,
}

/// Tells wasmtime's bindings to ask for a [`FilesView`].
pub(crate) struct HasFiles;

impl HasData for HasFiles {
    type Data<'a> = FilesView<'a>;
}
