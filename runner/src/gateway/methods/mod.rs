//! What each of MCP's methods does.

pub(super) mod artifacts;
mod dispatch;
mod greeting;
mod lists;
mod tool_search;
