//! What a function's signature and doc comment say.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, Expr, ExprLit, FnArg, Ident, ItemFn, Lit, Pat, PatType, Path, Result,
    ReturnType, Type,
};

use crate::Kind;

pub(crate) struct Function {
    pub ident: Ident,
    pub description: String,
    pub state: Option<Type>,
    pub arguments: Vec<Argument>,
    /// What to pass for each parameter, in order.
    passed: Vec<TokenStream>,
    output: ReturnType,
}

/// A parameter that the caller supplies.
pub(crate) struct Argument {
    pub ident: Ident,
    /// Its doc comment, and what it says to serde and schemars.
    attributes: Vec<Attribute>,
    owned: TokenStream,
    completer: Option<Path>,
}

impl Function {
    /// Takes from `item` the attributes that Rust does not allow on parameters.
    pub(crate) fn take(kind: Kind, item: &mut ItemFn) -> Result<Self> {
        let (signature, what) = (&mut item.sig, kind.name());
        let description = description(&item.attrs);
        if let Some(keyword) = signature.asyncness {
            return refuse(keyword, "guest-sdk has no async runtime: remove `async`, and block");
        } else if !signature.generics.params.is_empty() {
            let problem = format!("a {what} cannot be generic: its types are its schema");
            return refuse(&signature.generics, &problem);
        } else if description.is_empty() {
            let problem = format!("add a doc comment: it tells the model what the {what} is for");
            return refuse(&signature.ident, &problem);
        }
        let mut function = Self {
            ident: signature.ident.clone(),
            description,
            state: None,
            arguments: Vec::new(),
            passed: Vec::new(),
            output: signature.output.clone(),
        };
        for parameter in &mut signature.inputs {
            let FnArg::Typed(parameter) = parameter else {
                let problem = format!("a {what} is a free function: take `state: &mut YourState`");
                return refuse(parameter, &problem);
            };
            let passed = function.take_parameter(kind, parameter)?;
            function.passed.push(passed);
        }
        Ok(function)
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = TokenStream> {
        self.arguments
            .iter()
            .map(|Argument { ident, attributes, owned, .. }| quote!(#(#attributes)* #ident: #owned))
    }

    pub(crate) fn handler(&self) -> TokenStream {
        let Self { ident, passed, output, .. } = self;
        let is_result = |kind| last_name(kind).is_some_and(|name| name.ends_with("Result"));
        let unwrap =
            matches!(output, ReturnType::Type(_, kind) if is_result(kind)).then(|| quote!(?));
        let call = quote!(#ident(#(#passed),*) #unwrap);
        let body = quote_spanned!(output.span()=> ::guest_sdk::Result::Ok(#call));
        quote!(|__state, __context, __arguments: __Arguments| #body)
    }

    /// A completer is given the state if the function that it belongs to is.
    pub(crate) fn completers(&self) -> impl Iterator<Item = TokenStream> {
        let state = self.state.is_some().then(|| quote!(__state,));
        self.arguments.iter().filter_map(move |argument| {
            let (name, completer) =
                (argument.ident.unraw().to_string(), argument.completer.as_ref()?);
            Some(quote!(.complete(#name, |__state, __typed| #completer(#state __typed))))
        })
    }

    fn take_parameter(&mut self, kind: Kind, parameter: &mut PatType) -> Result<TokenStream> {
        let (owned, borrow) = match &*parameter.ty {
            Type::Reference(reference) => {
                match (&*reference.elem, last_name(&reference.elem).as_deref()) {
                    (_, Some("Context")) => return Ok(quote!(__context)),
                    (_, Some("str")) => (quote!(::std::string::String), quote!(&)),
                    (Type::Slice(slice), _) => {
                        let element = &slice.elem;
                        (quote!(::std::vec::Vec<#element>), quote!(&))
                    }
                    _ if self.state.is_some() => {
                        let problem = "a reference is the server's state, and there is one already: take arguments by value";
                        return refuse(reference, problem);
                    }
                    (state, _) => {
                        self.state = Some(state.clone());
                        return Ok(quote!(__state));
                    }
                }
            }
            owned => (owned.to_token_stream(), quote!()),
        };
        let Pat::Ident(pattern) = &*parameter.pat else {
            return refuse(
                &parameter.pat,
                "give this argument a plain name: the model passes it by name",
            );
        };
        let mut take = |names: &[&str]| -> Vec<Attribute> {
            let is_named = |it: &mut Attribute| names.iter().any(|name| it.path().is_ident(name));
            parameter.attrs.extract_if(.., is_named).collect()
        };
        let completer = match take(&["complete"]).pop() {
            Some(attribute) if kind == Kind::Tool => {
                return refuse(
                    attribute,
                    "MCP completes the arguments of prompts and resources, not of tools",
                );
            }
            attribute => attribute.map(|it| it.parse_args()).transpose()?,
        };
        let (ident, attributes) = (pattern.ident.clone(), take(&["doc", "serde", "schemars"]));
        let passed = quote!(#borrow __arguments.#ident);
        self.arguments.push(Argument { ident, attributes, owned, completer });
        Ok(passed)
    }
}

pub(crate) fn refuse<T>(at: impl ToTokens, problem: &str) -> Result<T> {
    Err(Error::new_spanned(at, problem))
}

fn description(attributes: &[Attribute]) -> String {
    let line = |attribute: &Attribute| match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) if attribute.path().is_ident("doc") => {
            Some(text.value())
        }
        _ => None,
    };
    let lines: Vec<String> = attributes.iter().filter_map(line).collect();
    let lines: Vec<&str> =
        lines.iter().map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    lines.join("\n").trim().into()
}

fn last_name(kind: &Type) -> Option<String> {
    match kind {
        Type::Path(path) => Some(path.path.segments.last()?.ident.to_string()),
        Type::Group(group) => last_name(&group.elem),
        _ => None,
    }
}
