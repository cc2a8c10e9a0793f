//! A statement's rows, as JavaScript's values.

use std::ffi::c_int;

use libsqlite3_sys as ffi;
use rquickjs::{Array, Ctx, Error, FromJs, Object, Result, Value, qjs};

use crate::connection::Connection;
use crate::statement::Raw;
use crate::values::{Integers, c_string, to_js};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Object,
    Array,
    FirstColumn,
}

impl<'js> FromJs<'js> for Shape {
    fn from_js(_: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        Ok(match value.get::<i32>()? {
            0 => Self::Object,
            1 => Self::Array,
            _ => Self::FirstColumn,
        })
    }
}

/// Reads the row that a statement is at. It lives no longer than the statement is lent.
pub(crate) struct Reader<'a, 'js> {
    connection: &'a Connection<'js>,
    raw: Raw,
    integers: Integers,
    shape: Shape,
    count: c_int,
    /// Only for [`Shape::Object`].
    names: Vec<qjs::JSAtom>,
}

impl<'a, 'js> Reader<'a, 'js> {
    pub(crate) fn new(
        connection: &'a Connection<'js>,
        raw: Raw,
        integers: Integers,
        shape: Shape,
    ) -> Result<Self> {
        // SAFETY: the statement is alive.
        let count = unsafe { ffi::sqlite3_column_count(raw) };
        let mut reader = Self { connection, raw, integers, shape, count, names: Vec::new() };
        for index in (0..count).filter(|_| shape == Shape::Object) {
            // SAFETY: the name is a C string unless memory ran out, and the atom is freed with `reader`.
            unsafe {
                let name = c_string(connection.ctx(), ffi::sqlite3_column_name(raw, index))?;
                reader.names.push(qjs::JS_ValueToAtom(reader.context(), name.as_raw()));
            }
        }
        Ok(reader)
    }

    pub(crate) fn read(&self) -> Result<Value<'js>> {
        let ctx = self.connection.ctx();
        match self.shape {
            Shape::FirstColumn => self.column(0),
            Shape::Array => {
                let row = Array::new(ctx.clone())?;
                for index in 0..self.count {
                    row.set(index as usize, self.column(index)?)?;
                }
                Ok(row.into_value())
            }
            Shape::Object => {
                let row = Object::new_proto(ctx.clone(), self.connection.row_prototype.as_ref())?;
                for (index, &name) in (0..).zip(&self.names) {
                    self.define(&row, name, &self.column(index)?)?;
                }
                Ok(row.into_value())
            }
        }
    }

    fn column(&self, index: c_int) -> Result<Value<'js>> {
        // SAFETY: the statement is at a row. With no mutex, any value is as good as a protected one.
        unsafe { to_js(self.connection, ffi::sqlite3_column_value(self.raw, index), self.integers) }
    }

    /// Unlike assignment, it takes `__proto__` as any other name.
    fn define(&self, row: &Object<'js>, name: qjs::JSAtom, value: &Value<'js>) -> Result<()> {
        // SAFETY: all three are alive and of this context, and QuickJS takes the value's new reference.
        let status = unsafe {
            let value = qjs::JS_DupValue(self.context(), value.as_raw());
            qjs::JS_DefinePropertyValue(
                self.context(),
                row.as_raw(),
                name,
                value,
                qjs::JS_PROP_C_W_E as c_int,
            )
        };
        if status < 0 { Err(Error::Exception) } else { Ok(()) }
    }

    fn context(&self) -> *mut qjs::JSContext {
        self.connection.ctx().as_raw().as_ptr()
    }
}

impl Drop for Reader<'_, '_> {
    fn drop(&mut self) {
        for &name in &self.names {
            // SAFETY: `new` took a reference to each.
            unsafe { qjs::JS_FreeAtom(self.context(), name) };
        }
    }
}
