//! A code object as source that assembles again.

mod code;
mod counter;
mod descriptor;
mod error;
mod jump;
mod layout;
mod metadata;
mod name;
mod plan;
mod references;
mod write;

use alloc::vec::Vec;
use core::ops::Range;

use descriptor::Descriptor;
use elf_sections::{Elf, FileType};
pub use error::SourceError;
use gfx_target::TargetId;
use hsaco::CodeObject;
use layout::Layout;
pub use write::SourcePiece;

use crate::{Isa, S_NOP_0};

const NT_AMDGPU_METADATA: u32 = 32;
const KERNEL_ALIGNMENT: u64 = 256;

/// Assembly text for a whole code object, in which every address is a symbol or a label, so that
/// instructions can be inserted and removed. Debug sections are left out.
///
/// All that can fail happens in [`new`](Self::new). The text comes in [pieces](Self::pieces),
/// which can be written on any thread.
///
/// ```
/// # let path = "../../fixtures/amd/gfx1100.hsaco";
/// let file = std::fs::read(path)?;
/// let source = gcn_asm::Source::new(&hsaco::CodeObject::parse(&file)?)?;
/// let mut text = Vec::new();
/// source.pieces().for_each(|piece| piece.write(&mut text));
/// assert!(String::from_utf8(text)?.contains("\nsaxpy:\n"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Source<'a> {
    target: TargetId<'a>,
    version: u32,
    /// An assembler has one wave size for the whole file.
    isa: Isa,
    layout: Layout<'a>,
    /// The note, if it is written as YAML. Otherwise notes are data.
    metadata: Option<&'a [u8]>,
    /// Sorted by the descriptor's symbol.
    kernels: Vec<Kernel<'a>>,
    /// All bytes of all sections, in order.
    spans: Vec<Span>,
    /// Sorted.
    marks: Vec<(Place, Mark)>,
    /// By the address of the instruction or the 8 bytes of data that hold each. Sorted.
    references: Vec<(u64, Reference)>,
}

/// An index into the layout's sections, and an address. One section may end where another starts.
type Place = (usize, u64);

#[derive(Clone, Debug)]
struct Kernel<'a> {
    /// The symbol of the descriptor.
    symbol: usize,
    descriptor: Descriptor<'a>,
    entry: u64,
    /// The symbol of the code, if `.amdhsa_kernel` can stand for the descriptor.
    function: Option<usize>,
}

#[derive(Clone, Debug)]
struct Span {
    section: usize,
    range: Range<u64>,
    contents: Contents,
}

#[derive(Clone, Copy, Debug)]
enum Contents {
    /// No bytes: the directive that opens the section.
    Opening,
    /// No bytes: the marks at the end of the section.
    Closing,
    Code(Isa),
    /// One word over and over, after a function.
    Padding(u32),
    Data,
    /// The 8 bytes of a reference.
    Address,
    /// An index into the kernels.
    Descriptor(usize),
}

/// What stands between statements. Those at one place are written in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    SymbolEnd(usize),
    /// What follows, up to the next mark, only aligns a kernel's second entry.
    Filler,
    /// The hardware starts a kernel here.
    Entry,
    Symbol(usize),
    Label,
}

/// What the text calls an address.
#[derive(Clone, Copy, Debug)]
enum Anchor {
    Symbol(usize),
    Label(Place),
}

#[derive(Clone, Copy, Debug)]
struct Reference {
    anchor: Anchor,
    addend: i64,
    spelling: Spelling,
}

/// How an address is written. A `u64` is the address that the program counter was read as.
#[derive(Clone, Copy, Debug)]
enum Spelling {
    /// In data, with a specifier or none.
    Data(&'static str),
    /// In the last operand, with a specifier such as `@rel32@lo`.
    Relative(&'static str, u64),
    /// In the last operand, as the distance back to it.
    Before(u64),
    /// In the first source, as the distance on to it.
    After(u64),
}

impl<'a> Source<'a> {
    /// As [`new`](Self::new), from the bytes of a code object.
    pub fn parse(file: &'a [u8]) -> Result<Self, SourceError> {
        Self::new(&CodeObject::parse(file)?)
    }

    /// Finds every address that a linked code object holds, or says which one it cannot explain.
    pub fn new(object: &CodeObject<'a>) -> Result<Self, SourceError> {
        let elf = object.elf();
        if elf.header().kind == FileType::REL {
            return Err(SourceError::Relocatable);
        }
        let version = object.version().filter(|&it| it >= 4 && elf.header().kind == FileType::DYN);
        let version =
            version.filter(|_| elf.section_count() > 0).ok_or(SourceError::Unsupported)?;
        let unknown = || SourceError::UnknownProcessor(object.machine());
        let target = object.target()?.ok_or_else(unknown)?;
        let isa = target.processor().and_then(Isa::new).ok_or_else(unknown)?;
        let metadata = only_note(elf).filter(|note| metadata::is_exact(note));
        let mut source = Self {
            target,
            version,
            isa,
            layout: Layout::read(elf, metadata.is_none())?,
            metadata,
            kernels: Vec::new(),
            spans: Vec::new(),
            marks: Vec::new(),
            references: Vec::new(),
        };
        source.plan(elf)?;
        Ok(source)
    }
}

fn only_note<'a>(elf: &Elf<'a>) -> Option<&'a [u8]> {
    let mut notes = elf.notes();
    let note = notes.next()?.ok()?;
    let is_metadata = note.owner == b"AMDGPU" && note.kind == NT_AMDGPU_METADATA;
    (is_metadata && notes.next().is_none()).then(|| note.data.bytes())
}
