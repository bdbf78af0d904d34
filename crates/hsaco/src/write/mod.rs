//! Writes code objects: relocatable ones for a linker, and loadable ones with no linker.

use alloc::string::String;
use alloc::vec::Vec;

use elf_sections::write::{Identity, SymbolEntry};
use elf_sections::{Binding, FileType, Machine, SectionFlags, SectionType, SymbolType};
use gfx_target::Processor;

mod dynamic;
mod layout;
mod link;
mod metadata;
mod relocatable;
mod relocation;
mod schema;

pub use metadata::{MetadataError, metadata_note};
pub use relocation::{Relocation, RelocationKind};

/// The most sections that a module may have. Each can bring relocations and a group.
pub const MAX_SECTIONS: usize = elf_sections::write::MAX_SECTIONS / 3 - 16;

const INDEX_LDS: u16 = 0xff00;
const INDEX_ABSOLUTE: u16 = 0xfff1;

/// Sections and symbols that are not laid out yet: what an assembler makes.
///
/// Its methods panic if an index or an offset in it points at nothing, if its version is below 2,
/// or if it has more than [`MAX_SECTIONS`].
#[derive(Clone, Debug)]
pub struct Module {
    /// What it runs on.
    pub processor: Processor,
    /// The setting of xnack that it needs, if any.
    pub xnack: Option<bool>,
    /// The setting of sramecc that it needs, if any.
    pub sramecc: Option<bool>,
    /// The code object version, from 4 to 6.
    pub version: u8,
    /// Its sections.
    pub sections: Vec<Section>,
    /// Its symbols. A local one whose name starts with `.L` is written only if it is needed.
    pub symbols: Vec<Symbol>,
}

/// A section of a [`Module`].
#[derive(Clone, Debug)]
pub struct Section {
    /// Its name.
    pub name: String,
    /// Its type.
    pub kind: SectionType,
    /// Its flags.
    pub flags: SectionFlags,
    /// A power of two.
    pub alignment: u64,
    /// The size of the entries that a linker may merge.
    pub entry_size: u64,
    /// The index of the symbol that names its COMDAT group.
    pub group: Option<usize>,
    /// Its bytes, which are zeros for `NOBITS`.
    pub data: Vec<u8>,
    /// The fields that wait for an address.
    pub relocations: Vec<Relocation>,
}

/// A symbol of a [`Module`].
#[derive(Clone, Debug)]
pub struct Symbol {
    /// Its name.
    pub name: String,
    /// What it stands for.
    pub definition: Definition,
    /// The size of that.
    pub size: u64,
    /// Its type.
    pub kind: SymbolType,
    /// Its binding.
    pub binding: Binding,
    /// Its visibility.
    pub visibility: Visibility,
}

/// What a symbol stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    /// Something in another module.
    Undefined,
    /// A number.
    Absolute(u64),
    /// The index of a section, and an offset in it.
    Section(usize, u64),
    /// Local data share with this alignment, which a linker places.
    Lds(u64),
}

/// Who may see a global symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the ELF specification documents them")]
pub enum Visibility {
    Default = 0,
    Internal = 1,
    Hidden = 2,
    Protected = 3,
}

/// A relocation that cannot be resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("relocation {relocation} of section {section}: {kind}")]
pub struct LinkError {
    /// The index of its section.
    pub section: usize,
    /// Its index there.
    pub relocation: usize,
    /// Why.
    pub kind: LinkErrorKind,
}

/// Why a relocation cannot be resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum LinkErrorKind {
    #[error("the symbol is not defined")]
    Undefined,
    #[error("the symbol is in a section that is not part of the output")]
    Elsewhere,
    #[error("the address is not known until the code is loaded")]
    NeedsLoader,
    #[error("the operand is taken as a distance from here, but the symbol is a number")]
    RelativeToNumber,
    #[error("the value does not fit its field")]
    OutOfRange,
}

impl Module {
    fn identity(&self, kind: FileType) -> Identity {
        let setting = |has, setting: Option<bool>| match has {
            true => setting.map_or(1, |on| 2 + u32::from(on)),
            false => 0,
        };
        let flags = u32::from(self.processor.machine())
            | setting(self.processor.has_xnack(), self.xnack) << 8
            | setting(self.processor.has_sramecc(), self.sramecc) << 10
            | u32::from(self.processor.is_generic()) << 24;
        let (os_abi, abi_version) = (crate::object::OS_ABI_HSA, self.version - 2);
        Identity { os_abi, abi_version, kind, machine: Machine::AMDGPU, flags }
    }
}

impl Symbol {
    fn is_temporary(&self) -> bool {
        self.binding == Binding::LOCAL && (self.name.is_empty() || self.name.starts_with(".L"))
    }

    /// `place` gives the index and the address that a section of the module has in the file.
    fn entry(&self, name_offset: u32, place: impl Fn(usize) -> (u16, u64)) -> SymbolEntry {
        let (section, value) = match self.definition {
            Definition::Undefined => (0, 0),
            Definition::Absolute(value) => (INDEX_ABSOLUTE, value),
            Definition::Lds(alignment) => (INDEX_LDS, alignment),
            Definition::Section(section, offset) => {
                let (index, address) = place(section);
                (index, address.wrapping_add(offset))
            }
        };
        let (kind, binding, other) = (self.kind, self.binding, self.visibility as u8);
        SymbolEntry { name_offset, kind, binding, other, section, value, size: self.size }
    }
}
