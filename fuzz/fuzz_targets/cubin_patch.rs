#![no_main]

use gpubin_testkit::patches::{cubin_patches, fatbin_edits, with_script};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    with_script(data, cubin_patches);
    with_script(data, fatbin_edits);
});
