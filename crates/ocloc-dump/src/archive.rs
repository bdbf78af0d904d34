//! An archive, which ocloc does not open: `members.txt`, and a dump or a file for each member.

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;

use patchtoken::{Part, Wrapper};
use zebin::{Archive, ArchiveWriter, Zebin};

use crate::names::{MEMBERS, Stems, printable};
use crate::text::{self, Lines};
use crate::{Dump, Error, Folder, Options, Rebuilt, dump_image, folder, rebuild_image};

/// Ends the name of a member that is kept whole, because it holds no machine code.
const WHOLE: &str = ".member";

pub(crate) fn dump<'a>(binary: &'a [u8], options: &Options<'_>) -> Result<Dump<'a>, Error> {
    let (mut dump, mut list) = (Dump::default(), String::new());
    let (mut stems, mut writer) = (Stems::standing_alone(WHOLE), ArchiveWriter::default());
    for member in Archive::parse(binary)?.members() {
        let member = member?;
        let (name, data) = (printable(member.name()), member.data());
        writer.add(name.as_bytes(), data.bytes())?;
        list.extend([&name, "\n"]);
        let stem = stems.next(member.name());
        let is_wrapped_program =
            Wrapper::parse(data).is_ok_and(|wrapper| wrapper.section(Part::PROGRAM).is_some());
        if !is_wrapped_program && !Zebin::sniff(data.bytes()) {
            dump.add(stem + WHOLE, data.bytes());
            continue;
        }
        let inner = dump_image(data, &Options { device: member.device(), ..*options })?;
        let inside = |name| format!("{stem}/{name}");
        dump.files.extend(inner.files.into_iter().map(|(name, data)| (inside(name), data)));
        dump.obsolete.extend(inner.obsolete.into_iter().map(inside));
        dump.warnings.extend(inner.warnings.iter().map(|warning| format!("{stem}: {warning}")));
        dump.obsolete.push(stem + WHOLE);
    }
    if writer.finish() != binary {
        dump.warnings.push("a rebuild will have the same members, but in ocloc's layout".into());
    }
    dump.finish(MEMBERS, list.into_bytes());
    Ok(dump)
}

pub(crate) fn rebuild(
    list: &[u8],
    folder: &dyn Folder,
    options: &Options<'_>,
) -> Result<Rebuilt, Error> {
    let mut rebuilt = Rebuilt::default();
    let (mut stems, mut writer) = (Stems::standing_alone(WHOLE), ArchiveWriter::default());
    for line in Lines::new(MEMBERS, &text::decode(list)) {
        let stem = stems.next(line.text);
        let inside = |name: &str| format!("{stem}/{name}");
        let data = match folder::read(folder, &format!("{stem}{WHOLE}"))? {
            Some(data) => data,
            None => {
                let member = |name: &str| Ok(folder.read(&inside(name))?.map(Cow::into_owned));
                let inner = rebuild_image(&member, &Options { device: None, ..*options });
                let inner = inner.map_err(|error| {
                    let file = inside(error.file().unwrap_or_default());
                    error.in_file(file)
                })?;
                let files = inner.files.into_iter();
                rebuilt.files.extend(files.map(|(name, data)| (inside(&name), data)));
                rebuilt.warnings.extend(inner.warnings.iter().map(|it| format!("{stem}: {it}")));
                inner.binary.into()
            }
        };
        writer.add(line.text, &data).map_err(|_| line.expected("a name of up to 15 bytes"))?;
    }
    Ok(Rebuilt { binary: writer.finish(), ..rebuilt })
}
