//! Writes a zip archive by copying another's headers, with only sizes and offsets changed. So
//! times, modes and extra fields stay, and members that do not change are not inflated.

use std::ops::Range;

use byteorder::{ByteOrder, LE};
use gpubin_bytes::{Compression, Input, Payload, Pieces};
use rawzip::{CompressionMethod, ZipArchive};

use crate::Error;

/// In a header, this says that the value is in the zip64 extra field.
const IN_ZIP64: u32 = u32::MAX;
const ZIP64_FIELD: u16 = 1;
/// The flag for sizes that follow the data.
const HAS_DESCRIPTOR: u8 = 0x8;

/// Where a local header and a record of the directory keep the same things.
struct Shape {
    size: usize,
    /// The flags, which the method, time, CRC, sizes and lengths follow alike in both.
    flags: usize,
}

const LOCAL: Shape = Shape { size: 30, flags: 6 };
const CENTRAL: Shape = Shape { size: 46, flags: 8 };
const CENTRAL_COMMENT_LENGTH: usize = 32;
const CENTRAL_OFFSET: usize = 42;

pub(super) struct Archive<'a> {
    bytes: &'a [u8],
    /// In the order of the directory.
    pub(super) members: Vec<Member<'a>>,
    directory: Range<usize>,
}

pub(super) struct Member<'a> {
    pub(super) name: String,
    /// From its local header to the next one.
    pub(super) span: Input<'a>,
    pub(super) stored: Input<'a>,
    pub(super) method: CompressionMethod,
    pub(super) size: u64,
    pub(super) checksum: u32,
    is_encrypted: bool,
    record: &'a [u8],
}

/// A member's new contents, in the terms of its headers.
#[derive(Clone, Copy)]
pub(super) struct Contents {
    pub(super) is_deflated: bool,
    pub(super) checksum: u32,
    pub(super) size: u64,
    pub(super) stored_size: u64,
}

/// Where a member is in the new archive, and what it holds if that has changed.
#[derive(Clone, Copy, Default)]
pub(super) struct Written {
    pub(super) offset: u64,
    pub(super) contents: Option<Contents>,
}

impl<'a> Archive<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let (input, archive) = (Input::new(bytes), ZipArchive::from_slice(bytes).map_err(damaged)?);
        let start = archive.directory_offset();
        let (mut members, mut end) = (Vec::new(), start);
        for record in archive.entries() {
            let record = record.map_err(damaged)?;
            let (data, data_end) =
                archive.get_entry(record.wayfinder()).map_err(damaged)?.compressed_data_range();
            let fixed = input.slice(end, CENTRAL.size as u64, "zip directory")?.bytes();
            let comment = usize::from(LE::read_u16(&fixed[CENTRAL_COMMENT_LENGTH..]));
            let raw =
                input.slice(end, (CENTRAL.extra(fixed).end + comment) as u64, "zip directory")?;
            end += raw.len();
            members.push(Member {
                name: String::from_utf8_lossy(record.file_path().as_ref()).into(),
                span: input.take(start).skip(record.local_header_offset()),
                stored: input.take(data_end).skip(data),
                method: record.compression_method(),
                size: record.uncompressed_size_hint(),
                checksum: record.crc32(),
                is_encrypted: record.flags().is_encrypted(),
                record: raw.bytes(),
            });
        }

        let mut by_offset: Vec<_> = members.iter_mut().collect();
        by_offset.sort_by_key(|member| member.span.offset());
        let mut next = start;
        for member in by_offset.into_iter().rev() {
            if member.stored.offset_of(member.stored.len()) > next {
                return Err(damaged("its members overlap"));
            }
            member.span = member.span.take(next - member.span.offset());
            next = member.span.offset();
        }
        if next != 0 {
            return Err(damaged("it starts with data that its directory does not list"));
        }
        Ok(Self { bytes, members, directory: start as usize..end as usize })
    }

    /// The directory and all behind it, to be written at `offset`.
    pub(super) fn directory(&self, written: &[Written], offset: u64) -> Result<Vec<u8>, Error> {
        let mut directory = Vec::with_capacity(self.directory.len());
        for (member, written) in self.members.iter().zip(written) {
            let mut record = member.record.to_vec();
            CENTRAL.update(&mut record, written.contents, Some(written.offset))?;
            directory.extend(record);
        }
        let end_offset = offset + directory.len() as u64;
        let mut rest = &mut self.bytes[self.directory.end..].to_vec()[..];
        while let Some(signature) = rest.get(..4) {
            let size = match (signature, rest.len()) {
                (b"PK\x06\x06", 56..) => {
                    LE::write_u64(&mut rest[48..], offset);
                    LE::read_u64(&rest[4..]).saturating_add(12).min(rest.len() as u64) as usize
                }
                (b"PK\x06\x07", 20..) => {
                    LE::write_u64(&mut rest[8..], end_offset);
                    20
                }
                (b"PK\x05\x06", 22..) => {
                    if LE::read_u32(&rest[16..]) != IN_ZIP64 {
                        LE::write_u32(&mut rest[16..], narrow(offset)?);
                    }
                    directory.extend_from_slice(rest);
                    return Ok(directory);
                }
                _ => break,
            };
            directory.extend_from_slice(&rest[..size]);
            rest = &mut rest[size..];
        }
        Err(damaged("no end record follows its directory"))
    }
}

impl<'a> Member<'a> {
    pub(super) fn payload(&self) -> Result<Payload<'a>, Error> {
        let compression = match self.method {
            _ if self.is_encrypted => return Err(damaged("a member is encrypted")),
            CompressionMethod::STORE => return Ok(Payload::raw(self.stored)),
            CompressionMethod::DEFLATE => Compression::Deflate,
            CompressionMethod::ZSTD => Compression::Zstd,
            other => {
                return Err(self
                    .stored
                    .unsupported(0, "zip compression method", other.as_u16())
                    .into());
            }
        };
        Ok(Payload::compressed(self.stored, compression, self.size)?)
    }

    /// Its local header for new contents, and then those as they are `stored`.
    pub(super) fn with<'s>(
        &self,
        contents: Contents,
        stored: Pieces<'s>,
    ) -> Result<Pieces<'s>, Error> {
        let mut header = self.span.take(self.stored.offset() - self.span.offset()).bytes().to_vec();
        LOCAL.update(&mut header, Some(contents), None)?;
        let mut pieces = Pieces::from(header);
        pieces.append(stored);
        Ok(pieces)
    }
}

impl Shape {
    fn extra(&self, header: &[u8]) -> Range<usize> {
        let length = |at: usize| usize::from(LE::read_u16(&header[self.flags + at..]));
        let start = self.size + length(20);
        start..start + length(22)
    }

    fn update(
        &self,
        header: &mut [u8],
        contents: Option<Contents>,
        offset: Option<u64>,
    ) -> Result<(), Error> {
        if let Some(contents) = contents {
            let method = if contents.is_deflated {
                CompressionMethod::DEFLATE
            } else {
                CompressionMethod::STORE
            };
            header[self.flags] &= !HAS_DESCRIPTOR;
            LE::write_u16(&mut header[self.flags + 2..], method.as_u16());
            LE::write_u32(&mut header[self.flags + 8..], contents.checksum);
        }
        // In the order in which the zip64 field has those that the header defers to it.
        let sizes = [
            (self.flags + 16, contents.map(|it| it.size)),
            (self.flags + 12, contents.map(|it| it.stored_size)),
        ];
        let mut wide = self.zip64_field(header);
        for (at, value) in
            sizes.into_iter().chain(offset.map(|offset| (CENTRAL_OFFSET, Some(offset))))
        {
            if LE::read_u32(&header[at..]) == IN_ZIP64 && wide.len() >= 8 {
                value.inspect(|&value| LE::write_u64(&mut header[wide.start..], value));
                wide.start += 8;
            } else if let Some(value) = value {
                LE::write_u32(&mut header[at..], narrow(value)?);
            }
        }
        Ok(())
    }

    fn zip64_field(&self, header: &[u8]) -> Range<usize> {
        let mut rest = self.extra(header);
        while rest.len() >= 4 {
            let (start, size) =
                (rest.start + 4, usize::from(LE::read_u16(&header[rest.start + 2..])));
            if LE::read_u16(&header[rest.start..]) == ZIP64_FIELD {
                return start..rest.end.min(start + size);
            }
            rest.start = start + size;
        }
        0..0
    }
}

fn narrow(value: u64) -> Result<u32, Error> {
    let narrow = u32::try_from(value).ok().filter(|&value| value != IN_ZIP64);
    narrow.ok_or_else(|| {
        damaged("a size or an offset would pass 4 GiB, for which its header has no room")
    })
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::archive("zip archive", cause)
}
