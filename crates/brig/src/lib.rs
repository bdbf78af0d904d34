//! BRIG 1.0, the binary form of HSAIL: zero-copy views, a loader, and HSAIL text.
//!
//! ```
//! use brig::{Module, Program, Segment};
//!
//! # let path = "../../fixtures/brig/storage.brig";
//! let file = std::fs::read(path)?;
//! let program = Program::load(Module::open(&file)?)?;
//! for kernel in program.kernels() {
//!     let group = kernel.storage().size(Segment::GROUP);
//!     let registers = kernel.registers()?;
//!     println!("{}: {group} group bytes, {registers:?}", kernel.name().escape_ascii());
//!
//!     let mut text = String::new();
//!     kernel.executable().write_hsail(&mut text)?;
//!     assert!(text.ends_with("\tret;\n};\n"));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Module`] has three sections, which refer to each other by offsets. Each kind of offset has
//! its own type and its own method that follows it, with every check:
//!
//! ```
//! use brig::{Item, Module, Operand};
//!
//! # let file = std::fs::read("../../fixtures/brig/storage.brig")?;
//! let module = Module::open(&file)?;
//! for entry in module.entries() {
//!     let Item::Instruction(instruction) = entry?.item() else { continue };
//!     for operand in module.operand_list(instruction.operands())?.iter() {
//!         if let Operand::CodeRef(it) = module.operand(operand)? {
//!             println!("{} {}", instruction.opcode(), module.name(it.target())?.escape_ascii());
//!         }
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! It checks a module's structure, and not that its instructions make sense. It does not assemble
//! HSAIL, link modules or run them.
//!
//! # Features
//!
//! - `alloc`: the loader and the text. The views never allocate.
//! - `std` (default): the same as `alloc`.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "alloc")]
extern crate alloc;

#[cfg(feature = "alloc")]
mod definitions;
mod elf;
mod entry;
mod error;
mod executable;
pub mod limits;
#[cfg(feature = "alloc")]
mod load;
mod macros;
mod module;
mod offset;
mod opcode;
mod operand;
pub mod raw;
mod section;
mod tags;
#[cfg(feature = "alloc")]
mod text;
mod types;
mod walk;

pub use elf::is_module_section;
pub use elf_sections::{self, Elf};
pub use entry::{Entry, Format, Instruction, Item};
pub use error::{Error, ErrorKind, Part, Problem};
pub use executable::{Executable, Registers};
pub use gpubin_bytes::Input;
#[cfg(feature = "alloc")]
pub use load::{Label, Program, Routine, StorageMap, Symbol, SymbolScope};
pub use module::{MAGIC, Module};
pub use offset::{CodeListOffset, CodeOffset, DataOffset, List, OperandListOffset, OperandOffset};
pub use opcode::Opcode;
pub use operand::Operand;
pub use section::Section;
pub use tags::*;
#[cfg(feature = "alloc")]
pub use text::TextError;
pub use types::Type;
pub use walk::Entries;
