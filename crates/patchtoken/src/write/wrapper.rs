use alloc::vec::Vec;

use elf_sections::compose::{NewSection, compose};
use elf_sections::write::Identity;
use elf_sections::{Class, FileType, Machine, SectionFlags, SectionHeader, SectionType};

use crate::{Error, Part, Wrapper};

/// A wrapper, laid out as ocloc lays it out.
#[derive(Clone, Debug)]
pub struct WrapperBuilder<'a> {
    identity: Identity,
    sections: Vec<NewSection<'a>>,
}

/// The parts in the order in which ocloc writes them, with its names for them.
const PARTS: [(Part, &str); 7] = [
    (Part::OPTIONS, "BuildOptions"),
    (Part::LLVM_BITCODE, "Intel(R) OpenCL LLVM Object"),
    (Part::SPIRV, "SPIRV Object"),
    (Part::SPECIALIZATION_IDS, "SPIRV Specialization Constants Ids"),
    (Part::SPECIALIZATION_VALUES, "SPIRV Specialization Constants Values"),
    (Part::DEBUG, "Intel(R) OpenCL Device Debug"),
    (Part::PROGRAM, "Intel(R) OpenCL Device Binary"),
];

/// An executable with no parts.
impl Default for WrapperBuilder<'_> {
    fn default() -> Self {
        let (kind, machine) = (FileType(0xff04), Machine::NONE);
        let identity = Identity { os_abi: 0, abi_version: 0, kind, machine, flags: 0 };
        Self { identity, sections: Vec::new() }
    }
}

impl<'a> WrapperBuilder<'a> {
    /// Starts from a wrapper's sections. To keep another layout, use `elf_sections::edit`.
    ///
    /// # Errors
    ///
    /// If a section is damaged, or the sections overlap to be longer than the file.
    pub fn from_wrapper(wrapper: &Wrapper<'a>) -> Result<Self, Error> {
        let (mut sections, mut total) = (Vec::new(), 0);
        for section in wrapper.elf().sections().skip(1) {
            let header = *section.header();
            if header.kind != SectionType::STRTAB {
                let (name, data) = (section.name()?, section.data()?.bytes());
                // Each gets its own copy of what it shares with another.
                total += name.len() as u64 + data.len() as u64;
                wrapper.elf().input().slice(0, total, "the list of all sections")?;
                sections.push(NewSection { name, header, data });
            }
        }
        Ok(Self { identity: wrapper.elf().header().into(), sections })
    }

    /// Replaces a part, or adds it in its usual place.
    pub fn set(&mut self, part: Part, data: &'a [u8]) {
        if let Some(section) = self.sections.iter_mut().find(|it| it.header.kind.0 == part.0) {
            section.data = data;
            return;
        }
        let rank = |kind: u32| PARTS.iter().position(|known| known.0.0 == kind);
        let name = rank(part.0).map_or("", |rank| PARTS[rank].1).as_bytes();
        let header = SectionHeader::new(SectionType(part.0), SectionFlags::empty(), 8);
        let earlier = self.sections.iter().take_while(|it| rank(it.header.kind.0) < rank(part.0));
        self.sections.insert(earlier.count(), NewSection { name, header, data });
    }

    /// Removes a part.
    pub fn remove(&mut self, part: Part) {
        self.sections.retain(|section| section.header.kind.0 != part.0);
    }

    /// The wrapper.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        Ok(compose(Class::Elf64, self.identity, &self.sections)?)
    }
}
