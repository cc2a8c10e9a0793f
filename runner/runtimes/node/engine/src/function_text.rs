//! Finds the text of a function in bytecode that was written with its source.
//!
//! The bytecode that runs has none, since a nested function repeats the text of its parent and
//! hardly any is ever read. When some is, its file is compiled again.

use rquickjs::function::Func;
use rquickjs::{Object, Result};

use crate::bytes::Bytes;

pub(crate) fn add<'js>(host: &Object<'js>) -> Result<()> {
    let find = |bytecode: Bytes<'js>, source: String, line: usize, column: usize| {
        find(bytecode.as_slice(), &source, line, column).map(String::from)
    };
    host.set("findFunctionText", Func::from(find))
}

/// QuickJS writes a function's line, its column, its table of lines and its text, in that order.
/// Other bytes can look like the first two, but will not go on to give a piece of the source.
fn find<'a>(bytecode: &'a [u8], source: &str, line: usize, column: usize) -> Option<&'a str> {
    (0..bytecode.len()).find_map(|start| {
        let mut rest = &bytecode[start..];
        if number(&mut rest)? != line || number(&mut rest)? != column {
            return None;
        }
        let _lines = counted(&mut rest)?;
        let text = str::from_utf8(counted(&mut rest)?).ok()?;
        let is_function = text.ends_with('}') || text.contains("=>");
        (is_function && source.contains(text)).then_some(text)
    })
}

fn counted<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = number(rest)?;
    rest.split_off(..len)
}

/// LEB128.
fn number(rest: &mut &[u8]) -> Option<usize> {
    let last = rest.iter().take(4).position(|byte| byte & 0x80 == 0)?;
    let bytes = rest.split_off(..=last)?;
    Some(bytes.iter().rfold(0, |number, byte| number << 7 | usize::from(byte & 0x7F)))
}
