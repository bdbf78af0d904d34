//! NVIDIA's GPU binaries: fatbins, the cubins and PTX inside them, and each kernel's resources.
//!
//! ```
//! use cubin::{Buffer, Cubin, EntryKind};
//!
//! # let path = "../../fixtures/nvidia/kernels.so";
//! let library = std::fs::read(path)?;
//! let mut buffer = Buffer::new();
//! for fatbin in cubin::find(&library)? {
//!     for entry in fatbin?.entries() {
//!         let entry = entry?;
//!         if entry.kind() != EntryKind::CUBIN {
//!             continue;
//!         }
//!         for kernel in Cubin::parse(entry.payload()?.bytes(&mut buffer)?)?.kernels()? {
//!             let name = kernel.name().escape_ascii();
//!             println!("{} {name}: {:?} registers", entry.sm(), kernel.registers());
//!         }
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It reads 32- and 64-bit cubins of ELF ABI 7 and 8. It does not decode instructions. For DLLs,
//! static libraries and wheels, for code outside the usual sections, and to carry on past damage,
//! use `gpubin`.
//!
//! # Features
//!
//! - `alloc`: compression, all writing, and `Cubin::kernels`, which indexes the sections once.
//! - `std` (default): `alloc`, with SIMD chosen at run time.
//! - `c-zstd`: the C zstd library in place of the Rust one.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;

mod attribute;
mod attribute_codes;
#[cfg(feature = "alloc")]
mod editor;
mod entry;
mod error;
mod fatbin;
mod file;
mod function;
mod host;
mod kernel;
mod multiprocessor;
#[cfg(feature = "alloc")]
pub mod patch;
pub mod ptx;
pub mod raw;
mod sm;
mod toolkit;
#[cfg(feature = "alloc")]
pub mod write;

pub use attribute::{Attribute, Data, IndirectBranch, Parameter, Value, Word};
pub use attribute_codes::{AttributeCode, CompatCode};
pub use elf_sections::{self, Binding, Symbol};
pub use entry::{Entry, EntryFlags, EntryKind};
pub use error::{Error, ErrorKind};
pub use fatbin::Fatbin;
pub use file::{Cubin, is_debug_section};
pub use function::Function;
#[cfg(feature = "alloc")]
pub use gpubin_bytes::Buffer;
pub use gpubin_bytes::{Compression, Input, Payload};
pub use host::{WRAPPER_SECTION, find, is_fatbin_section, is_relocatable_section};
pub use kernel::Kernel;
pub use multiprocessor::Multiprocessor;
pub use sm::{ParseSmError, Sm, Suffix};
pub use toolkit::Tool;
