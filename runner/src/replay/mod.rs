//! What `runner replay` says of a recording: its story, what it holds, and how other code differs.

mod comparison;
mod contents;
mod page;
mod results;
mod story;

pub(crate) use comparison::Comparison;
pub(crate) use contents::contents;
pub(crate) use page::Page;
pub(crate) use story::Story;
