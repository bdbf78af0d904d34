use alloc::vec::Vec;

use elf_sections::Budget;
use gpubin_bytes::msgpack::Reader;
use gpubin_bytes::{Compression, ErrorKind, Input, Payload, UntilError, limits};
use zerocopy::little_endian::U32;

use crate::{Error, raw};

const CONTENTS: &str = "kpack table of contents";

/// A kpack archive: a side file with the code objects of many libraries for one GPU family.
#[derive(Clone, Debug)]
pub struct Kpack<'a> {
    size: u64,
    contents: Reader<'a>,
    compression: Option<Compression>,
    /// By ordinal. A damaged one is an error only for the entry that names it.
    blobs: Vec<Result<Input<'a>, Error>>,
}

/// One code object of a kpack archive.
#[derive(Clone, Debug)]
pub struct KpackEntry<'a> {
    /// The library and the number of its bundle, such as `lib/libx.so#0`.
    pub binary: &'a [u8],
    /// The target id.
    pub target: &'a [u8],
    /// What it is: `hsaco`.
    pub kind: &'a [u8],
    /// Its bytes, or why they cannot be had.
    pub payload: Result<Payload<'a>, Error>,
}

/// An entry of the table of contents, whose fields are not read yet.
struct Row<'a> {
    binary: &'a [u8],
    target: &'a [u8],
    fields: Reader<'a>,
}

impl<'a> Kpack<'a> {
    /// The first bytes of an archive.
    pub const MAGIC: &'static [u8; 4] = b"KPAK";

    /// Reads an archive, which runs to the end of `input`.
    pub fn parse(input: impl Into<Input<'a>>) -> Result<Self, Error> {
        let input = input.into();
        input.expect_magic(Self::MAGIC, "a kpack archive")?;
        let header: &raw::KpackHeader = input.record(0, "kpack header")?;
        if header.version.get() != 1 {
            return Err(input.unsupported(4, "kpack version", header.version.get()).into());
        }
        let contents = Reader::new(input.tail(header.contents_offset.get(), CONTENTS)?);
        let mut scheme = contents.require("compression_scheme", CONTENTS)?;
        let at = scheme;
        let (compression, blobs) = match scheme.str("compression_scheme")? {
            b"none" => (None, plain_blobs(input, contents)?),
            b"zstd-per-kernel" => (Some(Compression::Zstd), zstd_frames(input, contents)?),
            _ => {
                let (what, expected) = ("compression_scheme", "none or zstd-per-kernel");
                return Err(at.error(ErrorKind::WrongType { what, expected }).into());
            }
        };
        Ok(Self { size: input.len(), contents, compression, blobs })
    }

    /// A string of the table of contents, such as `group_name` or `gfx_arch_family`.
    pub fn string(&self, key: &str) -> Result<Option<&'a [u8]>, Error> {
        Ok(self.contents.find(key, CONTENTS)?.map(|mut value| value.str("value")).transpose()?)
    }

    /// The code objects, in the order of the table of contents.
    ///
    /// It is finished after an error. One is that the entries add up to far more than the archive.
    ///
    /// # Errors
    ///
    /// If there is no table, or it has more entries than the limit.
    pub fn entries(&self) -> Result<impl Iterator<Item = Result<KpackEntry<'a>, Error>>, Error> {
        // They are counted first, so that no work is spent on an archive that is then refused.
        for (row, count) in self.rows()?.flatten().zip(1..) {
            let what = "kpack entry count";
            limits::check(count, limits::MAX_KPACK_ENTRIES, what, row.fields.offset())?;
        }
        let mut rows = self.rows()?;
        let mut budget = Budget::shared(self.size, "the total size of the entries");
        Ok(UntilError::new(move || {
            let Some(Row { binary, target, fields }) = rows.next().transpose()? else {
                return Ok(None);
            };
            let kind = fields.require("type", "kpack entry")?.str("type")?;
            let payload = self.payload(fields);
            let stored = payload.as_ref().map_or(0, |payload| payload.stored().len());
            budget.spend(binary.len() as u64 + stored, fields.offset())?;
            Ok(Some(KpackEntry { binary, target, kind, payload }))
        }))
    }

    fn rows(&self) -> Result<impl Iterator<Item = Result<Row<'a>, Error>>, Error> {
        let mut reader = self.contents.require("toc", CONTENTS)?;
        let mut binaries = 0..reader.map("toc")?;
        let (mut binary, mut targets) = (&[][..], 0..0);
        Ok(UntilError::new(move || {
            while targets.next().is_none() {
                if binaries.next().is_none() {
                    return Ok(None);
                }
                binary = reader.str("library name")?;
                targets = 0..reader.map("library's targets")?;
            }
            let target = reader.str("target id")?;
            let fields = reader;
            reader.skip()?;
            Ok(Some(Row { binary, target, fields }))
        }))
    }

    fn payload(&self, entry: Reader<'a>) -> Result<Payload<'a>, Error> {
        let ordinal: u32 = number(entry, "ordinal")?;
        let missing = || entry.error(ErrorKind::Invalid { what: "ordinal", value: ordinal.into() });
        let stored = self.blobs.get(ordinal as usize).ok_or_else(missing)?.clone()?;
        Ok(match self.compression {
            Some(codec) => Payload::compressed(stored, codec, number(entry, "original_size")?)?,
            None => Payload::raw(stored),
        })
    }
}

fn number<T: TryFrom<u64>>(map: Reader<'_>, key: &'static str) -> Result<T, Error> {
    Ok(map.require(key, CONTENTS)?.unsigned(key)?)
}

type Blobs<'a> = Vec<Result<Input<'a>, Error>>;

fn plain_blobs<'a>(archive: Input<'a>, contents: Reader<'a>) -> Result<Blobs<'a>, Error> {
    let mut reader = contents.require("blobs", CONTENTS)?;
    let count = reader.array("blobs")?;
    limits::check(count.into(), limits::MAX_KPACK_ENTRIES, "kpack blob count", reader.offset())?;
    let mut read = || {
        let blob = archive.slice(number(reader, "offset")?, number(reader, "size")?, "kpack blob");
        reader.skip()?;
        Ok(blob.map_err(Error::from))
    };
    (0..count).map(|_| read()).collect()
}

fn zstd_frames<'a>(archive: Input<'a>, contents: Reader<'a>) -> Result<Blobs<'a>, Error> {
    let (at, size) = (number(contents, "zstd_offset")?, number(contents, "zstd_size")?);
    let frames = archive.slice(at, size, "kpack frames")?;
    let count = frames.record::<U32>(0, "kpack frame count")?.get();
    limits::check(count.into(), limits::MAX_KPACK_ENTRIES, "kpack frame count", frames.offset())?;
    let mut rest = frames.skip(4);
    let mut read = || {
        let length = rest.record::<U32>(0, "kpack frame length")?.get();
        let frame = rest.slice(4, length.into(), "kpack frame")?;
        rest = rest.skip(4 + frame.len());
        Ok(frame)
    };
    let mut blobs = Vec::new();
    while blobs.len() < count as usize && blobs.last().is_none_or(Result::is_ok) {
        blobs.push(read());
    }
    Ok(blobs)
}
