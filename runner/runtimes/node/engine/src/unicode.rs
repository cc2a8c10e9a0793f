//! What Node.js takes from ICU and QuickJS lacks: other encodings, widths on a terminal, and sorting.

use encoding_rs::{CoderResult, DecoderResult, Encoding};
use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::{CollationCaseFirst, CollationNumericOrdering};
use icu_collator::{Collator, CollatorPreferences};
use icu_locale_core::Locale;
use rquickjs::function::{Func, MutFn};
use rquickjs::{Ctx, Exception, Function, Object, Result};
use unicode_width::UnicodeWidthChar;

use crate::bytes::Bytes;

pub(crate) fn add(host: &Object<'_>) -> Result<()> {
    host.set("newDecoder", Func::from(new_decoder))?;
    host.set("newCollator", Func::from(new_collator))?;
    host.set("characterWidth", Func::from(width))
}

/// The function returns nothing for bytes that are malformed, if that is fatal.
fn new_decoder<'js>(
    ctx: Ctx<'js>,
    label: String,
    is_fatal: bool,
    keeps_mark: bool,
) -> Result<Option<Function<'js>>> {
    let Some(encoding) = Encoding::for_label_no_replacement(label.as_bytes()) else {
        return Ok(None);
    };
    let fresh = move || match keeps_mark {
        true => encoding.new_decoder_without_bom_handling(),
        false => encoding.new_decoder_with_bom_removal(),
    };
    let mut decoder = fresh();
    let decode = move |bytes: Bytes<'js>, is_last: bool| {
        let bytes = bytes.as_slice();
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len())?);
        let is_decoded = if is_fatal {
            let (result, _) =
                decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
            result == DecoderResult::InputEmpty
        } else {
            decoder.decode_to_string(bytes, &mut text, is_last).0 == CoderResult::InputEmpty
        };
        if is_last || !is_decoded {
            decoder = fresh();
        }
        is_decoded.then_some(text)
    };
    Function::new(ctx, MutFn::new(decode)).map(Some)
}

/// The options are those of `Intl.Collator`, resolved.
fn new_collator<'js>(ctx: Ctx<'js>, locale: String, given: Object<'js>) -> Result<Function<'js>> {
    let invalid = || Exception::throw_range(&ctx, "Incorrect locale information provided");
    let mut preferences =
        CollatorPreferences::from(locale.parse::<Locale>().map_err(|_| invalid())?);
    if given.get("numeric")? {
        preferences.numeric_ordering = Some(CollationNumericOrdering::True);
    }
    match given.get::<_, String>("caseFirst")?.as_str() {
        "upper" => preferences.case_first = Some(CollationCaseFirst::Upper),
        "lower" => preferences.case_first = Some(CollationCaseFirst::Lower),
        _ => {}
    }
    let mut options = CollatorOptions::default();
    let sensitivity: String = given.get("sensitivity")?;
    options.strength = Some(match sensitivity.as_str() {
        "base" | "case" => Strength::Primary,
        "accent" => Strength::Secondary,
        _ => Strength::Tertiary,
    });
    options.case_level = (sensitivity == "case").then_some(CaseLevel::On);
    if given.get("ignorePunctuation")? {
        options.alternate_handling = Some(AlternateHandling::Shifted);
    }
    let collator = Collator::try_new(preferences, options).map_err(|_| invalid())?;
    let compare = move |left: Bytes<'js>, right: Bytes<'js>| {
        collator.compare_utf8(left.as_slice(), right.as_slice()) as i32
    };
    Function::new(ctx, compare)
}

fn width(code_point: u32) -> usize {
    char::from_u32(code_point).map_or(1, |character| character.width().unwrap_or(0))
}
