//! Tools.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::entry::{Entry, Kind, settings};
use crate::{Context, Output, Result, schema};

/// A function that a model can call. `S` is the server's state.
///
/// [`#[tool]`](macro@crate::tool) makes one of these. Make it yourself if it is known only at run time.
pub struct Tool<S = ()>(pub(crate) Entry<S>);

impl<S> Tool<S> {
    /// `A` is a struct of the arguments. Its fields' doc comments describe them to the model, and
    /// arguments that do not fit it fail the call with an error that names the field.
    pub fn new<A, R, Marker>(
        name: &str,
        description: &str,
        handler: impl Fn(&mut S, &mut Context<'_>, A) -> Result<R> + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Output<Marker>,
    {
        let (output, is_wrapped) = R::schema().unzip();
        let mut entry = Entry::new(
            Kind::Tool,
            name,
            description,
            Box::new(move |state, context, _, arguments, out| {
                let returned = handler(state, context, schema::read(arguments)?)?;
                returned.write(is_wrapped == Some(true), context.call.revision, out)
            }),
        );
        entry.definition["inputSchema"] = schema::of_input::<A>();
        if let Some(output) = output {
            entry.definition["outputSchema"] = output;
        }
        Self(entry)
    }

    /// Sets one of its annotations, such as `readOnlyHint`.
    #[must_use]
    pub fn annotate(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.definition["annotations"][key] = value.into();
        self
    }

    settings!();
}
