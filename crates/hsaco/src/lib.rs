//! AMDGPU code objects, versions 2 to 6: their target, kernels, metadata and descriptors.
//!
//! ```
//! use hsaco::CodeObject;
//!
//! # let path = "../../fixtures/amd/gfx1100.hsaco";
//! let file = std::fs::read(path)?;
//! let object = CodeObject::parse(&file)?;
//! assert_eq!(object.target()?.unwrap().to_string(), "gfx1100");
//! for kernel in object.kernels()? {
//!     let metadata = kernel.metadata();
//!     println!("{}: {:?} VGPRs", kernel.name().escape_ascii(), metadata.vgpr_count);
//!     for argument in metadata.arguments() {
//!         let argument = argument?;
//!         println!("  {} bytes at {}: {}", argument.size, argument.offset, argument.kind);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Metadata is read straight from the MessagePack, and its strings borrow from the file.
//! [`CodeObject::kernel_metadata`] walks it without allocating. The `offload-bundle` crate finds
//! the code objects in a library.
//!
//! # Features
//!
//! - `alloc`: `CodeObject::kernels`, which joins metadata and symbols, and the YAML of version 2.
//! - `std` (default): `alloc`, with SIMD chosen at run time.
//! - `write`: `alloc`, and the module `write`, which makes relocatable and loadable objects.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;

mod argument;
mod descriptor;
mod error;
#[cfg(feature = "alloc")]
mod kernel;
mod metadata;
mod object;
mod read_ahead;
#[cfg(feature = "alloc")]
mod symbols;
#[cfg(feature = "write")]
pub mod write;
#[cfg(feature = "alloc")]
mod yaml;

pub use argument::{Access, AddressSpace, Argument, ValueKind};
pub use descriptor::{KernelCode, KernelDescriptor, Properties};
pub use elf_sections;
pub use error::{Error, ErrorKind};
pub use gfx_target::{Processor, TargetId};
pub use gpubin_bytes::{Input, msgpack};
#[cfg(feature = "alloc")]
pub use kernel::{Descriptor, Kernel};
pub use metadata::{KernelMetadata, Metadata};
pub use object::CodeObject;
