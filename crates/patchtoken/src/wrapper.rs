use elf_sections::{Elf, Header, Machine, Section, SectionType};
use gpubin_bytes::{Framed, Input, open_enum};

use crate::{DebugData, Error, ErrorKind, Program};

open_enum! {
    /// The type of a wrapper's section. Drivers go by it, not by the section's name.
    pub struct Part(u32) {
        SOURCE = 0xff00_0000,
        HEADER = 0xff00_0001,
        LLVM_TEXT = 0xff00_0002,
        LLVM_BITCODE = 0xff00_0003,
        LLVM_ARCHIVE = 0xff00_0004,
        PROGRAM = 0xff00_0005,
        OPTIONS = 0xff00_0006,
        PRECOMPILED_HEADER = 0xff00_0007,
        DEBUG = 0xff00_0008,
        SPIRV = 0xff00_0009,
        SPECIALIZATION_IDS = 0xff00_000b,
        SPECIALIZATION_VALUES = 0xff00_000c,
    }
}

/// The ELF file that holds a program, its build options, its IR and its debug data.
///
/// Each part may be absent. The member `generic_ir` of an archive is a wrapper with IR alone.
#[derive(Clone, Copy, Debug)]
pub struct Wrapper<'a> {
    elf: Elf<'a>,
}

impl<'a> Wrapper<'a> {
    /// Whether `bytes` start like a wrapper. It needs 64 bytes.
    pub fn sniff(bytes: &[u8]) -> bool {
        // From source, through objects, library and executable, to debug data.
        Header::parse(bytes)
            .is_ok_and(|it| it.machine == Machine::NONE && (0xff01..=0xff05).contains(&it.kind.0))
    }

    /// Reads the wrapper at the start of `input`.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        let elf = Elf::parse(input)?;
        if !Self::sniff(input.bytes()) {
            return Err(Error::new(input.offset(), ErrorKind::NotAWrapper));
        }
        Ok(Self { elf })
    }

    /// The file as ELF.
    pub fn elf(&self) -> &Elf<'a> {
        &self.elf
    }

    /// Its length if other data follows it, with the zeros that pad it to a multiple of 8.
    pub fn size(&self) -> Result<u64, Error> {
        let end = self.elf.size(|_| true)?;
        let padding = self.elf.input().slice(end, end.next_multiple_of(8) - end, "padding").ok();
        Ok(end + padding.filter(|it| it.skip_zeros().is_empty()).map_or(0, Input::len))
    }

    /// The first section of this type.
    pub fn section(&self, part: Part) -> Option<Section<'a>> {
        self.elf.section_by_type(SectionType(part.0))
    }

    /// The contents of the first section of this type.
    pub fn part(&self, part: Part) -> Result<Option<Input<'a>>, Error> {
        Ok(self.section(part).map(|section| section.data()).transpose()?)
    }

    /// The program.
    pub fn program(&self) -> Result<Option<Program<'a>>, Error> {
        self.part(Part::PROGRAM)?.map(Program::parse).transpose()
    }

    /// The debug data.
    pub fn debug_data(&self) -> Result<Option<DebugData<'a>>, Error> {
        self.part(Part::DEBUG)?.map(DebugData::parse).transpose()
    }
}

impl<'a> Framed<'a> for Wrapper<'a> {
    type Error = Error;

    fn parse_framed(input: Input<'a>) -> Result<(Self, u64), Error> {
        let wrapper = Self::parse(input)?;
        Ok((wrapper, wrapper.size()?))
    }
}
