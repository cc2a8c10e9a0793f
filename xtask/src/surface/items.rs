//! The public items of a crate, read from its source.
//!
//! The workspace denies `unreachable_pub`, so every `pub` item is exported. Each is listed under its
//! nearest public module, so that it can move between private ones.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use quote::ToTokens;
use syn::{Attribute, FnArg, ImplItem, Item, Signature, TraitItem, UseTree, Visibility};

use super::Surface;

pub(super) fn add(name: &str, root: &Path, surface: &mut Surface) -> Result<()> {
    let mut walk = Walk { lines: surface, impls: Vec::new() };
    walk.items(name, root.parent().context("it is in a folder")?, &parse(root)?)?;
    let Walk { lines, impls } = walk;
    for (module, name, line) in impls {
        let declarations = ["struct", "enum"].map(|kind| format!("{module}: {kind} {name}"));
        if declarations.iter().any(|declaration| lines.contains(declaration)) {
            lines.insert(line);
        }
    }
    Ok(())
}

struct Walk<'a> {
    lines: &'a mut Surface,
    /// The module, the type and the line for each trait that is implemented, if the type is public.
    impls: Vec<(String, String, String)>,
}

impl Walk<'_> {
    /// `folder` holds the files of the modules that are declared among `items`.
    fn items(&mut self, module: &str, folder: &Path, items: &[Item]) -> Result<()> {
        for item in items {
            match item {
                Item::Mod(inner) => {
                    let moved = path_of(&inner.attrs).map(|path| folder.join(path));
                    let name = &inner.ident;
                    let folder = match &moved {
                        Some(file) => file.with_file_name(""),
                        None => folder.join(name.to_string()),
                    };
                    let module = match is_public(&inner.vis) {
                        true => format!("{module}::{name}"),
                        false => module.into(),
                    };
                    let items = match &inner.content {
                        Some((_, items)) => items.clone(),
                        None if let Some(file) = moved => parse(&file)?,
                        None if folder.join("mod.rs").exists() => parse(&folder.join("mod.rs"))?,
                        None => parse(&folder.with_extension("rs"))?,
                    };
                    self.items(&module, &folder, &items)?;
                }
                Item::Impl(block) if let Some((_, implemented, _)) = &block.trait_ => {
                    let name = text(&block.self_ty);
                    let implemented = last_name(&text(implemented));
                    let line = format!("{module}: impl {implemented} for {name}");
                    let bare = name.split(' ').next().unwrap_or_default();
                    // No program can name a type's `drop`.
                    if implemented != "Drop" {
                        self.impls.push((module.into(), bare.into(), line));
                    }
                }
                item => {
                    self.lines.extend(describe(item).iter().map(|it| format!("{module}: {it}")))
                }
            }
        }
        Ok(())
    }
}

/// The first file that a `#[path]` names for a module, on any platform.
fn path_of(attributes: &[Attribute]) -> Option<String> {
    attributes.iter().find_map(|attribute| {
        Some(text(attribute).split_once("path = \"")?.1.split_once('"')?.0.into())
    })
}

fn describe(item: &Item) -> Vec<String> {
    match item {
        Item::Use(it) if is_public(&it.vis) => names(&it.tree),
        Item::Fn(it) if is_public(&it.vis) => vec![signature(&it.sig)],
        Item::Const(it) if is_public(&it.vis) => {
            vec![format!("const {}: {}", it.ident, text(&it.ty))]
        }
        Item::Type(it) if is_public(&it.vis) => {
            vec![format!("type {} = {}", it.ident, text(&it.ty))]
        }
        Item::Struct(it) if is_public(&it.vis) => {
            let fields = it.fields.iter().filter(|field| is_public(&field.vis));
            let fields = fields.map(|field| {
                format!("field {}.{}: {}", it.ident, text(&field.ident), text(&field.ty))
            });
            fields
                .chain([format!("struct {}", it.ident)])
                .chain(derives(&it.attrs, &it.ident))
                .collect()
        }
        Item::Enum(it) if is_public(&it.vis) => {
            let variants = it.variants.iter().map(|variant| {
                let types: Vec<_> = variant.fields.iter().map(|field| text(&field.ty)).collect();
                format!("variant {}::{}({})", it.ident, variant.ident, types.join(", "))
            });
            variants
                .chain([format!("enum {}", it.ident)])
                .chain(derives(&it.attrs, &it.ident))
                .collect()
        }
        Item::Trait(it) if is_public(&it.vis) => {
            let methods = it.items.iter().filter_map(|member| match member {
                TraitItem::Fn(method) => {
                    Some(format!("{} has {}", it.ident, signature(&method.sig)))
                }
                _ => None,
            });
            methods.chain([format!("trait {}", it.ident)]).collect()
        }
        Item::Impl(block) => {
            let members = block.items.iter().filter_map(|member| match member {
                ImplItem::Fn(it) if is_public(&it.vis) => Some(signature(&it.sig)),
                ImplItem::Const(it) if is_public(&it.vis) => Some(format!("const {}", it.ident)),
                _ => None,
            });
            members.map(|member| format!("{} has {member}", text(&block.self_ty))).collect()
        }
        Item::Macro(it) if it.attrs.iter().any(|it| it.path().is_ident("macro_export")) => {
            vec![format!("macro {}", text(&it.ident))]
        }
        _ => Vec::new(),
    }
}

/// Without the names of its parameters, which no caller depends on.
fn signature(function: &Signature) -> String {
    let types = function.inputs.iter().map(|input| match input {
        FnArg::Receiver(receiver) => text(&receiver.ty),
        FnArg::Typed(parameter) => text(&parameter.ty),
    });
    let (types, generics) = (types.collect::<Vec<_>>().join(", "), text(&function.generics));
    let (asyncness, name, output) = (text(&function.asyncness), &function.ident, &function.output);
    format!("{asyncness} fn {name}{generics}({types}) {}", text(output)).trim().into()
}

fn derives(attributes: &[Attribute], name: &syn::Ident) -> Vec<String> {
    let lists = attributes.iter().filter(|it| it.path().is_ident("derive"));
    let lists: Vec<_> =
        lists.filter_map(|it| Some(text(&it.meta.require_list().ok()?.tokens))).collect();
    let traits = lists.iter().flat_map(|list| list.split(','));
    let traits = traits.flat_map(|derived| match derived.trim() {
        "thiserror :: Error" => vec!["Display".into(), "Error".into()],
        other => vec![last_name(other)],
    });
    traits.map(|derived| format!("impl {derived} for {name}")).collect()
}

/// A trait without its module, however it was written.
fn last_name(path: &str) -> String {
    let start = path[..path.find('<').unwrap_or(path.len())].rfind(":: ").map_or(0, |at| at + 3);
    path[start..].into()
}

fn names(tree: &UseTree) -> Vec<String> {
    match tree {
        UseTree::Path(path) => names(&path.tree),
        UseTree::Group(group) => group.items.iter().flat_map(names).collect(),
        UseTree::Rename(renamed) => vec![format!("use {}", renamed.rename)],
        name => vec![format!("use {}", text(name))],
    }
}

fn parse(file: &Path) -> Result<Vec<Item>> {
    let source = fs::read_to_string(file).with_context(|| format!("reading {}", file.display()))?;
    Ok(syn::parse_file(&source).with_context(|| format!("parsing {}", file.display()))?.items)
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn text(syntax: &impl ToTokens) -> String {
    syntax.to_token_stream().to_string()
}
