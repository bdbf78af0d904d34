//! Intel patch-token programs: zero-copy views, a builder, and ocloc's dump.

#![no_std]
#![forbid(unsafe_code)]
