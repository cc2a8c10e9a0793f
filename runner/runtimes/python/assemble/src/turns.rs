//! Has CPython's interpreter call `sched_yield` every so many loops and calls, so that the engine can
//! give its other threads a turn. See `engine/src/threads/turns.rs`.
//!
//! CPython comes ready-built, so a counter is spliced into its code. `sys.monitoring` could do the same,
//! but it would slow every loop, and would be in the way of a server's own profiler.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use wasm_encoder::{
    BlockType, ConstExpr, Encode, GlobalType, InstructionSink, RawSection, ValType,
};
use wasmparser::{BinaryReader, FunctionBody, Operator, Parser, Payload, TypeRef};

const INTERPRETER: &str = "_PyEval_EvalFrameDefault";
const CALLED: &str = "sched_yield";

/// How many of the counted bytecodes run between two calls. That is some tens of microseconds.
const PERIOD: i32 = 256;

/// `JUMP_BACKWARD_NO_JIT`, `RESUME_CHECK` and `INSTRUMENTED_JUMP_BACKWARD`, in CPython 3.14. One of them
/// runs in every loop and every call, and each goes on to see whether it should let go of the lock.
const COUNTED: [usize; 3] = [176, 196, 253];

const GLOBAL_SECTION: u8 = 6;
const CODE_SECTION: u8 = 10;

/// What has to be known of the library, by its own indices.
#[derive(Default)]
struct Library<'a> {
    sections: Vec<(u8, &'a [u8])>,
    bodies: Vec<FunctionBody<'a>>,
    imported_functions: Vec<&'a str>,
    globals: u32,
    interpreter: Option<usize>,
}

pub(crate) fn add_to(libpython: &[u8]) -> Result<Vec<u8>> {
    let library = Library::read(libpython)?;
    let mut module = wasm_encoder::Module::new();
    for &(id, content) in &library.sections {
        let data = match id {
            GLOBAL_SECTION => &with_counter(content)?,
            CODE_SECTION => &library.code_that_counts()?,
            _ => content,
        };
        module.section(&RawSection { id, data });
    }
    Ok(module.finish())
}

impl<'a> Library<'a> {
    fn read(bytes: &'a [u8]) -> Result<Self> {
        let mut library = Self::default();
        for payload in Parser::new(0).parse_all(bytes) {
            let payload = payload?;
            library.sections.extend(payload.as_section().map(|(id, range)| (id, &bytes[range])));
            match payload {
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        let import = import?;
                        match import.ty {
                            TypeRef::Func(_) => library.imported_functions.push(import.name),
                            TypeRef::Global(_) => library.globals += 1,
                            _ => {}
                        }
                    }
                }
                Payload::GlobalSection(globals) => library.globals += globals.count(),
                Payload::ExportSection(exports) => {
                    let found = exports.into_iter().flatten().find(|it| it.name == INTERPRETER);
                    library.interpreter = found.map(|export| export.index as usize);
                }
                Payload::CodeSectionEntry(body) => library.bodies.push(body),
                _ => {}
            }
        }
        Ok(library)
    }

    fn code_that_counts(&self) -> Result<Vec<u8>> {
        let interpreter = self.interpreter.context("CPython does not export its interpreter")?;
        let mut code = Vec::new();
        self.bodies.len().encode(&mut code);
        for (index, body) in (self.imported_functions.len()..).zip(&self.bodies) {
            match index == interpreter {
                true => self.counting(body)?.encode(&mut code),
                false => body.as_bytes().encode(&mut code),
            }
        }
        Ok(code)
    }

    fn counting(&self, interpreter: &FunctionBody<'_>) -> Result<Vec<u8>> {
        let called = self.imported_functions.iter().position(|name| *name == CALLED);
        let called = called.with_context(|| format!("CPython does not import {CALLED}"))?;
        let counter = self.globals;
        let mut count = Vec::new();
        InstructionSink::new(&mut count)
            .global_get(counter)
            .i32_const(1)
            .i32_sub()
            .global_set(counter)
            .global_get(counter)
            .i32_eqz()
            .if_(BlockType::Empty)
            .i32_const(PERIOD)
            .global_set(counter)
            .call(called as u32)
            .drop()
            .end();

        let mut body = interpreter.as_bytes().to_vec();
        for start in starts_of_counted(interpreter)?.into_iter().rev() {
            let at = start - interpreter.range().start;
            body.splice(at..at, count.iter().copied());
        }
        Ok(body)
    }
}

/// The interpreter's `switch` is a table of branches, one for each bytecode. A branch leads to the end
/// of a block, so that is where the code for its bytecode starts.
fn starts_of_counted(interpreter: &FunctionBody<'_>) -> Result<BTreeSet<usize>> {
    let mut starts = BTreeSet::new();
    // For each block that is open, whether a counted bytecode starts at its end.
    let mut blocks = vec![false];
    let mut operators = interpreter.get_operators_reader()?;
    while !operators.eof() {
        match operators.read()? {
            Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. } => {
                blocks.push(false);
            }
            Operator::BrTable { targets } if targets.len() as usize > COUNTED[2] => {
                let depths = targets.targets().collect::<Result<Vec<_>, _>>()?;
                for bytecode in COUNTED {
                    let block = blocks.len() - 1 - depths[bytecode] as usize;
                    blocks[block] = true;
                }
            }
            Operator::End if blocks.pop() == Some(true) => {
                starts.insert(operators.original_position());
            }
            _ => {}
        }
    }
    ensure!(starts.len() == COUNTED.len(), "CPython's interpreter is not one `switch`");
    Ok(starts)
}

fn with_counter(globals: &[u8]) -> Result<Vec<u8>> {
    let mut reader = BinaryReader::new(globals, 0);
    let mut section = Vec::new();
    (reader.read_var_u32()? + 1).encode(&mut section);
    section.extend(&globals[reader.current_position()..]);
    GlobalType { val_type: ValType::I32, mutable: true, shared: false }.encode(&mut section);
    ConstExpr::i32_const(PERIOD).encode(&mut section);
    Ok(section)
}
