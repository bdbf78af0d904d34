//! Intel zebin: zero-copy views, ocloc's dump, the multi-device archive and Intel's devices.

#![no_std]
#![forbid(unsafe_code)]
