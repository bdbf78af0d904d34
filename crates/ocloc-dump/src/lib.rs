//! The dump folder of Intel's `ocloc disasm` and `ocloc asm`, both ways and without loss.

#![no_std]
#![forbid(unsafe_code)]
