//! Zero-copy views of HSA BRIG modules, a loader, and HSAIL text.

#![no_std]
#![forbid(unsafe_code)]
