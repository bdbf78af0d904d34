use elf_sections::{Elf, Machine};
use zerocopy::little_endian::U32;

use crate::{Device, Error, IpVersion};

/// The notes of `.note.intelgt.compat`. A number is `None` if it is absent or 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Notes<'a> {
    /// The product family.
    pub family: Option<u32>,
    /// The core family.
    pub core: Option<u32>,
    /// The chip and its revision, which compilers record since 2023.
    pub version: Option<IpVersion>,
    /// The steppings and the compiler.
    pub flags: TargetFlags,
    /// The version of `.ze_info`, such as `1.20`.
    pub info_version: Option<&'a [u8]>,
    /// The version of the calling convention, for debuggers.
    pub visa_abi_version: Option<u32>,
}

/// The note that gives the steppings that a zebin runs on, and its compiler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TargetFlags(pub u32);

impl TargetFlags {
    /// The lowest stepping.
    pub const fn lowest_stepping(self) -> u32 {
        self.0 >> 8 & 0x1f
    }

    /// The highest stepping.
    pub const fn highest_stepping(self) -> u32 {
        self.0 >> 16 & 0x1f
    }

    /// The compiler: 1 is IGC, and 0 one that is not registered.
    pub const fn generator(self) -> u32 {
        self.0 >> 21 & 7
    }

    const fn machine_is_core(self) -> bool {
        self.0 >> 15 & 1 == 1
    }
}

impl<'a> Notes<'a> {
    /// The name of their section.
    pub const SECTION: &'static str = ".note.intelgt.compat";

    /// Reads the notes of a zebin's ELF file.
    pub fn of(elf: &Elf<'a>) -> Result<Self, Error> {
        let mut it = Self::default();
        let header = elf.header();
        if header.machine != Machine::INTELGT {
            // Early zebins have the device in the file header.
            it.flags = TargetFlags(header.flags);
            let field = if it.flags.machine_is_core() { &mut it.core } else { &mut it.family };
            *field = Some(header.machine.0.into()).filter(|&machine| machine != 0);
        }
        // Not all notes of the file, because `.note.intelgt.metrics` is no valid list of them.
        for note in elf.section_by_name(Self::SECTION).iter().flat_map(|it| it.notes()) {
            let note = note?;
            if !note.owner.eq_ignore_ascii_case(b"IntelGT") {
                continue;
            }
            let number = || -> Result<_, Error> {
                Ok(Some(note.data.record::<U32>(0, "device note")?.get()).filter(|&it| it != 0))
            };
            match note.kind {
                1 => it.family = number()?,
                2 => it.core = number()?,
                3 => it.flags = TargetFlags(number()?.unwrap_or(0)),
                4 => it.info_version = note.data.bytes().split(|&byte| byte == 0).next(),
                5 => it.visa_abi_version = number()?,
                6 => it.version = number()?.map(IpVersion),
                _ => {}
            }
        }
        Ok(it)
    }

    /// The device, as exactly as the notes give it.
    pub fn device(&self) -> Option<Device> {
        Device::from_parts(self.core, self.family, self.version)
    }
}
