use elf_sections::{Elf, Header, Machine};
use gfx_target::{Processor, TargetId, Version};
use gpubin_bytes::Input;
use zerocopy::little_endian::U32;

use crate::{Error, ErrorKind, KernelMetadata, Metadata};

const V2_OWNER: &[u8] = b"AMD";
const V2_NOTE_ISA_VERSION: u32 = 3;
#[cfg(feature = "alloc")]
const V2_NOTE_METADATA: u32 = 10;
pub(crate) const OWNER: &[u8] = b"AMDGPU";
pub(crate) const NOTE_METADATA: u32 = 32;
pub(crate) const OS_ABI_HSA: u8 = 64;

/// A code object, loadable or relocatable.
#[derive(Clone, Copy, Debug)]
pub struct CodeObject<'a> {
    elf: Elf<'a>,
}

impl<'a> CodeObject<'a> {
    /// Reads the code object at the start of `input`. The cost does not depend on its size.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let elf = Elf::parse(input)?;
        match elf.header().machine {
            Machine::AMDGPU => Ok(Self { elf }),
            other => Err(Error::new(elf.input().offset_of(18), ErrorKind::WrongMachine(other))),
        }
    }

    /// The target that an ELF header names, if its processor is a known one.
    pub fn target_in_header(header: &Header) -> Option<TargetId<'static>> {
        let processor = Processor::from_machine(header.flags as u8)?;
        let mut target = TargetId::from(processor);
        if header.abi_version >= 2 {
            let setting = |shift: u32| {
                [None, None, Some(false), Some(true)][(header.flags >> shift & 3) as usize]
            };
            (target.xnack, target.sramecc) = (setting(8), setting(10));
        } else {
            // Before version 4 a feature is on or off, and never "any".
            target.xnack = processor.has_xnack().then_some(header.flags & 0x100 != 0);
            target.sramecc = processor.has_sramecc().then_some(header.flags & 0x200 != 0);
        }
        Some(target)
    }

    /// The file as ELF, for its sections, symbols and relocations.
    pub fn elf(&self) -> &Elf<'a> {
        &self.elf
    }

    /// Its length, for a code object that is followed by other data.
    pub fn size(&self) -> Result<u64, Error> {
        Ok(self.elf.size(|_| true)?)
    }

    /// The code object version, from 2 up. Objects for PAL and Mesa have none.
    pub fn version(&self) -> Option<u32> {
        let header = self.elf.header();
        (header.os_abi == OS_ABI_HSA).then_some(u32::from(header.abi_version) + 2)
    }

    /// The processor's number, which is there even if the processor is not a known one.
    pub fn machine(&self) -> u8 {
        self.elf.header().flags as u8
    }

    /// The version of the generic processor, or 0 if the processor is not generic.
    pub fn generic_version(&self) -> u8 {
        (self.elf.header().flags >> 24) as u8
    }

    /// What it was built for: from the ELF header or, failing that, from the notes.
    pub fn target(&self) -> Result<Option<TargetId<'a>>, Error> {
        if let Some(target) = Self::target_in_header(self.elf.header()) {
            return Ok(Some(target));
        }
        if let Some(metadata) = self.metadata().next() {
            let triple = metadata?.target()?.and_then(|text| str::from_utf8(text).ok());
            return Ok(triple.and_then(TargetId::from_triple));
        }
        let Some(note) = self.notes(V2_OWNER, V2_NOTE_ISA_VERSION).next() else { return Ok(None) };
        let version: &[U32; 3] = note?.record(4, "ISA version note")?;
        Ok(target_of_v2_version(version.map(|part| part.get().try_into().unwrap_or(u8::MAX))))
    }

    /// The MessagePack notes. A link can leave several, each with its own kernels; version 2 has
    /// none.
    pub fn metadata(&self) -> impl Iterator<Item = Result<Metadata<'a>, Error>> + use<'a> {
        self.notes(OWNER, NOTE_METADATA).map(|note| note.map(Metadata::new))
    }

    /// The kernels of all the [`metadata`](Self::metadata) notes. It allocates nothing.
    pub fn kernel_metadata(
        &self,
    ) -> impl Iterator<Item = Result<KernelMetadata<'a>, Error>> + use<'a> {
        self.metadata().flat_map(|note| {
            let (error, kernels) = match note {
                Ok(note) => (None, Some(note.kernels())),
                Err(error) => (Some(Err(error)), None),
            };
            error.into_iter().chain(kernels.into_iter().flatten())
        })
    }

    /// The YAML notes of version 2.
    #[cfg(feature = "alloc")]
    pub(crate) fn yaml_notes(&self) -> impl Iterator<Item = Result<Input<'a>, Error>> + use<'a> {
        self.notes(V2_OWNER, V2_NOTE_METADATA)
    }

    fn notes(
        &self,
        owner: &'static [u8],
        kind: u32,
    ) -> impl Iterator<Item = Result<Input<'a>, Error>> + use<'a> {
        self.elf.notes_of(owner, kind).map(|note| Ok(note?))
    }
}

/// Version 2 writes a gfx9 processor with xnack as the next, odd, stepping.
fn target_of_v2_version([major, minor, stepping]: [u8; 3]) -> Option<TargetId<'static>> {
    let folds_xnack = (major, minor) == (9, 0) && stepping < 8;
    let xnack = folds_xnack.then_some(stepping % 2 == 1);
    let stepping = if folds_xnack { stepping & !1 } else { stepping };
    let mut target = TargetId::from(Processor::from_version(Version { major, minor, stepping })?);
    target.xnack = xnack;
    Some(target)
}
