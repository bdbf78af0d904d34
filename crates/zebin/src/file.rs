use elf_sections::{
    Budget, Class, Elf, Header, Machine, Section, SectionType, Symbol, SymbolTable,
};
use gpubin_bytes::{Framed, Input, open_enum};

use crate::{Device, Error, ErrorKind, Notes};

open_enum! {
    /// The section types that a zebin adds to ELF's.
    pub struct SectionKind(u32) {
        SPIRV = 0xff00_0009,
        ZE_INFO = 0xff00_0011,
        GTPIN_INFO = 0xff00_0012,
        VISA_ASM = 0xff00_0013,
        MISC = 0xff00_0014,
    }
}

open_enum! {
    /// What a relocation writes.
    pub struct RelocationKind(u32) {
        NONE = 0,
        SYM_ADDR = 1,
        SYM_ADDR_32 = 2,
        SYM_ADDR_32_HI = 3,
        PER_THREAD_PAYLOAD_OFFSET_32 = 4,
        GLOBAL_IMM_32 = 5,
    }
}

/// A place that takes a symbol's address when the zebin is loaded.
#[derive(Clone, Copy, Debug)]
pub struct Relocation<'a> {
    /// The section that holds the place.
    pub section: Section<'a>,
    /// Where the place is in that section.
    pub offset: u64,
    /// What is written there.
    pub kind: RelocationKind,
    /// Whose address that is.
    pub symbol: Symbol<'a>,
    /// What is added to the address.
    pub addend: i64,
}

/// A zebin: an ELF file with a section for each kernel's code, and YAML that describes them.
#[derive(Clone, Copy, Debug)]
pub struct Zebin<'a> {
    elf: Elf<'a>,
    info: Option<Section<'a>>,
}

impl<'a> Zebin<'a> {
    /// Whether `bytes` start with the header of an ELF file for an Intel GPU. It needs 64 bytes.
    ///
    /// OpenMP's images have the same header. [`parse`](Self::parse) tells them apart.
    pub fn sniff(bytes: &[u8]) -> bool {
        // Early zebins have a type of their own, and the device in place of the machine.
        Header::parse(bytes).is_ok_and(|it| {
            it.machine == Machine::INTELGT || (0xff11..=0xff13).contains(&it.kind.0)
        })
    }

    /// Reads the zebin at the start of `input`.
    ///
    /// # Errors
    ///
    /// If it is not an ELF file for an Intel GPU, or has neither `.ze_info` nor its notes.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        let elf = Elf::parse(input)?;
        let kind = SectionType(SectionKind::ZE_INFO.0);
        let info = elf.sections().rfind(|section| section.header().kind == kind);
        // A program without kernels has no `.ze_info`, but it has the notes.
        let has_parts = info.is_some() || elf.section_by_name(Notes::SECTION).is_some();
        if !has_parts || !Self::sniff(input.bytes()) {
            return Err(Error::new(input.offset(), ErrorKind::NotAZebin));
        }
        Ok(Self { elf, info })
    }

    /// The file as ELF.
    pub fn elf(&self) -> &Elf<'a> {
        &self.elf
    }

    /// Its length if other data follows it.
    pub fn size(&self) -> Result<u64, Error> {
        Ok(self.elf.size(|_| true)?)
    }

    /// The width of its pointers: 32 or 64.
    pub fn pointer_bits(&self) -> u32 {
        match self.elf.header().class {
            Class::Elf32 => 32,
            Class::Elf64 => 64,
        }
    }

    /// What its notes say about the device and the compiler.
    pub fn notes(&self) -> Result<Notes<'a>, Error> {
        Notes::of(&self.elf)
    }

    /// The device that it was built for, as exactly as its notes give it.
    pub fn device(&self) -> Result<Option<Device>, Error> {
        Ok(self.notes()?.device())
    }

    /// The text of `.ze_info`, which is empty in a program without kernels.
    pub fn info_text(&self) -> Result<Input<'a>, Error> {
        Ok(self.info.map_or(Ok(Input::default()), |info| info.data())?)
    }

    /// The SPIR-V module that it was compiled from.
    pub fn spirv(&self) -> Result<Option<Input<'a>>, Error> {
        let section = self.elf.section_by_type(SectionType(SectionKind::SPIRV.0));
        Ok(section.map(|section| section.data()).transpose()?)
    }

    /// The options that it was compiled with.
    pub fn build_options(&self) -> Result<Option<Input<'a>>, Error> {
        let section = self.elf.section_by_name(".misc.buildOptions");
        Ok(section.map(|section| section.data()).transpose()?)
    }

    /// Its kernels, functions and variables.
    pub fn symbols(&self) -> Result<SymbolTable<'a>, Error> {
        Ok(self.elf.symbols()?)
    }

    /// Checks that the names of all sections and symbols can be read, and that listing them takes
    /// time in proportion to the file: many entries can share one very long name.
    pub fn check_names(&self) -> Result<(), Error> {
        let mut budget = self.elf.name_budget();
        for section in self.elf.sections() {
            section.name_within(&mut budget)?;
        }
        for symbol in self.symbols()?.iter() {
            symbol.name_within(&mut budget)?;
            self.elf.section(symbol.section_index().unwrap_or(0))?.name_within(&mut budget)?;
        }
        Ok(())
    }

    /// Calls `visit` with each relocation of each section.
    ///
    /// # Errors
    ///
    /// If an entry names no symbol or section, or the tables overlap to be longer than the file.
    pub fn for_each_relocation(&self, mut visit: impl FnMut(Relocation<'a>)) -> Result<(), Error> {
        let symbols = self.symbols()?;
        let is_table = |kind| matches!(kind, SectionType::REL | SectionType::RELA);
        let size = self.elf.input().len();
        let mut budget = Budget::disjoint(size, "the total size of the relocations");
        for table in self.elf.sections().filter(|it| is_table(it.header().kind)) {
            let entries = table.data()?;
            budget.spend(entries.len(), entries.offset())?;
            for entry in table.relocations()? {
                visit(Relocation {
                    section: self.elf.section(table.header().info)?,
                    offset: entry.offset,
                    kind: RelocationKind(entry.kind),
                    symbol: symbols.get(entry.symbol)?,
                    addend: entry.addend.unwrap_or(0),
                });
            }
        }
        Ok(())
    }
}

impl<'a> Framed<'a> for Zebin<'a> {
    type Error = Error;

    fn parse_framed(input: Input<'a>) -> Result<(Self, u64), Error> {
        let zebin = Self::parse(input)?;
        Ok((zebin, zebin.size()?))
    }
}
