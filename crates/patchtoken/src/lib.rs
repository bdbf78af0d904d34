//! Intel's patch-token programs, the GPU binaries of OpenCL and Level Zero before zebin.
//!
//! ```
//! use patchtoken::Wrapper;
//!
//! # let path = "../../fixtures/intel/skl.bin";
//! let file = std::fs::read(path)?;
//! let program = Wrapper::parse(&file)?.program()?.ok_or("the file holds only IR")?;
//! program.verify()?;
//! for kernel in program.kernels() {
//!     let resources = kernel.resources()?;
//!     println!("{}: SIMD {:?}", kernel.name().escape_ascii(), resources.simd_width);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Program`] is a header, a list of [`Token`]s and [`Kernel`]s, each with its own heaps and
//! tokens. The compiler puts it into a [`Wrapper`], an ELF file that also holds the build options,
//! the IR and the debug data. `zebin::Device` names the device, and `ocloc-dump` turns a program
//! into text and back.
//!
//! # Features
//!
//! - `alloc`: `Kernel::arguments`.
//! - `std` (default): the same as `alloc`.
//! - `write`: the module `write`, which builds programs and wrappers.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;

#[cfg(feature = "alloc")]
mod argument;
mod checksum;
mod debug;
mod error;
mod kernel;
mod kinds;
pub mod payload;
mod program;
pub mod raw;
mod resources;
mod token;
mod wrapper;
#[cfg(feature = "write")]
pub mod write;

#[cfg(feature = "alloc")]
pub use argument::{Argument, ArgumentKind};
pub use checksum::checksum;
pub use debug::{DebugData, KernelDebugData};
pub use elf_sections;
pub use error::{Error, ErrorKind};
pub use gpubin_bytes::Input;
pub use kernel::Kernel;
pub use kinds::{DataKind, TokenKind};
pub use program::{MAGIC, Program};
pub use resources::Resources;
pub use token::{Field, Relocation, Symbol, Token, Value};
pub use wrapper::{Part, Wrapper};
