//! Elliptic curves and their points.

use std::ffi::c_int;
use std::ptr;

use rquickjs::Result;
use rquickjs::convert::List;

use crate::ffi::point_conversion_form_t as Form;
use crate::owned::{Handle, Owned};
use crate::values::{Bytes, Name, Output, succeeded, text};
use crate::{Primitives, ffi, numbers};

type Curve<'js> = Handle<'js, ffi::EC_GROUP>;

pub(crate) fn add(primitives: &Primitives<'_>) -> Result<()> {
    primitives.add("listCurves", list)?;
    primitives.add("nameCurve", names)?;
    primitives.add("loadCurve", load)?;
    primitives.add("convertPoint", convert_point)?;
    primitives.add("publicPoint", public_point)
}

fn list() -> Vec<String> {
    // SAFETY: the vector has room for as many as we say, and each name lives for ever.
    unsafe {
        let count = ffi::EC_get_builtin_curves(ptr::null_mut(), 0);
        let mut curves = vec![ffi::EC_builtin_curve { nid: 0, comment: ptr::null() }; count];
        ffi::EC_get_builtin_curves(curves.as_mut_ptr(), count);
        curves.iter().filter_map(|curve| text(ffi::OBJ_nid2sn(curve.nid))).collect()
    }
}

/// OpenSSL's name and NIST's, given either. It need not be a curve that is named.
fn names(name: Name) -> Option<List<(String, Option<String>)>> {
    // SAFETY: each name is null, or lives for ever.
    unsafe {
        let number = match ffi::EC_curve_nist2nid(name.as_ptr()) {
            ffi::NID_undef => ffi::OBJ_sn2nid(name.as_ptr()),
            number => number,
        };
        succeeded(number)?;
        Some(List((text(ffi::OBJ_nid2sn(number))?, text(ffi::EC_curve_nid2nist(number)))))
    }
}

/// The curve, the bits in a coordinate, and its order.
fn load(name: Name) -> Option<List<(Owned<ffi::EC_GROUP>, c_int, Output)>> {
    // SAFETY: the curve and the number are new.
    unsafe {
        let curve = Owned::new(ffi::EC_GROUP_new_by_curve_name(ffi::OBJ_sn2nid(name.as_ptr())))?;
        let order = Owned::new(ffi::BN_new())?;
        succeeded(ffi::EC_GROUP_get_order(curve.as_ptr(), order.as_ptr(), ptr::null_mut()))?;
        let degree = ffi::EC_GROUP_get_degree(curve.as_ptr());
        Some(List((curve, degree, numbers::write(&order)?)))
    }
}

/// Fails unless the point is on the curve.
fn convert_point(curve: Curve<'_>, encoded: Bytes<'_>, form: u8) -> Option<Output> {
    let form = match form {
        2 => Form::POINT_CONVERSION_COMPRESSED,
        4 => Form::POINT_CONVERSION_UNCOMPRESSED,
        6 => Form::POINT_CONVERSION_HYBRID,
        _ => return None,
    };
    // SAFETY: the point is new, and the bytes are as many as we say.
    unsafe {
        let point = Owned::new(ffi::EC_POINT_new(curve.as_ptr()))?;
        succeeded(ffi::EC_POINT_oct2point(
            curve.as_ptr(),
            point.as_ptr(),
            encoded.as_ptr(),
            encoded.len(),
            ptr::null_mut(),
        ))?;
        encode(&curve, &point, form)
    }
}

fn public_point(curve: Curve<'_>, private_key: Bytes<'_>) -> Option<Output> {
    let scalar = numbers::read(&private_key)?;
    // SAFETY: the point is new. With no other point, it multiplies the generator.
    unsafe {
        let point = Owned::new(ffi::EC_POINT_new(curve.as_ptr()))?;
        succeeded(ffi::EC_POINT_mul(
            curve.as_ptr(),
            point.as_ptr(),
            scalar.as_ptr(),
            ptr::null(),
            ptr::null(),
            ptr::null_mut(),
        ))?;
        encode(&curve, &point, Form::POINT_CONVERSION_UNCOMPRESSED)
    }
}

fn encode(curve: &Curve<'_>, point: &Owned<ffi::EC_POINT>, form: Form) -> Option<Output> {
    Output::written_by(|output, length| {
        // SAFETY: the output is null, or as long as we say.
        *length = unsafe {
            ffi::EC_POINT_point2oct(
                curve.as_ptr(),
                point.as_ptr(),
                form,
                output,
                *length,
                ptr::null_mut(),
            )
        };
        c_int::from(*length > 0)
    })
}
