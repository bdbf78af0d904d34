//! Changes a record where it lies, in any of the four layouts. Other bytes of it stay as they are.

use zerocopy::{ByteOrder, I32, I64, U16, U32, U64};

use crate::raw::{Ehdr32, Ehdr64, Phdr32, Phdr64, Shdr32, Shdr64};
use crate::table::{Decode, Layout};
use crate::{Class, Endian, ErrorKind, Header, MAGIC, SectionHeader, SegmentHeader};

/// A field whose width depends on the class.
pub(crate) trait Field<Wide> {
    fn put(&mut self, value: Wide) -> Result<(), ErrorKind>;
}

macro_rules! fields {
    ($($field:ident from $wide:ty),*) => {$(
        impl<O: ByteOrder> Field<$wide> for $field<O> {
            fn put(&mut self, value: $wide) -> Result<(), ErrorKind> {
                self.set(value.try_into().or(Err(ErrorKind::TooWide { value: value as u64 }))?);
                Ok(())
            }
        }
    )*};
}
fields!(U16 from u64, U32 from u64, U64 from u64, I32 from i64, I64 from i64);

/// Runs `$body`, which may use `?`, on the raw struct at the start of `$bytes`.
macro_rules! with_raw {
    ($layout:expr, $bytes:expr, $raw32:ident, $raw64:ident, |$raw:ident| $body:expr) => {{
        use $crate::{Class::*, Endian::*};
        use zerocopy::{BE, FromBytes, LE};
        let bytes: &mut [u8] = $bytes;
        let have = bytes.len() as u64;
        macro_rules! on {
            ($type:ty) => {{
                let (what, need) = ("ELF record", size_of::<$type>() as u64);
                let short = gpubin_bytes::ErrorKind::Truncated { what, need, have };
                let $raw =
                    <$type>::mut_from_prefix(bytes).or(Err($crate::ErrorKind::Read(short)))?.0;
                $body
            }};
        }
        match ($layout.class, $layout.endian) {
            (Elf64, Little) => on!($raw64<LE>),
            (Elf64, Big) => on!($raw64<BE>),
            (Elf32, Little) => on!($raw32<LE>),
            (Elf32, Big) => on!($raw32<BE>),
        }
    }};
}
pub(crate) use with_raw;

impl Header {
    /// Writes the whole header of a new file over zeros.
    pub(crate) fn put_new(&self, bytes: &mut [u8]) -> Result<(), ErrorKind> {
        let class = if self.class == Class::Elf32 { 1 } else { 2 };
        let order = if self.endian == Endian::Little { 1 } else { 2 };
        with_raw!(self.layout(), bytes, Ehdr32, Ehdr64, |raw| {
            raw.e_ident[..4].copy_from_slice(&MAGIC);
            raw.e_ident[4..9].copy_from_slice(&[class, order, 1, self.os_abi, self.abi_version]);
            raw.e_type.set(self.kind.0);
            raw.e_machine.set(self.machine.0);
            raw.e_version.set(self.version);
            raw.e_entry.put(self.entry)?;
            raw.e_ehsize.put(Self::size(self.class))?;
            raw.e_phentsize.set(self.segment_header_size);
            raw.e_shentsize.set(self.section_header_size);
        });
        self.put(bytes)
    }

    /// Writes the flags, and the places and counts of the tables, over an old header.
    pub(crate) fn put(&self, bytes: &mut [u8]) -> Result<(), ErrorKind> {
        with_raw!(self.layout(), bytes, Ehdr32, Ehdr64, |raw| {
            raw.e_flags.set(self.flags);
            raw.e_phoff.put(self.segments_offset)?;
            raw.e_phnum.set(self.segment_count);
            raw.e_shoff.put(self.sections_offset)?;
            raw.e_shnum.set(self.section_count);
            raw.e_shstrndx.set(self.section_names_index);
        });
        Ok(())
    }
}

impl SectionHeader {
    pub(crate) fn put(&self, layout: Layout, bytes: &mut [u8]) -> Result<(), ErrorKind> {
        with_raw!(layout, bytes, Shdr32, Shdr64, |raw| {
            raw.sh_name.set(self.name_offset);
            raw.sh_type.set(self.kind.0);
            raw.sh_flags.put(self.flags.bits())?;
            raw.sh_addr.put(self.address)?;
            raw.sh_offset.put(self.offset)?;
            raw.sh_size.put(self.size)?;
            raw.sh_link.set(self.link);
            raw.sh_info.set(self.info);
            raw.sh_addralign.put(self.alignment)?;
            raw.sh_entsize.put(self.entry_size)?;
        });
        Ok(())
    }
}

impl SegmentHeader {
    pub(crate) fn put(&self, layout: Layout, bytes: &mut [u8]) -> Result<(), ErrorKind> {
        with_raw!(layout, bytes, Phdr32, Phdr64, |raw| {
            raw.p_type.set(self.kind.0);
            raw.p_flags.set(self.flags.bits());
            raw.p_offset.put(self.offset)?;
            raw.p_vaddr.put(self.address)?;
            raw.p_paddr.put(self.physical_address)?;
            raw.p_filesz.put(self.file_size)?;
            raw.p_memsz.put(self.memory_size)?;
            raw.p_align.put(self.alignment)?;
        });
        Ok(())
    }
}
