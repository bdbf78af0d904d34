//! What the property tests and the fuzz targets of the editors share.

use cubin::patch::Patch;
use cubin::write::{Encoder, FatbinWriter};
use cubin::{AttributeCode, Buffer, Compression, Cubin, Fatbin, Kernel, Sm, Value};
use elf_sections::edit::Editor;
use elf_sections::{Elf, Section, SectionType};

/// Splits a fuzzer's input into the file and the edits to make, which its last bytes choose.
pub fn with_script(data: &[u8], check: impl Fn(&[u8], &[u8]) -> bool) {
    check(data, &data[data.len().saturating_sub(12)..]);
}

/// Edits an ELF file as each three bytes of `script` say, and checks that the result reads back as
/// made. Returns whether the editor took the edits.
pub fn elf_edits(file: &[u8], script: &[u8]) -> bool {
    let Ok(elf) = Elf::parse(file) else { return false };
    let Ok(mut editor) = Editor::new(elf) else { return false };
    assert!(editor.clone().finish().unwrap() == *file, "no edit changes nothing");

    let range = |index| elf.section(index).map(|it| (it.header().offset, it.header().size)).ok();
    let names = u32::from(elf.header().section_names_index);
    let mut model: Vec<_> =
        (0..elf.section_count()).map(|it| editor.data(it).unwrap().to_vec()).collect();
    for &[which, action, size] in script.as_chunks().0 {
        let Some(index) = u32::from(which).checked_rem(elf.section_count()) else { break };
        let data = vec![which | 1; usize::from(size) * usize::from(action % 4)];
        if action % 5 == 0 {
            editor.remove(|section| section.index() == index);
        } else if range(index) != range(names) && editor.replace(index, data.clone()).is_ok() {
            for (other, contents) in (0..).zip(&mut model) {
                let had_bytes =
                    other != 0 && !elf.section(other).unwrap().data().unwrap().is_empty();
                if other == index || (had_bytes && range(other) == range(index)) {
                    contents.clone_from(&data);
                }
            }
        }
    }

    let indices = editor.new_indices();
    let Ok(output) = editor.finish().map(|it| it.to_vec()) else { return false };
    let edited = Elf::parse(&output).expect("the output is an ELF file");
    assert_eq!(edited.section_count() as usize, indices.iter().flatten().count());
    assert_eq!(edited.segments().count(), elf.segments().count());
    // Tables of indices follow a removal.
    let renumbered =
        [SectionType::SYMTAB, SectionType::DYNSYM, SectionType::GROUP, SectionType::SYMTAB_SHNDX];
    let tables = elf.sections().filter(|it| renumbered.contains(&it.header().kind));
    let tables: Vec<_> =
        tables.filter(|_| indices.contains(&None)).map(|it| range(it.index())).collect();
    for (old, (index, contents)) in elf.sections().zip(indices.iter().zip(model)).skip(1) {
        let Some(new) = index.map(|index| edited.section(index).unwrap()) else { continue };
        let (before, after) = (old.header(), new.header());
        assert_eq!(
            (before.name_offset, before.kind, before.flags),
            (after.name_offset, after.kind, after.flags)
        );
        assert_eq!(before.address, after.address);
        if let Some(&link) = indices.get(before.link as usize) {
            assert_eq!(link, Some(after.link));
        }
        if !tables.contains(&range(old.index())) {
            assert!(new.data().unwrap().bytes() == contents, "section {} differs", old.index());
        }
    }
    true
}

/// `code` with `count` groups of eight `NOP`s put in at the byte `at`.
pub fn with_nops(code: &[u8], sm: u32, at: usize, count: usize) -> Vec<u8> {
    // As `nvdisasm -hex` shows the padding of real kernels.
    let group = match sm {
        ..70 => [
            0x001f_8000_fc00_07e0_u64,
            0x50b0_0000_0007_0f00,
            0x50b0_0000_0007_0f00,
            0x50b0_0000_0007_0f00,
        ]
        .repeat(2),
        _ => [0x7918, 0x000f_c000_0000_0000].repeat(8),
    };
    let nops: Vec<u8> = group.repeat(count).into_iter().flat_map(u64::to_le_bytes).collect();
    [&code[..at], &nops, &code[at..]].concat()
}

/// The offsets in a kernel's attribute.
pub fn offsets(kernel: &Kernel<'_>, code: AttributeCode) -> Vec<u32> {
    match kernel.attribute(code) {
        Some(Value::CodeOffsets(words)) => words.iter().map(|word| word.get()).collect(),
        _ => Vec::new(),
    }
}

/// Patches a cubin once for each three bytes of `script`, and checks that each result reads back as
/// made, with its other kernels unchanged. Returns whether all patches were taken.
pub fn cubin_patches(file: &[u8], script: &[u8]) -> bool {
    let mut file = file.to_vec();
    let mut is_taken = true;
    for &step in script.as_chunks().0 {
        match patch_once(&file, step) {
            Some(patched) => file = patched,
            None => is_taken = false,
        }
    }
    is_taken
}

fn patch_once(file: &[u8], [which, action, value]: [u8; 3]) -> Option<Vec<u8>> {
    let cubin = Cubin::parse(file).ok()?;
    let (kernels, sm) = (cubin.kernels().ok()?, cubin.sm().ok()?.number);
    let index = usize::from(which).checked_rem(kernels.len())?;
    let old = cubin.kernel(kernels[index].name()).ok()??;
    let mut expected = Facts::of(&old);
    let (code, unit) = (expected.code.clone(), if sm < 70 { 64 } else { 128 });
    let at = usize::from(value) % (code.len() / unit + 1) * unit;
    let mut patch = Patch::new().drop_mercury(true);
    match action % 6 {
        0 => expected.registers = Some(value.into()),
        1 => expected.barriers = (value % 17).into(),
        2 => expected.exits = vec![at as u32 + 16],
        3 => expected.ctaid_z = value % 2 == 0,
        4 => expected.code = with_nops(&code, sm, at, 1),
        _ => return strip_once(&cubin),
    }
    patch = match action % 6 {
        0 => patch.registers(value.into()).code(&code),
        1 => patch.barriers(expected.barriers).code(&code),
        2 => patch.exit_offsets(&*expected.exits),
        3 => patch.ctaid_z(expected.ctaid_z),
        _ => patch.code(&expected.code),
    };
    let patched = cubin.patch(old.name(), &patch).ok()?;
    let output = patched.bytes.to_vec();
    assert_eq!(
        patched.changes.is_empty(),
        output == file,
        "the report is empty only for no change"
    );

    // Sections of a damaged file can have two jobs, and then no edit reads back.
    if is_tangled(&cubin) {
        return Some(output);
    }
    let after = Cubin::parse(&output).unwrap().kernels().unwrap();
    assert_eq!(after.len(), kernels.len());
    for (before, after) in kernels.iter().zip(&after) {
        let found = Facts::of(after);
        if before.function().symbol().index() != old.function().symbol().index() {
            assert!(found == Facts::of(before), "another kernel changed");
        } else if action % 6 == 4 {
            assert!(found == Facts { exits: found.exits.clone(), ..expected.clone() });
        } else {
            assert!(found == expected);
        }
    }
    Some(output)
}

fn strip_once(cubin: &Cubin<'_>) -> Option<Vec<u8>> {
    let Some(stripped) = cubin.strip_debug().ok()? else {
        return Some(cubin.elf().input().bytes().into());
    };
    let stripped = stripped.to_vec();
    if !is_tangled(cubin) {
        let facts =
            |cubin: &Cubin<'_>| cubin.kernels().unwrap().iter().map(Facts::of).collect::<Vec<_>>();
        assert!(facts(&Cubin::parse(&stripped).unwrap()) == facts(cubin));
    }
    Some(stripped)
}

/// Whether a cubin breaks a rule that compilers keep: each kernel has a section of code to itself
/// and one of attributes, and only constants and debug information share their bytes.
fn is_tangled(cubin: &Cubin<'_>) -> bool {
    let elf = cubin.elf();
    let is_own = |it: &Section<'_>| {
        !it.name_starts_with(b".nv.merc.") && it.data().is_ok_and(|data| !data.is_empty())
    };
    let mut starts: Vec<_> = elf.sections().filter(is_own).map(|it| it.header().offset).collect();
    let mut homes: Vec<_> = cubin
        .kernels()
        .unwrap()
        .iter()
        .map(|it| it.function().symbol().section_index().unwrap())
        .collect();
    let attributes = |info| {
        elf.sections()
            .filter(move |it| it.header().kind.0 == 0x7000_0000 && it.header().info == info)
    };
    let has_one_list =
        |info| attributes(info).map(|it| it.name_starts_with(b".nv.info")).eq([true]);
    let is_usual =
        |&home: &u32| elf.section(home).unwrap().name_starts_with(b".text.") && has_one_list(home);
    let is_sound = has_one_list(0) && homes.iter().all(is_usual);
    starts.sort_unstable();
    homes.sort_unstable();
    !is_sound
        || starts.array_windows().any(|[a, b]| a == b)
        || homes.array_windows().any(|[a, b]| a == b)
}

/// All that a patch can set.
#[derive(Clone, PartialEq)]
struct Facts {
    code: Vec<u8>,
    registers: Option<u32>,
    barriers: u32,
    exits: Vec<u32>,
    ctaid_z: bool,
}

impl Facts {
    fn of(kernel: &Kernel<'_>) -> Self {
        Self {
            code: kernel.function().code().bytes().to_vec(),
            registers: kernel.registers(),
            barriers: kernel.barriers(),
            exits: offsets(kernel, AttributeCode::EXIT_INSTR_OFFSETS),
            ctaid_z: kernel.attribute(AttributeCode::CTAIDZ_USED).is_some(),
        }
    }
}

/// Edits a fatbin as each three bytes of `script` say, and checks that the result reads back as
/// made. Returns whether the writer took the edits.
pub fn fatbin_edits(file: &[u8], script: &[u8]) -> bool {
    let Ok(fatbin) = Fatbin::parse(file) else { return false };
    let Ok(mut writer) = FatbinWriter::from_fatbin(&fatbin) else { return false };
    let mut encoder = Encoder::new();
    assert!(writer.clone().finish(&mut encoder).unwrap() == *fatbin.input().bytes());
    let Some(original) = images(&fatbin) else { return false };
    let mut model: Vec<_> = original.iter().cloned().map(Some).collect();
    for &[which, action, value] in script.as_chunks().0 {
        let Some(index) = usize::from(which).checked_rem(original.len()) else { break };
        let codecs =
            [None, Some(Compression::Lz4), Some(Compression::Zlib), Some(Compression::Zstd)];
        let (_, other, stored) = &original[usize::from(value) % original.len()];
        match action % 3 {
            0 => {
                writer.remove(index);
                model[index] = None;
            }
            1 => writer.set_compression(index, codecs[usize::from(value) % 4]),
            _ if writer.replace(index, stored.clone()).is_ok() => {
                model[index].iter_mut().for_each(|it| it.1.clone_from(other));
            }
            _ => {}
        }
    }
    let Ok(output) = writer.finish(&mut encoder).map(|it| it.to_vec()) else { return false };
    let found =
        images(&Fatbin::parse(&output).unwrap()).unwrap().into_iter().map(|it| (it.0, it.1));
    assert!(found.eq(model.into_iter().flatten().map(|it| (it.0, it.1))));
    true
}

/// An entry's architecture, its image without the zeros at its end, and its image as it is.
type Image = (Sm, Vec<u8>, Vec<u8>);

fn images(fatbin: &Fatbin<'_>) -> Option<Vec<Image>> {
    let mut buffer = Buffer::new();
    let images = fatbin.entries().map(|entry| {
        let entry = entry.ok()?;
        let payload = entry.payload().ok().filter(|it| it.stream().size() < 1 << 20)?;
        payload.stream().bytes(&mut buffer).ok()?;
        let bytes = payload.bytes(&mut buffer).ok()?.bytes();
        let text = cubin::ptx::text(bytes);
        Some((
            entry.sm(),
            text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).to_vec(),
            bytes.to_vec(),
        ))
    });
    images.collect()
}
