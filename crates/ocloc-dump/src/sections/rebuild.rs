use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use elf_sections::compose::{NewSection, compose};
use elf_sections::edit::Editor;
use elf_sections::{Elf, SectionFlags, SectionHeader, SectionType};
use hashbrown::HashMap;
use patchtoken::write::usual_padding;
use zebin::{Notes, Zebin};

use super::list::{self, Entry, List};
use super::symbols::{self, Place, Symbols};
use super::{Role, code_files, relocations};
use crate::code::{Choice, Code, CodeSource, Translator, instructions};
use crate::manifest::{Key, Manifest};
use crate::names::SECTIONS;
use crate::{Device, Error, Folder, Options, Rebuilt, folder, frame, parallel, text};

pub(crate) fn rebuild(
    list: &[u8],
    folder: &dyn Folder,
    options: &Options<'_>,
) -> Result<Rebuilt, Error> {
    let text = text::decode(list);
    let list = List::parse(&text)?;
    let manifest = Manifest::read(folder, SECTIONS)?;
    let frame_file = frame::read(folder, &manifest)?;
    let frame = frame_file.as_deref().map(read_frame).transpose().map_err(frame::blame)?;

    let mut warnings = Vec::new();
    let device = device(&list, frame.as_ref(), folder)?;
    let translator = Translator::new(device, options, &mut warnings);
    let files = read_files(&list, &CodeSource { folder, manifest: &manifest, translator })?;
    let binary = Sections { list: &list, files, manifest: &manifest }
        .write(frame.as_ref(), &mut warnings)
        .map_err(frame::blame)?;
    Zebin::parse(&binary).map_err(|error| Error::from(error).in_file(SECTIONS))?;
    Ok(Rebuilt { binary, warnings, ..Rebuilt::default() })
}

fn read_frame(file: &[u8]) -> Result<Elf<'_>, Error> {
    let zebin = Zebin::parse(file)?;
    zebin.check_names()?;
    frame::check_sections_are_apart(zebin.elf())?;
    Ok(*zebin.elf())
}

/// The device that the dump's notes name. They are read as the only section of a zebin.
fn device(
    list: &List<'_>,
    frame: Option<&Elf<'_>>,
    folder: &dyn Folder,
) -> Result<Option<Device>, Error> {
    let data = folder::read(folder, Notes::SECTION)?.unwrap_or_default();
    let header = SectionHeader::new(SectionType::NOTE, SectionFlags::empty(), 4);
    let notes = NewSection { name: Notes::SECTION.as_bytes(), header, data: &data };
    let file = compose(list.class, list::identity(frame), &[notes])?;
    // Damaged notes matter only to text, which then asks for -device.
    Ok(Notes::of(&Elf::parse(&file)?).ok().and_then(|notes| notes.device()))
}

/// For each entry, the contents of its file. Text is assembled.
fn read_files<'a>(list: &List<'_>, source: &CodeSource<'a>) -> Result<Vec<Code<'a>>, Error> {
    let choices = parallel::map(list.entries.iter().collect(), 0, |entry| {
        let choice = match entry.role() {
            Role::Code => source.choose(&entry.stem, &code_files(&entry.stem), entry.line)?,
            _ => {
                let file = folder::read(source.folder, &entry.stem)?;
                Choice::Bytes(file.ok_or_else(|| entry.line.missing(&entry.stem))?)
            }
        };
        Ok((entry, choice))
    })?;
    let code_size = choices.iter().map(|(_, choice)| choice.size_to_assemble()).sum();
    parallel::map(choices, code_size, |(entry, choice)| {
        source.resolve(choice, &code_files(&entry.stem), |_| false)
    })
}

struct Sections<'a> {
    list: &'a List<'a>,
    files: Vec<Code<'a>>,
    manifest: &'a Manifest,
}

impl Sections<'_> {
    /// Fills the frame if it has exactly these sections, and otherwise a new file.
    fn write(&self, frame: Option<&Elf<'_>>, warnings: &mut Vec<String>) -> Result<Vec<u8>, Error> {
        let in_frame = frame.map(|frame| self.list.indices_in(frame)).transpose()?.flatten();
        let is_in_frame = in_frame.is_some();
        let (base, indices): (Cow<'_, [u8]>, _) = match frame.zip(in_frame) {
            Some((frame, indices)) => (frame.input().bytes().into(), indices),
            None => self.list.skeleton(frame).map(|(file, indices)| (file.into(), indices))?,
        };
        let mut editor = Editor::new(Elf::parse(&base)?)?;
        let old = frame.map(symbols::rows).transpose()?.unwrap_or_default();
        let old_ends = symbols::ends(&old);
        let sections = || self.list.entries.iter().zip(&self.files).zip(&indices);

        let mut places = HashMap::new();
        for ((entry, file), &index) in sections() {
            let old_end = old_ends.get(entry.name).copied();
            let end = fill(entry, file, index, &mut editor)?;
            let growth = self.growth(entry, old_end, end);
            if growth != 0 {
                warnings.push(format!(
                    "{}: the code's size has changed, but no offset into it in the symbols, the \
                     relocations or .ze_info",
                    entry.stem
                ));
            }
            let place = Place { index, end, old_end: old_end.unwrap_or(0), growth };
            places.entry(entry.name).or_insert(place);
        }

        let symbols = Symbols { old: &old, is_in_frame, places };
        let mut symbol_count = 0;
        for ((entry, file), &index) in sections().filter(|it| it.0.0.role() == Role::Symbols) {
            symbol_count = symbols.apply(entry, file.bytes(), index, &mut editor)?;
        }
        for ((entry, file), &index) in sections().filter(|it| it.0.0.role() == Role::Relocations) {
            relocations::apply(entry, file.bytes(), index, symbol_count, &mut editor)?;
        }
        Ok(editor.finish()?.to_vec())
    }

    /// How far the end of a section's instructions has moved since the dump.
    fn growth(&self, entry: &Entry<'_>, symbols_end: Option<u64>, end: u64) -> i64 {
        let recorded = self.manifest.get(&entry.stem, Key::End);
        let recorded = recorded.and_then(|bytes| bytes.try_into().ok()).map(u64::from_be_bytes);
        let old_end = recorded.or(symbols_end).filter(|_| entry.role() == Role::Code);
        old_end.map_or(0, |old_end| end.wrapping_sub(old_end).cast_signed())
    }
}

/// Gives a section of code or bytes its contents, and tells where they end without padding.
fn fill<'a>(
    entry: &Entry<'_>,
    file: &'a Code<'_>,
    index: u32,
    editor: &mut Editor<'a>,
) -> Result<u64, Error> {
    let data = file.bytes();
    let used = if entry.role() == Role::Code { instructions(data) } else { data };
    match (entry.role(), entry.kind, file) {
        (Role::Symbols | Role::Relocations, ..) => {}
        (_, SectionType::NULL | SectionType::NOBITS, _) => {
            if data.iter().any(|&byte| byte != 0) {
                return Err(entry.line.expected("a type that has bytes, since the file has some"));
            }
            // The file is empty, unless someone has given the section a new size this way.
            let header = editor.header_mut(index)?;
            if !data.is_empty() {
                header.size = data.len() as u64;
            }
            return Ok(header.size);
        }
        (.., Code::Assembled(_)) => {
            editor.replace(index, [used, usual_padding(used.len())].concat())?
        }
        _ => editor.replace(index, data)?,
    }
    Ok(used.len() as u64)
}
