//! Wheels and other zip archives.

use gpubin_bytes::{Compression, Payload, crc32, limits};
use rawzip::{CompressionMethod, ZipArchive};

use super::{FileFormat, HEAD_SIZE, Origin, host_fault, is_recognised, open_file};
use crate::ErrorKind;
use crate::error::Fault;
use crate::found::{Found, Mark, Scratch};
use crate::region::Region;

const FORMAT: &str = "zip archive";

pub(super) const ZIP: FileFormat = FileFormat {
    is_head: |head| head.starts_with(b"PK\x03\x04") || head.starts_with(b"PK\x05\x06"),
    open,
};

fn open<'a>(
    file: &Region<'a>,
    _: Origin,
    _: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    let file = file.nested()?;
    let input = file.input();
    let what = "the expansion of a nested archive";
    limits::check(file.place.ratio, limits::MAX_NESTED_RATIO, what, input.offset())?;
    let end = input.offset_of(input.len());
    let archive =
        ZipArchive::from_slice(input.bytes()).map_err(|it| host_fault(FORMAT, end, it))?;
    let directory = input.offset_of(archive.directory_offset());
    let mut total = 0;
    for record in archive.entries() {
        let record = record.map_err(|error| host_fault(FORMAT, directory, error))?;
        let (path, header_at) = (record.file_path(), input.offset_of(record.local_header_offset()));
        let named = |data| file.packed_file(path.as_ref(), data, record.uncompressed_size_hint());
        let entry = match archive.get_entry(record.wayfinder()) {
            _ if record.flags().is_encrypted() => {
                Err(host_fault(FORMAT, header_at, "the member is encrypted"))
            }
            entry => entry.map_err(|error| host_fault(FORMAT, header_at, error)),
        };
        let (start, stop) = match entry {
            Ok(entry) => entry.compressed_data_range(),
            Err(fault) => {
                found.error(&named(input), fault);
                continue;
            }
        };
        total += stop - start;
        if total > input.len() {
            return Err(Fault::new(end, ErrorKind::Overlap("members")));
        }
        let member = Member {
            method: record.compression_method(),
            size: record.uncompressed_size_hint(),
            checksum: record.crc32(),
        };
        if member.size > 0 {
            let is_stored = member.method == CompressionMethod::STORE;
            let inflates = if is_stored { 0 } else { member.size.min(limits::MAX_INFLATED_SIZE) };
            let region = named(input.take(stop).skip(start));
            found.mark(&region, Mark::Start);
            found.task(region, inflates, move |region, scratch, found| {
                member.open(region, scratch, found)
            });
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Member {
    method: CompressionMethod,
    size: u64,
    checksum: u32,
}

impl Member {
    fn open<'a>(
        self,
        region: &Region<'a>,
        scratch: &mut Scratch,
        found: &mut Found<'a>,
    ) -> Result<(), Fault> {
        let stored = region.input();
        let payload = match self.method {
            CompressionMethod::STORE => Payload::raw(stored),
            CompressionMethod::DEFLATE => {
                Payload::compressed(stored, Compression::Deflate, self.size)?
            }
            CompressionMethod::ZSTD => Payload::compressed(stored, Compression::Zstd, self.size)?,
            other => {
                return Err(stored.unsupported(0, "zip compression method", other.as_u16()).into());
            }
        };
        // Most members are headers and scripts, and are never inflated past their start.
        if !is_recognised(payload.prefix(HEAD_SIZE, &mut scratch.buffer)?.bytes()) {
            return Ok(());
        }
        found.inflates(payload.size());
        let contents = region.unpack(payload)?;
        if crc32(contents.input().bytes()) != self.checksum {
            found
                .error(region, host_fault(FORMAT, stored.offset(), "the member's CRC-32 is wrong"));
        }
        let result = open_file(&contents, Origin::Found, scratch, found);
        found.check(&contents, result);
        Ok(())
    }
}
