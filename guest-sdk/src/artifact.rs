//! Streams a large result into the runner's artifact store.

use std::io::{self, Write};

use crate::Content;

/// A file in the making, which the model is given a link to instead of the bytes.
///
/// A guest that creates one imports `runner:host/artifacts`, and so loads only in the runner. In a
/// native build, [`Artifact::create`] fails with [`io::ErrorKind::Unsupported`].
///
/// ```no_run
/// # use std::io::Write;
/// # fn export() -> guest_sdk::Result<guest_sdk::Content> {
/// let mut report = guest_sdk::Artifact::create("report.csv", "text/csv")?;
/// writeln!(report, "year,total")?;
/// Ok(report.finish()?)
/// # }
/// ```
pub struct Artifact(io::BufWriter<host::Writer>);

impl Artifact {
    /// `name` is for people, and `media_type` is such as `image/png`.
    pub fn create(name: &str, media_type: &str) -> io::Result<Self> {
        Ok(Self(io::BufWriter::with_capacity(1 << 18, host::Writer::create(name, media_type)?)))
    }

    /// Stores it, and returns the link to put in a result. Dropping it instead discards it.
    pub fn finish(self) -> io::Result<Content> {
        self.0.into_inner()?.finish()
    }
}

impl Write for Artifact {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(target_os = "wasi")]
mod host {
    use super::{Content, Write, io};

    wit_bindgen::generate!({ path: "../wit/deps/runner-host", world: "imports" });

    use runner::host::artifacts;

    pub(super) struct Writer(artifacts::Writer);

    impl Writer {
        pub(super) fn create(name: &str, media_type: &str) -> io::Result<Self> {
            artifacts::Writer::create(name, media_type).map(Self).map_err(io::Error::other)
        }

        pub(super) fn finish(self) -> io::Result<Content> {
            let artifacts::Link { uri, name, media_type, size, description } =
                artifacts::Writer::finish(self.0).map_err(io::Error::other)?;
            let more =
                format!(r#","mimeType":{},"size":{size}"#, serde_json::Value::from(media_type));
            Ok(Content::link_with(&uri, &name, &description, &more))
        }
    }

    impl Write for Writer {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let bytes = &bytes[..bytes.len().min(1 << 20)];
            self.0.write(bytes).map(|()| bytes.len()).map_err(io::Error::other)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
}

#[cfg(not(target_os = "wasi"))]
mod host {
    use super::{Content, Write, io};

    /// There is no store, so there can be no writer.
    pub(super) enum Writer {}

    impl Writer {
        pub(super) fn create(_: &str, _: &str) -> io::Result<Self> {
            Err(io::Error::new(
                io::ErrorKind::Unsupported,
                "artifacts can be stored only in the runner",
            ))
        }

        pub(super) fn finish(self) -> io::Result<Content> {
            match self {}
        }
    }

    impl Write for Writer {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            match *self {}
        }

        fn flush(&mut self) -> io::Result<()> {
            match *self {}
        }
    }
}
