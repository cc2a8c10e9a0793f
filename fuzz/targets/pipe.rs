#![no_main]

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<fuzz::Step>)| fuzz::pipe(input));
