//! Changes the GPU images in a file: [`Prune`], [`Replace`] and [`Pack`].
//!
//! ```
//! use gpubin_edit::Prune;
//!
//! # let path = "../../fixtures/amd/mixed.so";
//! let library = std::fs::read(path)?;
//! let (smaller, report) = Prune::new().keep(["mi250".parse()?]).bytes("mixed.so", &library)?;
//! assert!(smaller.len() < library.len());
//! assert_eq!((report.images().before, report.images().after), (4, 2));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The input is an ELF library, executable or object, a static library, a wheel, or a bare
//! container. Only its containers are rebuilt, and all else is copied straight from the input.
//! Before the output appears it is read back, and each image in it is compared with the original.
//! What cannot be rewritten safely stays as it is, with a [`Note`] in the [`Report`].
//!
//! The feature `c-zstd` takes the C zstd library, which is faster. The Rust one compresses so
//! much less well that a compressed bundle may not shrink, and is then left as it is.

#![forbid(unsafe_code)]

mod archive;
mod binary;
mod error;
mod job;
mod output;
mod pack;
mod prune;
mod replace;
mod report;
mod run;
mod threads;
mod wheel;

pub use error::{Error, ErrorKind};
pub use gpubin_bytes::Pieces;
pub use output::{OutputFile, write_file};
pub use pack::Pack;
pub use prune::Prune;
pub use replace::Replace;
pub use report::{Change, MemberSize, Note, Report, TargetSize};
