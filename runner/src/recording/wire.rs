//! How values are spelled in a recording.
//!
//! Most of them are of types that wasmtime has generated, which serde cannot be derived for. A case
//! is known by its place in its list, so a list that has been released may only grow at its end.

/// Each may take much more memory than it does in a file.
const MAX_ELEMENTS: usize = 1 << 20;

pub(crate) trait Wire: Sized {
    fn put(&self, out: &mut Vec<u8>);

    /// Takes one from the start of `input`. `None` if that is not one.
    fn take(input: &mut &[u8]) -> Option<Self>;

    /// These two let bytes be copied all at once.
    fn put_list(list: &[Self], out: &mut Vec<u8>) {
        list.len().put(out);
        list.iter().for_each(|element| element.put(out));
    }

    fn take_list(input: &mut &[u8]) -> Option<Vec<Self>> {
        let len = usize::take(input).filter(|len| *len <= MAX_ELEMENTS)?;
        (0..len).map(|_| Self::take(input)).collect()
    }
}

/// A list of bytes, without copying it.
pub(crate) fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = usize::take(input)?;
    input.split_off(..len)
}

/// Spells each struct as these fields, in this order.
macro_rules! records {
    ($($type:ty { $($field:ident),* $(,)? })*) => {$(
        impl $crate::recording::wire::Wire for $type {
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::recording::wire::Wire::put(&self.$field, out);)*
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::recording::wire::Wire::take(input)?),* })
            }
        }
    )*};
}

/// Spells each enum as the number of its case, and then what that holds.
macro_rules! variants {
    ($($type:ty {
        $($case:ident $(($($part:ident),*))? $({ $($field:ident),* })?),* $(,)?
    })*) => {$(
        const _: () = {
            use $crate::recording::wire::Wire;

            #[allow(clippy::enum_variant_names, reason = "they are those of another enum")]
            enum Number { $($case),* }

            impl Wire for $type {
                fn put(&self, out: &mut Vec<u8>) {
                    match self {$(
                        Self::$case $(($($part),*))? $({ $($field),* })? => {
                            out.push(Number::$case as u8);
                            $($(Wire::put($part, out);)*)?
                            $($(Wire::put($field, out);)*)?
                        }
                    )*}
                }

                fn take(input: &mut &[u8]) -> Option<Self> {
                    let number = u8::take(input)?;
                    $(if number == Number::$case as u8 {
                        $($(let $part = Wire::take(input)?;)*)?
                        $($(let $field = Wire::take(input)?;)*)?
                        return Some(Self::$case $(($($part),*))? $({ $($field),* })?);
                    })*
                    None
                }
            }
        };
    )*};
}

pub(crate) use {records, variants};

impl Wire for u8 {
    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        input.split_off_first().copied()
    }

    fn put_list(list: &[Self], out: &mut Vec<u8>) {
        list.len().put(out);
        out.extend_from_slice(list);
    }

    fn take_list(input: &mut &[u8]) -> Option<Vec<Self>> {
        take_bytes(input).map(Vec::from)
    }
}

/// As LEB128.
impl Wire for u64 {
    fn put(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = u8::take(input)?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }
}

macro_rules! narrower_numbers {
    ($($type:ty),*) => {$(
        impl Wire for $type {
            fn put(&self, out: &mut Vec<u8>) {
                (*self as u64).put(out);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                u64::take(input)?.try_into().ok()
            }
        }
    )*};
}
narrower_numbers!(u16, u32, usize);

impl Wire for i64 {
    fn put(&self, out: &mut Vec<u8>) {
        self.cast_unsigned().put(out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        u64::take(input).map(u64::cast_signed)
    }
}

impl Wire for bool {
    fn put(&self, out: &mut Vec<u8>) {
        out.push((*self).into());
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        u8::take(input)?.try_into().ok()
    }
}

impl Wire for String {
    fn put(&self, out: &mut Vec<u8>) {
        u8::put_list(self.as_bytes(), out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(u8::take_list(input)?).ok()
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        T::put_list(self, out);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        T::take_list(input)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|value| value.put(out));
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        if bool::take(input)? { T::take(input).map(Some) } else { Some(None) }
    }
}

impl<T: Wire, E: Wire> Wire for Result<T, E> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_err().put(out);
        match self {
            Ok(value) => value.put(out),
            Err(error) => error.put(out),
        }
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        if bool::take(input)? { E::take(input).map(Err) } else { T::take(input).map(Ok) }
    }
}

impl Wire for () {
    fn put(&self, _: &mut Vec<u8>) {}

    fn take(_: &mut &[u8]) -> Option<Self> {
        Some(())
    }
}

macro_rules! tuples {
    ($(($($index:tt $type:ident),*))*) => {$(
        impl<$($type: Wire),*> Wire for ($($type,)*) {
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$index.put(out);)*
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(($($type::take(input)?,)*))
            }
        }
    )*};
}
tuples! {
    (0 A, 1 B)
    (0 A, 1 B, 2 C)
    (0 A, 1 B, 2 C, 3 D)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G, 7 H)
}
