//! What every gpubin format crate shares: checked reads, compressed payloads and limits.
//!
//! ```
//! use gpubin_bytes::Input;
//!
//! let file = Input::new(b"head:body");
//! let body = file.tail(5, "body")?;
//! let error = body.slice(1, 8, "checksum").unwrap_err();
//! assert_eq!(error.to_string(), "checksum needs 8 bytes but only 3 remain at offset 0x6");
//! # Ok::<(), gpubin_bytes::Error>(())
//! ```
//!
//! # Features
//!
//! - `pieces`: `Pieces`, which writers return. It needs an allocator, and no codec.
//! - `alloc`: `pieces`, and compression both ways, in pure Rust.
//! - `std` (default): `alloc`, with SIMD chosen at run time.
//! - `huge-pages`: large buffers in memory maps that ask for huge pages.
//! - `c-zstd`: the C zstd library in place of the Rust one. Faster; needs a C compiler.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "pieces")]
extern crate alloc;

mod budget;
#[cfg(feature = "alloc")]
mod buffer;
#[cfg(feature = "alloc")]
mod codec;
mod error;
mod input;
pub mod limits;
mod macros;
pub mod msgpack;
mod payload;
#[cfg(feature = "pieces")]
mod pieces;
mod sequence;
pub mod zstd;

pub use budget::Budget;
#[cfg(feature = "alloc")]
pub use buffer::Buffer;
#[cfg(feature = "alloc")]
pub use codec::{Effort, Encoder, Measured, crc32};
pub use error::{Error, ErrorKind, Magic};
pub use input::{Input, Record, quoted};
pub use payload::{Compression, Payload};
#[cfg(feature = "pieces")]
pub use pieces::Pieces;
pub use sequence::{Framed, Sequence, UntilError};
