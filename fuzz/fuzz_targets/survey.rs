#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| gpubin_testkit::exercise::survey(data));
