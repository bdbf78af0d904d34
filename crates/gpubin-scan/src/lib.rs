//! Finds the GPU code in any file, whoever's it is.
//!
//! A file is a tree of containers (wheel, library, section, bundle) whose leaves are
//! [`Image`]s, each with one target's code. A [`Walk`] goes through that tree lazily and hands
//! out [`Unit`]s: the images that share one stored payload. Nothing is inflated until a unit is
//! [loaded](Unit::load).
//!
//! ```
//! use gpubin_scan::{Buffer, Walk};
//!
//! # let path = "../../fixtures/sample.whl";
//! let wheel = std::fs::read(path)?;
//! let mut buffer = Buffer::new();
//! for unit in Walk::bytes("sample.whl", &wheel) {
//!     for code in unit?.load(&mut buffer)? {
//!         for kernel in code.kernels()? {
//!             let name = kernel.name.escape_ascii();
//!             println!("{:?} {name}: {:?} registers", code.image().target, kernel.registers);
//!         }
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A walk goes on after an error, so the healthy images beside a damaged one are still found.
//!
//! # Features
//!
//! Without any, the crate needs only `alloc`.
//!
//! - `paths` (default): files, folders and code-object URIs, read through memory maps.
//! - `threads` (default): `Walk::in_parallel`.
//! - `survey` (default): `Survey`, which answers `size`, `diff` and `check`.
//! - `demangle` (default): C++ names.
//! - `disasm` (default): `Code::disassembly`.
//! - `std`: SIMD chosen at run time.
//! - `c-zstd`: the C zstd library in place of the Rust one. Several times faster.
//! - `verify`: checking the hash of compressed bundles.

#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod containers;
#[cfg(feature = "demangle")]
mod demangle;
mod details;
#[cfg(feature = "disasm")]
mod disassembly;
mod error;
mod found;
mod gpu;
mod image;
mod images;
mod kernel;
mod occupancy;
#[cfg(feature = "threads")]
mod parallel;
#[cfg(feature = "paths")]
mod paths;
mod products;
mod quota;
mod region;
#[cfg(feature = "survey")]
mod survey;
mod target;
mod unit;
#[cfg(feature = "paths")]
mod uri;
mod walk;

pub use containers::{HEAD_SIZE, is_recognised, is_static_library};
#[cfg(feature = "demangle")]
pub use demangle::demangle;
pub use details::{Details, Value};
#[cfg(feature = "disasm")]
pub use disassembly::{Disassembly, Hsail};
pub use error::{Error, ErrorKind};
pub use gpu::{Fit, Gpu, UnknownGpu};
pub use gpubin_bytes::{Buffer, Compression, Input, limits};
pub use image::{Format, Image, Vendor};
pub use kernel::{Kernel, KernelDetails, SpillEvidence};
pub use occupancy::Limit;
#[cfg(feature = "paths")]
pub use paths::{Source, map, sources};
pub use region::Place;
#[cfg(feature = "survey")]
pub use survey::*;
pub use target::{Target, UnknownTarget, compare_targets};
pub use unit::{Code, Unit};
pub use walk::Walk;
