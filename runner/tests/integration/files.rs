//! The `files` tool.
