use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use elf_sections::edit::Editor;
use patchtoken::payload::Payload;
use patchtoken::raw::KernelHeader;
use patchtoken::write::{KernelBuilder, ProgramBuilder, WrapperBuilder};
use patchtoken::{Kernel, Part, TokenKind, Wrapper};

use super::heap::Heap;
use super::parse::{self, KernelText};
use super::{
    DYNAMIC_HEAP, GENERAL_HEAP, PARTS, SURFACE_HEAP, code_files, heap_file, padded_name, stems,
};
use crate::code::{Choice, Code, CodeFiles, CodeSource, Translator};
use crate::manifest::{Key, Manifest};
use crate::names::{PROGRAM, TOKENS};
use crate::{Device, Error, Folder, Options, Rebuilt, folder, frame, parallel, text};

pub(crate) fn rebuild(
    text: &[u8],
    folder: &dyn Folder,
    options: &Options<'_>,
) -> Result<Rebuilt, Error> {
    let mut warnings = Vec::new();
    let text = text::decode(text);
    let parse::ProgramText { header, tokens, kernels } = parse::program(&text, &mut warnings)?;
    let manifest = Manifest::read(folder, TOKENS)?;
    let device = Some(Device::from_core(header.core.get()));
    let translator = Translator::new(device, options, &mut warnings);
    let source = CodeSource { folder, manifest: &manifest, translator };

    let mut stems = stems();
    let kernels = kernels.into_iter().map(|kernel| (stems.next(kernel.name), kernel)).collect();
    let kernels = parallel::map(kernels, 0, |(stem, text)| Loaded::read(stem, text, &source))?;
    let code_size = kernels.iter().map(|kernel| kernel.choice.size_to_assemble()).sum();
    let kernels = parallel::map(kernels, code_size, |kernel| kernel.build(&source, options))?;
    let (kernels, notes): (Vec<_>, Vec<_>) = kernels.into_iter().unzip();
    warnings.extend(notes.into_iter().flatten());

    let builder = ProgramBuilder {
        version: header.version.get(),
        core: header.core.get(),
        pointer_size: header.pointer_size.get(),
        stepping: header.stepping.get(),
        tokens,
        kernels: Vec::new(),
    };
    let mut program = builder.with_kernels(&kernels).map_err(blame_text)?;
    program.extend(manifest.whole.get(&Key::Tail).into_iter().flatten());
    let binary = wrap(&program, folder, &manifest)?;
    Ok(Rebuilt { binary, files: [(PROGRAM.into(), program.into())].into(), warnings })
}

fn blame_text(error: patchtoken::Error) -> Error {
    Error::from(error).in_file(TOKENS)
}

/// A kernel whose files have been read.
struct Loaded<'a> {
    stem: String,
    header: KernelHeader,
    builder: KernelBuilder<'a>,
    files: CodeFiles,
    choice: Choice<'a>,
}

impl<'a> Loaded<'a> {
    fn read(stem: String, text: KernelText<'a>, source: &CodeSource<'a>) -> Result<Self, Error> {
        let KernelText { header, name, name_line, tokens } = text;
        let files = code_files(&stem);
        let choice = source.choose(&stem, &files, name_line)?;
        let heap = |suffix, is_needed: bool| {
            let file = heap_file(&stem, suffix);
            match folder::read(source.folder, &file)? {
                None if is_needed => Err(name_line.missing(file)),
                heap => Ok(heap.unwrap_or_default()),
            }
        };
        let builder = KernelBuilder {
            shader_hash: header.shader_hash.get(),
            padded_name: match source.manifest.get(&stem, Key::Name) {
                Some(name) => name.into(),
                None => padded_name(name, header.name_size.get() as usize).into(),
            },
            general_heap: heap(GENERAL_HEAP, header.general_heap_size != 0)?,
            dynamic_heap: heap(DYNAMIC_HEAP, true)?,
            surface_heap: heap(SURFACE_HEAP, true)?,
            tokens,
            ..KernelBuilder::default()
        };
        Ok(Self { stem, header, builder, files, choice })
    }

    /// The kernel's bytes, and perhaps a warning.
    fn build(
        self,
        source: &CodeSource<'a>,
        options: &Options<'_>,
    ) -> Result<(Vec<u8>, Option<String>), Error> {
        let Self { stem, header, mut builder, files, choice } = self;
        let heap = Heap {
            header: &header,
            odd_padding: source.manifest.get(&stem, Key::Padding),
            ends_in_zeros: source.manifest.get(&stem, Key::Zeros).is_some(),
            adds_padding: !options.ignore_isa_padding,
        };
        let mut build = |code: &Code<'_>| {
            heap.fill(code, &mut builder);
            builder.to_bytes().map_err(blame_text)
        };
        let code = source.resolve(choice, &files, |bytes| {
            let kernel = build(&Code::Bytes(bytes.into()));
            kernel.is_ok_and(|kernel| kernel.starts_with(&header.checksum.to_bytes()))
        })?;
        let bytes = build(&code)?;
        let kernel = Kernel::parse(&bytes).map_err(blame_text)?;
        let has_moved = kernel.header().code_size != header.code_size && has_code_offsets(&kernel);
        let warning = has_moved.then(|| {
            format!(
                "{stem}: the code's size has changed, but not the offsets into it in its tokens"
            )
        });
        Ok((bytes, warning))
    }
}

fn has_code_offsets(kernel: &Kernel<'_>) -> bool {
    kernel.tokens().flatten().any(|token| match token.payload() {
        Payload::ThreadPayload(payload) => payload.offset_to_skip_per_thread_data_load > Some(0),
        Payload::Table(table) => {
            table.num_entries > Some(0) && token.kind() != TokenKind::GLOBAL_HOST_ACCESS_TABLE
        }
        _ => false,
    })
}

/// A part of a wrapper, and what the dump has for it.
type Contents<'a> = (Part, Option<Cow<'a, [u8]>>);

fn wrap(program: &[u8], folder: &dyn Folder, manifest: &Manifest) -> Result<Vec<u8>, Error> {
    let mut parts = Vec::new();
    for (part, file) in PARTS {
        parts.push((part, folder::read(folder, file)?));
    }
    if manifest.whole.contains_key(&Key::Bare) && parts.iter().all(|part| part.1.is_none()) {
        return Ok(program.into());
    }
    parts.push((Part::PROGRAM, Some(program.into())));
    match frame::read(folder, manifest)? {
        Some(frame) => fill_frame(&frame, &parts).map_err(frame::blame),
        None => lay_out(WrapperBuilder::default(), &parts),
    }
}

fn fill_frame(frame: &[u8], parts: &[Contents<'_>]) -> Result<Vec<u8>, Error> {
    let wrapper = Wrapper::parse(frame)?;
    frame::check_sections_are_apart(wrapper.elf())?;
    let mut editor = Editor::new(*wrapper.elf())?;
    for (part, data) in parts {
        match (wrapper.section(*part), data) {
            (Some(section), Some(data)) => editor.replace(section.index(), &**data)?,
            (None, None) => {}
            _ => return lay_out(WrapperBuilder::from_wrapper(&wrapper)?, parts),
        }
    }
    Ok(editor.finish()?.to_vec())
}

fn lay_out<'a>(
    mut builder: WrapperBuilder<'a>,
    parts: &'a [Contents<'_>],
) -> Result<Vec<u8>, Error> {
    for (part, data) in parts {
        match data {
            Some(data) => builder.set(*part, data),
            None => builder.remove(*part),
        }
    }
    Ok(builder.to_bytes()?)
}
