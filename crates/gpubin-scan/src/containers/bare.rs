//! Images that no container describes: files of their own, or plain data in a library.

use alloc::string::ToString;

use elf_sections::{Header, Machine};
use gpubin_bytes::{Buffer, Compression, Input, Measured, Payload, limits, zstd};

use super::search::{Expect, search};
use super::{EmbeddedFormat, End, FileFormat, HEAD_SIZE, Origin, embedded_format, intel, spirv};
use crate::error::Fault;
use crate::found::{Found, Leaf, Scratch};
use crate::region::Region;
use crate::{Format, Vendor, images};

fn is_gpu_elf(start: Input<'_>) -> bool {
    Header::parse(start).is_ok_and(|it| matches!(it.machine, Machine::AMDGPU | Machine::CUDA))
}

pub(super) const GPU_ELF_FILE: FileFormat = FileFormat {
    is_head: |head| is_gpu_elf(head.into()) || intel::is_elf(head),
    open: |file, _, scratch, found| {
        let input = file.input();
        if intel::is_elf(input.bytes()) {
            return search(file, Expect::Sequence, scratch, found);
        }
        let (leaf, size) = images::identify(input)?;
        let rest = input.skip(size);
        // Several objects in a row, as `cat` or a section's dump gives them.
        if embedded_format(rest.skip_zeros().bytes()).is_some() {
            return search(file, Expect::Sequence, scratch, found);
        }
        let size = images::trim(leaf.format, input).len() as u64;
        found.image(file, Payload::raw(input.take(size)), leaf);
        Ok(())
    },
};

pub(super) const GPU_ELF: EmbeddedFormat = EmbeddedFormat {
    magic: &elf_sections::MAGIC,
    is_container: false,
    is_likely: |input| is_gpu_elf(input) || intel::is_elf(input.bytes()),
    open: |region, _, scratch, found| {
        if intel::is_elf(region.input().bytes()) {
            return intel::open_elf(region, scratch, found).map(End::At);
        }
        let (leaf, size) = images::identify(region.input())?;
        found.image(region, Payload::raw(region.input().take(size)), leaf);
        Ok(End::At(size))
    },
};

pub(super) const ZSTD_FRAME: EmbeddedFormat = EmbeddedFormat {
    magic: &zstd::MAGIC,
    is_container: false,
    is_likely: |input| zstd::Header::parse(input).is_ok(),
    open: |region, expect, _, found| {
        let frame = zstd::Header::parse(region.input())?.frame()?;
        found.task(region.narrow(frame), 0, move |frame, scratch, found| {
            open_frame(frame, expect, scratch, found)
        });
        Ok(End::At(frame.len()))
    },
};

fn open_frame<'a>(
    region: &Region<'a>,
    expect: Expect,
    scratch: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    let frame = region.input();
    let start = match zstd::Header::parse(frame)?.peek(HEAD_SIZE as u16, &mut scratch.buffer) {
        Err(_) if expect != Expect::Sequence => return Ok(()),
        start => start?,
    };
    let is_spirv = images::sniff(start.bytes()) == Format::Spirv;
    let is_image = is_gpu_elf(start) || is_spirv;
    let is_nested =
        embedded_format(start.bytes()).is_some_and(|it| it.is_container || (it.is_likely)(start));
    if !is_image && !is_nested {
        return Ok(());
    }
    let leaf = if is_spirv { Some(spirv::leaf()) } else { images::identify_start(start) };
    // What a frame inflated before it turned out to be damaged counts too.
    let at_most = frame.len().saturating_mul(zstd::MAX_RATIO).min(limits::ANY_RATIO_SIZE);
    let measured = Measured::zstd(frame, &mut scratch.buffer);
    let size = measured.inspect_err(|_| found.inflates(at_most))?.size;
    let payload = Payload::compressed(frame, Compression::Zstd, size)?;
    if is_image {
        let leaf = match leaf {
            Some(leaf) => leaf,
            None => identify_compressed(payload, &mut scratch.buffer)
                .inspect_err(|_| found.inflates(size))?,
        };
        found.image(region, payload, leaf);
    } else {
        found.task(region.nested()?, size, move |region, scratch, found| {
            found.inflates(size);
            let contents = region.unpack_frame(size)?;
            let result = search(&contents, Expect::Sequence, scratch, found);
            found.check(&contents, result);
            Ok(())
        });
    }
    Ok(())
}

/// Inflates more and more of an image until its target shows.
fn identify_compressed(payload: Payload<'_>, buffer: &mut Buffer) -> Result<Leaf, Fault> {
    let mut len = 128 << 10;
    while len < payload.size() {
        if let Some(leaf) = images::identify_start(payload.prefix(len, buffer)?) {
            return Ok(leaf);
        }
        len *= 2;
    }
    Ok(images::identify(payload.bytes(buffer)?)?.0)
}

pub(super) const PTX: FileFormat = FileFormat {
    is_head: |head| cubin::ptx::Header::parse(head).is_some(),
    open: |file, _, _, found| {
        let input = file.input();
        let header = cubin::ptx::Header::parse(input.bytes());
        let target = header.map(|header| header.target.with_prefix("compute").to_string());
        let text = input.take(cubin::ptx::text(input.bytes()).len() as u64);
        let leaf = Leaf::bare(Some(Vendor::Nvidia), Format::Ptx, target);
        let ptx_version = header.map(|header| header.version);
        found.image(file, Payload::raw(text), Leaf { ptx_version, ..leaf });
        Ok(())
    },
};

pub(super) const BITCODE: FileFormat = FileFormat {
    is_head: |head| images::sniff(head) == Format::Bitcode,
    open: |file, origin, _, found| {
        // In a folder or a static library, bitcode is more often the host's.
        if origin == Origin::Named {
            found.image(file, Payload::raw(file.input()), Leaf::bare(None, Format::Bitcode, None));
        }
        Ok(())
    },
};
