use guest_sdk_macros::{prompt, resource, tool};

#[tool]
fn undescribed() {}

/// Waits.
#[tool]
async fn asynchronous() {}

/// Takes anything.
#[tool]
fn generic<T>(value: T) {}

struct State;

impl State {
    /// Belongs to a type.
    #[tool]
    fn method(&mut self) {}
}

/// Borrows an argument.
#[tool]
fn two_states(state: &mut State, count: &u32) {}

/// Takes a pair apart.
#[tool]
fn pattern((a, b): (u8, u8)) {}

/// Has a misspelt option.
#[tool(readonly)]
fn option() {}

/// Completes.
#[tool]
fn completing(#[complete(names)] name: String) {}

/// Has a tool's option.
#[prompt(read_only)]
fn hinted() {}

/// Has no URI.
#[resource]
fn nowhere() {}

/// Has a variable of another name.
#[resource("notes://{name}")]
fn misnamed(title: String) {}

fn main() {}
