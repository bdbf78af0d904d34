//! Static libraries.

use gpubin_bytes::Budget;
use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::ArchiveFile;

use super::{FileFormat, Origin, host_fault, open_file};
use crate::ErrorKind;
use crate::error::Fault;
use crate::found::{Found, Mark, Scratch};
use crate::region::Region;

const FORMAT: &str = "static library";

pub(super) const ARCHIVE: FileFormat = FileFormat { is_head: is_static_library, open };

/// Whether a file with this start is a static library, and not Intel's archive of programs, which
/// has the same magic.
pub fn is_static_library(head: &[u8]) -> bool {
    (head.starts_with(&MAGIC) && !zebin::Archive::sniff(head)) || head.starts_with(&THIN_MAGIC)
}

fn open<'a>(
    file: &Region<'a>,
    _: Origin,
    _: &mut Scratch,
    found: &mut Found<'a>,
) -> Result<(), Fault> {
    let file = file.nested()?;
    let input = file.input();
    let archive =
        ArchiveFile::parse(input.bytes()).map_err(|it| host_fault(FORMAT, input.offset(), it))?;
    if archive.is_thin() {
        found.report(&file, ErrorKind::CodeElsewhere("a thin archive only names its members"));
        return Ok(());
    }
    let (mut end, mut names) = (0, Budget::shared(input.len(), "the total length of the names"));
    for member in archive.members() {
        let member = member.map_err(|error| host_fault(FORMAT, input.offset_of(end), error))?;
        let (offset, size) = member.file_range();
        end = offset.saturating_add(size);
        let name = names.take(member.name(), input.offset_of(offset))?;
        let region = file.member(name, input.skip(offset).take(size));
        if found.is_over_limit(&region) {
            break;
        }
        found.check(&region, input.slice(offset, size, "member"));
        found.mark(&region, Mark::Start);
        found.task(region, 0, |member, scratch, found| {
            open_file(member, Origin::Found, scratch, found)
        });
    }
    Ok(())
}
