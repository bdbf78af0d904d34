//! Zero-copy views of ELF files: 32- and 64-bit, in either byte order, at any alignment.
//!
//! ```
//! use elf_sections::{Elf, SymbolType};
//!
//! # let path = "../../fixtures/amd/gfx1100.hsaco";
//! let file = std::fs::read(path)?;
//! let elf = Elf::parse(&file)?;
//! for section in elf.sections() {
//!     println!("{} {}", section.name()?.escape_ascii(), section.header().size);
//! }
//! let symbols = elf.symbols()?;
//! assert_eq!(symbols.iter().filter(|symbol| symbol.kind() == SymbolType::FUNC).count(), 4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The class and the byte order are settled inside each view, so no type has a parameter for
//! them. Reading never allocates. Names stay bytes until someone prints them.
//!
//! A file that is not trusted can point all its entries at the same long name or large table.
//! [`Elf::named_sections`] and [`Elf::notes`] refuse that, and a [`Budget`] does so in other loops.
//!
//! The feature `write` needs `alloc`. It adds the modules `write` and `compose`, which make a new
//! file, `edit`, which changes sections, and `splice`, which changes the segments of a linked file.

#![no_std]
#![forbid(unsafe_code)]

#[cfg(feature = "write")]
extern crate alloc;

#[cfg(feature = "write")]
pub mod compose;
#[cfg(feature = "write")]
pub mod edit;
mod error;
mod file;
mod header;
mod note;
pub mod raw;
mod relocation;
mod section;
mod segment;
#[cfg(feature = "write")]
pub mod splice;
mod symbol;
mod table;
#[cfg(feature = "write")]
pub mod write;

pub use error::{Error, ErrorKind};
pub use file::Elf;
#[cfg(feature = "write")]
pub use gpubin_bytes::Pieces;
pub use gpubin_bytes::{Budget, Input};
pub use header::{Class, Endian, FileType, Header, MAGIC, Machine};
pub use note::Note;
pub use relocation::Relocation;
pub use section::{Section, SectionFlags, SectionHeader, SectionType};
pub use segment::{Segment, SegmentFlags, SegmentHeader, SegmentType};
pub use symbol::{Binding, Symbol, SymbolTable, SymbolType};
