#![no_main]

libfuzzer_sys::fuzz_target!(|input: fuzz::Large| fuzz::rewriter(input));
