//! The attributes of guest-sdk, which documents them. They parse, check, and call ordinary SDK code.

mod function;
mod options;

use proc_macro::TokenStream;
use quote::quote;
use syn::{ItemFn, Result};

use crate::function::Function;
use crate::options::Options;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Tool,
    Prompt,
    Resource,
}

#[expect(missing_docs, reason = "documented where it is re-exported")]
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    attribute(Kind::Tool, options, item)
}

#[expect(missing_docs, reason = "documented where it is re-exported")]
#[proc_macro_attribute]
pub fn prompt(options: TokenStream, item: TokenStream) -> TokenStream {
    attribute(Kind::Prompt, options, item)
}

#[expect(missing_docs, reason = "documented where it is re-exported")]
#[proc_macro_attribute]
pub fn resource(options: TokenStream, item: TokenStream) -> TokenStream {
    attribute(Kind::Resource, options, item)
}

fn attribute(kind: Kind, options: TokenStream, item: TokenStream) -> TokenStream {
    expand(kind, options, item).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// The function stays as it is. Beside it goes a type of the same name, which `server!` adds.
fn expand(kind: Kind, options: TokenStream, item: TokenStream) -> Result<proc_macro2::TokenStream> {
    let mut item: ItemFn = syn::parse(item)?;
    let function = Function::take(kind, &mut item)?;
    let Options { name, uri, settings } = Options::parse(kind, options, &function)?;
    let (ident, visibility, description) = (&item.sig.ident, &item.vis, &function.description);
    let (generics, state) = match &function.state {
        Some(state) => (quote!(), quote!(#state)),
        None => (quote!(<__State>), quote!(__State)),
    };
    let (add, new) = match kind {
        Kind::Tool => (quote!(tool), quote!(Tool::new)),
        Kind::Prompt => (quote!(prompt), quote!(Prompt::new)),
        Kind::Resource => (quote!(resource), quote!(Resource::new)),
    };
    let (uri, fields) = (uri.iter(), function.fields());
    let (handler, completers) = (function.handler(), function.completers());
    Ok(quote! {
        #item

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility struct #ident {}

        impl #generics ::guest_sdk::__private::Feature<#state> for #ident {
            fn add_to(__server: ::guest_sdk::Server<#state>) -> ::guest_sdk::Server<#state> {
                #[derive(::guest_sdk::serde::Deserialize, ::guest_sdk::schemars::JsonSchema)]
                #[serde(crate = "::guest_sdk::serde")]
                #[schemars(crate = "::guest_sdk::schemars")]
                struct __Arguments { #(#fields),* }

                __server.#add(
                    ::guest_sdk::#new(#(#uri,)* #name, #description, #handler)
                        #(#settings)* #(#completers)*
                )
            }
        }
    })
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Resource => "resource",
        }
    }
}
