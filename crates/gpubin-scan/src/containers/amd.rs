//! The containers of Clang and ROCm. Most hold AMD code, but any vendor's can be in them.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use gfx_target::TargetId;
use gpubin_bytes::{Input, Payload, limits};
use offload_bundle::{
    Bundle, CompressedBundle, EntryId, ImageKind, Kpack, KpackReference, OffloadBinary, TextBundle,
};

use super::search::{Expect, search};
use super::{EmbeddedFormat, End, FileFormat, Origin, embedded_format, intel};
use crate::error::Fault;
use crate::found::{Found, Leaf, Mark, Scratch};
use crate::region::{Region, text};
use crate::{ErrorKind, Format, Vendor, images};

/// Enough of an image to tell its format.
const IMAGE_HEAD: u64 = 64;
/// How often a compressed bundle is inflated, from its start, to learn what its ids leave out.
const MAX_PEEKS: usize = 8;

pub(super) const BUNDLE: EmbeddedFormat = EmbeddedFormat {
    magic: Bundle::MAGIC,
    is_container: true,
    is_likely: |input| {
        let header = input.record::<offload_bundle::raw::BundleHeader>(0, "bundle header");
        header.is_ok_and(|it| (1..=limits::MAX_BUNDLE_ENTRIES).contains(&it.entry_count.get()))
    },
    open: open_plain,
};

fn open_plain<'a>(
    region: &Region<'a>,
    _: Expect,
    scratch: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<End, Fault> {
    let bundle = Bundle::parse(region.input())?;
    found.container();
    if bundle.entries().all(|entry| entry.id().is_host()) {
        found.mark(region, Mark::Empty(Vendor::Amd));
    }
    let (mut end, mut is_whole) = (bundle.size(), true);
    for entry in bundle.entries() {
        let Some(mut bytes) = found.check(region, entry.payload()) else {
            is_whole = false;
            continue;
        };
        // The last entry's size is the bundle's end, so one that is too large hides what follows.
        if entry.range()?.end == end
            && let Some(size) = size_before_container(bytes)
        {
            found.error(region, bytes.invalid(0, "the size of the last entry", bytes.len()));
            (end, bytes) = (end - (bytes.len() - size), bytes.take(size));
        }
        let result = raw_entry(region, entry.id(), bytes, scratch, found);
        found.check(region, result);
    }
    Ok(if is_whole { End::At(end) } else { End::Lost(end) })
}

/// The size of the code object in `bytes`, if a container follows it there.
fn size_before_container(bytes: Input<'_>) -> Option<u64> {
    let size = hsaco::CodeObject::parse(bytes).ok()?.size().ok()?;
    embedded_format(bytes.skip(size).skip_zeros().bytes())
        .filter(|it| it.is_container)
        .and(Some(size))
}

pub(super) const COMPRESSED_BUNDLE: EmbeddedFormat = EmbeddedFormat {
    magic: CompressedBundle::MAGIC,
    is_container: true,
    is_likely: |input| matches!(input.skip(4).bytes(), [1..=3, 0, 0..=1, 0, ..]),
    open: open_compressed,
};

fn open_compressed<'a>(
    region: &Region<'a>,
    _: Expect,
    scratch: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<End, Fault> {
    let input = region.input();
    // Version 1 has no size, so a zlib stream is inflated just to find its end.
    let is_measured = matches!(input.skip(4).bytes(), [1, 0, 0, 0, ..]);
    let at_most = input.len().saturating_mul(limits::MAX_RATIO).min(limits::ANY_RATIO_SIZE);
    let compressed = CompressedBundle::parse(input)
        .inspect_err(|_| found.inflates(if is_measured { at_most } else { 0 }))?;
    found.container();
    let (whole, payload) = (compressed.input(), compressed.payload());
    let mut end = whole.len();
    if let Ok(stored) = payload.as_ref().map(|payload| payload.stored()) {
        let stream_end = stored.offset() - whole.offset() + stored.len();
        if !whole.skip(stream_end).skip_zeros().is_empty() {
            found.error(region, whole.invalid(8, "compressed bundle size", end));
            end = stream_end;
        }
    }
    let result = add_compressed(region, &compressed, scratch, found);
    if let (Err(_), Ok(payload)) = (&result, payload) {
        found.inflates(payload.size());
    }
    found.check(region, result);
    Ok(End::At(end))
}

fn add_compressed<'a>(
    region: &Region<'a>,
    compressed: &CompressedBundle<'_>,
    scratch: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    let stream = compressed.payload()?;
    let inside = region.inside_stream(stream.stored().offset());
    // An error of the stream has an offset in the file, and one of the table an offset in the stream.
    stream.prefix(1, &mut scratch.buffer)?;
    let Some(table) = found.check(&inside, compressed.table(&mut scratch.buffer)) else {
        return Ok(());
    };
    if table.entries().all(|entry| entry.id().is_host()) {
        found.mark(region, Mark::Empty(Vendor::Amd));
    }
    let mut entries = Vec::new();
    for entry in table.entries().filter(|entry| !entry.id().is_host()) {
        let range = found.check(&inside, entry.range()).filter(|range| !range.is_empty());
        entries.extend(range.map(|range| (range, entry.id().0.to_vec())));
    }
    // One compiler run gives all entries of a triple one format, so only the first is looked at.
    let mut formats: Vec<(&str, Format)> = Vec::new();
    for (range, id) in &entries {
        let id = EntryId(id);
        let architecture = id.triple().split(['-', '.']).next().unwrap_or("");
        let payload = stream.part(range.start, range.end - range.start, "entry payload")?;
        let known = formats.iter().find(|(known, _)| *known == architecture).map(|it| it.1);
        let format = match known {
            Some(format) => format,
            None if architecture.starts_with("spirv") => Format::Spirv,
            None if formats.len() >= MAX_PEEKS => Format::Unknown,
            None => images::sniff(payload.prefix(IMAGE_HEAD, &mut scratch.buffer)?.bytes()),
        };
        formats.extend(known.is_none().then_some((architecture, format)));
        let mut leaf = Leaf { hash: Some(compressed.hash()), ..describe(id, format) };
        if leaf.target.is_none() && entries.len() <= MAX_PEEKS {
            leaf.take_target_from(payload.prefix(IMAGE_HEAD, &mut scratch.buffer)?);
        }
        found.image(region, payload, leaf);
    }
    Ok(())
}

pub(super) const OFFLOAD_BINARY: EmbeddedFormat = EmbeddedFormat {
    magic: OffloadBinary::MAGIC,
    is_container: true,
    is_likely: |input| OffloadBinary::parse(input).is_ok(),
    open: |region, _, scratch, found| {
        let binary = OffloadBinary::parse(region.input())?;
        found.container();
        for entry in binary.entries() {
            let mut add = || {
                let string = |key| {
                    let value = entry.string(key)?.unwrap_or_default();
                    let (length, at) = (value.len() as u64, binary.input().offset());
                    limits::check(
                        length,
                        limits::MAX_ENTRY_ID_LENGTH,
                        "the length of a target",
                        at,
                    )?;
                    Ok::<_, Fault>(text(value))
                };
                let (triple, arch) = (string("triple")?, string("arch")?);
                let kind = entry.offload_kind().to_string().to_ascii_lowercase();
                let separator = if triple.split('-').count() < 4 { "--" } else { "-" };
                let id = format!("{kind}-{triple}{separator}{arch}");
                let bytes = entry.payload()?;
                let format = match entry.image_kind() {
                    ImageKind::PTX => Format::Ptx,
                    _ => images::sniff(bytes.bytes()),
                };
                add_raw(region, describe(EntryId(id.as_bytes()), format), bytes, scratch, found)
            };
            let result = add();
            found.check(region, result);
        }
        Ok(End::At(binary.input().len()))
    },
};

pub(super) const TEXT_BUNDLE: FileFormat = FileFormat {
    is_head: |head| TextBundle::parse(head).is_ok(),
    open: |file, _, _, found| {
        let bundle = TextBundle::parse(file.input())?;
        let format = match bundle.comment() {
            "#" => Format::Assembly,
            ";" => Format::LlvmIr,
            _ => Format::Source,
        };
        found.container();
        for entry in bundle.entries() {
            let entry = entry?;
            if !entry.id.is_host() {
                found.image(file, Payload::raw(entry.text), describe(entry.id, format));
            }
        }
        Ok(())
    },
};

pub(super) const KPACK: FileFormat =
    FileFormat { is_head: |head| head.starts_with(Kpack::MAGIC), open: open_kpack };

fn open_kpack<'a>(
    file: &Region<'a>,
    _: Origin,
    _: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    let kpack = Kpack::parse(file.input())?;
    let mut current: Option<(&[u8], Region<'a>)> = None;
    for entry in kpack.entries()? {
        let entry = entry?;
        // Each name in the archive stands for one bundle of one library.
        current.take_if(|(binary, _)| *binary != entry.binary);
        let (_, member) = current.get_or_insert_with(|| {
            found.container();
            (entry.binary, file.member(entry.binary, file.input()))
        });
        if let Some(payload) = found.check(member, entry.payload) {
            let format = if entry.kind == b"hsaco" { Format::Hsaco } else { Format::Unknown };
            let leaf = Leaf::bare(Some(Vendor::Amd), format, Some(text(entry.target)));
            found.image(member, payload, Leaf { in_container: true, ..leaf });
        }
    }
    Ok(())
}

/// Says where the device code of a library went.
pub(super) fn kpack_reference(section: &Region<'_>, found: &mut Found<'_>) -> Result<(), Fault> {
    let reference = KpackReference::parse(section.input())?;
    let paths: Vec<String> =
        reference.search_paths().map(|it| it.map(text)).collect::<Result<_, _>>()?;
    found.report(
        section,
        ErrorKind::CodeInKpack { name: text(reference.name()), paths: paths.join(", ") },
    );
    Ok(())
}

/// Adds an uncompressed entry of a bundle, unless it is the host's.
pub(super) fn raw_entry<'a>(
    region: &Region<'a>,
    id: EntryId<'_>,
    bytes: Input<'_>,
    scratch: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    if id.is_host() {
        return Ok(());
    }
    add_raw(region, describe(id, images::sniff(bytes.bytes())), bytes, scratch, found)
}

fn add_raw<'a>(
    region: &Region<'a>,
    mut leaf: Leaf,
    bytes: Input<'_>,
    scratch: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    let is_container = embedded_format(bytes.bytes()).is_some_and(|format| format.is_container);
    if is_container || intel::is_elf(bytes.bytes()) {
        return search(&region.narrow(bytes).nested()?, Expect::Sequence, scratch, found);
    }
    if !bytes.is_empty() {
        leaf.take_target_from(bytes);
        leaf.padding = bytes.len() - images::trim(leaf.format, bytes).len() as u64;
        found.image(region, Payload::raw(bytes), leaf);
    }
    Ok(())
}

/// What an entry's id says about its image.
fn describe(id: EntryId<'_>, format: Format) -> Leaf {
    let triple = id.triple();
    let (vendor, target) = if let Some(target) = TargetId::from_triple(triple) {
        (Some(Vendor::Amd), Some(target.to_string()))
    } else if triple.starts_with("amdg") || triple.contains("-amd-") {
        (Some(Vendor::Amd), None)
    } else if triple.starts_with("nvptx") {
        let sm = triple.rsplit('-').next().and_then(|last| last.parse::<cubin::Sm>().ok());
        let prefix = if format == Format::Ptx { "compute" } else { "sm" };
        (Some(Vendor::Nvidia), sm.map(|sm| sm.with_prefix(prefix).to_string()))
    } else {
        (
            (triple.starts_with("spir64_gen") || triple.contains("-intel"))
                .then_some(Vendor::Intel),
            None,
        )
    };
    Leaf { label: Some(text(id.0)), in_container: true, ..Leaf::bare(vendor, format, target) }
}

impl Leaf {
    /// Fills in what the id left out from the start of the image.
    fn take_target_from(&mut self, start: Input<'_>) {
        if self.target.is_none()
            && let Some(own) = images::identify_start(start.take(IMAGE_HEAD))
        {
            (self.vendor, self.target) = (own.vendor, own.target);
        }
    }
}
