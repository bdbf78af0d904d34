//! A host's ELF file: its sections of containers, and its pointers to those.

use elf_sections::edit::Editor;
use elf_sections::splice::{Move, Splice};
use elf_sections::{Elf, FileType, Section, SectionFlags};
use gpubin_bytes::{Buffer, Pieces};
use offload_bundle::SectionKind;

use super::image::{self, Edit};
use super::sequence::Sequence;
use super::{Edited, Outcome};
use crate::job::Context;
use crate::{Error, Note};

/// The sections of the wrappers that start-up code hands to the runtime, and their magics.
const WRAPPERS: [(&str, u32); 2] =
    [(cubin::WRAPPER_SECTION, 0x4662_43b1), (offload_bundle::WRAPPER_SECTION, 0x4849_5046)];
/// A wrapper is a magic and a version, the container's address, and one more address.
const WRAPPER_HEADER_SIZE: u64 = 8;

const INNER_POINTER: &str = "something points into the middle of a container";
const ONLY_ZEROED: &str =
    "the freed bytes are zeroed but stay in the file: it has no room for another program header";

pub(super) fn rewrite<'a>(
    context: Context<'_>,
    edited: &mut Edited<'a>,
    elf: Elf<'a>,
) -> Result<Option<Pieces<'a>>, Error> {
    let mut splice = None;
    for named in elf.named_sections() {
        let (name, section) = named?;
        let data = section.data()?;
        let is_sequence = cubin::is_fatbin_section(name)
            || SectionKind::of(name, data.bytes()) == Some(SectionKind::Containers);
        if is_sequence && !edited.binary.units_in(data).is_empty() {
            let splice = match &mut splice {
                Some(splice) => splice,
                None => splice.insert(open(elf)?),
            };
            let result = rewrite_section(
                context,
                edited,
                splice,
                &section,
                elf.header().kind != FileType::REL,
            );
            let place = format_args!("{}: section {}", edited.binary.place, name.escape_ascii());
            result.map_err(|error| error.at(place))?;
        }
    }
    let Some(splice) = splice.filter(|_| !edited.targets.is_empty()) else {
        return rewrite_object_bundle(edited, elf);
    };
    let spliced = splice.finish()?;
    if spliced.lacks_headroom && context.job.is_shrinking() {
        edited.notes.push(Note::new(&edited.binary.place, ONLY_ZEROED));
    }
    Ok(Some(spliced.file))
}

/// A splice that knows of the pointers in wrappers, even where no relocation marks them.
pub(super) fn open(elf: Elf<'_>) -> Result<Splice<'_>, Error> {
    let mut splice = Splice::new(elf)?;
    if elf.header().kind != FileType::EXEC {
        return Ok(splice);
    }
    let word = splice.word_size();
    let mut budget = elf.input().len() / word;
    for (name, magic) in WRAPPERS {
        let Some(section) = elf.section_by_name(name) else { continue };
        let (start, data) = (section.header().address, section.data()?);
        let magics = [magic.to_le_bytes(), magic.to_be_bytes()];
        let is_wrapper =
            |at: &u64| magics.iter().any(|magic| data.skip(*at).bytes().starts_with(magic));
        for at in (0..data.len()).step_by(word as usize).filter(is_wrapper) {
            let container = start + at + WRAPPER_HEADER_SIZE;
            splice.declare_pointer(container);
            // After a device link, a list leads to the containers that went into it.
            let mut item = splice.word_at(container + word).unwrap_or(0);
            while item != 0 && budget > 0 && splice.word_at(item).is_some_and(|it| it != 0) {
                splice.declare_pointer(item);
                (item, budget) = (item + word, budget - 1);
            }
        }
    }
    Ok(splice)
}

fn rewrite_section<'a>(
    context: Context<'_>,
    edited: &mut Edited<'a>,
    splice: &mut Splice<'a>,
    section: &Section<'a>,
    is_linked: bool,
) -> Result<(), Error> {
    let (index, header) = (section.index(), section.header());
    let mut sequence = Sequence::parse(section.data()?)?;
    let (starts, targets) = (sequence.starts().collect::<Vec<_>>(), splice.targets(index)?);
    if targets.iter().any(|target| starts.binary_search(target).is_err()) {
        sequence.leave(edited, INNER_POINTER);
        return Ok(());
    }
    if !sequence.rebuild(context, edited)? {
        return Ok(());
    }

    // Linked code may reach a container by its distance, so one with no pointer keeps its address.
    let is_loaded = is_linked && header.flags.contains(SectionFlags::ALLOC);
    let is_pinned = |start: u64| is_loaded && targets.binary_search(&start).is_err();
    let room = splice.room(index)?;
    let fits = |moves: &Vec<Move>| moves.last().is_none_or(|last| last.new.end <= room);
    let (moves, is_relocated) = match sequence.layout(header.alignment, is_pinned).filter(fits) {
        Some(moves) => (moves, false),
        None => (sequence.layout(header.alignment, |_| false).unwrap_or_default(), true),
    };
    let (pinned, followed): (Vec<_>, Vec<_>) =
        moves.iter().partition(|part| is_pinned(part.old.start));
    let followed = followed.iter().filter(|part| targets.binary_search(&part.old.start).is_ok());
    if followed.clone().any(|part| part.new.is_empty()) {
        sequence.leave(edited, "a container that is pointed at would vanish");
        return Ok(());
    }
    edited.targets.push((index, followed.map(|part| part.new.start).collect()));

    let readable_len = if is_loaded { sequence.readable_len(&moves) } else { 0 };
    let mut contents = sequence.into_pieces(&moves);
    contents.pad_to(readable_len);
    if !is_relocated {
        let packed: u64 =
            moves.iter().map(|part| part.new.end - part.new.start + header.alignment).sum();
        if let Some(last) = pinned.last().filter(|_| contents.len() > packed + (1 << 20)) {
            let text = format!(
                "{} freed bytes are zeroed but stay: no pointer leads to the container at address {:#x}, so it cannot move",
                contents.len() - packed,
                header.address + last.old.start,
            );
            edited.notes.push(Note::new(&edited.binary.place, text));
        }
        return Ok(splice.replace(index, contents, moves)?);
    }
    if pinned.iter().any(|part| part.new.end - part.new.start > part.old.end - part.old.start) {
        return Err(Error::unsupported(
            "no pointer leads to the image's container, so it cannot move to where it could grow",
        ));
    }
    let leaves = pinned.last().map_or(0, |last| last.old.end);
    Ok(splice.relocate(index, contents, moves, leaves)?)
}

/// An object for `-fgpu-rdc` has a section for each target.
fn rewrite_object_bundle<'a>(
    edited: &mut Edited<'a>,
    elf: Elf<'a>,
) -> Result<Option<Pieces<'a>>, Error> {
    let mut edits = Vec::new();
    for named in elf.named_sections() {
        let (name, section) = named?;
        let data = section.data()?;
        let Some(SectionKind::ObjectEntry(_)) = SectionKind::of(name, data.bytes()) else {
            continue;
        };
        let [unit] = edited.binary.units_in(data)[..] else { continue };
        if unit.stored().offset() != data.offset() || elf.header().kind != FileType::REL {
            continue;
        }
        for (edit, proof) in
            image::edits(&edited.binary, unit, &edited.fates, false, &mut Buffer::new())?
        {
            edited.outcomes[unit.images()[0].id as usize] = Outcome::Done(proof);
            edits.push((section.index(), edit));
        }
    }
    if edits.iter().all(|(_, edit)| matches!(edit, Edit::Keep)) {
        return Ok(None);
    }
    let (mut editor, mut dropped) = (Editor::new(elf)?, Vec::new());
    for (index, edit) in edits {
        match edit {
            Edit::Keep => {}
            Edit::Drop => dropped.push(index),
            Edit::New(image) => editor.replace(index, image.into_bytes())?,
        }
    }
    editor.remove(|section| dropped.binary_search(&section.index()).is_ok());
    Ok(Some(editor.finish()?))
}
