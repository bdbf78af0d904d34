use gpubin_bytes::{Input, limits, open_enum};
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
        self.entries.iter().map(move |raw| BinaryEntry { binary, raw })
    }
}

/// One image of an offload binary, and the strings that describe it.
#[derive(Clone, Copy, Debug)]
pub struct BinaryEntry<'a> {
    pub(crate) binary: OffloadBinary<'a>,
    pub(crate) raw: &'a raw::BinaryEntry,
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
    pub fn payload(&self) -> Result<Input<'a>, Error> {
        if self.binary.version >= 2 && self.raw.flags.get() & 1 != 0 {
            return Ok(Input::default());
        }
        Ok(self.binary.input.slice(
            self.raw.image_offset.get(),
            self.raw.image_size.get(),
            "image",
        )?)
    }

    /// Its strings, each as a key and a value.
    pub fn strings(
        &self,
    ) -> Result<impl Iterator<Item = Result<[&'a [u8]; 2], Error>> + use<'a>, Error> {
        let input = self.binary.input;
        let (at, count) = (self.raw.strings_offset.get(), self.raw.string_count.get());
        limits::check(count, limits::MAX_BUNDLE_ENTRIES, "string count", input.offset())?;
        // A key's offset, a value's offset and, from version 2, the value's size.
        let width = if self.binary.version == 1 { 2 } else { 3 };
        let table: &[U64] = input.records(at, count * width, "string table")?;
        Ok(table.chunks_exact(width as usize).map(move |pair| {
            let value = match pair.get(2) {
                Some(size) => input.slice(pair[1].get(), size.get(), "string value")?.bytes(),
                None => input.c_str(pair[1].get(), "string value")?,
            };
            Ok([input.c_str(pair[0].get(), "string key")?, value])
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
}
