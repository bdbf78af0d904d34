//! Intel's zebin, the GPU binary of its current drivers; the archive that holds one binary for each
//! device; and the names of those devices.
//!
//! ```
//! use zebin::{Archive, Device, Zebin};
//!
//! # let path = "../../fixtures/intel/fat.ar";
//! let file = std::fs::read(path)?;
//! let gpu: Device = "Arc A770".parse()?;
//! for member in Archive::parse(&file)?.members() {
//!     let member = member?;
//!     if member.device().is_some_and(|device| device.runs_on(gpu)) {
//!         let zebin = Zebin::parse(member.data())?;
//!         for kernel in zebin.kernels()? {
//!             println!("{}: {} bytes", kernel.name().escape_ascii(), kernel.code().len());
//!         }
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It does not decode instructions: `gpubin-iga` does. `ocloc-dump` turns a zebin into a folder of
//! files and back. A SYCL library hides its zebins in zstd frames: `gpubin` finds them.
//!
//! # Features
//!
//! - `alloc`: `.ze_info`, which is YAML, and with it the list of kernels; writing an archive.
//! - `std` (default): the same as `alloc`.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;

mod archive;
mod device;
mod error;
mod file;
#[cfg(feature = "alloc")]
pub mod info;
#[cfg(feature = "alloc")]
mod kernel;
pub mod limits;
mod notes;
mod products;
#[cfg(feature = "alloc")]
mod yaml;

#[cfg(feature = "alloc")]
pub use archive::ArchiveWriter;
pub use archive::{Archive, Member};
pub use device::{Device, IpVersion, ParseDeviceError};
pub use elf_sections;
pub use error::{Error, ErrorKind};
pub use file::{Relocation, RelocationKind, SectionKind, Zebin};
pub use gpubin_bytes::Input;
#[cfg(feature = "alloc")]
pub use kernel::{Argument, Kernel};
pub use notes::{Notes, TargetFlags};
#[cfg(feature = "alloc")]
pub use yaml::Node;
