//! The containers in which Clang and ROCm ship GPU code: offload bundles (plain, compressed, in
//! objects and in text), LLVM offload binaries, and kpack archives.
//!
//! ```
//! use offload_bundle::{Buffer, Container};
//!
//! # let path = "../../fixtures/amd/mixed.so";
//! let library = std::fs::read(path)?;
//! let mut buffer = Buffer::new();
//! let mut targets = Vec::new();
//! for container in offload_bundle::find(&library)? {
//!     let bundle = match container? {
//!         Container::Bundle(bundle) => bundle,
//!         // For the targets alone, `table` inflates far less.
//!         Container::Compressed(compressed) => compressed.bundle(&mut buffer)?,
//!         _ => continue,
//!     };
//!     targets.extend(bundle.entries().filter_map(|entry| entry.id().target()).map(|id| id.to_string()));
//! }
//! assert_eq!(targets, ["gfx1100", "gfx90a:xnack-", "gfx1100", "gfx90a:xnack-"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The `hsaco` crate reads the code objects inside. For DLLs, static libraries and wheels, and to
//! carry on past damage, use `gpubin`.
//!
//! # Features
//!
//! - `alloc`: compressed bundles' contents, and kpack archives.
//! - `std` (default): `alloc`, with SIMD chosen at run time.
//! - `c-zstd`: the C zstd library in place of the Rust one.
//! - `verify`: checking a compressed bundle's hash.
//! - `write`: the module `write`, which makes and edits bundles and offload binaries.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;

mod binary;
mod bundle;
mod compressed;
mod error;
mod host;
mod id;
#[cfg(feature = "alloc")]
mod kpack;
mod kpack_reference;
pub mod raw;
mod text;
#[cfg(feature = "write")]
pub mod write;

pub use binary::{BinaryEntry, ImageKind, OffloadBinary, OffloadKind};
pub use bundle::{Bundle, Entry};
pub use compressed::{CompressedBundle, Hash};
pub use error::{Error, ErrorKind};
pub use gfx_target::TargetId;
#[cfg(feature = "alloc")]
pub use gpubin_bytes::Buffer;
pub use gpubin_bytes::{Compression, Input, Payload};
pub use host::{Container, SectionKind, WRAPPER_SECTION, find};
pub use id::EntryId;
#[cfg(feature = "alloc")]
pub use kpack::{Kpack, KpackEntry};
pub use kpack_reference::KpackReference;
pub use text::{TextBundle, TextEntry};
