#![no_main]

libfuzzer_sys::fuzz_target!(|input: [&str; 4]| fuzz::names(input));
