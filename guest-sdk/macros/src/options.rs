//! What stands in an attribute's brackets.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{ParseStream, Parser};
use syn::{LitBool, LitStr, Result, Token};

use crate::Kind;
use crate::function::{Function, refuse};

/// Each option of a tool that is a hint to clients, and its name in MCP.
const HINTS: [(&str, &str); 4] = [
    ("read_only", "readOnlyHint"),
    ("destructive", "destructiveHint"),
    ("idempotent", "idempotentHint"),
    ("open_world", "openWorldHint"),
];

pub(crate) struct Options {
    pub name: String,
    pub uri: Option<LitStr>,
    /// Method calls to chain.
    pub settings: Vec<TokenStream>,
}

impl Options {
    pub(crate) fn parse(
        kind: Kind,
        tokens: proc_macro::TokenStream,
        function: &Function,
    ) -> Result<Self> {
        let mut options =
            Self { name: function.ident.unraw().to_string(), uri: None, settings: Vec::new() };
        let parse = |input: ParseStream<'_>| {
            if kind == Kind::Resource {
                let missing =
                    |_| input.error(r#"begin with the URI: #[resource("notes://{name}")]"#);
                options.uri = Some(input.parse().map_err(missing)?);
                input.parse::<Option<Token![,]>>()?;
            }
            syn::meta::parser(|meta| options.take(kind, &meta)).parse2(input.parse()?)
        };
        parse.parse(tokens)?;
        options.uri.iter().try_for_each(|uri| check_variables(uri, function))?;
        Ok(options)
    }

    fn take(&mut self, kind: Kind, meta: &ParseNestedMeta<'_>) -> Result<()> {
        let key = meta.path.require_ident()?.to_string();
        let text = || Ok::<_, syn::Error>(meta.value()?.parse::<LitStr>()?.value());
        let with = |field: &str| text().map(|value| quote!(.with(#field, #value)));
        match (key.as_str(), kind) {
            ("name", _) => self.name = text()?,
            ("title", _) => self.settings.push(with("title")?),
            ("hidden", _) => self.settings.push(quote!(.hidden())),
            ("media_type", Kind::Resource) => self.settings.push(with("mimeType")?),
            (_, Kind::Tool)
                if let Some((_, hint)) = HINTS.iter().find(|(name, _)| *name == key) =>
            {
                let value = !meta.input.peek(Token![=]) || meta.value()?.parse::<LitBool>()?.value;
                self.settings.push(quote!(.annotate(#hint, #value)));
            }
            _ => {
                let own = match kind {
                    Kind::Tool => ", read_only, destructive, idempotent, open_world",
                    Kind::Resource => ", media_type",
                    Kind::Prompt => "",
                };
                return Err(meta.error(format!("expected one of: name, title, hidden{own}")));
            }
        }
        Ok(())
    }
}

/// A template's variables and the function's arguments must be the same.
fn check_variables(uri: &LitStr, function: &Function) -> Result<()> {
    let template = uri.value();
    let variables = template.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let mut variables: Vec<&str> = variables.map(|name| name.trim_start_matches('+')).collect();
    for argument in &function.arguments {
        let name = argument.ident.unraw().to_string();
        if variables.extract_if(.., |variable| *variable == name).count() == 0 {
            return refuse(&argument.ident, &format!("the URI has no `{{{name}}}`"));
        }
    }
    match variables.first() {
        Some(name) => refuse(uri, &format!("the function has no argument `{name}`")),
        None => Ok(()),
    }
}
