use elf_sections::{
    Binding, Class, Elf, Header, Machine, Section, SectionFlags, SectionHeader, SectionType,
    Symbol, SymbolTable, SymbolType,
};
use gpubin_bytes::Input;
use zerocopy::little_endian::U16;

use crate::toolkit::{NOTE_CUDA, NOTE_OWNER, NOTE_TOOL};
use crate::{Attribute, CompatCode, Data, Error, ErrorKind, Sm, Suffix, Tool, attribute};

pub(crate) const SECTION_INFO: SectionType = SectionType(0x7000_0000);
const SECTION_COMPAT: SectionType = SectionType(0x7000_0086);
/// Uninitialised global, local, shared and reserved shared memory, before linking.
pub(crate) const BYTELESS_SECTIONS: [u32; 4] = [0x7000_0007, 0x7000_0009, 0x7000_000a, 0x7000_0015];
/// The first architecture that has a suffix.
const FIRST_WITH_SUFFIX: u32 = 90;

/// A cubin: machine code for one architecture, in an ELF file.
#[derive(Clone, Copy, Debug)]
pub struct Cubin<'a> {
    elf: Elf<'a>,
}

impl<'a> Cubin<'a> {
    /// Reads the cubin at the start of `input`. The cost does not depend on its size.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let elf = Elf::parse(input)?;
        match elf.header().machine {
            Machine::CUDA => Ok(Self { elf }),
            other => Err(Error::new(elf.input().offset_of(18), ErrorKind::WrongMachine(other))),
        }
    }

    /// The architecture of a cubin of which only the `start` is at hand, or `None` if that takes
    /// more of it. This spares inflating a whole cubin just to list it.
    pub fn sm_from_start(start: Input<'_>) -> Option<Sm> {
        let header = Header::parse(start).ok()?;
        match sm_in_header(&header) {
            (sm, true) => Some(sm),
            (sm, false) => named_by(Tool::search(start), sm),
        }
    }

    /// The file as ELF, for its sections and relocations.
    pub fn elf(&self) -> &Elf<'a> {
        &self.elf
    }

    /// Its length, without the padding or other data that follows it.
    pub fn size(&self) -> Result<u64, Error> {
        // A table that ends where the data does leaves no room for a section after it.
        if self.elf.tables_end() == self.elf.input().len() {
            return Ok(self.elf.tables_end());
        }
        Ok(self.elf.size(|section| !BYTELESS_SECTIONS.contains(&section.kind.0))?)
    }

    /// The version of the ELF ABI, which decides the layout: 7 or 8 since CUDA 5.
    pub fn abi(&self) -> u8 {
        self.elf.header().abi_version
    }

    /// The width of a pointer on the device: 32 or 64.
    pub fn address_bits(&self) -> u32 {
        let header = self.elf.header();
        let is_wide =
            if self.abi() < 8 { header.flags & 0x400 != 0 } else { header.class == Class::Elf64 };
        if is_wide { 64 } else { 32 }
    }

    /// The architecture that it runs on.
    pub fn sm(&self) -> Result<Sm, Error> {
        let (sm, is_final) = sm_in_header(self.elf.header());
        if is_final {
            return Ok(sm);
        }
        for record in self.compatibility() {
            if record? == (CompatCode::CUDA_ACCELERATOR_TARGET, Data::Byte(1)) {
                return Ok(Sm { suffix: Some(Suffix::Architecture), ..sm });
            }
        }
        Ok(named_by(self.tools().map_while(Result::ok), sm).unwrap_or(sm))
    }

    /// The number of the virtual architecture that it was compiled from.
    pub fn virtual_sm(&self) -> Result<Option<u32>, Error> {
        if self.abi() < 8 {
            return Ok(Some(self.elf.header().flags >> 16 & 0xff));
        }
        let Some(note) = self.notes(NOTE_CUDA).next() else { return Ok(None) };
        Ok(Some(note?.record::<U16>(2, "CUDA note")?.get().into()))
    }

    /// The CUDA release that made it, as ten times the major version plus the minor one.
    pub fn toolkit(&self) -> Result<Option<u32>, Error> {
        if self.abi() < 8 {
            return Ok(Some(self.elf.header().version).filter(|&version| version > 1));
        }
        // CUDA 13 has it in its own note; CUDA 12 starts the tool's note with it.
        for (kind, at) in [(NOTE_CUDA, 4), (NOTE_TOOL, 0)] {
            if let Some(note) = self.notes(kind).next()
                && let version @ 100.. = note?.record::<U16>(at, "CUDA note")?.get()
            {
                return Ok(Some(version.into()));
            }
        }
        Ok(None)
    }

    /// The tools that made it. ABI 7 records none.
    pub fn tools(&self) -> impl Iterator<Item = Result<Tool<'a>, Error>> + use<'a> {
        self.notes(NOTE_TOOL).map(|note| Tool::parse(note?))
    }

    /// The attributes in `.nv.info`, which are about the whole module or name their function.
    pub fn attributes(&self) -> impl Iterator<Item = Result<Attribute<'a>, Error>> + use<'a> {
        attribute::attributes(self.contents(|kind, info| kind == SECTION_INFO && info == 0))
    }

    /// The records in `.nv.compat`, which say what the code needs of the GPU.
    pub fn compatibility(
        &self,
    ) -> impl Iterator<Item = Result<(CompatCode, Data<'a>), Error>> + use<'a> {
        attribute::attributes(self.compatibility_section())
            .map(|record| record.map(|record| (CompatCode(record.code.0), record.data)))
    }

    /// The symbol table, which the attributes' symbol indices refer to.
    pub fn symbols(&self) -> Result<SymbolTable<'a>, Error> {
        Ok(self.elf.symbols()?)
    }

    /// The symbols with global linkage that are not functions: variables and texture references.
    ///
    /// # Errors
    ///
    /// If the table or one of their names is damaged, or the names add up to far more than the file.
    pub fn global_symbols(&self) -> Result<impl Iterator<Item = Symbol<'a>> + use<'a>, Error> {
        let symbols = self.symbols()?.iter();
        let symbols =
            symbols.filter(|it| it.binding() == Binding::GLOBAL && it.kind() != SymbolType::FUNC);
        let mut budget = self.elf.name_budget();
        symbols.clone().try_for_each(|symbol| symbol.name_within(&mut budget).map(drop))?;
        Ok(symbols)
    }

    pub(crate) fn compatibility_section(&self) -> Result<Input<'a>, Error> {
        self.contents(|kind, _| kind == SECTION_COMPAT)
    }

    fn contents(&self, is_wanted: impl Fn(SectionType, u32) -> bool) -> Result<Input<'a>, Error> {
        let section = self.elf.sections().find(|it| is_wanted(it.header().kind, it.header().info));
        Ok(section.map_or(Ok(Input::default()), |section| section.data())?)
    }

    fn notes(&self, kind: u32) -> impl Iterator<Item = Result<Input<'a>, Error>> + use<'a> {
        self.elf.notes_of(NOTE_OWNER, kind).map(|note| Ok(note?))
    }
}

/// The architecture in `e_flags`, and whether no suffix can be recorded elsewhere.
fn sm_in_header(header: &Header) -> (Sm, bool) {
    let is_old = header.abi_version < 8;
    let (number, suffix_bit) =
        if is_old { (header.flags, 0x800) } else { (header.flags >> 8, 0x8) };
    let suffix = (header.flags & suffix_bit != 0).then_some(Suffix::Architecture);
    let sm = Sm { number: number & 0xff, suffix };
    (sm, is_old || suffix.is_some() || sm.number < FIRST_WITH_SUFFIX)
}

/// `sm` with the suffix that the first command line to name it has.
fn named_by<'a>(tools: impl Iterator<Item = Tool<'a>>, sm: Sm) -> Option<Sm> {
    // Real cubins name the architecture in their first or second note.
    const MAX_TOOLS: usize = 16;
    tools.take(MAX_TOOLS).filter_map(|tool| tool.sm()).find(|named| named.number == sm.number)
}

/// `.nv.capmerc.text.NAME`: a function in Mercury, the second encoding that cubins have from
/// `sm_100`. It starts with the index of the function's `.text` section.
pub(crate) const SECTION_CAPSULE: SectionType = SectionType(0x7000_0016);

/// Whether a header's `info` is the index of a section, and not that of a symbol. Reading and
/// editing must agree on this, or renumbering would part a kernel from its sections.
pub(crate) fn info_is_section(header: &SectionHeader) -> bool {
    match header.kind {
        SECTION_INFO => true,
        SECTION_CAPSULE | SectionType::SYMTAB | SectionType::GROUP => false,
        _ => !header.flags.contains(SectionFlags::EXECINSTR),
    }
}

/// Whether a section of a cubin holds DWARF, NVIDIA's additions to it, or Mercury's copy of either.
pub fn is_debug_section(section: &Section<'_>) -> bool {
    // `.nv_debug.shared` is shared memory, which the code uses.
    let prefixes: [&[u8]; 3] = [b".nv_debug_", b".nv.merc.debug_", b".nv.merc.nv_debug_"];
    section.is_debug() || prefixes.iter().any(|prefix| section.name_starts_with(prefix))
}
