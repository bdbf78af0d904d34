use core::slice::ChunksExact;

use elf_sections::Budget;
use gpubin_bytes::{Input, UntilError, limits, open_enum};
use zerocopy::little_endian::U64;

use crate::{Error, raw};

open_enum! {
    /// What an image in an offload binary is.
    pub struct ImageKind(u16) {
        NONE = 0,
        OBJECT = 1,
        BITCODE = 2,
        CUBIN = 3,
        FATBIN = 4,
        PTX = 5,
        SPIRV = 6,
    }
}

open_enum! {
    /// The programming model that an image belongs to.
    pub struct OffloadKind(u16) {
        NONE = 0,
        OPENMP = 1,
        CUDA = 2,
        /// HIP, as LLVM 19 and earlier number it.
        HIP_LLVM19 = 3,
        HIP = 4,
        SYCL = 8,
    }
}

/// An LLVM offload binary, as OpenMP and Clang's new driver put in `.llvm.offloading`.
#[derive(Clone, Copy, Debug)]
pub struct OffloadBinary<'a> {
    pub(crate) input: Input<'a>,
    pub(crate) version: u32,
    pub(crate) entries: &'a [raw::BinaryEntry],
}

impl<'a> OffloadBinary<'a> {
    /// The first bytes of an offload binary.
    pub const MAGIC: &'static [u8; 4] = b"\x10\xff\x10\xad";

    /// Reads the offload binary at the start of `input`.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        input.expect_magic(Self::MAGIC, "an offload binary")?;
        let header: &raw::BinaryHeader = input.record(0, "offload binary header")?;
        let (version, size) = (header.version.get(), header.size.get());
        let count = match version {
            1 => 1,
            2 => header.entries.get(),
            _ => return Err(input.unsupported(4, "offload binary version", version).into()),
        };
        if size < size_of_val(header) as u64 {
            return Err(input.invalid(8, "offload binary size", size).into());
        }
        limits::check(count, limits::MAX_ENTRIES, "entry count", input.offset_of(24))?;
        let input = input.slice(0, size, "offload binary")?;
        let entries = input.records(header.entries_offset.get(), count, "offload binary entry")?;
        Ok(Self { input, version, entries })
    }

    /// Its bytes, from the magic to its end.
    pub fn input(&self) -> Input<'a> {
        self.input
    }

    /// The version of its format: 1 or 2.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Its entries. Version 1 has exactly one.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = BinaryEntry<'a>> + use<'a> {
        let binary = *self;
        let mut images = Budget::disjoint(self.input.len(), "the total size of the images");
        let mut strings = Budget::shared(self.input.len(), "the total length of the strings");
        self.entries.iter().map(move |raw| {
            let entry = BinaryEntry { binary, raw, images, strings };
            // The entry gives these errors again when it is asked.
            _ = entry.payload_within(&mut images);
            for row in entry.string_rows().into_iter().flatten() {
                if entry.pair_within(row, &mut strings).is_err() {
                    break;
                }
            }
            entry
        })
    }
}

/// One image of an offload binary, and the strings that describe it.
#[derive(Clone, Copy, Debug)]
pub struct BinaryEntry<'a> {
    pub(crate) binary: OffloadBinary<'a>,
    pub(crate) raw: &'a raw::BinaryEntry,
    /// What the entries before it have left.
    pub(crate) images: Budget,
    pub(crate) strings: Budget,
}

impl<'a> BinaryEntry<'a> {
    /// What its image is.
    pub fn image_kind(&self) -> ImageKind {
        ImageKind(self.raw.image_kind.get())
    }

    /// The programming model.
    pub fn offload_kind(&self) -> OffloadKind {
        OffloadKind(self.raw.offload_kind.get())
    }

    /// Its image, which is empty in an entry that has only strings.
    ///
    /// # Errors
    ///
    /// If it lies outside the binary, or the images up to it add up to more than the binary.
    pub fn payload(&self) -> Result<Input<'a>, Error> {
        let mut budget = self.images;
        self.payload_within(&mut budget)
    }

    /// Its strings, each as a key and a value. The iterator is finished after an error.
    pub fn strings(
        &self,
    ) -> Result<impl Iterator<Item = Result<[&'a [u8]; 2], Error>> + use<'a>, Error> {
        let (entry, mut rows, mut budget) = (*self, self.string_rows()?, self.strings);
        Ok(UntilError::new(move || {
            rows.next().map(|row| entry.pair_within(row, &mut budget)).transpose()
        }))
    }

    /// The value of a string. The usual keys are `triple` and `arch`.
    pub fn string(&self, key: &str) -> Result<Option<&'a [u8]>, Error> {
        for pair in self.strings()? {
            let [name, value] = pair?;
            if name == key.as_bytes() {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    fn payload_within(&self, budget: &mut Budget) -> Result<Input<'a>, Error> {
        if self.binary.version >= 2 && self.raw.flags.get() & 1 != 0 {
            return Ok(Input::default());
        }
        let (at, size) = (self.raw.image_offset.get(), self.raw.image_size.get());
        let image = self.binary.input.slice(at, size, "image")?;
        budget.spend(size, image.offset())?;
        Ok(image)
    }

    /// Each row has a key's offset, a value's offset and, from version 2, the value's size.
    fn string_rows(&self) -> Result<ChunksExact<'a, U64>, Error> {
        let input = self.binary.input;
        let (at, count) = (self.raw.strings_offset.get(), self.raw.string_count.get());
        limits::check(count, limits::MAX_BUNDLE_ENTRIES, "string count", input.offset())?;
        let width: u8 = if self.binary.version == 1 { 2 } else { 3 };
        let table: &[U64] = input.records(at, count * u64::from(width), "string table")?;
        Ok(table.chunks_exact(width.into()))
    }

    fn pair_within(&self, row: &[U64], budget: &mut Budget) -> Result<[&'a [u8]; 2], Error> {
        let input = self.binary.input;
        budget.spend(size_of_val(row) as u64, input.offset_of(self.raw.strings_offset.get()))?;
        let mut read = |at: u64, size: Option<&U64>, what| {
            let text = match size {
                Some(size) => input.slice(at, size.get(), what).map(Input::bytes),
                None => input.c_str(at, what),
            };
            // A string without an end has been searched this far.
            let searched = input.skip(at).take(limits::MAX_NAME_LENGTH).bytes();
            budget.spend(text.as_ref().unwrap_or(&searched).len() as u64, input.offset_of(at))?;
            text
        };
        Ok([
            read(row[0].get(), None, "string key")?,
            read(row[1].get(), row.get(2), "string value")?,
        ])
    }
}
