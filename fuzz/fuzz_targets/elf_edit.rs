#![no_main]

use gpubin_testkit::patches::{elf_edits, with_script};

libfuzzer_sys::fuzz_target!(|data: &[u8]| with_script(data, elf_edits));
