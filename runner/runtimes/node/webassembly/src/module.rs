//! Modules: whether bytes are one, and what it imports and exports.

use std::cell::OnceCell;

use rquickjs::class::{Trace, Tracer};
use rquickjs::convert::List;
use rquickjs::{ArrayBuffer, Class, Ctx, JsLifetime, Result, TypedArray};
use wasmi::Engine;
use wasmparser::{
    BinaryReaderError, ExternalKind, Parser, Payload, RefType, TypeRef, ValType, Validator,
    WasmFeatures,
};

use crate::errors::{Failure, throw};
use crate::pressure::{self, Weight};
use crate::store::new_engine;

/// What wasmi runs, as it is built here.
const FEATURES: WasmFeatures = WasmFeatures::WASM2
    .union(WasmFeatures::EXTENDED_CONST)
    .union(WasmFeatures::MULTI_MEMORY)
    .union(WasmFeatures::RELAXED_SIMD)
    .union(WasmFeatures::TAIL_CALL);

/// What Node.js runs besides.
const LACKING: [(WasmFeatures, &str); 4] = [
    (WasmFeatures::THREADS, "WebAssembly's threads"),
    (
        WasmFeatures::EXCEPTIONS.union(WasmFeatures::LEGACY_EXCEPTIONS),
        "WebAssembly's exception handling",
    ),
    (WasmFeatures::MEMORY64, "WebAssembly's 64-bit memories"),
    (
        WasmFeatures::GC.union(WasmFeatures::FUNCTION_REFERENCES),
        "WebAssembly's garbage collection and typed references",
    ),
];

/// About how much a module takes for each of its bytes, once some of it has been translated.
pub(crate) const BYTES_PER_BYTE: usize = 4;

#[derive(JsLifetime)]
pub(crate) struct Module {
    /// They have been validated.
    bytes: Box<[u8]>,
    pub(crate) outline: Outline,
    /// For an engine of its own, which its instances share unless they join another's store.
    shared: OnceCell<wasmi::Module>,
    _weight: Weight,
}

/// In the module's own order, which wasmi does not keep.
#[derive(Default)]
pub(crate) struct Outline {
    pub(crate) imports: Vec<Import>,
    pub(crate) exports: Vec<Export>,
    /// Whether it can keep an `externref` in a table or a global that it does not export.
    pub(crate) hides_references: bool,
}

pub(crate) struct Import {
    pub(crate) module: String,
    pub(crate) name: String,
    pub(crate) kind: ExternalKind,
}

pub(crate) struct Export {
    pub(crate) name: String,
    pub(crate) kind: ExternalKind,
    pub(crate) index: u32,
}

crate::opaque_class!(Module, "Module");

impl<'js> Trace<'js> for Module {
    fn trace<'a>(&self, _: Tracer<'a, 'js>) {}
}

pub(crate) fn validate(bytes: TypedArray<'_, u8>) -> bool {
    // SAFETY: no JavaScript runs while they are in use.
    check(unsafe { bytes.as_bytes() }.unwrap_or_default(), FEATURES).is_ok()
}

/// An error's message begins with `caller`.
pub(crate) fn compile<'js>(
    ctx: Ctx<'js>,
    bytes: TypedArray<'js, u8>,
    caller: String,
) -> Result<Class<'js, Module>> {
    pressure::relieve(&ctx);
    // SAFETY: they are copied at once.
    let bytes: Box<[u8]> = unsafe { bytes.as_bytes() }.unwrap_or_default().into();
    let outline = check(&bytes, FEATURES).and_then(|()| Outline::read(&bytes));
    let outline = outline.map_err(|error| match find_lack(&bytes) {
        Some(lack) => throw(&ctx, Failure::Unsupported, lack),
        None => {
            let message = format!("{caller}: {} @+{}", error.message(), error.offset());
            throw(&ctx, Failure::Compile, &message)
        }
    })?;
    let mut weight = Weight::default();
    weight.add(bytes.len().saturating_mul(BYTES_PER_BYTE));
    Class::instance(ctx, Module { bytes, outline, shared: OnceCell::new(), _weight: weight })
}

type Imports = Vec<List<(String, String, &'static str)>>;
type Exports = Vec<List<(String, &'static str, u32)>>;

pub(crate) fn describe(module: Class<'_, Module>) -> List<(Imports, Exports)> {
    let outline = &module.borrow().outline;
    let imports = outline
        .imports
        .iter()
        .map(|import| List((import.module.clone(), import.name.clone(), word(import.kind))));
    let exports = outline
        .exports
        .iter()
        .map(|export| List((export.name.clone(), word(export.kind), export.index)));
    List((imports.collect(), exports.collect()))
}

pub(crate) fn custom_sections<'js>(
    ctx: Ctx<'js>,
    module: Class<'js, Module>,
    name: String,
) -> Result<Vec<ArrayBuffer<'js>>> {
    let module = module.borrow();
    let mut sections = Vec::new();
    for payload in Parser::new(0).parse_all(&module.bytes).flatten() {
        if let Payload::CustomSection(section) = payload
            && section.name() == name
        {
            sections.push(ArrayBuffer::new_copy(ctx.clone(), section.data())?);
        }
    }
    Ok(sections)
}

impl Module {
    pub(crate) fn len(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn shared(&self) -> std::result::Result<wasmi::Module, wasmi::Error> {
        if let Some(module) = self.shared.get() {
            return Ok(module.clone());
        }
        let module = self.for_engine(&new_engine())?;
        Ok(self.shared.get_or_init(|| module).clone())
    }

    pub(crate) fn for_engine(
        &self,
        engine: &Engine,
    ) -> std::result::Result<wasmi::Module, wasmi::Error> {
        match self.shared.get() {
            Some(module) if Engine::same(module.engine(), engine) => Ok(module.clone()),
            // SAFETY: the bytes are valid with the features that every engine of ours has.
            _ => unsafe { wasmi::Module::new_unchecked(engine, &self.bytes) },
        }
    }
}

impl Outline {
    fn read(bytes: &[u8]) -> std::result::Result<Self, BinaryReaderError> {
        let mut outline = Self::default();
        let mut hidden = Vec::new();
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::ImportSection(imports) => {
                    for import in imports {
                        let wasmparser::Import { module, name, ty } = import?;
                        let kind = kind_of(ty);
                        outline.imports.push(Import {
                            module: module.into(),
                            name: name.into(),
                            kind,
                        });
                    }
                }
                Payload::TableSection(tables) => {
                    for (index, table) in (outline.count_imports(ExternalKind::Table)..).zip(tables)
                    {
                        if table?.ty.element_type == RefType::EXTERNREF {
                            hidden.push((ExternalKind::Table, index));
                        }
                    }
                }
                Payload::GlobalSection(globals) => {
                    let first = outline.count_imports(ExternalKind::Global);
                    for (index, global) in (first..).zip(globals) {
                        if global?.ty.content_type == ValType::EXTERNREF {
                            hidden.push((ExternalKind::Global, index));
                        }
                    }
                }
                Payload::ExportSection(exports) => {
                    for export in exports {
                        let wasmparser::Export { name, kind, index } = export?;
                        hidden.retain(|&item| item != (kind, index));
                        outline.exports.push(Export { name: name.into(), kind, index });
                    }
                }
                Payload::CodeSectionStart { .. } => break,
                _ => {}
            }
        }
        outline.hides_references = !hidden.is_empty();
        Ok(outline)
    }

    fn count_imports(&self, kind: ExternalKind) -> u32 {
        self.imports.iter().filter(|import| import.kind == kind).count() as u32
    }
}

fn check(bytes: &[u8], features: WasmFeatures) -> std::result::Result<(), BinaryReaderError> {
    Validator::new_with_features(features).validate_all(bytes).map(drop)
}

/// What we lack for a module that Node.js would take.
fn find_lack(bytes: &[u8]) -> Option<&'static str> {
    let all = LACKING.iter().fold(FEATURES, |all, &(feature, _)| all | feature);
    check(bytes, all).ok()?;
    let needed = LACKING.iter().find(|&&(feature, _)| check(bytes, all - feature).is_err());
    needed.map(|&(_, lack)| lack)
}

fn kind_of(imported: TypeRef) -> ExternalKind {
    match imported {
        TypeRef::Func(_) => ExternalKind::Func,
        TypeRef::Table(_) => ExternalKind::Table,
        TypeRef::Memory(_) => ExternalKind::Memory,
        TypeRef::Global(_) => ExternalKind::Global,
        TypeRef::Tag(_) => ExternalKind::Tag,
    }
}

fn word(kind: ExternalKind) -> &'static str {
    match kind {
        ExternalKind::Func => "function",
        ExternalKind::Table => "table",
        ExternalKind::Memory => "memory",
        ExternalKind::Global => "global",
        ExternalKind::Tag => "tag",
    }
}
