//! Which code gave a listing, so that it can be told whether a remembered one still holds.

use crate::packages::digest;
use crate::sandbox::{Binary, Contents, Image, Program};

#[derive(Hash)]
pub(super) struct Lister {
    /// A digest of the guest's own code.
    pub guest: String,
    /// A digest of the release of the runner, and of the runtime.
    pub host: String,
}

impl Lister {
    pub(super) fn of_image(image: &Image) -> Self {
        Self::new(&image.binary, image.contents.as_deref())
    }

    /// Its file may have changed since its image was found.
    pub(super) fn of_program(program: &Program) -> Self {
        Self::new(&program.binary, program.contents.as_deref())
    }

    fn new(binary: &Binary, contents: Option<&Contents>) -> Self {
        let guest = match contents {
            Some(contents) => digest([&contents.version, &contents.executable]),
            None => binary.digest.clone(),
        };
        let runtime = contents.map_or("", |contents| &contents.digest);
        Self { guest, host: digest([env!("CARGO_PKG_VERSION"), runtime]) }
    }
}
