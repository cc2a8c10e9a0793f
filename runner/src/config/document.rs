//! The text of a `runner.toml`, for saying where in it a mistake is.

use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::error::Error;
use crate::text_file;

pub(super) type Value<'a> = Spanned<DeValue<'a>>;

pub(super) struct Document<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl Document<'_> {
    pub(super) fn table<'v>(
        &self,
        value: &'v Value<'v>,
        form: &str,
    ) -> Result<&'v DeTable<'v>, Error> {
        let table = value.get_ref().as_table();
        table.ok_or_else(|| self.error(value, &format!("expected a table, written {form}")))
    }

    /// What its paths are relative to.
    pub(super) fn base(&self) -> PathBuf {
        self.path.parent().unwrap_or(self.path).into()
    }

    pub(super) fn error<T>(&self, at: &Spanned<T>, problem: &str) -> Error {
        Error::Syntax { place: self.at(at.span().start), problem: problem.into() }
    }

    pub(super) fn at(&self, offset: usize) -> String {
        format!("{}:{}", self.path.display(), text_file::line_at(self.text.as_bytes(), offset))
    }
}
