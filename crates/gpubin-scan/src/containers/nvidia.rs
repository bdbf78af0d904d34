//! Fatbins.

use alloc::format;
use alloc::string::ToString;

use cubin::{Entry, EntryKind, Fatbin};

use super::search::Expect;
use super::{EmbeddedFormat, End};
use crate::error::Fault;
use crate::found::{Found, Leaf, Mark, Scratch};
use crate::region::{Region, text};
use crate::{Compression, Format, Vendor, images, limits};

pub(super) const FATBIN: EmbeddedFormat = EmbeddedFormat {
    magic: Fatbin::MAGIC,
    is_container: true,
    is_likely: |input| Fatbin::parse_truncated(input).is_ok(),
    open,
};

fn open<'a>(
    region: &Region<'a>,
    expect: Expect,
    _: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<End, Fault> {
    let input = region.input();
    let mut fatbin = Fatbin::parse_truncated(input)?;
    found.container();
    let is_reported = found.check(region, Fatbin::parse(input)).is_none();
    let mut is_real = expect == Expect::Sequence;
    let has_cubin = fatbin.entries().flatten().any(|entry| entry.kind() == EntryKind::CUBIN);
    if !is_reported && fatbin.entries().next().is_none() {
        found.mark(region, Mark::Empty(Vendor::Nvidia));
    }
    let first_item = found.items.len();
    'entries: loop {
        for entry in fatbin.entries() {
            match entry {
                Ok(entry) => {
                    is_real = true;
                    let result = add_entry(region, &entry, has_cubin, found);
                    found.check(region, result);
                }
                Err(error) => {
                    let offset = error.offset();
                    let has_room = ((found.items.len() - first_item) as u64) < limits::MAX_ENTRIES;
                    let next = if is_real && has_room { fatbin.after_damage(offset) } else { None };
                    // The entry at which a fatbin is cut short needs no error of its own.
                    if !is_reported || next.is_some() {
                        found.error(region, error);
                    }
                    let Some(next) = next else {
                        return Ok(End::Lost(offset.saturating_sub(input.offset())));
                    };
                    fatbin = next;
                    continue 'entries;
                }
            }
        }
        return Ok(End::At(fatbin.input().len()));
    }
}

fn add_entry<'a>(
    region: &Region<'a>,
    entry: &Entry<'_>,
    is_beside_cubin: bool,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    let (format, prefix) = match entry.kind() {
        EntryKind::CUBIN => (Format::Cubin, "sm"),
        EntryKind::PTX | EntryKind::RELOCATABLE_PTX => (Format::Ptx, "compute"),
        EntryKind::LTO_IR => (Format::LtoIr, "lto"),
        EntryKind::MERCURY => (Format::Mercury, "sm"),
        EntryKind::TILE_IR => (Format::TileIr, "compute"),
        _ => (Format::Unknown, "sm"),
    };
    let payload = entry.payload()?;
    let padding = match (payload.compression(), format) {
        (None, _) => payload.size() - images::trim(format, payload.stored()).len() as u64,
        (Some(Compression::Opaque), _) => 0,
        (Some(_), format) => u64::from(format == Format::Ptx),
    };
    let some_text = |bytes: &[u8]| Some(text(bytes).trim().to_string()).filter(|it| !it.is_empty());
    let identifier = some_text(found.check(region, entry.identifier()).unwrap_or_default());
    let target = Some(entry.sm()).filter(|sm| sm.number != 0);
    let target = target.map(|sm| sm.with_prefix(prefix).to_string());
    let leaf = Leaf {
        label: match format {
            Format::Unknown => identifier.or_else(|| Some(format!("kind {}", entry.kind()))),
            _ => identifier,
        },
        options: match format {
            Format::Cubin | Format::Mercury | Format::Unknown => None,
            _ => some_text(found.check(region, entry.options()).unwrap_or_default()),
        },
        ptx_version: (format == Format::Ptx).then(|| entry.version()),
        in_container: true,
        is_beside_cubin,
        padding,
        ..Leaf::bare(Some(Vendor::Nvidia), format, target)
    };
    found.image(region, payload, leaf);
    Ok(())
}
