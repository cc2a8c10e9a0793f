//! A Python package index on loopback.

use std::collections::HashMap;
use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::python::python_probe_source;
use super::{Setup, Web, response};

pub(crate) struct Index {
    pub web: Web,
    /// Each package's list of links and each file, by path.
    pages: Arc<Mutex<HashMap<String, Vec<u8>>>>,
}

/// One release of a package.
#[derive(Default)]
pub(crate) struct Wheel<'a> {
    /// Further lines of its metadata, such as `Requires-Dist: zod`.
    pub metadata: &'a [&'a str],
    /// Each is `NAME = MODULE:FUNCTION`.
    pub scripts: &'a [&'a str],
    pub files: &'a [(&'a str, &'a str)],
}

impl Index {
    pub(crate) fn start() -> Self {
        let pages = Arc::<Mutex<HashMap<String, Vec<u8>>>>::default();
        let own = pages.clone();
        let web = Web::start(move |path| match own.lock().unwrap().get(path) {
            Some(page) if path.ends_with('/') => {
                response("200 OK", &["Content-Type: text/html"], page)
            }
            Some(file) => response("200 OK", &[], file),
            None => response("404 Not Found", &[], ""),
        });
        Self { web, pages }
    }

    /// A setup whose uv asks this index.
    pub(crate) fn setup(&self) -> Setup {
        Setup::python().env("UV_DEFAULT_INDEX", self.web.url("/simple")).env("UV_HTTP_RETRIES", "0")
    }

    /// Publishes the probe as `NAME@VERSION`. It runs `code` first.
    pub(crate) fn server(&self, package: &str, metadata: &[&str], code: &str) -> &Self {
        let source = format!("{code}\n{}", python_probe_source());
        let files = &[("probe.py", &*source)];
        self.publish(package, &Wheel { metadata, scripts: &["serve = probe:main"], files })
    }

    pub(crate) fn publish(&self, package: &str, wheel: &Wheel<'_>) -> &Self {
        self.add_file(package, "-py3-none-any.whl", archive(package, wheel))
    }

    /// Publishes a file whose name is the release's, and then `ending`.
    pub(crate) fn add_file(&self, package: &str, ending: &str, content: Vec<u8>) -> &Self {
        let (name, file) = (package.split('@').next().unwrap(), stem(package) + ending);
        let link =
            format!("<a href=\"/{file}#sha256={:x}\">{file}</a>\n", Sha256::digest(&content));
        let mut pages = self.pages.lock().unwrap();
        pages.entry(format!("/simple/{name}/")).or_default().extend(link.bytes());
        pages.insert(format!("/{file}"), content);
        self
    }

    /// Publishes a package that is empty, and needs nothing.
    pub(crate) fn library(&self, package: &str) -> &Self {
        self.publish(package, &Wheel::default())
    }

    /// That of its wheel.
    pub(crate) fn hash_of(&self, package: &str) -> String {
        let path = format!("/{}-py3-none-any.whl", stem(package));
        format!("{:x}", Sha256::digest(&self.pages.lock().unwrap()[&path]))
    }

    /// Swaps its wheel for another, and leaves its hash.
    pub(crate) fn tamper_with(&self, package: &str) {
        let other = archive(package, &Wheel { files: &[("other.py", "")], ..Wheel::default() });
        self.pages.lock().unwrap().insert(format!("/{}-py3-none-any.whl", stem(package)), other);
    }
}

/// The version of a native package that is linked into the runtime.
pub(crate) fn linked_version(package: &str) -> String {
    let table: toml_edit::DocumentMut =
        include_str!("../../../runtimes/python/extensions.toml").parse().unwrap();
    table[package]["version"].as_str().unwrap().into()
}

fn stem(package: &str) -> String {
    package.replace('-', "_").replace('@', "-")
}

fn archive(package: &str, wheel: &Wheel<'_>) -> Vec<u8> {
    let ((name, version), about) = (package.split_once('@').unwrap(), stem(package) + ".dist-info");
    let metadata = wheel.metadata.join("\n");
    let own = [
        (
            "METADATA",
            format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}\n"),
        ),
        ("WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n".into()),
        ("entry_points.txt", format!("[console_scripts]\n{}\n", wheel.scripts.join("\n"))),
    ];
    let mut files: Vec<_> = own.map(|(file, text)| (format!("{about}/{file}"), text)).into();
    files.extend(wheel.files.iter().map(|&(path, text)| (path.into(), text.into())));
    let record: String = files.iter().map(|(path, _)| format!("{path},,\n")).collect();
    files.push((format!("{about}/RECORD"), format!("{record}{about}/RECORD,,\n")));
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, text) in files {
        zip.start_file(path, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}
