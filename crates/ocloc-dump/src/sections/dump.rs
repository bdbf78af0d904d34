use alloc::vec::Vec;

use elf_sections::{Elf, SectionType};
use zebin::Zebin;

use super::{Role, code_files, list, listed, relocations, stems, symbols};
use crate::code::{CodeSink, Translator, instructions};
use crate::manifest::Key;
use crate::names::SECTIONS;
use crate::{Dump, Error, ErrorKind, Options, frame, parallel};

pub(crate) fn dump<'a>(
    zebin: Zebin<'a>,
    options: &Options<'_>,
    dump: &mut Dump<'a>,
) -> Result<(), Error> {
    let elf = zebin.elf();
    zebin.check_names()?;
    check_string_tables(elf)?;
    frame::check_sections_are_apart(elf)?;
    zebin.for_each_relocation(drop)?;
    let symbols = symbols::rows(elf)?;
    let ends = symbols::ends(&symbols);

    let mut stems = stems();
    let (mut code, mut blanked) = (Vec::new(), Vec::new());
    let mut has_symbols = false;
    for section in listed(elf) {
        let (name, data) = (list::shown(section.name()?), section.data()?.bytes());
        let stem = stems.next(name.as_bytes());
        let role = Role::of(name.as_bytes(), section.header().kind);
        match role {
            Role::Code => code.push((stem, ends.get(name.as_bytes()).copied().unwrap_or(0), data)),
            Role::Symbols if core::mem::replace(&mut has_symbols, true) => {
                return Err(ErrorKind::Undumpable("it has two symbol tables").into());
            }
            Role::Symbols => dump.add(stem, symbols::print(&symbols)),
            Role::Relocations => dump.add(stem, relocations::print(&section)?),
            Role::Bytes => dump.add(stem, data),
        }
        if matches!(role, Role::Code | Role::Bytes) {
            blanked.push(section);
        }
    }

    let translator = Translator::new(zebin.device()?, options, &mut dump.warnings);
    let code_size = options.isa.map_or(0, |_| code.iter().map(|(.., data)| data.len()).sum());
    let code = parallel::map(code, code_size, |(stem, symbols_end, data)| {
        // As in ocloc's dump, the text has the padding too, as `illegal` instructions.
        let mut code = translator.dump(data, data);
        let end = instructions(data).len() as u64;
        if end != symbols_end {
            code.entries.insert(Key::End, end.to_be_bytes().into());
        }
        Ok((stem, code))
    })?;
    let mut sink = CodeSink::default();
    for (stem, code) in code {
        let files = code_files(&stem);
        sink.add(stem, files, code, dump);
    }
    frame::write(elf, blanked, &mut sink.manifest, dump)?;
    sink.finish(SECTIONS, list::print(elf)?, dump);
    Ok(())
}

/// Names must stay in the frame, which keeps a table of them only if its type says so.
fn check_string_tables(elf: &Elf<'_>) -> Result<(), Error> {
    let symbol_names = elf.section_by_type(SectionType::SYMTAB).map(|it| it.header().link);
    for index in symbol_names.into_iter().chain([elf.header().section_names_index.into()]) {
        if elf.section(index)?.header().kind != SectionType::STRTAB {
            return Err(ErrorKind::Undumpable("its names are not in a string table").into());
        }
    }
    Ok(())
}
